"""Metrics as functions of sums over rows.

Each row adds a few numbers to a vector of sums, and every standard metric follows from that vector.
So scoring a draw means adding up what changed in the rows that it struck. Sums are the last axis of
an array, and the metrics work on any number of vectors at once.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from dqtest.arrays import Array, Mask, ratio
from dqtest.metrics.predictions import Predictions

Terms: TypeAlias = Any  # rows x sums: an array, or a sparse one when there are many classes

KEPT, COVERED, FLIPPED = range(3)  # the sums that both tasks start with

FLIP_DEVIATIONS = 0.1
_LARGEST_ERROR = 1e40  # an interval takes the sixth power of an error
_MOST_DENSE_SUMS = 40


class Tally(ABC):
    width: int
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
    def constant(self, metric: str) -> Predictions:
        """The best that a system can do by giving every row the same answer."""

    def _first_terms(self, rows: Array, answers: Predictions, flipped: Mask) -> list[Array]:
        kept = answers.kept & self.scorable[rows]
        covered = kept & self.clean.kept[rows]
        return [kept, covered, covered & flipped]


class RegressionTally(Tally):
    names = ("r2", "mape", "mae", "rmse")
    TRUTH, TRUTH_SQUARED, SQUARED, ABSOLUTE, RELATIVE, width = range(3, 9)

    def __init__(
        self, truth: Array, clean: Predictions, scorable: Mask, has_zero_target: bool = False
    ) -> None:
        """`has_zero_target` can speak for other rows, whose errors must be of the same kind."""
        super().__init__(truth, clean, scorable)
        self.spread = float(clean.values[clean.kept].std())
        self.has_zero_target = has_zero_target or bool((truth[scorable] == 0).any())
        self.error_name = "mae" if self.has_zero_target else "mape"
        self._centred = truth - truth[clean.kept].mean()  # keeps R² exact for targets far from zero
        self._inverse = 1 / np.maximum(np.abs(truth), np.finfo(float).eps)

    def on(self, rows: Array, clean: Predictions) -> RegressionTally:
        return RegressionTally(self.truth[rows], clean, self.scorable[rows])

    def terms(self, rows: Array, answers: Predictions) -> Terms:
        flipped = np.abs(answers.values - self.clean.values[rows]) > FLIP_DEVIATIONS * self.spread
        first = self._first_terms(rows, answers, flipped)
        error = np.minimum(np.abs(answers.values - self.truth[rows]), _LARGEST_ERROR) * first[KEPT]
        truth = self._centred[rows] * first[KEPT]
        return np.column_stack([*first, truth, truth**2, error**2, error, error * self._inverse[rows]])

    def metric(self, name: str, sums: Array) -> Array:
        rows = sums[..., KEPT]
        if name == "r2":
            squares = sums[..., self.TRUTH_SQUARED]
            variation = squares - ratio(sums[..., self.TRUTH] ** 2, rows)
            return 1 - ratio(sums[..., self.SQUARED], variation * (variation > 1e-12 * squares))
        if name == "mape":
            return ratio(sums[..., self.RELATIVE], rows * (not self.has_zero_target))
        if name == "mae":
            return ratio(sums[..., self.ABSOLUTE], rows)
        root: Array = np.sqrt(ratio(np.maximum(sums[..., self.SQUARED], 0), rows))
        return root

    def error(self, sums: Array) -> Array:
        return self.metric(self.error_name, sums)

    def constant(self, metric: str) -> Predictions:
        truth = self.truth[self.clean.kept]
        if metric == "mape":
            weights = self._inverse[self.clean.kept]
            order = np.argsort(truth)
            value = truth[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]
        else:
            value = np.median(truth) if metric == "mae" else truth.mean()
        return Predictions(np.full(len(self.truth), value), self.clean.kept, self.clean.scores)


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

    def constant(self, metric: str) -> Predictions:
        counts = np.bincount(self.truth[self.clean.kept], minlength=self.classes)
        label = self.positive if metric == "f1" and self.positive is not None else counts.argmax()
        scores = np.zeros_like(self.clean.scores) + (counts / counts.sum())[: self.clean.scores.shape[1]]
        return Predictions(np.full(len(self.truth), label), self.clean.kept, scores)


def dense(terms: Terms) -> Array:
    return terms if isinstance(terms, np.ndarray) else np.asarray(terms.toarray())


# einsum is several times faster than sum() along a short last axis.
def _total(values: Array) -> Array:
    return np.asarray(np.einsum("...i->...", values))


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", first, second))
