"""Naive Bayes for a matrix of numbers and one-hot levels."""

from __future__ import annotations

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from dqtest.arrays import Array


class MixedBayes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Numbers are Gaussian and levels are counted, unless `all_gaussian`, which can rule classes out."""

    def __init__(self, alpha: float = 1.0, var_smoothing: float = 1e-9, all_gaussian: bool = False) -> None:
        self.alpha, self.var_smoothing, self.all_gaussian = alpha, var_smoothing, all_gaussian

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.prior_, are_levels = (
            np.log(counts / len(y)),
            np.isin(X, [0, 1]).all(axis=0) & (not self.all_gaussian),
        )
        parts = [
            (are_levels, MultinomialNB(alpha=self.alpha)),
            (~are_levels, GaussianNB(var_smoothing=self.var_smoothing)),
        ]
        self.parts_ = [(columns, part.fit(X[:, columns], y)) for columns, part in parts if columns.any()]
        return self

    def predict_proba(self, X: Array) -> Array:
        evidence = [
            part.predict_joint_log_proba(X[:, columns]) - self.prior_ for columns, part in self.parts_
        ]
        return np.asarray(softmax(self.prior_ + np.sum(evidence, axis=0), axis=1))

    def predict(self, X: Array) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
