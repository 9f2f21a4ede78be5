"""Scores a batch of scenarios from a few vectors of predictions and the rows that each draw strikes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dqtest.arrays import Array, ratio
from dqtest.metrics.intervals import Uncertainty, block_shares, uncertainties
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Change, Scorer
from dqtest.metrics.strikes import Strikes
from dqtest.metrics.tallies import COVERED, FLIPPED, ClassificationTally

_UNSEEN_BLOCK = 1.25  # times the most harmful block


@dataclass(frozen=True)
class Measurement:
    """One scenario's means over its draws. None stands for a value that is undefined."""

    metrics: dict[str, float | None]
    loss: float | None
    uncertainty: Uncertainty | None
    flip_rate: float | None
    coverage: float | None
    flagged_shift: float | None
    group_losses: list[float | None]

    @property
    def interval(self) -> list[float] | None:
        return (
            None
            if self.loss is None or self.uncertainty is None
            else list(self.uncertainty.bounds(self.loss))
        )


class Draws:
    """Repeat r answers as `changes[r % len(changes)]` on its struck rows, and cleanly elsewhere."""

    def __init__(self, scorer: Scorer, changes: Sequence[Change], strikes: Strikes) -> None:
        self.scorer, self.changes, self.strikes = scorer, changes[: strikes.repeats], strikes
        self.group_sums = np.empty((strikes.scenarios, strikes.repeats, *scorer.group_sums.shape))
        self.group_sums[:] = scorer.group_sums
        for repeats, change in self._shares():
            self._add(self.group_sums[:, repeats], change, repeats, scorer.groups, pool=False)
        self.sums: Array = self.group_sums.sum(axis=2)
        if scorer.metric.function is None:
            self.scores = scorer.score_of(self.sums)
        else:
            self.scores = np.array([[scorer.score(each) for each in draws] for draws in self._predictions()])
        self.losses = scorer.loss(self.scores)
        self.coverage: Array = self.sums[..., COVERED].mean(axis=1) / scorer.sums[COVERED]

    @classmethod
    def whole(cls, scorer: Scorer, changes: Sequence[Change]) -> Draws:
        """One scenario in which each draw has its own vector, and all of that vector counts."""
        steps = np.zeros((1, len(changes), len(scorer.blocks)), dtype=np.uint8)
        return cls(scorer, changes, Strikes(steps, 1, np.array([False])))

    def measurements(self, design: Strikes, severity_error: float) -> list[Measurement]:
        """`design` is how the rows were struck; `severity_error` the relative error of a fitted severity."""
        scorer, tally = self.scorer, self.scorer.tally
        main = {scorer.metric.name: self.scores}
        metrics = {
            it: self.scores if it in main else tally.metric(it, self.sums) for it in tally.names
        } | main
        metrics["nr"] = ratio(tally.error(self.sums), tally.error(scorer.sums))
        loss = self.losses.mean(axis=1)
        rate, concentration = design.moments
        explained = np.where(design.clustered.repeat(design.depth), 1 - rate / concentration, np.nan)
        # Squared error grows with the square of the severity.
        elasticity = 1 if isinstance(tally, ClassificationTally) else 2
        shares = self._block_shares(concentration)
        unseen_row = scorer.row_loss * (concentration + (scorer.rows_per_entity - 1) * rate)
        if scorer.rows_per_entity > 1 or scorer.metric.name == "robust_r2":
            # A sample of few entities, or of a long tail, often lacks those that would be hurt most.
            unseen_row = np.fmax(unseen_row, _UNSEEN_BLOCK * shares.max(axis=1))
        spreads = uncertainties(
            shares,
            unseen_row=unseen_row,
            draws=self.losses,
            explained=explained,
            extra_variance=(elasticity * severity_error * loss) ** 2,
        )
        by_scenario = zip(
            _plain(np.mean(list(metrics.values()), axis=2).T),
            _plain(loss),
            [each if math.isfinite(each.error + each.lean) else None for each in spreads],
            _plain(ratio(self.sums[..., FLIPPED], self.sums[..., COVERED]).mean(axis=1)),
            _plain(self.coverage),
            _plain(self._flagged_shift()),
            _plain(self._group_losses()),
            strict=True,
        )
        return [Measurement(dict(zip(metrics, values, strict=True)), *rest) for values, *rest in by_scenario]

    def _shares(self) -> Iterator[tuple[slice, Change]]:
        for first, change in enumerate(self.changes):
            yield slice(first, None, len(self.changes)), change

    def _add(self, sums: Array, change: Change, repeats: slice, parts: Array, pool: bool) -> None:
        """`sums` is as [scenario, repeat, part, sum]."""
        places, terms = change.moving
        if terms.shape[1]:
            sums[..., places] += self.strikes.add_up(change.rows, terms, repeats, parts, sums.shape[2], pool)

    def _predictions(self) -> Iterator[list[Predictions]]:
        for scenario in range(self.strikes.scenarios):
            draws = []
            for repeat in range(self.strikes.repeats):
                change = self.changes[repeat % len(self.changes)]
                struck = np.flatnonzero(self.strikes.mask(scenario, repeat)[change.rows])
                draws.append(self.scorer.clean.replaced(change.rows[struck], change.answers[struck]))
            yield draws

    def _block_shares(self, concentration: Array) -> Array:
        scorer = self.scorer
        if scorer.metric.function is not None:
            return self._whole_sample_shares() * np.sqrt(concentration)[:, None]
        added = np.zeros((self.strikes.scenarios, 1, *scorer.block_sums.shape))
        for repeats, change in self._shares():
            self._add(added, change, repeats, scorer.blocks, pool=True)
        in_blocks = scorer.block_sums + added[:, 0] / self.strikes.repeats
        left_out = in_blocks.sum(axis=1, keepdims=True) - in_blocks
        return block_shares(scorer.left_out.lost(scorer.score_of(left_out)))

    def _whole_sample_shares(self) -> Array:
        """Leaves each block out of one draw only. The caller scales that single draw's variance."""
        scorer, subsets = self.scorer, self.scorer.subsets[0]
        repeats = np.arange(len(subsets)) % self.strikes.repeats
        scores = [
            [scorer.score(draws[repeat], rows) for repeat, rows in zip(repeats, subsets, strict=True)]
            for draws in self._predictions()
        ]
        return block_shares(scorer.left_out.lost(np.array(scores)) - self.losses[:, repeats])

    def _group_losses(self) -> Array:
        scorer = self.scorer
        if len(scorer.group_sums) == 1:
            scores = self.scores[..., None]
        elif scorer.metric.function is None:
            scores = scorer.score_of(self.group_sums)
        else:
            scores = np.array(
                [
                    [[scorer.score(each, rows) for rows in scorer.subsets[1]] for each in draws]
                    for draws in self._predictions()
                ]
            )
        return np.asarray(scorer.in_groups.lost(scores).mean(axis=1))

    def _flagged_shift(self) -> Array:
        """The change in the positive class's share; with more classes, the largest change in any share."""
        tally = self.scorer.tally
        if not isinstance(tally, ClassificationTally):
            return np.full(len(self.sums), np.nan)
        shifts = (tally.called_shares(self.sums) - tally.called_shares(self.scorer.sums)).mean(axis=1)
        chosen = np.abs(shifts).round(12).argmax(axis=1) if tally.positive is None else tally.positive
        return np.asarray(shifts[np.arange(len(shifts)), chosen])


def _plain(values: Array) -> list[Any]:
    defined = np.isfinite(values)
    plain: list[Any] = (values if defined.all() else np.where(defined, values, np.array(None))).tolist()
    return plain
