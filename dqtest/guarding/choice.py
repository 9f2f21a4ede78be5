"""Chooses the few rules that stop the most harm, and gives each the room that the model does not mind."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from dqtest.arrays import Array
from dqtest.corruptions.any_column import scattered_gaps
from dqtest.guarding import conditions
from dqtest.guarding.calibration import Limits
from dqtest.guarding.replay import Replayed
from dqtest.guarding.rules import Rule
from dqtest.options import Options
from dqtest.table.table import Table

_AT_OTHER_RATES = 0.2  # the weight of a scenario, where one at the gate rate has 1
_NEARLY_HARMFUL = 0.3
_LEAST_GAIN = 0.1
_SURE = 3.5  # standard deviations


class Cover:
    """For each rule, the share of rows that it can expect under each scenario that has to be stopped."""

    def __init__(self, table: Table, replays: Sequence[Replayed], options: Options) -> None:
        self._table, self._options, self._replays = table, options, replays
        self.scenarios = [each for replayed in replays for each, _, _ in replayed.scenarios]
        self._faults = [replayed.fault for replayed in replays for _ in replayed.scenarios]
        self._weights = np.array(
            [
                (1 if each.rate == options.gate_rate else _AT_OTHER_RATES)
                * (1 if each.outcome.is_harmful else _NEARLY_HARMFUL)
                for each in self.scenarios
            ]
        )
        self._shares: dict[Rule, tuple[Array, Array]] = {}  # the places of scenarios, and the share in each
        self._stopped = np.zeros(len(self.scenarios))  # the chance that the chosen rules fire
        self._credited: list[Rule | None] = [None] * len(self.scenarios)
        self.chosen: list[Rule] = []

    @property
    def wanting(self) -> list[Hashable]:
        """The columns with harm that the chosen rules may well miss."""
        missed = (self._faults[each] for each in np.flatnonzero(self._stopped < 0.9))
        return list(dict.fromkeys(column.name for fault in missed for column in fault.columns[:2]))

    def offer(self, rules: Sequence[Rule]) -> None:
        frame, start = self._table.frame, 0
        clean = {rule: rule.hits(frame) for rule in rules}
        found: dict[Rule, list[tuple[Array, Array]]] = {rule: [] for rule in rules}
        for replayed in self._replays:
            places = start + np.arange(len(replayed.scenarios))
            start += len(places)
            if not (self._stopped[places] < 1).any():
                continue
            names = [edit.column.name for edit in replayed.edits]
            struck = self._table.with_values({edit.column.name: edit.struck for edit in replayed.edits})
            chances = self._chances_of_a_strike(replayed)
            for rule in (each for each in rules if not set(names).isdisjoint(each.columns)):
                hits, before, seen = rule.hits(struck), clean[rule], rule.seen
                if rule.condition is conditions.commonest_value:
                    # It counts whichever value the fault makes the commonest.
                    before = conditions.one_of(
                        frame[rule.columns[0]], struck[rule.columns[0]][hits][:1].tolist()
                    )
                    seen = before.mean()
                first = next(at for at, name in enumerate(names) if name in rule.columns)
                change = (
                    chances[:, first % chances.shape[1]] @ (hits.astype(np.float32) - before) / len(frame)
                )
                found[rule].append((places, np.clip(seen + change, 0, 1)))
        for rule, parts in found.items():
            if parts:
                self._shares[rule] = (
                    np.concatenate([it[0] for it in parts]),
                    np.concatenate([it[1] for it in parts]),
                )

    def choose(self, rules: Sequence[Rule], limits: Limits) -> None:
        powers = {rule: self._power(rule, limits) for rule in rules if rule in self._shares}

        def gain(rule: Rule) -> float:
            places = self._shares[rule][0]
            return float(self._weights[places] @ np.maximum(powers[rule] - self._stopped[places], 0))

        gains = {rule: gain(rule) for rule in powers}
        while gains and gains[best := max(gains, key=gains.__getitem__)] >= _LEAST_GAIN:
            # Gains only fall, so just the leader's needs working out again.
            if (now := gain(best)) < gains[best]:
                gains[best] = now
                continue
            places = self._shares[best][0]
            for place in places[powers[best] > self._stopped[places] + 0.01]:
                self._credited[place] = best
            self._stopped[places] = np.maximum(self._stopped[places], powers[best])
            self.chosen.append(best)
            del gains[best]

    def loosen(self, limits: Limits) -> None:
        """Moves each limit halfway to the mildest harm that its rule has to stop."""
        rows = self._options.batch_rows
        for rule in self.chosen:
            places, shares = self._shares[rule]
            own = np.array([self._credited[each] is rule for each in places]) & (self._stopped[places] > 0.3)
            rule.stops = self._named(places[own], places, self._power(rule, limits))
            tight = limits.highest(rule, rule.usual, rows)
            wanted = (tight + np.min((shares - _SURE * self._deviation(rule, shares))[own], initial=1)) / 2
            if rule.of_values:  # wrong values at the gate rate are worth an alarm, even before they hurt
                wanted = min(wanted, rule.seen + self._options.gate_rate / 2)
            if own.any() and wanted > tight:
                rule.allowed = brentq(
                    lambda usual, rule, to: limits.highest(rule, usual, rows) - to,
                    rule.usual,
                    1,
                    (rule, wanted),
                )

    def _named(self, own: Array, places: Array, power: Array) -> list[str]:
        """The faults of a rule's own scenarios, with "some" where a mechanism gets past it at every rate."""
        best: dict[str, dict[str, float]] = {self._faults[each].name: {} for each in own}
        for place, chance in zip(places, power, strict=True):
            by_mechanism, mechanism = best.get(self._faults[place].name, {}), self.scenarios[place].mechanism
            by_mechanism[mechanism] = max(chance, by_mechanism.get(mechanism, 0))
        names = sorted(best, key=lambda name: name.startswith((scattered_gaps.name, "swapped")))
        return [name if min(best[name].values()) > 0.5 else f"some {name}" for name in names]

    def _power(self, rule: Rule, limits: Limits) -> Array:
        shares, rows = self._shares[rule][1], self._options.batch_rows
        limit = limits.highest(rule, rule.usual, rows)
        # A count passes the limit only by a whole row.
        power: Array = ndtr((shares - (np.floor(limit * rows) + 0.5) / rows) / self._deviation(rule, shares))
        return power * (limit < 1)

    def _deviation(self, rule: Rule, shares: Array) -> Array:
        rows = 1 / (1 / self._options.batch_rows + 1 / self._table.rows) / rule.design_effect
        return np.asarray(np.sqrt(shares * (1 - shares) / rows + 1e-12))

    @staticmethod
    def _chances_of_a_strike(replayed: Replayed) -> Array:
        """As [scenario, column or all columns, row]."""
        selection = replayed.selection
        chances = [
            np.mean(
                [selection.masks(series, count, each) for each in range(selection.repeats)], 0, np.float32
            )
            for _, series, count in replayed.scenarios
        ]
        return np.array(chances)
