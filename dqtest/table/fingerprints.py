"""Hashes of cells, of rows and of whole columns."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.table.column import Column, Kind

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def cell_hashes(values: pd.Series[Any]) -> Array:
    """Equal where cells of one dtype are equal."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
        cells = values.to_numpy()
        # NaN and zero each have two signs.
        return pd.util.hash_array(
            np.where(np.isnan(cells), np.nan, cells + 0.0) if cells.dtype.kind == "f" else cells
        )
    try:
        return pd.util.hash_pandas_object(values, index=False).to_numpy()
    except TypeError:  # lists and the like
        return cell_hashes(values.map(repr))


def mixed(hashes: Iterable[Array]) -> Array:
    """One hash for each row, from one for each cell."""
    return reduce(lambda rows, cells: rows * _MIXER + cells, hashes)


def row_hashes(columns: Iterable[pd.Series[Any]]) -> Array:
    return mixed(map(cell_hashes, columns))


def fingerprint(column: Column) -> str:
    """Shows that a column changed, and gives none of it away. Its dtype and file format do not count."""
    levels = np.asarray(column.levels)
    if column.kind is Kind.DATE:
        levels = column.moments.tz_localize(None).to_numpy(dtype="datetime64[s]").astype(np.int64)
    elif column.kind in (Kind.NUMBER, Kind.FLAG) or levels.dtype.kind in "iuf":
        # The last bits of a float differ between parsers and between machines.
        with np.errstate(over="ignore"):
            levels = levels.astype(np.float32) + np.float32(0)
    else:
        levels = np.array([str(each) for each in levels.tolist()], dtype=object)
    hashes = np.append(pd.util.hash_array(levels, categorize=False), np.uint64(0))[column.codes]
    return hashlib.blake2b(hashes.astype("<u8").tobytes(), digest_size=6).hexdigest()
