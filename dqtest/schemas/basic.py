"""The schema that anyone would write from the clean data: types, gaps, levels and ranges."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from dqtest.schemas.profile import is_true_category, range_with_room
from dqtest.schemas.schema import Validation, Weights
from dqtest.table.column import Kind, holds_plain_numbers
from dqtest.table.table import Table


class BasicSchema:
    library = "dqtest"

    def __init__(self, table: Table) -> None:
        self._clean = {column.name: column for column in table.columns}
        self.columns, self.size = list(self._clean), len(self._clean)
        self._levels = {each.name: each.levels.tolist() for each in table.columns if is_true_category(each)}
        self._ranges = {
            each.name: range_with_room(each)
            for each in table.columns
            if each.kind is Kind.NUMBER and 0 < len(each.finite) == each.counts.sum()
        }

    def validate(self, frame: pd.DataFrame) -> Validation:
        """Only the layout, since `weigh` has all of its other checks."""
        return Validation([] if list(frame.columns) == self.columns else ["columns"])

    def weigh(self, name: Hashable, values: pd.Series[Any]) -> Weights:
        column, gaps = self._clean[name], np.asarray(values.array.isna())
        failing = {}
        if column.kind is Kind.NUMBER and len(column.finite):
            if values.dtype.kind not in "iuf" and column.values.dtype != object:
                return Weights({"type": np.ones(len(values))})
            if name in self._ranges:
                low, high = self._ranges[name]
                numbers = values if holds_plain_numbers(values) else pd.to_numeric(values, errors="coerce")
                cells = numbers.to_numpy(dtype=float, na_value=np.nan)
                failing["range"] = (cells < low) | (cells > high)
        elif name in self._levels:
            failing["levels"] = ~gaps & ~values.astype(object).isin(self._levels[name]).to_numpy()
        if (column.codes >= 0).all():
            failing["gaps"] = gaps
        return Weights({check: rows.astype(float) for check, rows in failing.items()})

    def across_rows(self, names: Collection[Hashable]) -> None:
        return None
