"""What a column's clean values say of the values that it can take."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dqtest.table.column import Column, Kind

MOST_LEVELS = 100
LEAST_ROWS_OF_A_LEVEL = 5  # a rarer value may be somebody's free text
_ROWS_PER_LEVEL = 20
_LONGEST_LEVEL = 60
_MOST_IN_RARE_LEVELS = 0.05
_ROOM = 0.25  # of the range, on each side


def is_true_category(column: Column) -> bool:
    """As against ids and free text, whose values are never written down."""
    if column.kind not in (Kind.CATEGORY, Kind.FLAG) or not len(column.levels):
        return False
    counts = column.counts
    return (
        len(counts) <= min(MOST_LEVELS, counts.sum() / _ROWS_PER_LEVEL)
        and counts[counts < LEAST_ROWS_OF_A_LEVEL].sum() <= _MOST_IN_RARE_LEVELS * counts.sum()
        and all(isinstance(each, str | int | float) for each in column.levels.tolist())
        and max(len(str(each)) for each in column.levels) <= _LONGEST_LEVEL
    )


def common_levels(column: Column) -> list[Any]:
    levels: list[Any] = column.levels[column.counts >= LEAST_ROWS_OF_A_LEVEL].tolist()
    return levels


def range_with_room(column: Column, room: float = _ROOM) -> tuple[float, float]:
    """Round numbers beyond the extremes. The room never crosses zero, since a sign is seldom chance."""
    low, high = float(column.finite.min()), float(column.finite.max())
    span = (high - low) or abs(high) or 1
    lower, upper = low - room * span, high + room * span
    lower = max(lower, 0) if low >= 0 else lower
    upper = min(upper, 0) if high <= 0 and low < 0 else upper
    unit = 10.0 ** (math.floor(math.log10(span)) - 1)
    return tidy(np.floor(lower / unit) * unit), tidy(np.ceil(upper / unit) * unit)


def tidy(number: float, digits: int = 12) -> float:
    """Without floating-point dust, and whole where it can be.

    >>> tidy(0.1 + 0.2), tidy(1234.0, digits=2)
    (0.3, 1200)
    """
    rounded = float(f"{number:.{digits}g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded
