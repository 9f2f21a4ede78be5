"""The rows under test: the system's inputs, and the columns that group and order them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.privacy import shown_values
from dqtest.table.blocks import Blocks
from dqtest.table.column import Column, Kind, with_index
from dqtest.table.edits import with_columns
from dqtest.table.entities import Entities
from dqtest.table.names import find_column

MIN_ROWS = 10
MAX_GROUPS = 50


class Table:
    def __init__(
        self,
        inputs: pd.DataFrame,
        context: pd.DataFrame,
        options: Options,
        entities: Entities | None = None,
        unseen_codes: Mapping[Hashable, int] | None = None,
    ) -> None:
        """`inputs` is what the system is given. `context` has the same rows, with --group and its like.

        `unseen_codes` names the columns whose numbers are categories, each with a number that is none.
        """
        self.frame, self._context, self._options = inputs, context, options
        self.rows, self.entities, self.unseen_codes = len(inputs), entities, unseen_codes or {}
        self._blocks = Blocks(options.seed, self.rows, entities)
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

    def part(self, rows: Array, seed: int | None = None) -> Table:
        options = self._options if seed is None else replace(self._options, seed=seed)
        entities = self.entities and self.entities.take(rows)
        return Table(self.frame.take(rows), self._context.take(rows), options, entities, self.unseen_codes)

    def split(self, rng: Generator, parts: int) -> list[Array]:
        """Random parts of about one size, each in random order, with an entity's rows next to each other."""
        if self.entities is None:
            return np.array_split(rng.permutation(self.rows), parts)
        rows = self.entities.shuffled(rng)
        starts = np.flatnonzero(np.diff(self.entities.codes[rows], prepend=-1))
        return np.split(rows, starts[len(starts) * np.arange(1, parts) // parts])

    def with_entities(self, entities: Entities | None) -> Table:
        if entities is self.entities:
            return self
        return Table(self.frame, self._context, self._options, entities, self.unseen_codes)

    def with_codes(self, unseen_codes: Mapping[Hashable, int]) -> Table:
        if not unseen_codes:
            return self
        return Table(self.frame, self._context, self._options, self.entities, unseen_codes)

    @property
    def named_entities(self) -> Entities | None:
        """Those that columns tell apart, as against stretches of rows."""
        return self.entities if self.entities and self.entities.by else None

    @property
    def in_time_order(self) -> Array:
        """The rows by --time, or else as they are."""
        return np.arange(self.rows) if self.time is None else np.argsort(self.time.numbers, kind="stable")

    @property
    def rows_per_entity(self) -> float:
        return self.rows / len(self.entities) if self.entities else 1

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
            column = Column(name, self.frame[name], self._blocks, self.unseen_codes.get(name))
            self._columns.setdefault(name, column)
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
        shown = set(shown_values(self.group))
        names = [
            str(level) if level in shown else f"(group {place + 1})"
            for place, level in enumerate(self.group.levels)
        ]
        gaps = self.group.codes < 0
        return names + ["(missing)"] * bool(gaps.any()), np.where(gaps, len(names), self.group.codes)
