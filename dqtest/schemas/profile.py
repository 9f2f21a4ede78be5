"""What a column's clean values say of the values that it can take."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from dqtest.table.column import Column, Kind

MOST_LEVELS = 100
LEAST_ROWS_OF_A_LEVEL = 5  # a rarer value may be somebody's free text
_ROWS_PER_LEVEL = 20
_LONGEST_LEVEL = 60
_MOST_IN_RARE_LEVELS = 0.05
_ROOM = 0.25  # of the range, on each side
# Few people, each with many rows, would pass for a category by their counts alone.
_ID_NAME = re.compile(
    r"(^|[\W_])(id|[ug]uid|e?mail|phone|ssn|iban|address|(first|last|full|sur|user)[\W_]?name"
    r"|(customer|client|patient|employee|user|account)([\W_]?(name|no|num|number|key))?|comments?|notes?)$|^name$",
    re.IGNORECASE,
)
_ID_VALUE = re.compile(r"\w@\w|\d{6}|\d{3}[ -]\d{3,4}[ -]\d|[0-9a-f]{8}-[0-9a-f]{4}")


def is_true_category(column: Column) -> bool:
    """As against ids and free text, whose values are never written down."""
    if column.kind not in (Kind.CATEGORY, Kind.FLAG) or not len(column.levels):
        return False
    counts = column.counts
    return (
        len(counts) <= min(MOST_LEVELS, counts.sum() / _ROWS_PER_LEVEL)
        and counts[counts < LEAST_ROWS_OF_A_LEVEL].sum() <= _MOST_IN_RARE_LEVELS * counts.sum()
        and all(isinstance(each, str | int | float) for each in column.levels.tolist())
        and not _ID_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column.label))
        and not any(_ID_VALUE.search(str(each)) for each in column.levels)
        and max(len(str(each)) for each in column.levels) <= _LONGEST_LEVEL
    )


def common_levels(column: Column) -> list[Any]:
    levels: list[Any] = column.levels[column.counts >= LEAST_ROWS_OF_A_LEVEL].tolist()
    return levels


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
