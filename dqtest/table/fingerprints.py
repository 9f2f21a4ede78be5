"""A short hash of a whole column, which shows that the data changed and gives none of it away."""

from __future__ import annotations

import hashlib

import numpy as np
import pandas as pd

from dqtest.table.column import Column, Kind


def fingerprint(column: Column) -> str:
    """The same for the same values in the same order, whatever their dtype or the file's format."""
    levels = np.asarray(column.levels)
    if column.kind is Kind.DATE:
        moments = pd.to_datetime(column.levels, utc=True, format="ISO8601", errors="coerce")
        levels = moments.tz_localize(None).to_numpy(dtype="datetime64[s]").astype(np.int64)
    elif column.kind in (Kind.NUMBER, Kind.FLAG) or levels.dtype.kind in "iuf":
        # The last bits of a float differ between parsers and between machines.
        with np.errstate(over="ignore"):
            levels = levels.astype(np.float32) + np.float32(0)
    else:
        levels = np.array([str(each) for each in levels.tolist()], dtype=object)
    hashes = np.append(pd.util.hash_array(levels, categorize=False), np.uint64(0))[column.codes]
    return hashlib.blake2b(hashes.astype("<u8").tobytes(), digest_size=6).hexdigest()
