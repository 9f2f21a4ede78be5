"""Strikes several columns of one side, each in rows of its own, with the audit's faults and mechanisms."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask, generator, rows_at
from dqtest.corruptions.corruption import Corruption, Fault, Scope, Severity
from dqtest.corruptions.mechanisms import Mechanism, Mechanisms, first_rows
from dqtest.corruptions.training import duplicated_rows
from dqtest.errors import NotApplicable
from dqtest.retraining.problem import Problem
from dqtest.retraining.variants import Side
from dqtest.table.column import Column, with_index
from dqtest.table.edits import with_columns


@dataclass(frozen=True)
class Strike:
    fault: str
    corruption: Corruption = field(compare=False)
    severity: Severity
    mechanism: str
    columns: tuple[Hashable, ...]  # none, for a fault of the target
    rate: float


class Striker:
    def __init__(self, problem: Problem, side: Side, name: str, spared: float) -> None:
        """`spared` is the share of the rows that is never struck."""
        self._side, self._key = side, (problem.options.seed, name)
        self._table = problem.table.part(side.rows)
        truth = pd.Series(side.truth if problem.classes is None else pd.Categorical(side.truth))
        self._target = Column(problem.target, truth)
        self._mechanisms = Mechanisms(self._table, [self._target])
        safe = rows_at(spared, len(truth)) if spared else 0
        self._open = np.sort(generator(*self._key, "safety").permutation(len(truth))[safe:])
        self.unordered: set[Hashable] = set()  # the columns that got mnar in place of one of its kinds

    def fitting(
        self, corruption: Corruption, severity: Severity, ranked: Sequence[Hashable]
    ) -> list[Hashable]:
        """Those of the columns that the corruption can change."""
        found = []
        for name in ranked:
            with suppress(NotApplicable):
                self._fault(corruption, severity, name, ranked).edits(0, 1)
                found.append(name)
        return found

    def struck(self, strike: Strike, repeat: int, ranked: Sequence[Hashable]) -> Side:
        side, seed = self._side, int(generator(*self._key, repeat).integers(2**62))
        if strike.corruption.scope is Scope.TARGET:
            mask = self._mask(strike, self._target, repeat)
            if strike.corruption.name == duplicated_rows.name:
                rows = np.concatenate([np.arange(len(mask)), np.flatnonzero(mask)])
                return Side(side.frame.take(rows), side.truth[rows])
            ((edit,),) = Fault(strike.corruption, (self._target,)).edits(seed, 1)
            return replace(side, truth=np.asarray(edit.mixed(mask), dtype=side.truth.dtype))
        changed: dict[Hashable, pd.Series[Any]] = {}
        for name in (each for each in strike.columns if each not in changed):
            with suppress(NotApplicable):  # a column that does not vary on this side
                fault = self._fault(
                    strike.corruption, strike.severity, name, [it for it in ranked if it not in changed]
                )
                mask = self._mask(strike, fault.columns[0], repeat)
                changed |= {
                    it.column.name: with_index(it.mixed(mask), side.frame.index)
                    for it in fault.edits(seed, 1)[0]
                }
        return replace(side, frame=with_columns(side.frame, changed))

    def require(self, strike: Strike) -> None:
        """Raises NotApplicable, with the reason, if the mechanism fits none of the columns."""
        reasons = []
        for column in map(self._table.column, strike.columns) if strike.columns else [self._target]:
            try:
                self._mechanism(strike.mechanism, column)
            except NotApplicable as reason:
                reasons.append(reason)
        if len(reasons) >= max(len(strike.columns), 1):
            raise reasons[0]

    def _fault(
        self, corruption: Corruption, severity: Severity, name: Hashable, ranked: Sequence[Hashable]
    ) -> Fault:
        columns = [self._table.column(name)]
        if corruption.scope is Scope.PAIR:
            others = (self._table.column(each) for each in ranked if each != name)
            columns += [each for each in others if each.kind is columns[0].kind][:1]
            if len(columns) < 2:
                raise NotApplicable("no other column is of its kind")
        return Fault(corruption, tuple(columns), severity)

    def _mechanism(self, name: str, column: Column) -> Mechanism:
        try:
            return self._mechanisms.prepare(name, column)
        except NotApplicable:
            if name not in ("mnar_centre", "mnar_tails"):
                raise
        # Levels have no centre and no tails, but their gaps can still depend on their value.
        biased = self._mechanisms.prepare("mnar", column)
        self.unordered.add(column.name)
        return biased

    def _mask(self, strike: Strike, column: Column, repeat: int) -> Mask:
        rng = generator(*self._key, "rows", column.label, strike.mechanism, repeat)
        keys: Array = self._mechanism(strike.mechanism, column).keys(rng)[self._open]
        count, mask = rows_at(strike.rate, len(keys)), np.zeros(len(column), dtype=bool)
        mask[self._open] = first_rows(keys, count)
        return mask
