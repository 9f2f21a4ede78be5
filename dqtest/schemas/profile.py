"""What a column's clean values say of the values that it can take."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dqtest.privacy import shown_values
from dqtest.table.column import Column

_ROOM = 0.25  # of the range, on each side


def common_levels(column: Column) -> list[Any]:
    """The categories that a schema may list; none for ids and free text."""
    shown = shown_values(column) if column.holds_categories else []
    return shown if all(isinstance(value, str | int | float) for value in shown) else []


def is_true_category(column: Column) -> bool:
    return bool(common_levels(column))


def range_with_room(column: Column, room: float = _ROOM, keep_sign: bool = True) -> tuple[float, float]:
    """Round numbers beyond the extremes. The room stops at zero, since a sign is seldom chance."""
    low, high = float(column.finite.min()), float(column.finite.max())
    span = min(max((high - low) or abs(high) or 1, 1e-300), 1e300)  # the ends of the floats cannot be rounded
    lower, upper = low - room * span, high + room * span
    if keep_sign:
        lower, upper = max(lower, 0) if low >= 0 else lower, min(upper, 0) if low < 0 >= high else upper
    unit = 10.0 ** (math.floor(math.log10(span)) - 1)
    return tidy(np.floor(lower / unit) * unit), tidy(np.ceil(upper / unit) * unit)


def tidy(number: float, digits: int = 12) -> float:
    """Without floating-point dust, and whole where it can be.

    >>> tidy(0.1 + 0.2), tidy(1234.0, digits=2)
    (0.3, 1200)
    """
    rounded = float(f"{number:.{digits}g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded
