"""Finds the draws that a schema rejects, in few calls to its library. docs/schemas.md has the method."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask, is_first
from dqtest.corruptions.corruption import Fault
from dqtest.engine.selections import Selection
from dqtest.execution.once import Once
from dqtest.schemas.schema import Schema, Validate, Validation
from dqtest.table.column import Kind, holds_plain_numbers, with_index
from dqtest.table.edits import Edit, Vectors, joined

_ROUNDING = 1e-9
_FIRST_ROWS = 2000


@dataclass
class Screen:
    """A schema, and the clean frame that it accepts. `literal` has it validate each draw whole."""

    schema: Schema
    frame: pd.DataFrame
    literal: bool = False
    is_quick_on_numbers: bool = False  # it checks them sooner than the distinct ones can be found
    turn: threading.Lock = field(default_factory=threading.Lock)
    _across_rows: Once[Validate | None] = field(default_factory=Once)

    def across_rows(self, names: frozenset[Hashable]) -> Validate | None:
        return self._across_rows.get(names, lambda: self.schema.across_rows(names))


@dataclass(frozen=True)
class _Tally:
    """One check of one column: its sum on the clean rows, and what striking each of `rows` adds."""

    check: str
    place: int  # the column's, among the fault's
    clean: float
    rows: Array
    added: Array
    changed: Mask

    @cached_property
    def _any_row_rejects(self) -> bool:
        return bool(len(self.added) and self.added.min() >= 0 and self.clean + self.added.min() > _ROUNDING)

    @cached_property
    def rejects_every_draw(self) -> bool:
        return self._any_row_rejects and len(self.rows) == len(self.changed)

    def rejects(self, masks: Mask) -> bool:
        mask = masks[self.place % len(masks)]
        if self._any_row_rejects and mask[self.rows[:_FIRST_ROWS]].any():
            return True
        total = self.clean + self.added @ mask[self.rows]
        # The clean values take the struck ones' dtype only once a cell has changed.
        return bool(total > _ROUNDING and (mask & self.changed).any())


class Screening:
    """One fault before one schema."""

    def __init__(self, screen: Screen, fault: Fault, edits: Vectors) -> None:
        self._screen, self._fault, self._edits = screen, fault, edits
        self.broken: set[str] = set()  # checks that could not be evaluated on some draw
        self._tallies: dict[int, list[_Tally]] = {}
        self._wholly_struck: dict[int, str | None] = {}
        self._whole = screen.literal or fault.reshapes_frame
        names = frozenset(column.name for column in fault.columns)
        self._rest = screen.schema.validate if self._whole else screen.across_rows(names)

    @property
    def needs_calls(self) -> bool:
        """Whether a draw that no check of single values rejects still has to be validated."""
        return self._rest is not None

    def rejecting(self, selection: Selection, series: int, count: int, calls: int) -> str | None:
        """The check that rejects the draws, if all are. At most `calls` of them go to the library."""
        firsts = (self._tallies_of(each)[:1] for each in range(min(len(self._edits), selection.repeats)))
        if all(each and each[0].rejects_every_draw for each in firsts):
            return self._tallies_of(0)[0].check
        check, allowed = None, calls
        for repeat in range(selection.repeats):
            masks, vector = selection.masks(series, count, repeat), repeat % len(self._edits)
            if by_value := next((it.check for it in self._tallies_of(vector) if it.rejects(masks)), None):
                check = check or by_value
            elif self._rest and calls and (found := self._validated(self._rest, vector, masks)):
                check, calls = check or found, calls - 1
            elif calls or not (self._rest and allowed):
                return None
        return check

    def _validated(self, validate: Validate, vector: int, masks: Mask) -> str | None:
        everywhere = masks.all()
        if everywhere and vector in self._wholly_struck:
            return self._wholly_struck[vector]
        frame = self._screen.frame.copy(deep=False)
        for place, edit in enumerate(self._edits[vector]):
            frame[edit.column.name] = with_index(edit.mixed(masks[place % len(masks)]), frame.index)
        with self._screen.turn:
            try:
                validation = validate(self._fault.reshape(frame) if self._fault.reshapes_frame else frame)
            except Exception:  # a parser of the user's raised, which is no verdict on the frame
                validation = Validation(broken={"a parser": ""})
            self.broken.update(validation.broken)
        check = next(iter(validation.failed), None)
        if everywhere:
            self._wholly_struck[vector] = check
        return check

    def _tallies_of(self, vector: int) -> list[_Tally]:
        if vector not in self._tallies:
            edits = [] if self._whole else self._edits[vector]
            self._tallies[vector] = [
                each for at, edit in enumerate(edits) for each in self._weighed(at, edit)
            ]
        return self._tallies[vector]

    def _weighed(self, place: int, edit: Edit) -> Iterable[_Tally]:
        changed = np.flatnonzero(edit.changed)
        values = joined([edit.cast, edit.struck], np.flatnonzero([np.ones_like(edit.changed), edit.changed]))
        codes: Array | slice = slice(None)
        if not (self._screen.is_quick_on_numbers and edit.column.kind is Kind.NUMBER):
            firsts, codes = _distinct(values)
            values = values.take(firsts).reset_index(drop=True)
        with self._screen.turn:
            weights = self._screen.schema.weigh(edit.column.name, values)
            self.broken.update(weights.broken)
        for check, weight in weights.of_check.items():
            clean, struck = np.split(weight[codes], [len(edit.cast)])
            moves = struck != clean[changed]
            if moves.any() or clean.sum() > _ROUNDING:
                added = (struck - clean[changed])[moves]
                yield _Tally(check.rstrip(), place, float(clean.sum()), changed[moves], added, edit.changed)


def _distinct(values: pd.Series[Any]) -> tuple[Array, Array]:
    """The place of each distinct value, and each row's among those. 1, 1.0 and True are distinct."""
    codes = np.arange(len(values))
    with suppress(TypeError):  # lists and the like cannot be hashed
        codes = pd.factorize(values, use_na_sentinel=False)[0]
    if values.dtype == object:
        types = pd.factorize(np.fromiter(map(type, values.tolist()), dtype=object))[0]
        codes = codes + len(values) * types
    if not holds_plain_numbers(values):  # Arrow's dictionaries keep codes of their own
        codes = pd.factorize(codes)[0]
    return np.flatnonzero(is_first(codes)), codes
