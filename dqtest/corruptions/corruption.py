"""What a corruption is, and a fault: a corruption at one severity, aimed at some columns."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import generator
from dqtest.errors import NotApplicable
from dqtest.table.column import Column, Kind
from dqtest.table.edits import Edit

RANDOM_VECTORS = 3
SCALAR_KINDS = frozenset(Kind) - {Kind.OTHER}

Severity = float | str | None


class Scope(Enum):
    COLUMN = auto()  # function(column, severity, rng) -> the column's values, all corrupted
    SCATTERED = auto()  # the same, on several columns, each in rows of its own
    PAIR = auto()  # function(column, other column) -> the first one's values; the same rows of both
    LAYOUT = auto()  # function(frame, column name) -> frame
    FRAME = auto()  # function(frame) -> frame
    TARGET = auto()  # as COLUMN, on the labels of training rows


@dataclass(frozen=True)
class Corruption:
    function: Callable[..., Any]
    name: str
    what: str  # the subject of a finding's sentence; it may hold {columns} and {severity}
    incident: str
    next_step: str
    kinds: Collection[Kind] = frozenset(Kind)
    scope: Scope = Scope.COLUMN
    severities: tuple[Severity, ...] = (None,)
    # Whether a number that the user gives is a valid severity. Words are valid only if listed above.
    accepts: Callable[[float], bool] = lambda _: False
    routine_for: Collection[Kind] = ()  # the kinds of column in which every production system meets it
    is_gap: bool = False
    random: bool = False
    in_deviations: bool = False  # the severity is in standard deviations, which are themselves estimated
    users_own: bool = False
    fits_codes: bool = False  # numbers that the model takes as categories count as categories

    def kind_of(self, column: Column) -> Kind:
        return Kind.CATEGORY if self.fits_codes and column.unseen_code is not None else column.kind


def corruption(**traits: Any) -> Callable[[Callable[..., Any]], Corruption]:
    """Declares a corruption that is named after its function."""
    return lambda function: Corruption(function, function.__name__, **traits)


@dataclass(frozen=True)
class Fault:
    corruption: Corruption
    columns: tuple[Column, ...]
    severity: Severity = None

    @cached_property
    def severity_text(self) -> str | None:
        return f"{self.severity:.12g}" if isinstance(self.severity, int | float) else self.severity

    @property
    def name(self) -> str:
        return "=".join(filter(None, [self.corruption.name, self.severity_text]))

    @cached_property
    def id(self) -> str:
        """How the ids of its scenarios start."""
        is_everywhere = self.corruption.scope in (Scope.SCATTERED, Scope.FRAME)
        return f"{'*' if is_everywhere else '+'.join(each.label for each in self.columns)}|{self.name}"

    @cached_property
    def is_routine(self) -> bool:
        return all(self.corruption.kind_of(column) in self.corruption.routine_for for column in self.columns)

    @cached_property
    def reshapes_frame(self) -> bool:
        return self.corruption.scope in (Scope.LAYOUT, Scope.FRAME)

    @cached_property
    def severity_error(self) -> float:
        """The relative standard error of the severity's unit."""
        if not self.corruption.in_deviations:
            return 0.0
        column = self.columns[0]
        squares = ((column.numbers - column.finite.mean()) / column.deviation) ** 2
        is_finite, entities = np.isfinite(squares), column.blocks.entities
        inflation = entities.take(is_finite).design_effect(squares[is_finite]) if entities else 1
        return float(np.sqrt(inflation * squares[is_finite].var() / (4 * len(column.finite))))

    def reshape(self, frame: pd.DataFrame) -> pd.DataFrame:
        reshaped: pd.DataFrame = self.corruption.function(frame, *(column.name for column in self.columns))
        return reshaped

    def edits(self, seed: int, repeats: int) -> list[list[Edit]]:
        """Per vector, the edit of each column. Raises NotApplicable if the fault does not fit."""
        about = self.corruption
        for column in self.columns:
            if about.kind_of(column) not in about.kinds:
                raise NotApplicable(f"it does not fit a {column.kind} column")
        # Nothing says that a user's function draws each row on its own, so every repeat gets its own vector.
        vectors = 1 if not about.random else repeats if about.users_own else min(repeats, RANDOM_VECTORS)
        edits = [list(map(partial(self._edit, seed, vector), self.columns)) for vector in range(vectors)]
        if not any(edit.changed.any() for vector in edits for edit in vector):
            raise NotApplicable("it would change no value")
        return edits

    def _edit(self, seed: int, vector: int, column: Column) -> Edit:
        if self.corruption.scope is Scope.PAIR:
            other = self.columns[column is self.columns[0]]
            return Edit(column, self.corruption.function(column, other))
        rng = generator(seed, "values", column.label, self.name, vector) if self.corruption.random else None
        return Edit(column, self.corruption.function(column, self.severity, rng))
