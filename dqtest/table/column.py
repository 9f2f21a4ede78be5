"""One column: its kind, and the views of its values that corruptions and mechanisms need."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype

from dqtest.arrays import Array, sorting_order
from dqtest.table.blocks import Blocks
from dqtest.table.dates import are_iso_dates

Cells: TypeAlias = Array | ExtensionArray  # values without an index, which spares pandas' fixed costs


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    FLAG = "flag"
    DATE = "date"
    OTHER = "other"


_KIND_OF_VALUES = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], Kind.NUMBER),
    **dict.fromkeys(["string", "categorical", "mixed", "mixed-integer"], Kind.CATEGORY),
    **dict.fromkeys(["datetime64", "datetime", "date"], Kind.DATE),
    "boolean": Kind.FLAG,
}


def kind_of(values: pd.Series[Any]) -> Kind:
    return _KIND_OF_VALUES.get(infer_dtype(values), Kind.OTHER)


def holds_plain_numbers(values: pd.Series[Any] | Cells) -> bool:
    """Whether they are NumPy's integers or floats, which need none of pandas' care."""
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf"


def cells_of(values: pd.Series[Any] | Cells) -> Cells:
    if not isinstance(values, pd.Series):
        return values
    is_numpys = isinstance(values.dtype, np.dtype) and values.dtype.kind in "iufbO"
    return values.to_numpy() if is_numpys else values.array


def as_series(cells: Cells) -> pd.Series[Any]:
    # Without the dtype, pandas would infer one from objects.
    return pd.Series(cells, dtype=cells.dtype, copy=False)


def dense(values: pd.Series[Any]) -> pd.Series[Any]:
    is_sparse = isinstance(values.dtype, pd.SparseDtype)
    return pd.Series(np.asarray(values), values.index, name=values.name) if is_sparse else values


def with_index(values: pd.Series[Any], index: pd.Index[Any]) -> pd.Series[Any]:
    """As `set_axis`, which copies the cells before pandas 3."""
    if not values.index.identical(index):
        values = values.copy(deep=False)
        values.index = index
    return values


def _factorized(cells: Cells) -> tuple[Array, Cells]:
    """As pd.factorize(cells, sort=True).

    >>> codes, levels = _factorized(np.array([2.5, np.nan, -0.0, 0.0, 2.5]))
    >>> codes.tolist(), levels.tolist()
    ([1, -1, 0, 0, 1], [-0.0, 2.5])
    """
    if not isinstance(cells, np.ndarray) or cells.dtype.kind != "f":
        return pd.factorize(cells, sort=True)  # type: ignore[arg-type]
    # Floats are mostly distinct, and then sorting alone is faster than hashing and sorting.
    order = sorting_order(cells)[: len(cells) - np.count_nonzero(np.isnan(cells))]
    rising, is_new = cells[order], np.ones(len(order), dtype=bool)
    is_new[1:] = rising[1:] != rising[:-1]
    codes, levels = np.full(len(cells), -1), rising[is_new]
    codes[order] = np.arange(len(order)) if is_new.all() else np.cumsum(is_new) - 1
    levels[levels == 0] = cells[cells == 0][:1]  # the sort put -0.0 first
    return codes, levels.astype(np.promote_types(levels.dtype, np.float32), copy=False)  # no Index is float16


class Mapped(NamedTuple):
    """New `values` for a few `rows`, and each row's place among those."""

    rows: Array
    values: Array
    places: Array


