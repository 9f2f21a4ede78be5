"""The first steps of reading, which need no answer from the model."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.system.families.model import Model
from dqtest.table.cells.expected import Expected
from dqtest.table.cells.reader import Reader
from dqtest.table.files import open_data
from dqtest.table.names import find_column
from dqtest.table.table import MIN_ROWS


def read_rows(model: Model, data: Any, options: Options, inferences: list[Inference]) -> Reader:
    source = open_data(data, model.names or model.inner_names, options)
    frame, total = source.sample(options.max_rows, options.seed)
    inferences += source.inferences
    wanted = {*(model.names or ()), options.target, *options.context} - {None, *frame.columns}
    if in_index := [name for name in frame.index.names if name in wanted]:
        frame = frame.reset_index(in_index)
    if total > len(frame):
        inferences.append(
            Inference(f"{len(frame):,} of the {total:,} rows are taken at random.", "--max-rows")
        )
    require_rows(len(frame), "rows")
    for name, _ in options.types:
        find_column(frame.columns, name)
    return Reader(frame, source, options)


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
