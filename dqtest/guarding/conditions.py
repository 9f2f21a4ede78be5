"""The conditions that a guard counts rows by. Their source is copied into schema.py, which has no dqtest."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd


def surprise(hits: float, rows: int, usual: float, reference_rows: int) -> float:
    """The G statistic of a batch's share against the usual one, which has noise of its own."""
    pooled = (hits + usual * reference_rows) / (rows + reference_rows)
    return 2 * sum(
        size * share * math.log(share / expected)
        for size, seen in ((rows, hits / rows), (reference_rows, usual))
        for share, expected in ((seen, pooled), (1 - seen, 1 - pooled))
        if share > 0
    )


def has_numeric_dtype(values: Any) -> bool:
    return bool(pd.api.types.is_numeric_dtype(values))


def is_numeric(values: Any) -> bool:
    kinds = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
    return has_numeric_dtype(values) or pd.api.types.infer_dtype(values.dropna().astype(object)) in kinds


def plain(values: Any) -> Any:
    """pandas cannot compare or convert Arrow's dates and decimals as it does others."""
    is_arrows = isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind not in "iuf"
    return values.astype(object) if is_arrows else values


def numbers(values: Any) -> Any:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
        return np.asarray(values.array, dtype=float)
    return pd.to_numeric(plain(values), errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def gaps(values: Any) -> Any:
    return np.asarray(values.array.isna())


def spelled_none(values: Any) -> Any:
    return np.array([each is None for each in values.tolist()], dtype=bool)


def outside_range(values: Any, low: float, high: float) -> Any:
    found = numbers(values)
    return (found < low) | (found > high)


def in_range(values: Any, low: float, high: float, share: float) -> bool:
    """One value outside fails a batch of the usual size. A far larger one may hold this share of them."""
    return bool(outside_range(values, low, high).sum() <= share * len(values))


def too_small(values: Any, least: float) -> Any:
    size = np.abs(numbers(values))
    return (size > 0) & (size < least)


def above(values: Any, limit: float) -> Any:
    return numbers(values) > limit


def below(values: Any, limit: float) -> Any:
    return numbers(values) < limit


def before(values: Any, year: int) -> Any:
    moments = pd.to_datetime(values, utc=True, format="ISO8601", errors="coerce")
    return (moments.dt.year < year).to_numpy(dtype=bool, na_value=False)


def one_of(values: Any, levels: list[Any]) -> Any:
    return plain(values).isin(levels).to_numpy(dtype=bool)


def other_than(values: Any, levels: list[Any]) -> Any:
    return ~one_of(values, levels) & ~gaps(values)


def unknown_level(values: Any, levels: list[Any]) -> Any:
    return other_than(values, levels)


def commonest_value(values: Any, besides: list[Any]) -> Any:
    codes = pd.factorize(values.array)[0]
    counted = ~one_of(values, besides) & (codes >= 0)
    return counted & (codes == np.bincount(codes[counted], minlength=1).argmax())


def unusual_for_level(frame: Any, column: Any, by: Any, ranges: dict[Any, tuple[float, float]]) -> Any:
    """`ranges` has the column's usual range for each level of `by`."""
    places = pd.Index(list(ranges), dtype=object).get_indexer(frame[by].astype(object))
    low, high = np.array([*ranges.values(), (-np.inf, np.inf)])[places].T
    return outside_range(frame[column], low, high)


def unusual_for_value(frame: Any, column: Any, by: Any, ranges: dict[float, tuple[float, float]]) -> Any:
    """`ranges` has the column's usual range where `by` is above the key before, and up to this one."""
    places = np.searchsorted(list(ranges), numbers(frame[by]))
    low, high = np.array([*ranges.values(), (-np.inf, np.inf)])[places].T
    return outside_range(frame[column], low, high)


def unusual_pair(frame: Any, column: Any, by: Any, rare: dict[Any, list[Any]]) -> Any:
    """`rare` has, for each level of `by`, the column's levels that seldom go with it."""
    pairs = [one_of(frame[by], [level]) & one_of(frame[column], others) for level, others in rare.items()]
    return np.any([np.zeros(len(frame), dtype=bool), *pairs], axis=0)
