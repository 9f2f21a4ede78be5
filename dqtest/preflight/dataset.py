"""Reads the rows that models will be trained and tested on. No fitted model has to accept them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.candidates import Candidates, Choice
from dqtest.preflight.codes import settle_codes
from dqtest.preflight.entities import choose_entities
from dqtest.preflight.feeding import said
from dqtest.preflight.matching import in_one_spelling
from dqtest.preflight.numeric_codes import listed_codes
from dqtest.preflight.roles import find_roles
from dqtest.preflight.rows import read_context, read_rows, require_rows
from dqtest.preflight.spelling import require_no_merged_categories
from dqtest.system.families.model import Model, coded_columns
from dqtest.table.cells.reader import Reader
from dqtest.table.entities import Entities
from dqtest.table.names import find_column, name_key, respellings
from dqtest.table.table import Table

_MOST_MIXED_LEVELS = 20  # as in 2, 4 and "more"


@dataclass(frozen=True)
class Dataset:
    frame: pd.DataFrame
    labels: pd.Series[Any] | None
    context: pd.DataFrame  # the columns of --group, --time and --key
    coded: list[Hashable]
    entities: Entities | None = None
    unseen_codes: Mapping[Hashable, int] | None = None


def read_dataset(
    model: Model,
    is_row_wise: bool,
    data: Any,
    options: Options,
    inferences: list[Inference],
    trains: Callable[[Dataset], bool],
) -> Dataset:
    """Where a column can be read in several ways, the first on which the model `trains` is taken."""
    reader, _ = read_rows(model, is_row_wise, data, options, inferences)
    dropped = [find_column(reader.frame.columns, name) for name in options.drop]
    offered = (name for name in reader.frame.columns if name not in dropped)
    reader = reader.on(reader.frame.rename(columns=respellings(offered, model.names or [])))
    roles = None
    if model.names is not None or options.target is not None:
        roles = find_roles(model, model.predict, reader, options)
    if roles is None or roles.target is None:
        raise DqtestError(
            "Training needs labels, and it is not known where they are.", "Name them with --target."
        )
    labels = reader.labels(roles.target, [] if model.classes is None else model.classes.tolist(), model.task)
    unlabelled = labels.isna().to_numpy()
    require_rows(int((~unlabelled).sum()), f"rows with a label in {roles.target}")
    reader, labels = reader.on(reader.frame[~unlabelled]), labels[~unlabelled].infer_objects()
    if model.classes is not None:
        labels = in_one_spelling(labels, model.classes)

    candidates = Candidates(model, reader, roles.inputs[0])
    if model.names is not None and not model.stock:  # a fitted model says which columns were text
        candidates = settle_codes(candidates, {}, model.predict)
    _require_no_guess(candidates, reader, options)
    require_no_merged_categories(candidates, options)
    context, coded = read_context(reader, candidates.expected, options), coded_columns(candidates.expected)

    def dataset(choice: Choice) -> Dataset:
        return Dataset(candidates.frame(choice), labels, context, coded)

    choices = list(candidates.choices())
    place, found = first_that_trains([partial(dataset, each) for each in choices], trains, inferences)
    inferences += [*roles.inferences, *said(candidates, choices[place])]
    if unlabelled.any():
        inferences.append(Inference(f"Rows with no label are left out: {unlabelled.sum():,}.", "--na-values"))
    table = Table(found.frame, context, options)
    entities = choose_entities(table, reader.frame, labels, coded, options, inferences)
    return replace(found, entities=entities, unseen_codes=listed_codes(table, candidates.expected))


def first_that_trains(
    datasets: Sequence[Callable[[], Dataset]], trains: Callable[[Dataset], bool], inferences: list[Inference]
) -> tuple[int, Dataset]:
    """Or else the first, on which the real fit will say what is wrong."""
    first = datasets[0]()
    texts = [name for name, it in first.frame.items() if infer_dtype(it) == "string"]
    if len(datasets) > 1 or texts:
        for place, make in enumerate(datasets):
            if trains(each := make()):
                return place, each
    # The boosting libraries take text only as categories.
    coded = replace(first, frame=first.frame.astype(dict.fromkeys(texts, "category")))
    if texts and trains(coded):
        inferences.append(Inference(f"The model takes {listing(texts, 3)} as categories.", "--types"))
        return 0, coded
    return 0, first


def _require_no_guess(candidates: Candidates, reader: Reader, options: Options) -> None:
    """A model would train on either reading, and nothing would show that it is the wrong one."""
    stated = {name_key(name) for name, _ in options.types}
    for name, readings in candidates.readings.items():
        if forms := dict.fromkeys(
            each.option for each in readings if each.option.startswith("--date-format ")
        ):
            raise DqtestError(
                f"{name} could have the day or the month first.",
                f"Pass {' or '.join(forms)}, or --types {name}=text if the model parses it.",
            )
        values = readings[0].values
        is_text = (
            values.dtype.kind == "O" and not candidates.expected[name].levels and name_key(name) not in stated
        )
        if is_text and values.nunique() > _MOST_MIXED_LEVELS and (stray := reader.stray_text(name)):
            raise DqtestError(stray.cause, f"{stray.fix} If they are codes, pass --types {name}=text.")
