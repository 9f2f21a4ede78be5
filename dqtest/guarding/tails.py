"""Limits that a clean value hardly ever passes, even in a column with a long tail."""

from __future__ import annotations

import math

import numpy as np

from dqtest.arrays import Array
from dqtest.schemas.profile import range_with_room, tidy
from dqtest.table.column import Column

_ROOM = 2  # times the column's range, on each side
_LEAST_IN_A_TAIL = 10
_STANDARD_ERRORS = 2
_LARGEST = 1e300


def far_range(column: Column, chance: float, rows_together: float) -> tuple[float, float]:
    """On each side, a clean value lies beyond it with at most about this `chance`."""
    low, high = range_with_room(column, _ROOM, keep_sign=False)
    centre = float(np.median(column.finite))
    below, above = (_reach(sign * (column.finite - centre), chance, rows_together) for sign in (-1, 1))
    return min(low, tidy(centre - below, digits=2)), max(high, tidy(centre + above, digits=2))


def _reach(distances: Array, chance: float, rows_together: float) -> float:
    """Extends the largest distances as a Pareto tail, by Hill's estimate. Most real tails are shorter."""
    rising = np.sort(distances[distances > 0])
    independent = max(math.sqrt(len(distances) / rows_together), _LEAST_IN_A_TAIL)
    count = min(round(independent * rows_together), len(rising) // 2)
    if not count:
        return 0
    start = rising[-count - 1]
    index = np.log(rising[-count:] / start).mean() * (1 + _STANDARD_ERRORS * math.sqrt(rows_together / count))
    with np.errstate(over="ignore"):
        return float(min(start * (count / len(distances) / chance) ** index, _LARGEST))
