"""Keeps the first of the rows that repeat."""

from __future__ import annotations

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import Cleaner
from dqtest.cleaning.profile import gaps_in
from dqtest.table.fingerprints import row_hashes


class DropDuplicates(Cleaner):
    """By whole rows, or by the columns in `key`. A row with a gap in its key repeats no other.

    In `fit_transform`, the label is part of a whole row.
    """

    row_wise = False

    def __init__(self, key: Collection[Hashable] = ()) -> None:
        self.key = key

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._learn_and_clean(frame, None)

    def _learn_and_clean(self, frame: pd.DataFrame, labels: Array | None) -> pd.DataFrame:
        return frame.take(np.unique(first_copies(frame, self.key, labels)))


def first_copies(frame: pd.DataFrame, key: Collection[Hashable], labels: Array | None) -> Array:
    """For each row, the position of the first row that it repeats, or its own."""
    names = [key] if isinstance(key, str) else list(key)
    columns = [frame[name] for name in names or frame.columns]
    extra = [] if names or labels is None else [pd.Series(labels)]
    _, firsts, which = np.unique(row_hashes([*columns, *extra]), return_index=True, return_inverse=True)
    unkeyed = np.any([gaps_in(each) for each in columns], axis=0) if names else False
    return np.where(unkeyed, np.arange(len(frame)), firsts[which])
