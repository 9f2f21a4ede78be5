"""What the training rows say about one column, and how a value is written back into it."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dqtest.arrays import Array, Mask
from dqtest.table.column import Kind, dense, kind_of
from dqtest.table.dates import are_iso_dates
from dqtest.table.edits import fitted_to

DUMMY = "missing"
_MOST_STEPS = 31  # a column of numbers with no more values than a month has days takes no others


def gaps_in(values: pd.Series[Any]) -> Mask:
    """NaN, None, NaT and the empty string."""
    gaps: Mask = np.asarray(pd.isna(values.array))
    if values.dtype.kind in "OU":
        # Arrow refuses to look for text among decimals and the like.
        is_arrows = isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind == "O"
        gaps = gaps | (values.astype(object) if is_arrows else values).isin([""]).to_numpy()
    return gaps


class Profile:
    """Each value has a point: a number is its own, a date has its seconds, and a level its place."""

    def __init__(self, values: pd.Series[Any], is_coded: bool = False) -> None:
        gaps = gaps_in(values)
        present = pd.Series(values.array[~gaps], dtype=values.dtype, copy=False) if gaps.any() else values
        self.had_gaps, self.kind = bool(gaps.any()), kind_of(present)
        self._example = dense(pd.Series(present.array[:1].copy(), dtype=values.dtype, copy=False))

        self.levels: pd.Index[Any] | None = None  # by point, if only values that were seen are valid
        if self.kind is Kind.NUMBER and not is_coded and values.dtype != object:
            numbers = present.to_numpy(dtype=float)
            self.points, self.counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
            if 0 < len(self.points) <= min(_MOST_STEPS, len(numbers) / 2):
                self.levels = pd.Index(self.points)
        else:
            self._count_levels(present, is_coded)
        self.is_whole = not (self.points % 1).any()
        self.is_empty = not len(self.points) and (self.kind is not Kind.OTHER or not len(present))

    @property
    def is_ordered(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.DATE)

    @property
    def is_discrete(self) -> bool:
        return not self.is_ordered or (self.levels is not None and len(self.levels) <= _MOST_STEPS)

    @property
    def takes_dummy(self) -> bool:
        return self.kind is Kind.CATEGORY and self._holds_text

    def statistic(self, name: str, within: Mask | slice = slice(None)) -> float:
        """The mean, median or mode of some of the points. Levels have only a mode."""
        if name == "naive":
            name = "mode" if self.is_discrete else "mean"
        points, counts = self.points[within], self.counts[within]
        if name == "mode" or not self.is_ordered:
            return float(points[counts.argmax()])
        if name == "mean":
            return float(points @ counts / counts.sum())
        return float(np.median(np.repeat(points, counts)))

    def points_of(self, values: pd.Series[Any]) -> Array:
        """NaN for a gap or for what cannot be read, and -1 for a level that was not seen."""
        if self.kind is Kind.NUMBER:
            if values.dtype.kind not in "iuf":
                values = pd.to_numeric(values.astype(object), errors="coerce")
            return values.to_numpy(dtype=float, na_value=np.nan)
        codes, distinct = pd.factorize(values)
        found = pd.Series(np.asarray(distinct, dtype=object), dtype=object)
        if self.kind is Kind.DATE:
            points = _seconds(found)
        else:
            known = pd.Index([] if self.levels is None else self.levels, dtype=object)
            points = np.where(gaps_in(found), np.nan, known.get_indexer(pd.Index(found, dtype=object)))
        return np.asarray(np.append(points, np.nan)[codes])

    def valid(self, points: Array) -> Any:
        """The value nearest to each point that the column could hold."""
        points = np.clip(points, self.points[0], self.points[-1])
        if self.levels is None:
            return np.round(points) if self.is_whole else points
        return self.levels.take(np.searchsorted((self.points[1:] + self.points[:-1]) / 2, points))

    def write(self, values: pd.Series[Any], where: Mask, new: Any) -> pd.Series[Any]:
        values = dense(values)
        if isinstance(values.dtype, pd.CategoricalDtype):
            new = np.broadcast_to(np.asarray(new, dtype=object), int(where.sum()))
            values = with_levels(values, pd.unique(new))
        elif values.dtype.kind == "f" and np.asarray(new).dtype.kind in "iuf":
            new = np.asarray(new, dtype=float)
        elif values.dtype != self._example.dtype or (self.is_empty and values.dtype.kind == "O"):
            values = values.astype(object)
        elif values.dtype.kind in "iu":
            limits: Any = np.iinfo(getattr(values.dtype, "numpy_dtype", values.dtype))
            new = np.clip(np.asarray(new), limits.min, limits.max).astype(limits.dtype)
        cells = (
            values.to_numpy(copy=True) if values.dtype in (object, "f8", "f4", "f2") else values.array.copy()
        )
        cells[where] = new
        return self.restored(pd.Series(cells, values.index, values.dtype, values.name, copy=False))

    def restored(self, values: pd.Series[Any]) -> pd.Series[Any]:
        """In the training dtype if that loses nothing: one gap turns whole numbers into floats."""
        if self.is_empty:
            return values.infer_objects()
        if values.dtype == self._example.dtype or isinstance(
            values.dtype, pd.CategoricalDtype | pd.SparseDtype
        ):
            return values
        return fitted_to(values, self._example)

    def blank(self) -> Any:
        """What stands in a column that training saw no value of."""
        dtype = self._example.dtype
        if dtype.kind == "M":
            return pd.Timestamp(0, tz=getattr(dtype, "tz", None))
        return {"O": DUMMY, "b": False, "m": pd.Timedelta(0)}.get(dtype.kind, 0)

    def _count_levels(self, present: pd.Series[Any], is_coded: bool) -> None:
        try:
            codes, levels = pd.factorize(present, sort=True)
        except TypeError:  # lists and the like have no levels
            self.kind = Kind.OTHER
            self.points, self.counts, self._holds_text = np.zeros(0), np.zeros(0, dtype=int), False
            return
        is_categorical = isinstance(present.dtype, pd.CategoricalDtype)
        levels = pd.Index(levels.tolist() if is_categorical else levels)
        self.counts, self._holds_text = np.bincount(codes), infer_dtype(levels) == "string"
        if is_coded or self.kind is Kind.OTHER:
            self.kind = Kind.CATEGORY
        elif self._holds_text and not is_categorical and len(levels) and are_iso_dates(levels):
            self.kind = Kind.DATE
        self.points = self.points_of(levels.to_series()) if self.is_ordered else np.arange(len(levels)) + 0.0
        order = np.argsort(self.points, kind="stable")[: np.count_nonzero(~np.isnan(self.points))]
        self.points, self.counts, self.levels = self.points[order], self.counts[order], levels[order]


def profiles_of(frame: pd.DataFrame, coded: Collection[Hashable]) -> dict[Hashable, Profile]:
    return {name: Profile(values, name in coded) for name, values in frame.items()}


def with_levels(values: pd.Series[Any], levels: Collection[Any]) -> pd.Series[Any]:
    """New levels go last, so that every known level keeps its code."""
    return values.cat.add_categories([each for each in levels if each not in values.cat.categories])


def _seconds(values: pd.Series[Any]) -> Array:
    moments = pd.to_datetime(values, utc=True, format="ISO8601", errors="coerce")
    return (moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()
