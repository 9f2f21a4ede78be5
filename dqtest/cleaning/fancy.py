"""A solver of the fancyimpute package as a cleaner."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import sklearn

from dqtest.arrays import Array, generator
from dqtest.cleaning.estimating import Estimating
from dqtest.errors import DqtestError

MOST_ROWS = 4000  # its KNN takes 17 bytes for each pair of rows


class Fancy(Estimating):
    """No solver can transform new rows, so each batch is solved together with a sample of training rows."""

    row_wise = False

    def __init__(self, solver: Any, *, categorical: Collection[Hashable] = ()) -> None:
        self.solver, self.categorical = solver, categorical

    def _learn_and_clean(self, frame: pd.DataFrame, labels: Array | None) -> pd.DataFrame:
        self._learn(frame, labels)
        if not self.encoding_.spans:
            return self._clean(frame)
        matrix = self._centred(frame)
        parts = -(-len(matrix) // (2 * MOST_ROWS))
        for first in range(parts):
            matrix[first::parts] = self._solved(matrix[first::parts])
        return self._clean(frame, matrix)

    def _study(self, matrix: Array, frame: pd.DataFrame) -> None:
        self.reference_ = matrix[generator("reference").permutation(len(matrix))[:MOST_ROWS]]

    def _complete(self, matrix: Array) -> Array:
        parts = np.split(matrix, range(MOST_ROWS, len(matrix), MOST_ROWS))
        return np.vstack([self._solved(np.vstack([part, self.reference_]))[: len(part)] for part in parts])

    def _solved(self, matrix: Array) -> Array:
        if not np.isnan(matrix).any():
            return matrix
        solver = deepcopy(self.solver)
        solver.verbose = False
        try:
            return np.asarray(np.nan_to_num(solver.fit_transform(matrix.copy())))
        except TypeError as error:
            if "force_all_finite" not in str(error):
                raise
            raise DqtestError(
                f"fancyimpute does not run on scikit-learn {sklearn.__version__}: it needs one before 1.8.",
                "Use dqtest's own softimpute, knn or mice, or install scikit-learn<1.8 if your model allows.",
            ) from error
