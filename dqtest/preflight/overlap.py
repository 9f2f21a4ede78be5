"""Finds the rows of the data that the model was trained on."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array

from dqtest.arrays import Array, Mask
from dqtest.options import Options
from dqtest.preflight.feeding import Feed
from dqtest.preflight.training import read_like
from dqtest.table.cells.reader import Reader
from dqtest.table.dates import are_iso_dates
from dqtest.table.files import open_data
from dqtest.table.fingerprints import mixed


def in_training(feed: Feed, options: Options) -> Mask:
    """Which rows have the inputs of a row of --train. Each training row accounts for one at most.

    So where rows repeat by nature, the data keeps the copies that it has beyond the training file's.
    """
    names = list(feed.frame.columns)
    prints, rows = np.unique(_fingerprints(feed.frame), return_inverse=True)
    times = np.zeros(len(prints), dtype=int)
    source = open_data(options.train, names, options)
    for chunk in filter(len, source.chunks()):
        columns = read_like(feed, Reader(chunk, source, options))
        found = pd.Index(prints).get_indexer(pd.Index(_fingerprints(columns)))
        times += np.bincount(found[found >= 0], minlength=len(prints))
    shared: Mask = pd.Series(rows).groupby(rows).cumcount().to_numpy() < times[rows]
    return shared


def _fingerprints(frame: pd.DataFrame) -> Array:
    return mixed(_cell_prints(values) for _, values in frame.items())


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
