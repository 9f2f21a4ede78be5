"""Targets whose variance lies in a few rows, and a scale on which those rows cannot dominate."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from dqtest.arrays import Array

FAR = 10  # typical distances from the median; a normal target has one row in 60 billion beyond that
_MOST_VARIANCE = 0.5
_LEAST_CAP = 1.5
_WORST = 3  # times the error of a constant, so that one far row cannot dominate either
_LARGEST = 300  # whose sinh is still a float


@dataclass(frozen=True)
class Tail:
    """The rows that lie far from the median, as a share of all rows and of the variance."""

    rows: float
    variance: float


def dominant_tail(target: Array) -> Tail | None:
    """The far rows, if they carry most of the variance.

    >>> dominant_tail(np.arange(100.0)), dominant_tail(np.append(np.arange(99.0), 5000)).rows
    (None, 0.01)
    """
    centre, unit = _centre_and_unit(target)
    is_far = np.abs(target - centre) > FAR * unit
    squares = (target - target.mean()) ** 2
    if squares[is_far].sum() <= _MOST_VARIANCE * squares.sum():
        return None
    return Tail(float(is_far.mean()), float(squares[is_far].sum() / squares.sum()))


@dataclass(frozen=True)
class RobustScale:
    """Linear near the target's median, logarithmic far from it, and flat beyond `cap`.

    That would hide what happens to the far rows, so theirs is a relative error.
    """

    centre: float
    unit: float
    cap: float = math.inf
    # The line that maps a model's scaled predictions to the scaled target.
    slope: float = 1.0
    intercept: float = 0.0
    mean: float = 0.0  # of the scaled target

    @classmethod
    def of(cls, target: Array) -> RobustScale:
        """The cap leaves the far rows about as much of the variance as all the others have."""
        scale = cls(*_centre_and_unit(target))
        scaled = scale.of_target(target)
        is_far = np.abs(scaled) > math.asinh(FAR)
        balanced = scaled[~is_far].std() / math.sqrt(max(is_far.mean(), 1 / len(target)))
        scale = replace(scale, cap=max(float(balanced), _LEAST_CAP))
        return replace(scale, mean=float(scale.of_target(target).mean()))

    def fitted(self, target: Array, predictions: Array) -> RobustScale:
        """A good model of a skewed target's mean predicts above its median, and must not lose by that."""
        wanted, given = self.of_target(target), self.of_target(predictions)
        if len(given) < 2 or not np.ptp(given):
            return replace(self, slope=0, intercept=float(wanted.mean()) if len(wanted) else 0)
        slope = max(float(np.cov(wanted, given)[0, 1] / given.var(ddof=1)), 0)
        return replace(self, slope=slope, intercept=float(wanted.mean() - slope * given.mean()))

    def unfitted_r2(self, target: Array, predictions: Array) -> float:
        wanted = self.of_target(target)
        return float(1 - np.mean((wanted - self.of_target(predictions)) ** 2) / wanted.var())

    def of_target(self, values: Array) -> Array:
        return np.asarray(np.arcsinh((values - self.centre) / self.unit).clip(-self.cap, self.cap))

    def errors(self, target: Array, predictions: Array) -> Array:
        """A far row that is predicted as a typical one costs as much as it costs a constant."""
        wanted = self.of_target(target)
        scaled = self.intercept + self.slope * np.arcsinh((predictions - self.centre) / self.unit)
        errors, is_far = scaled - wanted, np.abs(wanted) >= min(self.cap, math.asinh(FAR))
        predicted = self.unit * np.sinh(scaled[is_far].clip(-_LARGEST, _LARGEST))
        relative = np.arcsinh(predicted / (target[is_far] - self.centre) - 1) / math.asinh(1)
        errors[is_far] = (wanted[is_far] - self.mean) * relative.clip(-_WORST, _WORST)
        return np.asarray(errors)


def _centre_and_unit(target: Array) -> tuple[float, float]:
    """The median, and the typical distance from it."""
    centre = float(np.median(target))
    distances = np.abs(target[target != centre] - centre)
    # Where most rows are 0, the large ones can be half of the others.
    quantile = 0.5 if 2 * len(distances) > len(target) else 0.25
    return centre, float(np.quantile(distances, quantile)) if len(distances) else 1.0
