"""Finds the rows of the data that the model was trained on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array

from dqtest.arrays import Array, Mask, ratio
from dqtest.options import Options
from dqtest.preflight.feeding import Feed
from dqtest.preflight.training import read_like
from dqtest.table.cells.reader import Reader
from dqtest.table.column import holds_plain_numbers
from dqtest.table.dates import are_iso_dates
from dqtest.table.files import open_data
from dqtest.table.fingerprints import mixed

Rounding = Callable[[Array], Array]

_ROWS_FOR_DIGITS = 1000
_SINGLE_PRECISION = 1e-7


def in_training(feed: Feed, options: Options) -> Mask:
    """Which rows have the inputs of a row of --train. Each training row accounts for one at most.

    So where rows repeat by nature, the data keeps the copies that it has beyond the training file's.
    """
    names = list(feed.frame.columns)
    source = open_data(options.train, names, options)
    chunks = (read_like(feed, Reader(chunk, source, options)) for chunk in source.chunks() if len(chunk))
    first = next(chunks, feed.frame[:0])
    roundings = {name: _coarser_rounding(feed.frame[name], first[name]) for name in names}
    prints, rows = np.unique(_fingerprints(feed.frame, roundings), return_inverse=True)
    times = np.zeros(len(prints), dtype=int)
    for chunk in chain([first], chunks):
        found = pd.Index(prints).get_indexer(pd.Index(_fingerprints(chunk, roundings)))
        times += np.bincount(found[found >= 0], minlength=len(prints))
    shared: Mask = pd.Series(rows).groupby(rows).cumcount().to_numpy() < times[rows]
    return shared


def _coarser_rounding(first: pd.Series[Any], second: pd.Series[Any]) -> Rounding | None:
    """If one file was saved with fewer digits than the other, how to round both to those."""
    if not all(holds_plain_numbers(values) and values.notna().any() for values in (first, second)):
        return None
    sides = [values.dropna().to_numpy(dtype=float)[:_ROWS_FOR_DIGITS] for values in (first, second)]

    def change(rounding: Rounding) -> float:
        """Of the finer side; 0 unless the other one is rounded so already."""
        least, most = sorted(
            float(np.abs(ratio(rounding(side), side)[side != 0] - 1).max(initial=0)) for side in sides
        )
        return most if least <= _SINGLE_PRECISION < most else 0

    coarsest = max(_ROUNDINGS, key=change)
    return coarsest if change(coarsest) else None


def _to_decimals(digits: int, numbers: Array) -> Array:
    return np.round(numbers, digits)


def _to_significant(digits: int, numbers: Array) -> Array:
    unit = 10 ** (np.floor(np.log10(np.where(numbers == 0, 1, np.abs(numbers)))) + 1 - digits)
    return np.asarray(np.round(numbers / unit) * unit)


_ROUNDINGS: list[Rounding] = [
    rounding
    for digits in range(7)
    for rounding in (partial(_to_decimals, digits), partial(_to_significant, digits + 1))
]


def _fingerprints(frame: pd.DataFrame, roundings: Mapping[Any, Rounding | None]) -> Array:
    def rounded(name: Hashable, values: pd.Series[Any]) -> pd.Series[Any]:
        rounding = roundings[name]
        return (
            pd.Series(rounding(values.to_numpy(float)))
            if rounding and holds_plain_numbers(values)
            else values
        )

    return mixed(_cell_prints(rounded(name, values)) for name, values in frame.items())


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
