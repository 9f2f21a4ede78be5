"""The schema that anyone would write from the clean data: types, gaps, levels and ranges."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from dqtest.schemas.profile import is_true_category, range_with_room
from dqtest.schemas.schema import Validation, Weights
from dqtest.table.column import Column, Kind, holds_plain_numbers
from dqtest.table.table import Table


class BasicSchema:
    library = "dqtest"

    def __init__(self, table: Table) -> None:
        self._clean = {column.name: column for column in table.columns}
        self.columns, self.size = list(self._clean), len(self._clean)
        self._levels: dict[Hashable, list[Any] | None] = {}

    def validate(self, frame: pd.DataFrame) -> Validation:
        """Only the layout, since `weigh` has all of its other checks."""
        return Validation([] if list(frame.columns) == self.columns else ["columns"])

    def weigh(self, name: Hashable, values: pd.Series[Any]) -> Weights:
        column, gaps = self._clean[name], np.asarray(values.array.isna())
        failing = {}
        if column.kind is Kind.NUMBER and len(column.finite):
            if values.dtype.kind not in "iuf" and column.values.dtype != object:
                return Weights({"type": np.ones(len(values))})
            if len(column.finite) == column.counts.sum():
                low, high = range_with_room(column)
                numbers = values if holds_plain_numbers(values) else pd.to_numeric(values, errors="coerce")
                cells = numbers.to_numpy(dtype=float, na_value=np.nan)
                failing["range"] = (cells < low) | (cells > high)
        elif (levels := self._levels_of(column)) is not None:
            failing["levels"] = ~gaps & ~values.astype(object).isin(levels).to_numpy()
        if (column.codes >= 0).all():
            failing["gaps"] = gaps
        return Weights({check: rows.astype(float) for check, rows in failing.items()})

    def across_rows(self, names: Collection[Hashable]) -> None:
        return None

    def _levels_of(self, column: Column) -> list[Any] | None:
        if column.name not in self._levels:
            self._levels[column.name] = column.levels.tolist() if is_true_category(column) else None
        return self._levels[column.name]
