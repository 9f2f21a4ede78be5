"""Low-rank completion by shrinking singular values (Mazumder, Hastie and Tibshirani, 2010)."""

from __future__ import annotations

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.estimating import Estimating

MOST_ROUNDS = 100
TOLERANCE = 0.001
_CELLS_PER_PASS = 1 << 21


class SoftImpute(Estimating):
    """Shrinks the singular values of the standardised table by `shrinkage` times the largest.

    `fit_transform` iterates until the gaps settle. `transform` keeps the singular vectors, and solves
    for the values at which a new row's gaps would settle.
    """

    def __init__(self, shrinkage: float = 0.02, *, categorical: Collection[Hashable] = ()) -> None:
        self.shrinkage, self.categorical = shrinkage, categorical

    def _study(self, matrix: Array, frame: pd.DataFrame) -> Array:
        unknown, cells = np.isnan(matrix), np.nan_to_num(matrix)
        changing = unknown.any(axis=1)
        fixed, part = cells[~changing].T @ cells[~changing], np.ascontiguousarray(cells[changing])
        gaps, cut = np.flatnonzero(unknown[changing]), 0.0
        for _ in range(MOST_ROUNDS):
            # The Gram matrix has the singular vectors, at a fraction of the cost of a decomposition.
            squares, vectors = np.linalg.eigh(fixed + part.T @ part)
            singular = np.sqrt(squares.clip(1e-300))
            cut = cut or self.shrinkage * singular.max()
            self.taken_ = (vectors * np.minimum(cut / singular, 1)) @ vectors.T
            before, change = part.take(gaps), (part @ self.taken_).take(gaps)
            part.put(gaps, before - change)
            if change @ change <= TOLERANCE**2 * (before @ before):
                break
        cells[changing] = part
        return cells

    def _complete(self, matrix: Array) -> Array:
        unknown, cells = np.isnan(matrix), np.nan_to_num(matrix)
        pull, sizes = cells @ self.taken_, unknown.sum(axis=1)
        for size in np.unique(sizes[sizes > 0]):
            alike, stride = np.flatnonzero(sizes == size), max(_CELLS_PER_PASS // size**2, 1)
            for rows in np.split(alike[:, None], range(stride, len(alike), stride)):
                gaps = np.nonzero(unknown[rows[:, 0]])[1].reshape(-1, size)
                among = self.taken_[gaps[:, :, None], gaps[:, None, :]]
                cells[rows, gaps] = np.linalg.solve(among, -pull[rows, gaps][..., None])[..., 0]
        return cells
