"""The baseline, and the loss: the share of its skill above a constant prediction that is lost."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dqtest.arrays import Array, Mask, generator, ratio
from dqtest.errors import DqtestError
from dqtest.metrics.choice import ZERO_FOR_A_CONSTANT, Metric
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.tallies import ClassificationTally, RegressionTally, Terms, dense

_MOST_WHOLE_SAMPLE_BLOCKS = 20  # each costs a pass over the rows when the metric is not a sum
_SHUFFLES = 20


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


@dataclass(frozen=True)
class Skill:
    """A baseline and what a constant prediction scores, on all rows or on each of several sets of rows."""

    baseline: Array | float
    constant: Array | float
    direction: int

    @property
    def size(self) -> Array:
        """How much better than the constant the baseline is."""
        return np.asarray(self.direction * (self.baseline - self.constant))

    def lost(self, scores: Array | float) -> Array:
        """The share of the skill that is lost: 0 at the baseline, and 1 at the constant."""
        # Adding 0.0 turns -0.0 into 0.0.
        return np.asarray(self.direction * ratio(self.baseline - scores, np.abs(self.size)) + 0.0)


class Scorer:
    def __init__(
        self,
        tally: ClassificationTally | RegressionTally,
        metric: Metric,
        blocks: Array,
        groups: Array,
        rows_per_entity: float = 1,
    ) -> None:
        self.tally, self.metric, self.clean = tally, metric, tally.clean
        self.blocks, self.groups, self.rows_per_entity = blocks, groups, rows_per_entity
        self._all_rows = np.arange(len(blocks))
        self._clean_terms = tally.terms(self._all_rows, self.clean)
        self.block_sums, self.group_sums = (_sums_by(parts, self._clean_terms) for parts in (blocks, groups))
        self.sums: Array = self.group_sums.sum(axis=0)
        self._constant: Predictions | None = None  # None where its score is the same on any rows
        self.constant, self.direction = 0.0, 1
        if metric.name not in ZERO_FOR_A_CONSTANT:
            self._find_the_best_constant()
        self.baseline = self.score(self.clean)

    def on(self, rows: Array, clean: Predictions, blocks: Array) -> Scorer:
        """For some of the rows, without their groups."""
        groups = np.zeros(len(rows), dtype=np.intp)
        return Scorer(self.tally.on(rows, clean), self.metric, blocks, groups, self.rows_per_entity)

    def held_against(self, other: Scorer) -> Scorer:
        """Makes each loss relative to another system's baseline on the same rows."""
        self.baseline, self.constant, self.direction = other.baseline, other.constant, other.direction
        self.left_out = other.left_out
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
        if self.metric.function is None:
            return float(self.score_of(self.tally.terms(rows, predictions[rows]).sum(axis=0)))
        score = self.metric.function(self.tally.truth[rows], predictions[rows])
        # A correlation is undefined for a constant, which has no skill.
        return self.constant if math.isnan(score) and predictions[rows].is_constant else score

    def score_of(self, sums: Array) -> Array:
        return self.tally.metric(self.metric.name, sums)

    def loss(self, scores: Array | float) -> Array:
        return Skill(self.baseline, self.constant, self.direction).lost(scores)

    @cached_property
    def perfect(self) -> float:
        """The score of predicting every row's truth."""
        return 1.0 if self.metric.name in ZERO_FOR_A_CONSTANT else self.score(self._perfect_predictions())

    @cached_property
    def row_loss(self) -> float:
        """What one row costs, typically, when the system knows nothing about it."""
        truth = self.tally.truth[self.clean.kept]
        at_stake = len(truth)
        if isinstance(self.tally, ClassificationTally):
            at_stake -= np.bincount(truth).max()
        return float(self.loss(self.constant) / max(at_stake, 1))

    @cached_property
    def subsets(self) -> tuple[list[Mask], list[Mask]]:
        """For a metric that is not a sum: the rows without each block, and the rows of each group."""
        count = min(len(self.block_sums), _MOST_WHOLE_SAMPLE_BLOCKS)
        without_block = [self.blocks % count != block for block in range(count)]
        return without_block, [self.groups == group for group in range(len(self.group_sums))]

    @cached_property
    def left_out(self) -> Skill:
        """With each block left out."""

        def scores(predictions: Predictions) -> Array:
            if self.metric.function is not None:
                return np.array([self.score(predictions, rows) for rows in self.subsets[0]])
            by_block = _sums_by(self.blocks, self._terms(predictions))
            return self.score_of(by_block.sum(axis=0) - by_block)

        return self._skill(scores)

    @cached_property
    def in_groups(self) -> Skill:
        """The baseline is NaN for a group in which the system has no skill to lose."""

        def scores(predictions: Predictions) -> Array:
            if self.metric.function is not None:
                return np.array([self.score(predictions, rows) for rows in self.subsets[1]])
            return self.score_of(_sums_by(self.groups, self._terms(predictions)))

        skill = self._skill(scores)
        return replace(skill, baseline=np.where(skill.size > 0, skill.baseline, np.nan))

    @property
    def baseline_error(self) -> float:
        """The baseline's standard error, by the jackknife."""
        baselines = np.asarray(self.left_out.baseline)
        return float(baselines.std() * math.sqrt(len(baselines) - 1))

    def _terms(self, predictions: Predictions) -> Terms:
        return (
            self._clean_terms if predictions is self.clean else self.tally.terms(self._all_rows, predictions)
        )

    def _skill(self, scores: Callable[[Predictions], Array]) -> Skill:
        constant = self.constant if self._constant is None else scores(self._constant)
        return Skill(scores(self.clean), constant, self.direction)

    def _find_the_best_constant(self) -> None:
        self.constant = math.nan
        scored = [(self._try(constant), constant) for constant in self.tally.constants(self.metric.name)]
        # Calling every row positive gives a perfect recall, which says nothing of how hard the task is.
        usable = [pair for pair in scored if math.isfinite(pair[0]) and pair[0] != self.perfect]
        no_skill = usable[0][0] if usable else self._by_chance()
        higher_is_better = self.metric.higher_is_better
        if higher_is_better is None:
            higher_is_better = self.perfect > no_skill
        self.direction = 1 if higher_is_better else -1
        self.constant, self._constant = max(
            usable, key=lambda pair: self.direction * pair[0], default=(no_skill, None)
        )

    def _try(self, constant: Predictions) -> float:
        """A user's metric may raise on a constant. If it always does, the baseline will show that."""
        try:
            return self.score(constant)
        except DqtestError:
            return math.nan

    def _by_chance(self) -> float:
        """In place of a constant for which the metric is undefined: the truth of other rows."""
        rng, perfect = generator("chance"), self._perfect_predictions()
        shuffled = (perfect[rng.permutation(self._all_rows)] for _ in range(_SHUFFLES))
        return float(np.mean([self.score(replace(guess, kept=self.clean.kept)) for guess in shuffled]))

    def _perfect_predictions(self) -> Predictions:
        certain = self.tally.truth[:, None] == np.arange(self.clean.scores.shape[1])
        return Predictions(self.tally.truth, self.clean.kept, certain.astype(float))


def _sums_by(parts: Array, terms: Terms) -> Array:
    membership = csr_array((np.ones(len(parts)), (parts, np.arange(len(parts)))))
    return dense(membership @ terms)
