"""The baseline, and the loss against it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dqtest.arrays import Array, Mask, ratio
from dqtest.metrics.choice import Metric
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.tallies import ClassificationTally, RegressionTally, Terms, dense

_MOST_WHOLE_SAMPLE_BLOCKS = 20  # each costs a pass over the rows when the metric is not a sum


@dataclass(frozen=True)
class Change:
    """How a vector of predictions differs from the clean ones: the rows, their answers and their terms."""

    rows: Array
    answers: Predictions
    terms: Terms

    @cached_property
    def moving(self) -> tuple[Array | slice, Terms]:
        """Which sums it moves, and those terms. Most faults leave the counts of rows and of classes alone."""
        if not isinstance(self.terms, np.ndarray):
            return slice(None), self.terms
        places = np.flatnonzero(self.terms.any(axis=0))
        return places, self.terms.take(places, axis=1)


class Scorer:
    def __init__(
        self, tally: ClassificationTally | RegressionTally, metric: Metric, blocks: Array, groups: Array
    ) -> None:
        self.tally, self.metric, self.clean = tally, metric, tally.clean
        self.blocks, self.groups = blocks, groups
        self._all_rows = np.arange(len(blocks))
        self._clean_terms = tally.terms(self._all_rows, self.clean)
        self.block_sums, self.group_sums = self._sums_by(blocks), self._sums_by(groups)
        self.sums: Array = self.group_sums.sum(axis=0)
        self.baseline = self.score(self.clean)
        self.constant = self.score(tally.constant(metric.name))
        higher_is_better = metric.higher_is_better
        if higher_is_better is None:
            higher_is_better = self.score(self._perfect()) > self.constant
        self.direction = 1 if higher_is_better else -1

    def on(self, rows: Array, clean: Predictions, blocks: Array) -> Scorer:
        """For some of the rows, without their groups."""
        return Scorer(self.tally.on(rows, clean), self.metric, blocks, np.zeros(len(rows), dtype=np.intp))

    def held_against(self, other: Scorer) -> Scorer:
        """Makes each loss relative to another system's baseline on the same rows."""
        self.baseline, self.left_out_baselines = other.baseline, other.left_out_baselines
        self.direction = other.direction
        return self

    def change(self, predictions: Predictions) -> Change:
        rows = np.flatnonzero(predictions.differ_from(self.clean))
        answers = predictions[rows]
        return Change(rows, answers, self.tally.terms(rows, answers) - self._clean_terms[rows])

    def score(self, predictions: Predictions, among: Mask | None = None) -> float:
        """The main metric of one vector of predictions, on all rows or on some."""
        counted = predictions.kept & self.tally.scorable
        rows = np.flatnonzero(counted if among is None else counted & among)
        if not len(rows):
            return math.nan
        if self.metric.function is not None:
            return self.metric.function(self.tally.truth[rows], predictions[rows])
        return float(self.score_of(self.tally.terms(rows, predictions[rows]).sum(axis=0)))

    def score_of(self, sums: Array) -> Array:
        return self.tally.metric(self.metric.name, sums)

    def loss(self, scores: Array | float, baseline: Array | float) -> Array:
        """The share of the score that is lost; for an error metric, its relative rise."""
        # Adding 0.0 turns -0.0 into 0.0.
        return np.asarray(self.direction * ratio(baseline - scores, np.abs(baseline)) + 0.0)

    @cached_property
    def row_loss(self) -> float:
        """What one row costs, typically, when the system knows nothing about it."""
        truth = self.tally.truth[self.clean.kept]
        at_stake = len(truth)
        if isinstance(self.tally, ClassificationTally):
            at_stake -= np.bincount(truth).max()
        return float(self.loss(self.constant, self.baseline) / max(at_stake, 1))

    @cached_property
    def subsets(self) -> tuple[list[Mask], list[Mask]]:
        """For a metric that is not a sum: the rows without each block, and the rows of each group."""
        count = min(len(self.block_sums), _MOST_WHOLE_SAMPLE_BLOCKS)
        without_block = [self.blocks % count != block for block in range(count)]
        return without_block, [self.groups == group for group in range(len(self.group_sums))]

    @cached_property
    def left_out_baselines(self) -> Array:
        if self.metric.function is None:
            return self.score_of(self.sums - self.block_sums)
        return np.array([self.score(self.clean, rows) for rows in self.subsets[0]])

    @property
    def baseline_error(self) -> float:
        """The baseline's standard error, by the jackknife."""
        return float(self.left_out_baselines.std() * math.sqrt(len(self.left_out_baselines) - 1))

    @cached_property
    def group_baselines(self) -> Array:
        """NaN for a group in which the system has no score to lose."""
        if self.metric.function is None:
            scores = self.score_of(self.group_sums)
        else:
            scores = np.array([self.score(self.clean, rows) for rows in self.subsets[1]])
        return scores if self.metric.higher_is_better is None else np.where(scores > 0, scores, np.nan)

    def _sums_by(self, parts: Array) -> Array:
        membership = csr_array((np.ones(len(parts)), (parts, self._all_rows)))
        return dense(membership @ self._clean_terms)

    def _perfect(self) -> Predictions:
        certain = self.tally.truth[:, None] == np.arange(self.clean.scores.shape[1])
        return Predictions(self.tally.truth, self.clean.kept, certain.astype(float))
