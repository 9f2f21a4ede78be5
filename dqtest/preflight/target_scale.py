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
_LEAST_SLOPE = 0.9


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
    if not np.isfinite(offset) or offset > abs(np.mean(truth - transformed)) / 3:
        return False
    # A model that undoes the transform itself also predicts too little, but fits with both transformed.
    residuals = transformed - transform.apply(np.maximum(predicted, truth.min()))
    if not _is_off_zero(residuals) or abs(residuals.mean()) < offset:
        return False
    variance = predicted.var()
    if variance == 0:
        return False
    errors = np.square(truth - transform.undo(predicted))
    if abs(np.mean(truth - predicted)) <= _MILD_BIAS * truth.mean():
        # Only the curve can tell this from a mild bias: undoing it must beat the best straight line.
        line = np.polyval(np.polyfit(predicted, truth, 1), predicted)
        gains = np.square(truth - line) - errors
        return bool(gains.mean() > 0) and _is_off_zero(gains)
    slope = np.cov(predicted, transformed, bias=True)[0, 1] / variance
    return bool(slope >= _LEAST_SLOPE or errors.mean() < np.mean(np.square(truth - predicted)))


def _is_off_zero(values: Array) -> bool:
    return bool(abs(values.mean()) > _STANDARD_ERRORS * values.std() / np.sqrt(len(values)))
