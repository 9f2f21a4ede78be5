"""The schema that anyone would write from the clean data: types, gaps, levels and ranges."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from dqtest.schemas.profile import is_true_category, range_with_room
from dqtest.schemas.schema import Validation, Weights
from dqtest.table.column import Kind
from dqtest.table.table import Table


class BasicSchema:
    library = "dqtest"

    def __init__(self, table: Table) -> None:
        self._clean = {column.name: column for column in table.columns}
        self.columns, self.size = list(self._clean), len(self._clean)

    def validate(self, frame: pd.DataFrame) -> Validation:
        """Only the layout, since `weigh` has all of its other checks."""
        return Validation([] if list(frame.columns) == self.columns else ["columns"])

    def weigh(self, name: Hashable, values: pd.Series[Any]) -> Weights:
        column, gaps = self._clean[name], values.isna().to_numpy()
        failing = {}
        if column.kind is Kind.NUMBER and len(column.finite):
            if values.dtype.kind not in "iuf" and column.values.dtype != object:
                return Weights({"type": np.ones(len(values))})
            low, high = range_with_room(column)
            numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
            if np.isfinite(column.numbers[column.codes >= 0]).all():
                failing["range"] = (numbers < low) | (numbers > high)
        elif is_true_category(column):
            failing["levels"] = ~gaps & ~values.astype(object).isin(column.levels.tolist()).to_numpy()
        if (column.codes >= 0).all():
            failing["gaps"] = gaps
        return Weights({check: rows.astype(float) for check, rows in failing.items()})

    def across_rows(self, names: Collection[Hashable]) -> None:
        return None
