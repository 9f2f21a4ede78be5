"""The worst case: the rows whose corruption costs most."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from dqtest.arrays import Array, Mask
from dqtest.metrics.scorer import Change, Scorer
from dqtest.metrics.tallies import ClassificationTally


class WorstRows:
    """Ranks rows by their own harm, which is exact when the metric rises and falls with one sum.

    With two classes a wrong answer is one of two sorts whose costs interact, so every split between
    the two is tried. For anything else this is a good guess, not a bound.
    """

    def __init__(self, scorer: Scorer, change: Change) -> None:
        self._scorer, self._change = scorer, change
        tally, metric = scorer.tally, scorer.metric
        self._splits = (
            isinstance(tally, ClassificationTally) and tally.classes == 2 and metric.name in ("mcc", "f1")
        )
        harm = np.zeros(len(tally.truth))
        harm[change.rows] = self._harm()
        self._order = np.argsort(-harm, kind="stable")
        self._harmful, self._not_helpful = int((harm > 0).sum()), int((harm >= 0).sum())

    def mask(self, count: int) -> Mask:
        mask = np.zeros(len(self._order), dtype=bool)
        if self._splits and count < self._harmful:
            mask[self._among_the_harmful.best(count)] = True
        elif self._splits and count > self._not_helpful:
            mask[self._order[: self._not_helpful]] = True
            mask[self._among_the_helpful.best(count - self._not_helpful)] = True
        else:
            mask[self._order[:count]] = True
        return mask

    @cached_property
    def _among_the_harmful(self) -> _Splits:
        return _Splits(self._scorer, self._change, self._order[: self._harmful], self._order[:0])

    @cached_property
    def _among_the_helpful(self) -> _Splits:
        already, rest = np.split(self._order, [self._not_helpful])
        return _Splits(self._scorer, self._change, rest, already)

    def _harm(self) -> Array:
        scorer, change = self._scorer, self._change
        truth, before = scorer.tally.truth[change.rows], scorer.clean[change.rows]
        if scorer.metric.function is None and not self._splits:
            steps = np.diag(1e-6 * np.maximum(np.abs(scorer.sums), 1))
            slopes = scorer.loss(scorer.score_of(scorer.sums + steps)) / steps.diagonal()
            return np.asarray(change.terms @ slopes)
        if before.scores.size:
            harm = (before.scores - change.answers.scores)[np.arange(len(truth)), truth]
        elif isinstance(scorer.tally, ClassificationTally):
            harm = (before.values == truth).astype(float) - (change.answers.values == truth)
        else:
            harm = np.abs(change.answers.values - truth) - np.abs(before.values - truth)
        return np.asarray(harm * (before.kept & change.answers.kept))


class _Splits:
    """Ways to take some of `rows` from each of the two classes, when those `already` are struck too."""

    def __init__(self, scorer: Scorer, change: Change, rows: Array, already: Array) -> None:
        self._scorer = scorer
        self._sides = [rows[scorer.tally.truth[rows] == code] for code in (0, 1)]
        nothing = np.zeros((1, scorer.tally.width))
        self._first, self._second = (
            np.vstack([nothing, change.terms[np.searchsorted(change.rows, side)]]).cumsum(axis=0)
            for side in self._sides
        )
        self._start = scorer.sums + change.terms[np.isin(change.rows, already, kind="table")].sum(axis=0)

    def best(self, count: int) -> Array:
        first, second = self._sides
        taken = np.arange(max(count - len(second), 0), min(len(first), count) + 1)
        sums = self._start + self._first[taken] + self._second[count - taken]
        best = taken[np.argmin(self._scorer.score_of(sums))]
        return np.concatenate([first[:best], second[: count - best]])
