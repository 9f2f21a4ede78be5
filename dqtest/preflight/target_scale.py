"""Notices a model that predicts a transform of the target, such as its logarithm.

On a large target such a model is worse than a constant. On small counts it scores, but wrongly.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.metrics.scorer import Scorer
from dqtest.metrics.tallies import RegressionTally
from dqtest.options import Options

_STANDARD_ERRORS = 3
_MILD_BIAS = 0.22  # of the target's mean; log1p takes at least 31% off counts
_LEAST_SLOPE = 0.9  # of the transformed target on the predictions
_STEEP = 1.5  # a slope of the target on the predictions that no mild bias gives


class Transform(NamedTuple):
    name: str
    apply: Callable[[Array], Array]
    undo: Callable[[Array], Array]
    undoing: str  # as code


_TRANSFORMS = [
    Transform("logarithm (log1p)", np.log1p, np.expm1, "np.expm1({})"),
    Transform("logarithm", np.log, np.exp, "np.exp({})"),
    Transform("logarithm (log10)", np.log10, partial(np.power, 10.0), "10 ** {}"),
    Transform("square root", np.sqrt, np.square, "np.square({})"),
]


def require_the_targets_scale(scorer: Scorer, target: str | None, options: Options) -> None:
    if target is None or not isinstance(scorer.tally, RegressionTally) or "scale" in options.allow:
        return
    clean = scorer.clean
    truth, predicted = scorer.tally.truth[clean.kept], clean.values[clean.kept]
    if truth.min() < 0 or not _is_off_zero(truth - predicted):
        return
    with np.errstate(all="ignore"):
        fitting = [transform for transform in _TRANSFORMS if _explains(transform, truth, predicted)]
        if not fitting:
            return
        best = min(fitting, key=lambda transform: abs(np.mean(transform.apply(truth) - predicted)))
        undone = scorer.score(replace(clean, values=best.undo(clean.values)))
    cause = f"The model seems to predict the {best.name} of {target}: {scorer.metric.title} is "
    cause += f"{undone:.3g} with that undone, and {scorer.baseline:.3g} as it is"
    fix = f"Give a function that returns {best.undoing.format('model.predict(rows)')}"
    if scorer.direction * (scorer.baseline - scorer.constant) <= 0:
        raise DqtestError(f"{cause}, which is no better than a constant.", f"{fix}.")
    raise DqtestError(
        f"{cause}.", f"{fix}, or pass --allow scale if production uses the predictions as they are."
    )


def _explains(transform: Transform, truth: Array, predicted: Array) -> bool:
    """Whether the predictions follow the transformed target, in a way that a biased model's would not."""
    transformed = transform.apply(truth)
    offset = abs(np.mean(transformed - predicted))
    if not np.isfinite(offset) or offset > abs(np.mean(truth - transformed)) / 5 or not np.ptp(predicted):
        return False
    # A model that undoes a transform itself also predicts too little, but fits with both sides transformed.
    for apply in (transform.apply, np.log1p):
        residuals = apply(truth) - apply(np.maximum(predicted, truth.min()))
        if not _is_off_zero(residuals) or abs(residuals.mean()) < offset:
            return False
    is_calibrated = np.polyfit(predicted, transformed, 1)[0] >= _LEAST_SLOPE
    is_centred = not _is_off_zero(transformed - predicted)
    is_mild = abs(np.mean(truth - predicted)) <= _MILD_BIAS * truth.mean()
    slope, intercept = np.polyfit(predicted, truth, 1)
    if is_calibrated and (not is_mild or (is_centred and slope > _STEEP)):
        return True
    errors_undone = np.square(truth - transform.undo(predicted))
    if is_centred and not is_mild:  # an overfitted model is not calibrated, but is right on average
        return bool(errors_undone.mean() < np.mean(np.square(truth - predicted)))
    # Only the curve can still tell it from a bias: undoing the transform must beat any straight line.
    gains = np.square(truth - slope * predicted - intercept) - errors_undone
    return bool(gains.mean() > 0) and _is_off_zero(gains)


def _is_off_zero(values: Array) -> bool:
    return bool(abs(values.mean()) > _STANDARD_ERRORS * values.std() / np.sqrt(len(values)))
