"""How high each rule's share goes on clean batches, shuffled or consecutive."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtrc, chdtrc, ndtri

from dqtest.arrays import Array, Mask
from dqtest.guarding import conditions
from dqtest.guarding.rules import Rule
from dqtest.table.entities import Entities
from dqtest.table.table import Table

# The rate that one set of reference rows gives varies around the rate aimed at, so aim well under the budget.
AIM = 0.25
_LEAST_WINDOWS = 8
_SMALLEST_BATCH = 50  # for a check on frequencies
_DRIFT_BY_CHANCE = 1e-5
_DRIFT_DEVIATIONS = 2.5
_HARDER_SEASON = 0.5  # of the spread of the windows' means


@dataclass(frozen=True)
class Limits:
    """When a share is too high: what schema.py is told, and the same as a plain limit."""

    reference_rows: int
    surprise: float

    @classmethod
    def sharing(cls, budget: float, checks: int, reference_rows: int) -> Limits:
        return cls(reference_rows, round(float(ndtri(AIM * budget / max(checks, 1))) ** 2, 1))

    def highest(self, rule: Rule, usual: float, rows: int) -> float:
        """The highest share that passes in a batch of this size, if the rule is told that `usual` is."""

        def excess(share: float) -> float:
            surprise = conditions.surprise(share * rows, rows, usual, self.reference_rows)
            return surprise - self.surprise * rule.design_effect

        return 1.0 if usual >= 1 or excess(1) <= 0 else float(brentq(excess, usual, 1))


class Calibration:
    def __init__(self, table: Table, entities: Entities | None, batch_rows: int, kept: float) -> None:
        """`table` has the reference rows in order, which are the share `kept` of the data's."""
        frame = self._frame = table.frame
        self._entities, self._half = entities, max(batch_rows // 2, 1)
        self._by_entity = frame.take(np.argsort(entities.codes, kind="stable")) if entities else frame
        self.design_effects = {
            column.name: entities.design_effect(column.quantiles) if entities else 1
            for column in table.columns
        }
        # Windows span half a batch, so that batches down to that size are covered.
        size = max(int(min(self._half * kept, len(frame) / _LEAST_WINDOWS)), 1)
        self._size, self._starts = size, np.arange(0, len(frame) - size + 1, size)
        self._in_windows: dict[Rule, Array] = {}
        self.drifting: set[Hashable] = set()

    def measure(self, rule: Rule, hits: Mask | None = None) -> None:
        # A condition that few rows meet does not show its own design effect, so it takes its columns'.
        rule.design_effect = max(self.design_effects[name] for name in rule.columns)
        if rule.condition is conditions.commonest_value:
            # The smaller the batch, the larger the share of whichever value is commonest in it.
            starts = self._starts[:: -(-len(self._starts) // 50)]
            counts = np.array([rule.hits(self._by_entity[at : at + self._size]).sum() for at in starts])
            rule.seen = float(counts.mean() / self._size)
        else:
            hits = rule.hits(self._frame) if hits is None else hits
            counts = self._by_window(hits).sum(axis=1)
            rule.seen = float(hits.mean())
            if self._entities:
                rule.design_effect = max(rule.design_effect, self._entities.design_effect(hits.astype(float)))
        rule.design_effect = round(rule.design_effect, 1)
        self._in_windows[rule] = counts
        if len(rule.columns) == 1 and self._varies(rule):
            self.drifting.add(rule.columns[0])

    def settle(self, rules: Sequence[Rule]) -> None:
        """Sets each rule's usual share, once all of a column's rules have shown whether it drifts."""
        for rule in rules:
            drifts = not self.drifting.isdisjoint(rule.columns) or self._varies(rule)
            rule.usual = rule.allowed = self._peak(self._in_a_harder_season(rule)) if drifts else rule.seen
            if rule.of_values and not (drifts and rule.seen):
                rule.min_rows = 1
            elif self.drifting or drifts or rule.condition is conditions.commonest_value:
                rule.min_rows = self._half  # a few consecutive rows can all be alike
            else:
                rule.min_rows = min(_SMALLEST_BATCH, self._half)

    def _varies(self, rule: Rule) -> bool:
        """Whether windows differ by more than shuffled rows, or entities, would."""
        counts, size = self._in_windows[rule] / rule.design_effect, self._size / rule.design_effect
        share = counts.mean() / size
        if not 0 < share < 1:
            return False
        if min(share, 1 - share) * size < 5:
            most = math.ceil((counts if share < 0.5 else size - counts).max())
            chance = len(counts) * bdtrc(most - 1, math.ceil(size), min(share, 1 - share))
        else:
            chance = chdtrc(len(counts) - 1, counts.var() * len(counts) / (size * share * (1 - share)))
        return bool(chance < _DRIFT_BY_CHANCE)

    def _by_window(self, values: Array) -> Array:
        return values[: len(self._starts) * self._size].reshape(-1, self._size)

    def _in_a_harder_season(self, rule: Rule) -> Array:
        """Next summer may be hotter than the one seen, and a share past a limit near the top then leaps."""
        if rule.condition not in (conditions.above, conditions.below):
            return self._in_windows[rule]
        values = self._by_window(conditions.numbers(self._frame[rule.columns[0]]))
        room = _HARDER_SEASON * np.nanstd(np.nanmean(np.where(np.isinf(values), np.nan, values), axis=1))
        (limit,) = rule.arguments
        hits = values > limit - room if rule.condition is conditions.above else values < limit + room
        return np.asarray(hits.sum(axis=1))

    def _peak(self, counts: Array) -> float:
        """Well past the highest window seen, on a scale on which noise is the same at any share."""
        angles = np.arcsin(np.sqrt(counts / self._size))
        return float(np.sin(min(angles.max() + _DRIFT_DEVIATIONS * angles.std(ddof=1), np.pi / 2)) ** 2)
