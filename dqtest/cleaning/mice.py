"""Chained equations: each column is regressed on the others, round after round.

All regressions come from one Gram matrix. A column's step takes its gaps' rows out of it and puts them
back changed, so a round costs in proportion to the gaps and not to the table.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.estimating import Estimating

MOST_PREDICTORS = 100
_PENALTIES = np.logspace(-3, 6, 28)


@dataclass
class _Equation:
    span: slice
    predictors: Array
    low: Array
    high: Array
    penalty: float = 0
    weights: list[Array] = field(default_factory=list)  # by round; only the last for a column without gaps

    def guess(self, rows: Array, round: int) -> Array:
        weights = np.zeros((rows.shape[1], len(self.low)))
        weights[self.predictors] = self.weights[min(round, len(self.weights) - 1)]
        # Far outside the training range, collinear columns would feed each other's errors.
        return np.asarray(np.minimum(np.maximum(rows @ weights, self.low), self.high))


class Mice(Estimating):
    """Fills each gap with the mean of its Bayesian ridge estimates over `rounds` rounds.

    New rows go through the same rounds as the training rows.
    """

    def __init__(self, rounds: int = 10, *, categorical: Collection[Hashable] = ()) -> None:
        self.rounds, self.categorical = rounds, categorical

    def _study(self, matrix: Array, frame: pd.DataFrame) -> Array:
        cells, gaps = self._started(matrix)
        gram, low, high = cells.T @ cells, np.nanmin(matrix, axis=0), np.nanmax(matrix, axis=0)
        self.equations_ = [
            _Equation(span, _predictors(gram, span), low[span], high[span])
            for span in self.encoding_.spans.values()
        ]
        self.order_ = np.argsort([len(rows) for rows in gaps], kind="stable")
        self._go_round(cells, gaps, gram)
        for equation in (each for each in self.equations_ if not each.weights):
            _solve(equation, gram, cells[:0], len(cells))
        return cells

    def _complete(self, matrix: Array) -> Array:
        cells, gaps = self._started(matrix)
        self._go_round(cells, gaps, None)
        return cells

    def _go_round(self, cells: Array, gaps: list[Array], gram: Array | None) -> None:
        """Completes `cells`. Given their Gram matrix, it fits each equation as it goes."""
        steps = [(self.equations_[at], gaps[at]) for at in self.order_ if len(gaps[at])]
        totals = [np.zeros((len(rows), len(it.low))) for it, rows in steps]
        for round in range(self.rounds):
            for (equation, rows), total in zip(steps, totals, strict=True):
                part, span = cells.take(rows, axis=0), equation.span
                if gram is not None:
                    _solve(equation, gram, part, len(cells))
                cells[rows, span] = guess = equation.guess(part, round)
                if gram is not None:
                    change = guess - part[:, span]
                    cross = part.T @ change
                    gram[:, span] += cross
                    gram[span] += cross.T
                    gram[span, span] += change.T @ change
                total += guess
        for (equation, rows), total in zip(steps, totals, strict=True):
            cells[rows, equation.span] = total / self.rounds

    def _started(self, matrix: Array) -> tuple[Array, list[Array]]:
        """The matrix with means in its gaps and a last column of ones; and each column's rows with a gap."""
        unknown, cells = np.isnan(matrix), np.ones((len(matrix), matrix.shape[1] + 1))
        cells[:, :-1] = np.where(unknown, 0, matrix)
        return cells, [np.flatnonzero(unknown[:, span.start]) for span in self.encoding_.spans.values()]


def _predictors(gram: Array, span: slice) -> Array:
    """The ones, and the other columns that are most correlated with those of `span`."""
    strength = np.abs(gram[:, span]).max(axis=1) / np.sqrt(gram.diagonal().clip(1e-12))
    strength[-1], strength[span] = np.inf, -1
    ranked = np.argsort(-strength)[: MOST_PREDICTORS + 1]
    return np.sort(ranked[strength[ranked] >= 0])


def _solve(equation: _Equation, gram: Array, left_out: Array, rows: int) -> None:
    size = len(equation.predictors)
    used = np.concatenate([equation.predictors, np.arange(equation.span.start, equation.span.stop)])
    if len(used) == len(gram):
        known = (gram - left_out.T @ left_out)[used[:, None], used]
    else:
        part = left_out.take(used, axis=1)
        known = gram[used[:, None], used] - part.T @ part
    inputs, both = known[:size, :size], known[:size, size:]
    if not equation.penalty:
        equation.penalty = _likeliest_penalty(inputs, both, known[size:, size:].trace(), rows - len(left_out))
    equation.weights.append(np.linalg.solve(inputs + equation.penalty * np.eye(size), both))


def _likeliest_penalty(inputs: Array, both: Array, variation: float, rows: int) -> float:
    """The ridge penalty with the highest evidence, which is what Bayesian ridge regression settles on."""
    values, vectors = np.linalg.eigh(inputs)
    shifted = values.clip(0) + _PENALTIES[:, None]
    left = variation - (((vectors.T @ both) ** 2).sum(axis=1) / shifted).sum(axis=1)
    surprise = rows * np.log(left.clip(1e-12)) + np.log(shifted / _PENALTIES[:, None]).sum(axis=1)
    return float(_PENALTIES[surprise.argmin()])
