"""Array names, seeded randomness and the row count of a rate: what every layer shares."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Item = TypeVar("Item")

ROUNDING = 1e-12  # scores that differ by less are equal


def generator(*key: object) -> np.random.Generator:
    """Random numbers that depend on the key alone: not on call order, threads or PYTHONHASHSEED."""
    digest = hashlib.blake2b(repr(key).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def rows_at(rate: float, rows: int) -> int:
    """How many rows a rate strikes: ceil(rate * rows), free of floating-point overshoot.

    >>> rows_at(0.07, 100), rows_at(0.25, 10), rows_at(1e-12, 10)
    (7, 3, 1)
    """
    return max(1, math.ceil(round(rate * rows, 9)))


def in_parts(items: Sequence[Item], most: float) -> list[Sequence[Item]]:
    """As few parts as hold about `most` items each, and as even as can be.

    >>> in_parts([1, 2, 3, 4, 5, 6, 7], most=3)
    [[1, 2], [3, 4], [5, 6, 7]]
    """
    count = min(math.ceil(len(items) / most), len(items))
    return [items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count)]


def sorting_order(numbers: Array) -> Array:
    """As np.argsort, through the faster np.sort: each number carries its place in its last bits.

    >>> sorting_order(np.array([1 + 2e-16, -np.inf, 1, -2])).tolist()
    [1, 3, 2, 0]
    """
    bits, places = numbers.astype(float, copy=False).view(np.int64), 2 ** len(numbers).bit_length() - 1
    order: Array = bits >> 63
    order &= 2**63 - 1
    order ^= bits  # integers that rise as the floats do
    order &= ~places
    order |= np.arange(len(numbers))
    order.sort()
    order &= places
    nearly = numbers[order]
    return order if (nearly[:-1] <= nearly[1:]).all() else order[np.argsort(nearly, kind="stable")]


def is_first(codes: Array) -> Mask:
    """Where each code first appears, given that new ones count up, as `pd.factorize` has them."""
    return np.diff(np.maximum.accumulate(codes), prepend=-1) > 0


def ratio(top: Array | float, bottom: Array | float) -> Array:
    """top / bottom, and NaN where the bottom is zero."""
    quotient: Array = top / np.where(bottom == 0, np.nan, bottom)
    return quotient


def finite(value: Any) -> float | None:
    """A number as a report holds it."""
    return float(value) if math.isfinite(value) else None