class Column:
    """A column's values by position. One that is not of a table has `blocks` of its own."""

    def __init__(
        self,
        name: Hashable,
        values: pd.Series[Any],
        blocks: Blocks | None = None,
        unseen_code: int | None = None,
    ) -> None:
        """Numbers that the model takes as categories have an `unseen_code`, which is none of them."""
        self.unseen_code = unseen_code
        self.name = name
        self.label = str(name)
        self.values = with_index(values, pd.RangeIndex(len(values)))
        self.blocks = blocks or Blocks(0, len(values))

    @property
    def cells(self) -> Cells:
        return cells_of(self.values)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _coded(self) -> tuple[Array, Cells] | None:
        try:
            return _factorized(self.cells)
        except TypeError:  # lists and the like have no levels
            return None

    @cached_property
    def codes(self) -> Array:
        """Each row's place among the levels; -1 for a gap."""
        return np.full(len(self), -1) if self._coded is None else self._coded[0]

    @property
    def _distinct(self) -> Cells:
        return np.array([], dtype=object) if self._coded is None else self._coded[1]

    @cached_property
    def levels(self) -> pd.Index[Any]:
        """The distinct values, sorted."""
        return pd.Index(self._distinct, copy=False)

    @cached_property
    def kind(self) -> Kind:
        if holds_plain_numbers(self.values):
            return Kind.NUMBER
        if self.is_categorical:
            return Kind.CATEGORY
        if self.holds_text:
            return Kind.DATE if self.is_date_text else Kind.CATEGORY
        return Kind.OTHER if self._coded is None else kind_of(self.values)

    @cached_property
    def is_date_text(self) -> bool:
        return not self.is_categorical and self.holds_text and are_iso_dates(self._distinct)

    @property
    def holds_categories(self) -> bool:
        return self.kind in (Kind.CATEGORY, Kind.FLAG) or self.unseen_code is not None

    @cached_property
    def owners(self) -> Array:
        """How many entities hold each level; without entities, how many rows."""
        if (entities := self.blocks.entities) is None or not entities.by:
            return self.counts
        pairs = np.unique((self.codes * len(entities) + entities.codes)[self.codes >= 0])
        return np.bincount(pairs // len(entities), minlength=len(self.counts))

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.values.dtype, pd.CategoricalDtype)

    @cached_property
    def holds_text(self) -> bool:
        if holds_plain_numbers(self.values):
            return False
        return len(self._distinct) > 0 and infer_dtype(np.asarray(self._distinct)) == "string"

    @property
    def is_ordered(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.DATE) or (
            self.is_categorical and bool(self.values.cat.ordered)
        )

    @cached_property
    def counts(self) -> Array:
        """How many rows hold each level."""
        return np.bincount(self.codes + 1, minlength=len(self._distinct) + 1)[1:]

    @cached_property
    def commonest(self) -> Array:
        """The codes of the levels, commonest first."""
        return np.argsort(-self.counts, kind="stable")

    @cached_property
    def quantiles(self) -> Array:
        """Each row's mid-rank between 0 and 1. Gaps are put in the middle."""
        if len(self._distinct) == len(self):  # no ties and no gaps, as is usual for floats
            return (self.codes + 0.5) / len(self)
        ranks = (np.cumsum(self.counts) - self.counts / 2) / max(self.counts.sum(), 1)
        return self.per_row(ranks, gap=0.5)

    @cached_property
    def numbers(self) -> Array:
        """Each row as a float, with NaN for a gap: seconds for dates, and codes for categories."""
        if holds_plain_numbers(self.values):
            return self.values.to_numpy().astype(float)
        if self.kind is Kind.NUMBER:
            return self.per_row(self.levels.to_numpy(dtype=float), gap=np.nan)
        if self.kind is Kind.DATE:
            return self.per_row((self.moments - self.moments.min()).total_seconds().to_numpy(), gap=np.nan)
        return self.per_row(np.arange(len(self.levels), dtype=float), gap=np.nan)

    @cached_property
    def moments(self) -> pd.DatetimeIndex:
        """The levels of a column of dates, in UTC."""
        levels = self.levels.astype(object) if isinstance(self.levels.dtype, pd.ArrowDtype) else self.levels
        return pd.to_datetime(levels, utc=True, format="ISO8601", errors="coerce")

    @cached_property
    def finite(self) -> Array:
        return self.numbers[np.isfinite(self.numbers)]

    @cached_property
    def deviation(self) -> float:
        return float(self.finite.std()) if len(self.finite) else 0.0

    @cached_property
    def spread(self) -> float:
        """How wide the bulk of the values is; never 0."""
        return float(np.subtract(*np.quantile(self.finite, [0.9, 0.1]))) or self.deviation or 1

    def per_row(self, per_level: Array, gap: float) -> Array:
        by_row: Array = np.append(per_level, gap)[self.codes]
        return by_row

    def as_objects(self) -> Array:
        if holds_plain_numbers(self.values) and self.values.dtype.kind != "f":
            # Whole numbers repeat, and each distinct one needs only one object.
            return np.asarray(self._distinct, dtype=object)[self.codes]
        return self.values.astype(object).to_numpy()

    def map_levels(self, change: Callable[[Any], Any]) -> Mapped:
        """The values with `change` applied once per distinct value. Gaps stay as they are."""
        levels, gaps, places = len(self._distinct), np.flatnonzero(self.codes < 0), self.codes
        values = np.fromiter(map(change, self._distinct.tolist()), dtype=object, count=levels)
        if len(gaps):  # each goes as a level of its own, since None is not NaN
            values, places = np.append(values, np.asarray(self.cells[gaps], dtype=object)), places.copy()
            places[gaps] = levels + np.arange(len(gaps))
        rows = np.empty(len(values), dtype=np.intp)
        rows[places] = np.arange(len(self))
        return Mapped(rows, values, places)
