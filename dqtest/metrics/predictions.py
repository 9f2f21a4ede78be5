"""A system's answers, lined up with the rows that it was given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from dqtest.arrays import Array, Mask


@dataclass(frozen=True)
class Predictions:
    values: Array  # a class code or a number per row; 0 where the row did not come back
    kept: Mask
    scores: Array  # a column per class, or no columns when the metric needs none

    def __getitem__(self, rows: Array | slice) -> Predictions:
        return Predictions(self.values[rows], self.kept[rows], self.scores[rows])

    @property
    def is_constant(self) -> bool:
        return bool((self.scores == self.scores[0]).all() if self.scores.size else not np.ptp(self.values))

    def split(self, sizes: Sequence[int]) -> list[Predictions]:
        return [self[first:end] for first, end in pairwise(accumulate(sizes, initial=0))]

    def replaced(self, rows: Array, others: Predictions) -> Predictions:
        """A copy in which `rows` have the answers in `others`."""
        copy = Predictions(self.values.copy(), self.kept.copy(), self.scores.copy())
        copy.put(rows, others)
        return copy

    def put(self, rows: Array, others: Predictions) -> None:
        self.values[rows], self.kept[rows], self.scores[rows] = others.values, others.kept, others.scores

    def differ_from(self, others: Predictions) -> Mask:
        differ: Mask = (self.values != others.values) | (self.kept != others.kept)
        return differ | (self.scores != others.scores).any(axis=1) if self.scores.size else differ

    def moved_from(self, others: Predictions, scale: float, tolerance: float = 1e-6) -> Mask:
        """By more than the rounding that the size of a batch can bring. `scale` is the values' spread."""
        same = np.isclose(self.values, others.values, rtol=tolerance / 10, atol=tolerance * scale)
        if self.scores.size:
            same &= np.isclose(self.scores, others.scores, rtol=tolerance, atol=tolerance).all(axis=1)
        return np.asarray(~same | (self.kept != others.kept))

    def agree_with(self, others: Predictions, scale: float) -> bool:
        return not self.moved_from(others, scale).any()
