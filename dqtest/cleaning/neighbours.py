"""k-nearest-neighbour imputation, in memory that is linear in the rows."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask, generator
from dqtest.cleaning.estimating import Estimating

MOST_DONORS = 50_000
_PAIRS_PER_PASS = 1 << 21
# On this grid every distance is exact, so a row gets the same neighbours in any batch and on any machine.
_GRID, _FARTHEST = 2.0**16, 64
_NEVER = 1e30


class Neighbours(Estimating):
    """Fills a gap with the mean, or the commonest level, of the `k` nearest training rows that have a value.

    Where a training row has a gap of its own, it counts as far as an average row would be. With
    `complete`, only training rows without gaps give values, only columns without gaps count, and
    a discrete column of numbers gets the commonest value too.
    """

    def __init__(
        self, k: int = 10, *, complete: bool = False, categorical: Collection[Hashable] = ()
    ) -> None:
        self.k, self.complete, self.categorical = k, complete, categorical

    def _study(self, matrix: Array, frame: pd.DataFrame) -> None:
        encoding, starts = self.encoding_, [span.start for span in self.encoding_.spans.values()]
        gaps: Any = np.isnan(matrix[:, starts])
        self.counted_ = ~gaps.any(axis=0) if self.complete else np.ones(len(starts), dtype=bool)
        whole = ~gaps.any(axis=1)
        # Shuffled, so that ties do not favour the top of a sorted file.
        rows = generator("donors").permutation(len(matrix))
        rows = (rows[whole[rows]] if self.complete and whole.any() else rows)[:MOST_DONORS]
        known, cells = ~gaps[rows], _on_the_grid(matrix[rows])
        squares = np.add.reduceat(cells**2, starts, axis=1)
        squares = np.where(known, squares, _on_the_grid(squares.sum(axis=0) / known.sum(axis=0).clip(1)))
        self.donors_ = np.hstack([squares, -2 * cells, np.zeros((len(rows), 1))])
        self.values_ = {name: encoding.profiles[name].points_of(frame[name])[rows] for name in encoding.spans}

    def _complete(self, matrix: Array) -> Array:
        """The rows in the form whose product with the donors is the distance, but for a constant."""
        spans = list(self.encoding_.spans.values())
        known = ~np.isnan(matrix[:, [span.start for span in spans]]) & self.counted_
        counted = np.repeat(self.counted_, [span.stop - span.start for span in spans])
        return np.hstack([known, _on_the_grid(matrix) * counted, np.ones((len(matrix), 1))])

    def _points(self, name: Hashable, completed: Array, where: Mask) -> Array:
        profile, has = self.encoding_.profiles[name], np.isfinite(self.values_[name])
        points, queries = np.full(int(where.sum()), profile.statistic("mean")), completed[where]
        by_vote = profile.is_discrete if self.complete else not profile.is_ordered
        placed = queries[:, : len(self.counted_)].any(axis=1)
        if has.any() and placed.any():
            values = self.values_[name][has][_nearest(queries[placed], self.donors_[has], self.k)]
            points[placed] = _modes(values) if by_vote else np.sort(values, axis=1).mean(axis=1)
        return points


def _on_the_grid(cells: Array) -> Array:
    return np.asarray(np.round(np.nan_to_num(cells).clip(-_FARTHEST, _FARTHEST) * _GRID) / _GRID)


def _nearest(queries: Array, donors: Array, k: int) -> Array:
    """The k nearest lie in the k bundles of donors with the nearest members, so only those are sorted."""
    k = min(k, len(donors))
    size = math.isqrt(len(donors) // k)
    bundles = -(-len(donors) // size)
    padded = np.zeros((size * bundles, donors.shape[1]))
    padded[: len(donors)], padded[len(donors) :, -1] = donors, _NEVER
    stride = max(_PAIRS_PER_PASS // len(padded), 1)
    found, room = [], np.empty((min(stride, len(queries)), len(padded)))
    for some in np.split(queries, range(stride, len(queries), stride)):
        distances = np.matmul(some, padded.T, out=room[: len(some)])
        closest = distances.reshape(len(some), size, bundles).min(axis=1).argpartition(k - 1, axis=1)[:, :k]
        members = (closest[:, :, None] + np.arange(size) * bundles).reshape(len(some), -1)
        best = np.take_along_axis(distances, members, axis=1).argpartition(k - 1, axis=1)[:, :k]
        found.append(np.take_along_axis(members, best, axis=1))
    return np.concatenate(found)


def _modes(codes: Array) -> Array:
    """Each row's commonest value; the lowest, where several are."""
    codes, places = np.sort(codes, axis=1), np.arange(codes.shape[1])
    starts = np.maximum.accumulate(places * (np.diff(codes, axis=1, prepend=np.nan) != 0), axis=1)
    return np.asarray(codes[np.arange(len(codes)), (places - starts).argmax(axis=1)])
