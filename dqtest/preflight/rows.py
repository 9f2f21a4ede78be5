"""The first steps of reading, which need no answer from the model."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.sampling import take_sample
from dqtest.system.families.model import Model
from dqtest.table.cells.expected import Expected
from dqtest.table.cells.reader import Reader
from dqtest.table.files import open_data
from dqtest.table.names import find_column
from dqtest.table.table import MIN_ROWS


def read_rows(
    model: Model,
    is_row_wise: bool,
    data: Any,
    options: Options,
    inferences: list[Inference],
    whole_entities: bool = True,
) -> tuple[Reader, Sequence[Hashable]]:
    """The rows, and the columns by which whole entities were sampled, if they were."""
    source = open_data(data, model.names or model.inner_names, options)
    frame, sampled_by = take_sample(
        source, model, is_row_wise, options if whole_entities else replace(options, entity="none"), inferences
    )
    inferences += dict.fromkeys(source.inferences)  # it may have been read twice
    wanted = {*(model.names or ()), options.target, *options.context} - {None, *frame.columns}
    if in_index := [name for name in frame.index.names if name in wanted]:
        frame = frame.reset_index(in_index)
    require_rows(len(frame), "rows")
    for name, _ in options.types:
        find_column(frame.columns, name)
    return Reader(frame, source, options), sampled_by


def read_context(reader: Reader, expected: Mapping[Hashable, Expected], options: Options) -> pd.DataFrame:
    """The columns that group, order and identify the rows."""
    context = reader.frame[[]].copy()
    for name in (find_column(reader.frame.columns, each) for each in options.context):
        context[name] = reader.readings(name, expected.get(name, Expected()))[0].values
    return context


def require_rows(count: int, what: str) -> None:
    if count < MIN_ROWS:
        raise DqtestError(
            f"The data has {count} {what}, and dqtest needs at least {MIN_ROWS}.",
            "Give more rows: a few thousand usually decide the verdict.",
        )
