"""Reads --train as the data was read."""

from __future__ import annotations

from collections.abc import Hashable

import pandas as pd

from dqtest.cleaning.profile import with_levels
from dqtest.errors import DqtestError, listing
from dqtest.options import Options
from dqtest.preflight.dataset import Dataset
from dqtest.preflight.feeding import Feed
from dqtest.preflight.rows import require_rows
from dqtest.system.families.model import coded_columns
from dqtest.table.cells.reader import Reader
from dqtest.table.files import open_data
from dqtest.table.names import respellings


def read_like(feed: Feed, reader: Reader) -> pd.DataFrame:
    """The inputs, each in the reading that the data's column has."""
    names = list(feed.frame.columns)
    reader = reader.on(reader.frame.rename(columns=respellings(reader.frame.columns, names)))
    if absent := [name for name in names if name not in reader.frame.columns]:
        raise DqtestError(
            f"--train lacks the model's input {listing(absent)}.", "Give the rows that it was fitted on."
        )
    columns = []
    for name in names:
        readings = reader.readings(name, feed.candidates.expected[name])
        how = feed.candidates.readings[name][feed.choice.get(name, 0)].how
        columns.append(next((each for each in readings if each.how == how), readings[0]).values)
    return pd.concat(columns, axis=1).set_axis(names, axis=1)


def read_training(
    feed: Feed, target: Hashable | None, classes: list[object], options: Options
) -> Dataset | None:
    """Its labels are None if the file has none."""
    if options.train is None:
        return None
    source = open_data(options.train, list(feed.frame.columns), options)
    rows = source.sample(options.max_rows, options.seed)[0]
    require_rows(len(rows), "rows in --train")
    reader = Reader(rows.rename(columns=respellings(rows.columns, [target])), source, options)
    frame = read_like(feed, reader)
    for name, values in feed.frame.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            levels = with_levels(values[:0], frame[name].dropna().unique().tolist())
            frame[name] = frame[name].astype(object).astype(levels.dtype)
    labels = reader.labels(target, classes) if target in reader.frame.columns else None
    return Dataset(frame, labels, frame[[]], coded_columns(feed.candidates.expected))
