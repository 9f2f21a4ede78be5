"""One column: its kind, and the views of its values that corruptions and mechanisms need."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dqtest.arrays import Array
from dqtest.table.dates import are_iso_dates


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


class Column:
    """A column's values by position. `blocks` says which rows the intervals leave out together."""

    def __init__(self, name: Hashable, values: pd.Series[Any], blocks: Array) -> None:
        self.name = name
        self.label = str(name)
        self.values = values.reset_index(drop=True)
        self.blocks = blocks
        self.kind = kind_of(values)
        try:
            # Each row's place among the sorted distinct values; -1 for a gap.
            self.codes, self.levels = pd.factorize(self.values, sort=True)
        except TypeError:  # lists and the like have no levels
            self.codes, self.levels, self.kind = np.full(len(values), -1), pd.Index([]), Kind.OTHER
        self.is_date_text = self.holds_text and not self.is_categorical and are_iso_dates(self.levels)
        if self.is_date_text:
            self.kind = Kind.DATE

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.values.dtype, pd.CategoricalDtype)

    @property
    def holds_text(self) -> bool:
        return len(self.levels) > 0 and infer_dtype(self.levels.to_numpy()) == "string"

    @property
    def is_ordered(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.DATE) or (
            self.is_categorical and bool(self.values.cat.ordered)
        )

    @cached_property
    def counts(self) -> Array:
        """How many rows hold each level."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))

    @cached_property
    def commonest(self) -> Array:
        """The codes of the levels, commonest first."""
        return np.argsort(-self.counts, kind="stable")

    @cached_property
    def quantiles(self) -> Array:
        """Each row's mid-rank between 0 and 1. Gaps are put in the middle."""
        ranks = (np.cumsum(self.counts) - self.counts / 2) / max(self.counts.sum(), 1)
        return self.per_row(ranks, gap=0.5)

    @cached_property
    def numbers(self) -> Array:
        """Each row as a float, with NaN for a gap: seconds for dates, and codes for categories."""
        if self.kind is Kind.NUMBER:
            return self.per_row(self.levels.to_numpy(dtype=float), gap=np.nan)
        if self.kind is Kind.DATE:
            moments = pd.to_datetime(self.levels, utc=True, format="ISO8601", errors="coerce")
            return self.per_row((moments - moments.min()).total_seconds().to_numpy(), gap=np.nan)
        return self.per_row(np.arange(len(self.levels), dtype=float), gap=np.nan)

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

    def map_levels(self, change: Callable[[Any], Any]) -> Array:
        """The values with `change` applied once per distinct value. Gaps stay as they are."""
        changed = np.array([change(level) for level in self.levels.tolist()], dtype=object)
        values = self.values.to_numpy(dtype=object, copy=True)
        present = self.codes >= 0
        values[present] = changed[self.codes[present]]
        return values
