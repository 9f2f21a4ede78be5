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
_ONE_SIDED = 2  # standard errors, for a sign that only confirms others
_MILD_BIAS = 0.22  # of the target's mean; log1p takes at least 31% off counts
_LEAST_SLOPE = 0.9  # of the transformed target on the predictions
_STEEP = 1.5  # a slope of the target on the predictions that no mild bias gives
_FAR_TOO_STEEP = 2.5
_ABOUT_AS_WELL = 1.1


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
_ASINH = Transform("inverse hyperbolic sine (asinh)", np.arcsinh, np.sinh, "np.sinh({})")
_CUBE_ROOT = Transform("cube root", np.cbrt, lambda root: root**3, "{} ** 3")
# Between them these match the mean of almost any biased model, so they need the evidence of their curve.
_RARER = [
    Transform("logarithm (log2 of 1 more)", lambda y: np.log2(y + 1), lambda y: 2**y - 1, "2 ** {} - 1"),
    Transform("logarithm (log10 of 1 more)", lambda y: np.log10(y + 1), lambda y: 10**y - 1, "10 ** {} - 1"),
    Transform("logarithm (log2)", np.log2, np.exp2, "2 ** {}"),
    _ASINH,
    _CUBE_ROOT,
]
_SIGNED = [
    _ASINH,
    _CUBE_ROOT,
    Transform(
        "signed logarithm (log1p)",
        lambda y: np.sign(y) * np.log1p(np.abs(y)),
        lambda y: np.sign(y) * np.expm1(np.abs(y)),
        "np.sign(y := {}) * np.expm1(np.abs(y))",
    ),
]


def require_the_targets_scale(scorer: Scorer, target: str | None, options: Options) -> None:
    if target is None or not isinstance(scorer.tally, RegressionTally) or "scale" in options.allow:
        return
    clean = scorer.clean
    truth, predicted = scorer.tally.truth[clean.kept], clean.values[clean.kept]
    with np.errstate(all="ignore"):
        best = _likeliest_transform(truth, predicted)
        if best is None:
            return
        undone = scorer.score(replace(clean, values=best.undo(clean.values)))
    cause = f"The model seems to predict the {best.name} of {target}: {scorer.metric.title} is "
    cause += f"{undone:.3g} with that undone, and {scorer.baseline:.3g} as it is"
    fix = f"Give a function that returns {best.undoing.format('model.predict(rows)')}"
    if scorer.direction * (scorer.baseline - scorer.constant) <= 0:
        raise DqtestError(f"{cause}, which is no better than a constant.", f"{fix}.")
    raise DqtestError(
        f"{cause}.", f"{fix}, or pass --allow scale if production uses the predictions as they are."
    )


def _likeliest_transform(truth: Array, predicted: Array) -> Transform | None:
    if not np.ptp(predicted):
        return None
    if truth.min() < 0:  # the mean says nothing, since both signs shrink
        fitting = [transform for transform in _SIGNED if _follows_its_curve(transform, truth, predicted)]
    elif _is_off_zero(truth - predicted):
        fitting = [transform for transform in _TRANSFORMS if _explains(transform, truth, predicted)]
        fitting += [transform for transform in _RARER if _follows_its_curve(transform, truth, predicted)]
    else:
        return None

    def misfit(transform: Transform) -> float:
        transformed = transform.apply(truth)
        in_spread = abs(_slope(predicted, transformed) - 1) * predicted.std()
        return float(abs(np.mean(transformed - predicted)) + in_spread)

    return min(fitting, key=misfit, default=None)


def _follows_its_curve(transform: Transform, truth: Array, predicted: Array) -> bool:
    """Whether the predictions fit the transformed target, and are far too flat for the target itself."""
    transformed, undone = transform.apply(truth), transform.undo(predicted)
    if not np.isfinite([transformed, undone]).all() or _slope(predicted, truth) <= _STEEP:
        return False
    residuals = transformed - predicted
    if _is_off_zero(residuals) and abs(residuals.mean()) > abs(np.mean(truth - transformed)) / 10:
        return False
    if truth.min() >= 0 and _slope(predicted, truth) > _FAR_TOO_STEEP:
        return bool(np.mean(np.square(truth - undone)) < np.mean(np.square(truth - predicted)))
    if not _LEAST_SLOPE <= _slope(predicted, transformed) <= _STEEP:
        return False
    left = _off_the_line(predicted, truth)
    # A tree's flat ends bend like a signed transform too, so undoing must do about as well as a line.
    if truth.min() < 0 and np.mean(np.square(truth - undone)) > _ABOUT_AS_WELL * np.mean(np.square(left)):
        return False
    # A biased model is off by a straight line. What that leaves must bend as the transform does.
    return _is_above_zero(left * _off_the_line(predicted, undone))


def _slope(predicted: Array, values: Array) -> float:
    return float(np.cov(predicted, values)[0, 1] / predicted.var(ddof=1))


def _off_the_line(predicted: Array, values: Array) -> Array:
    left: Array = values - values.mean() - _slope(predicted, values) * (predicted - predicted.mean())
    return left


def _is_above_zero(values: Array) -> bool:
    return bool(values.mean() > _ONE_SIDED * values.std() / np.sqrt(len(values)))


def _explains(transform: Transform, truth: Array, predicted: Array) -> bool:
    """Whether the predictions follow the transformed target, in a way that a biased model's would not."""
    transformed = transform.apply(truth)
    offset = abs(np.mean(transformed - predicted))
    if not np.isfinite(offset) or offset > abs(np.mean(truth - transformed)) / 5:
        return False
    # A model that undoes a transform itself also predicts too little, but fits with both sides transformed.
    for apply in (transform.apply, np.log1p):
        residuals = apply(truth) - apply(np.maximum(predicted, truth.min()))
        if abs(residuals.mean()) < offset:
            return False
        # On counts that are mostly 0 the means are too close to tell, but the largest predictions still do.
        gains = np.square(residuals) - np.square(transformed - predicted)
        if not (_is_off_zero(residuals) or (apply is transform.apply and _is_above_zero(gains))):
            return False
    is_calibrated = _slope(predicted, transformed) >= _LEAST_SLOPE
    is_centred = not _is_off_zero(transformed - predicted)
    is_mild = abs(np.mean(truth - predicted)) <= _MILD_BIAS * truth.mean()
    if is_calibrated and (not is_mild or (is_centred and _slope(predicted, truth) > _STEEP)):
        return True
    errors_undone = np.square(truth - transform.undo(predicted))
    if is_centred and not is_mild:  # an overfitted model is not calibrated, but is right on average
        return bool(errors_undone.mean() < np.mean(np.square(truth - predicted)))
    # Only the curve can still tell it from a bias: undoing the transform must beat any straight line.
    gains = np.square(_off_the_line(predicted, truth)) - errors_undone
    return bool(gains.mean() > 0) and _is_off_zero(gains)


def _is_off_zero(values: Array) -> bool:
    return bool(abs(values.mean()) > _STANDARD_ERRORS * values.std() / np.sqrt(len(values)))
