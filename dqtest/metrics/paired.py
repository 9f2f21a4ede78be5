"""Paired comparisons over train and test splits that share rows. docs/mismatch.md has the reasoning."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtr

from dqtest.arrays import ROUNDING, Array


def standard_errors(differences: Array, overlap: float) -> Array:
    """Of the mean over the last axis, with Nadeau and Bengio's correction; NaN for a single split."""
    splits = differences.shape[-1]
    if splits < 2:
        return np.full(differences.shape[:-1], np.nan)
    return np.asarray(differences.std(axis=-1, ddof=1) * np.sqrt(1 / splits + overlap))


def p_values(differences: Array, overlap: float) -> Array:
    """The chance of a mean this far above 0 if the true one is 0."""
    means, errors = differences.mean(axis=-1), standard_errors(differences, overlap)
    chances = stdtr(differences.shape[-1] - 1, -means / np.maximum(errors, ROUNDING))
    return np.where(means > ROUNDING, chances, 1)


def holm(chances: Array) -> Array:
    """P-values that allow for how many there are.

    >>> holm(np.array([0.04, 0.01, 0.5])).round(2).tolist()
    [0.08, 0.03, 0.5]
    """
    order, adjusted = np.argsort(chances), np.empty(len(chances))
    adjusted[order] = np.maximum.accumulate(chances[order] * np.arange(len(chances), 0, -1))
    return np.minimum(adjusted, 1)


def count_distinct(differences: Array) -> int:
    """How many different comparisons the rows hold. Those that are 0 in every split are none."""
    rows = np.nan_to_num(differences.reshape(-1, differences.shape[-1])).round(12) + 0.0
    return len(np.unique(rows[rows.any(axis=1)], axis=0))
