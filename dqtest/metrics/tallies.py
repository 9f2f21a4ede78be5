"""Metrics as functions of sums over rows.

Each row adds a few numbers to a vector of sums, and every standard metric follows from that vector.
So scoring a draw means adding up what changed in the rows that it struck. Sums are the last axis of
an array, and the metrics work on any number of vectors at once.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from dqtest.arrays import Array, Mask, ratio
from dqtest.metrics.heavy_tails import RobustScale
from dqtest.metrics.predictions import Predictions

Terms: TypeAlias = Any  # rows x sums: an array, or a sparse one when there are many classes

KEPT, COVERED, FLIPPED = range(3)  # the sums that both tasks start with

FLIP_DEVIATIONS = 0.1
_LARGEST_ERROR = 1e40  # an interval takes the sixth power of an error
_MOST_DENSE_SUMS = 40
# The best constant for a user's metric is searched among these.
_QUANTILES = (0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 0.99)
_MOST_CONSTANT_CLASSES = 5


class Tally(ABC):
    width: int
    spread = 0.0  # of the clean predictions, where they are numbers
    error_name: str  # the error that NR compares

    def __init__(self, truth: Array, clean: Predictions, scorable: Mask) -> None:
        """`scorable` is false for rows with no label: in unlabelled data, those that the system drops."""
        self.truth = truth
        self.clean = clean
        self.scorable = scorable

    @abstractmethod
    def on(self, rows: Array, clean: Predictions) -> ClassificationTally | RegressionTally:
        """The same kind of tally for some of the rows, with other clean answers."""

    @abstractmethod
    def terms(self, rows: Array, answers: Predictions) -> Terms:
        """What each of `rows` adds to the sums, given the answers for those rows."""

    @abstractmethod
    def metric(self, name: str, sums: Array) -> Array: ...

    @abstractmethod
    def error(self, sums: Array) -> Array: ...

    @abstractmethod
    def constants(self, metric: str) -> list[Predictions]:
        """Ways to give every row the same prediction, among which is the best for the metric."""

    def _first_terms(self, rows: Array, answers: Predictions, flipped: Mask) -> list[Array]:
        kept = answers.kept & self.scorable[rows]
        covered = kept & self.clean.kept[rows]
        return [kept, covered, covered & flipped]


class RegressionTally(Tally):
    names = ("r2", "mape", "mae", "rmse")
    # R² needs three sums: of the target, of its squares, and of the squared errors.
    R2, SQUARED, ABSOLUTE, RELATIVE, ROBUST_R2 = 3, 5, 6, 7, 8

    def __init__(
        self,
        truth: Array,
        clean: Predictions,
        scorable: Mask,
        has_zero_target: bool = False,
        scale: RobustScale | None = None,
    ) -> None:
        """`has_zero_target` can speak for other rows. With a `scale`, it also gives robust R²."""
        super().__init__(truth, clean, scorable)
        self.scale, self.width = scale, self.ROBUST_R2 + (3 if scale else 0)
        self.spread = float(clean.values[clean.kept].std())
        self.has_zero_target = has_zero_target or bool((truth[scorable] == 0).any())
        self.error_name = "mae" if self.has_zero_target else "mape"
        self._centred = truth - truth[clean.kept].mean()  # keeps R² exact for targets far from zero
        self._inverse = 1 / np.maximum(np.abs(truth), np.finfo(float).eps)
        self._scaled = scale.of_target(truth) if scale else truth

    def on(self, rows: Array, clean: Predictions) -> RegressionTally:
        return RegressionTally(self.truth[rows], clean, self.scorable[rows], scale=self.scale)

    def terms(self, rows: Array, answers: Predictions) -> Terms:
        flipped = np.abs(answers.values - self.clean.values[rows]) > FLIP_DEVIATIONS * self.spread
        first = self._first_terms(rows, answers, flipped)
        error = np.minimum(np.abs(answers.values - self.truth[rows]), _LARGEST_ERROR) * first[KEPT]
        truth = self._centred[rows] * first[KEPT]
        terms = [*first, truth, truth**2, error**2, error, error * self._inverse[rows]]
        if self.scale:
            scaled = self._scaled[rows] * first[KEPT]
            miss = self.scale.errors(self.truth[rows], answers.values) * first[KEPT]
            terms += [scaled, scaled**2, miss**2]
        return np.column_stack(terms)

    def metric(self, name: str, sums: Array) -> Array:
        rows = sums[..., KEPT]
        if name in ("r2", "robust_r2"):
            first = self.R2 if name == "r2" else self.ROBUST_R2
            total, squares, errors = (sums[..., first + place] for place in range(3))
            variation = squares - ratio(total**2, rows)
            return 1 - ratio(errors, variation * (variation > 1e-12 * squares))
        if name == "mape":
            return ratio(sums[..., self.RELATIVE], rows * (not self.has_zero_target))
        if name == "mae":
            return ratio(sums[..., self.ABSOLUTE], rows)
        root: Array = np.sqrt(ratio(np.maximum(sums[..., self.SQUARED], 0), rows))
        return root

    def error(self, sums: Array) -> Array:
        return self.metric(self.error_name, sums)

    def constants(self, metric: str) -> list[Predictions]:
        truth = self.truth[self.clean.kept]
        if metric == "mape":
            weights = self._inverse[self.clean.kept]
            order = np.argsort(truth)
            values = [truth[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]]
        elif metric in ("mae", "rmse"):
            values = [np.median(truth) if metric == "mae" else truth.mean()]
        else:
            values = [truth.mean(), *np.quantile(truth, _QUANTILES)]
        return [replace(self.clean, values=np.full(len(self.truth), value)) for value in values]


class ClassificationTally(Tally):
    names = ("mcc", "f1", "accuracy")
    error_name = "1 - accuracy"
    SURPRISE = 3

    def __init__(self, truth: Array, clean: Predictions, scorable: Mask, classes: int, positive: int | None):
        """Codes run from 0 to `classes`, which stands for any label that is not a known class."""
        super().__init__(truth, clean, scorable)
        self.classes = classes
        self.positive = positive
        self._actual, self._called, self._hit = (4 + part * (classes + 1) for part in range(3))
        self.width = 4 + 3 * (classes + 1)

    def on(self, rows: Array, clean: Predictions) -> ClassificationTally:
        return ClassificationTally(self.truth[rows], clean, self.scorable[rows], self.classes, self.positive)

    def terms(self, rows: Array, answers: Predictions) -> Terms:
        truth, called = self.truth[rows], answers.values
        first = self._first_terms(rows, answers, called != self.clean.values[rows])
        kept, each = first[KEPT], np.arange(len(rows))
        surprise = np.zeros(len(rows))
        if answers.scores.size:
            tiny = np.finfo(float).eps
            surprise = -np.log(np.clip(answers.scores[each, truth], tiny, 1 - tiny)) * kept
        values = np.column_stack([*first, surprise, kept, kept, kept & (called == truth)])
        places = np.empty(values.shape, dtype=np.intp)
        places[:, :4] = np.arange(4)
        places[:, 4:] = np.column_stack([self._actual + truth, self._called + called, self._hit + truth])
        if self.width > _MOST_DENSE_SUMS:
            starts = np.arange(len(rows) + 1) * values.shape[1]
            return csr_array((values.ravel(), places.ravel(), starts), shape=(len(rows), self.width))
        terms = np.zeros((len(rows), self.width))
        terms[each[:, None], places] = values
        return terms

    def metric(self, name: str, sums: Array) -> Array:
        rows = sums[..., KEPT]
        actual, called = sums[..., self._actual : self._called], sums[..., self._called : self._hit]
        hits = sums[..., self._hit :]
        if name == "mcc":
            covariance = _total(hits) * rows - _dot(actual, called)
            spreads = [rows**2 - _dot(counts, counts) for counts in (actual, called)]
            one_class = np.minimum(*spreads) <= 1e-12 * rows**2
            mcc = covariance / np.sqrt(np.where(one_class, np.inf, spreads[0] * spreads[1]))
            return np.where(rows > 0, mcc, np.nan)
        if name == "f1":
            sizes = actual + called
            by_class = 2 * hits / np.where(sizes > 1e-9, sizes, np.inf)
            if self.positive is None:
                return ratio(_total(by_class), (sizes > 1e-9).sum(axis=-1))
            return np.where(rows > 0, by_class[..., self.positive], np.nan)
        return ratio(sums[..., self.SURPRISE] if name == "log_loss" else _total(hits), rows)

    def error(self, sums: Array) -> Array:
        return 1 - self.metric("accuracy", sums)

    def called_shares(self, sums: Array) -> Array:
        """The share of rows put in each class."""
        return ratio(sums[..., self._called : self._hit], sums[..., KEPT, None])

    def constants(self, metric: str) -> list[Predictions]:
        counts = np.bincount(self.truth[self.clean.kept], minlength=self.classes)
        scores = np.zeros_like(self.clean.scores) + (counts / counts.sum())[: self.clean.scores.shape[1]]
        labels = np.argsort(-counts, kind="stable")[:_MOST_CONSTANT_CLASSES]
        return [Predictions(np.full(len(self.truth), label), self.clean.kept, scores) for label in labels]


def dense(terms: Terms) -> Array:
    return terms if isinstance(terms, np.ndarray) else np.asarray(terms.toarray())


# einsum is several times faster than sum() along a short last axis.
def _total(values: Array) -> Array:
    return np.asarray(np.einsum("...i->...", values))


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", first, second))
