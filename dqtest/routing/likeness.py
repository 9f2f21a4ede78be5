"""The value that a gap behaves most like."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dqtest.metrics.predictions import Predictions
from dqtest.results.routes import Missing, Route
from dqtest.routing.probing import Probed, same
from dqtest.table.column import Column, Kind

_STANDS_OUT = 0.5  # its distance from the gap, at most, as a share of the mean distance of all values


def add_likeness(route: Route, column: Column, probed: Probed) -> None:
    gap, scores = probed.gap, probed.scores
    if not (isinstance(gap, Predictions) and isinstance(scores, Predictions)):
        return
    by_value = scores.values.reshape(len(probed.values), len(gap.values))
    distances = np.abs(by_value - gap.values).mean(axis=1)
    is_whole = gap.kept.all() and scores.kept.all() and len(distances) > 1
    if not (is_whole and distances.min() < _STANDS_OUT * distances.mean()):
        return
    ties = [probed.values[at] for at in np.flatnonzero(distances <= distances.min() * (1 + 1e-6))]
    is_ordered = column.kind in (Kind.NUMBER, Kind.DATE) and route.unseen is None
    value = _one_of(ties, route.missing, column) if is_ordered else ties[0]
    route.exactly, route.like = same(by_value[probed.values.index(value)], gap.values), str(value).strip()
    if is_ordered:
        under, equal = np.asarray(column.levels < value), np.asarray(column.levels == value)
        route.percentile = round(100 * float(column.counts @ (under + equal / 2) / column.counts.sum()), 4)
        route.like = _rounded(value, column)


def _one_of(ties: list[Any], rule: Missing, column: Column) -> Any:
    """Trees score a whole stretch of values alike."""
    if rule is Missing.ZERO and 0 in ties:
        return 0
    ties = [each for each in ties if column.levels[0] <= each <= column.levels[-1]] or ties
    return ties[{Missing.MINIMUM: 0, Missing.FIXED_SIDE: -1}.get(rule, len(ties) // 2)]


def _rounded(value: Any, column: Column) -> str:
    """So that it is not one row's own value."""
    if column.kind is Kind.DATE:
        return str(value)[:7]
    number = round(float(value), -math.floor(math.log10(column.spread / 20))) + 0.0
    return f"{number:.12g}" if abs(number) < 10_000 else f"{number:,.12g}"
