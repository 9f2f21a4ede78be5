"""Finds the rows of the data that the model was trained on."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array

from dqtest.arrays import Array, Mask
from dqtest.errors import DqtestError, listing
from dqtest.options import Options
from dqtest.preflight.feeding import Feed
from dqtest.table.cells.reader import Reader
from dqtest.table.dates import are_iso_dates
from dqtest.table.files import open_data
from dqtest.table.names import respellings

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def in_training(feed: Feed, options: Options) -> Mask:
    """Which rows have the inputs of a row of --train. Each training row accounts for one at most.

    So where rows repeat by nature, the data keeps the copies that it has beyond the training file's.
    """
    names = list(feed.frame.columns)
    prints, rows = np.unique(_fingerprints([feed.frame[name] for name in names]), return_inverse=True)
    times = np.zeros(len(prints), dtype=int)
    source = open_data(options.train, names, options)
    for chunk in filter(len, source.chunks()):
        chunk = chunk.rename(columns=respellings(chunk.columns, names))
        if absent := [name for name in names if name not in chunk.columns]:
            raise DqtestError(
                f"--train lacks the model's input {listing(absent)}.", "Give the rows that it was fitted on."
            )
        reader, columns = Reader(chunk, source, options), []
        for name in names:
            readings = reader.readings(name, feed.candidates.expected[name])
            how = feed.candidates.readings[name][feed.choice.get(name, 0)].how
            columns.append(next((each for each in readings if each.how == how), readings[0]).values)
        found = pd.Index(prints).get_indexer(pd.Index(_fingerprints(columns)))
        times += np.bincount(found[found >= 0], minlength=len(prints))
    shared: Mask = pd.Series(rows).groupby(rows).cumcount().to_numpy() < times[rows]
    return shared


def _fingerprints(columns: list[pd.Series[Any]]) -> Array:
    prints = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        prints = prints * _MIXER + _cell_prints(values)
    return prints


def _cell_prints(values: pd.Series[Any]) -> Array:
    """The same for one value, whether a file holds it as a number, as a date or as text."""
    if values.dtype.kind in "iufb":
        return _of_numbers(values.to_numpy(dtype=float, na_value=np.nan))
    codes, distinct = pd.factorize(values.astype(str).where(values.notna()))
    texts = pd.Series(distinct, dtype=object).str.strip().str.casefold().replace({"true": "1", "false": "0"})
    if len(texts) and are_iso_dates(texts.str.upper()):
        texts = pd.to_datetime(texts.str.upper(), format="ISO8601", utc=True).dt.strftime("%FT%T")
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=float)
    prints = np.where(np.isnan(numbers), hash_array(texts.to_numpy(dtype=object)), _of_numbers(numbers))
    return np.asarray(np.append(prints, _of_numbers(np.array([np.nan])))[codes])


def _of_numbers(numbers: Array) -> Array:
    # Single precision forgives the digits that a spreadsheet or a float32 column drops.
    rounded = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype(np.float32)
    return np.asarray(hash_array(rounded))
