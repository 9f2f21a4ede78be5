"""Finds the column that goes most closely with another, whatever their kinds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dqtest.arrays import Array
from dqtest.table.column import Column

BINS = 8
_MOST_ROWS = 4000


class Associations:
    """Cramér's V between coarsely binned columns, on evenly spaced rows."""

    def __init__(self, columns: Sequence[Column]) -> None:
        rows = slice(None, None, -(-len(columns[0]) // _MOST_ROWS))
        self._place = {column.label: place for place, column in enumerate(columns)}
        self._bins = np.array([_binned(column, rows) for column in columns])

    def closest(self, column: Column, candidates: Sequence[Column]) -> Column:
        own = self._bins[self._place[column.label]]
        others = self._bins[[self._place[each.label] for each in candidates]]
        cells = (np.arange(len(others))[:, None] * BINS + others) * BINS + own
        counts = np.bincount(cells.ravel(), minlength=len(others) * BINS**2).reshape(-1, BINS, BINS)
        down, across = counts.sum(axis=2), counts.sum(axis=1)
        phi_squared = (counts**2 / np.maximum(down[:, :, None] * across[:, None, :], 1)).sum(axis=(1, 2)) - 1
        free = np.array([(down > 0).sum(axis=1), (across > 0).sum(axis=1)]) - 1
        by_chance = free.prod(axis=0) / len(own)
        strength = np.sqrt(np.maximum(phi_squared - by_chance, 0) / np.maximum(free.min(axis=0), 1))
        # Among those that noise cannot tell apart take the first, so that a new sample picks the same one.
        return candidates[int(np.argmax(strength >= strength.max() - 3 / np.sqrt(len(own))))]


def _binned(column: Column, rows: slice) -> Array:
    if column.is_ordered and len(column.levels) >= BINS:
        return (column.quantiles[rows] * BINS).astype(np.intp)
    by_size = np.minimum(np.argsort(column.commonest), BINS - 1)
    return np.append(by_size, BINS - 1)[column.codes[rows]]
