"""Checks that fire on one cell: where that is enough to do the harm, no share can be allowed."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dqtest.guarding import conditions
from dqtest.guarding.calibration import AIM, Calibration
from dqtest.guarding.replay import Replayed
from dqtest.guarding.tails import far_range
from dqtest.options import Options
from dqtest.results.outcomes import Outcome
from dqtest.schemas.profile import common_levels
from dqtest.table.cells.expected import Expected
from dqtest.table.column import Column, Kind

_FEW_ROWS = 15  # of a batch; a limit on a share may not see these


@dataclass
class Strict:
    column: Hashable
    name: str
    arguments: tuple[Any, ...] = ()
    stops: list[str] = field(default_factory=list)
    share: float = 0  # of a batch's rows that may fail it


class StrictChecks:
    def __init__(
        self,
        columns: Collection[Column],
        known: Mapping[Hashable, Expected],
        calibration: Calibration,
        options: Options,
    ) -> None:
        """`columns` hold the reference rows, and `known` is what the model knows of each."""
        self._columns, self._known = {each.name: each for each in columns}, known
        self._calibration = calibration
        # By Markov's inequality, a batch of any size has more than `share` of its rows beyond a limit no more
        # often than `chance / share`.
        self._share = float(f"{1 / (2 * options.batch_rows):.2g}")
        self._chance = self._share * AIM * options.false_alarms / (2 * len(columns))
        self.found: dict[tuple[Hashable, str], Strict] = {}

    def settle(self, replayed: Replayed, harmful_rows: float) -> bool:
        """Whether a strict check stops the whole fault. `harmful_rows` of a batch break the budget."""
        fault, edit = replayed.fault, replayed.edits[0]
        column, struck = self._columns[edit.column.name], edit.struck[edit.changed]
        crashes = all(each.outcome is Outcome.CRASH for each, _, _ in replayed.scenarios)

        def add(name: str, *arguments: Any, share: float = 0) -> bool:
            check = self.found.setdefault(
                (column.name, name), Strict(column.name, name, arguments, share=share)
            )
            check.stops.append(fault.name)
            return True

        is_number = column.kind is Kind.NUMBER and column.values.dtype.kind in "iuf"
        if is_number and struck.dtype.kind not in "iuf":
            if not conditions.is_numeric(edit.struck):
                return add("is_numeric")
            if crashes:
                return add("has_numeric_dtype")
        if len(fault.columns) > 1:
            return False
        if struck.isna().all():
            crashes_on_gaps = fault.name == "missing" and crashes and (column.codes >= 0).all()
            return (crashes_on_gaps or (column.name, "not_nullable") in self.found) and add("not_nullable")
        levels = self._models_levels(column)
        if crashes and levels and conditions.other_than(struck, levels).all():
            return add("isin", levels)
        if is_number and harmful_rows < _FEW_ROWS and column.name not in self._calibration.drifting:
            far = far_range(column, self._chance, self._calibration.design_effects[column.name])
            if (
                np.mean(conditions.outside_range(struck, *far))
                > 0.5
                > conditions.outside_range(column.values, *far).sum()
            ):
                add("in_range", *far, share=self._share)
        return False

    def _models_levels(self, column: Column) -> list[Any]:
        """Only the model's own list can be strict, and only if all of it may be written.

        One of its rare categories may be a stray value from training, and yet clean rows may hold it.
        """
        known = self._known.get(column.name, Expected())
        levels = known.present_levels if known.levels_are_certain else []
        is_whole = levels and not conditions.other_than(column.values, levels).any()
        return levels if is_whole and set(levels) <= set(common_levels(column)) else []
