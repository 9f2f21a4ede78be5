"""The rows under test: the system's inputs, and the columns that group and order them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.table.blocks import Blocks
from dqtest.table.column import Column, Kind, with_index
from dqtest.table.edits import with_columns
from dqtest.table.names import find_column

MIN_ROWS = 10
MAX_GROUPS = 50


class Table:
    def __init__(self, inputs: pd.DataFrame, context: pd.DataFrame, options: Options) -> None:
        """`inputs` is what the system is given. `context` has the same rows, with --group and its like."""
        self.frame, self._context, self._options = inputs, context, options
        self.rows = len(inputs)
        self._blocks = Blocks(options.seed, self.rows)
        self._columns: dict[Hashable, Column] = {}
        self.group, self.time, self.driver = (
            None if name is None else Column(name, context[find_column(context.columns, name)], self._blocks)
            for name in (options.group, options.time, options.driver)
        )
        if self.group is not None and not 1 <= len(self.group.levels) <= MAX_GROUPS:
            raise DqtestError(
                f"--group {self.group.label} has {len(self.group.levels):,} distinct values, "
                f"and it takes 1 to {MAX_GROUPS}.",
                "Name a column of categories, or add one that bins this one.",
            )
        if self.time is not None and self.time.kind not in (Kind.NUMBER, Kind.DATE):
            raise DqtestError(
                f"--time {self.time.label} holds neither numbers nor dates that dqtest can order.",
                "Give the form of its dates, as in --date-format %d/%m/%Y.",
            )

    def part(self, rows: Array) -> Table:
        return Table(self.frame.take(rows), self._context.take(rows), self._options)

    @property
    def blocks(self) -> Array:
        return self._blocks.of_rows

    @cached_property
    def columns(self) -> list[Column]:
        return list(map(self._column, self.frame.columns))

    def column(self, name: Any) -> Column:
        return self._column(find_column(self.frame.columns, name, "input column"))

    def _column(self, name: Hashable) -> Column:
        if name not in self._columns:
            self._columns.setdefault(name, Column(name, self.frame[name], self._blocks))
        return self._columns[name]

    def with_values(self, replacements: Mapping[Hashable, pd.Series[Any]]) -> pd.DataFrame:
        """The inputs with some columns replaced, by position."""
        return with_columns(
            self.frame, {name: with_index(it, self.frame.index) for name, it in replacements.items()}
        )

    def group_codes(self) -> tuple[list[str], Array]:
        """The groups' names, and each row's place among them. Without --group all rows share one."""
        if self.group is None:
            return [], np.zeros(self.rows, dtype=np.intp)
        names = [str(level) for level in self.group.levels]
        gaps = self.group.codes < 0
        return names + ["(missing)"] * bool(gaps.any()), np.where(gaps, len(names), self.group.codes)
