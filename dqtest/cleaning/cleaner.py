"""What every cleaner shares: scikit-learn's interface, on frames or arrays."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from dqtest.arrays import Array
from dqtest.errors import listing


class Cleaner(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """It never changes its input, and the rows that it returns keep their index."""

    row_wise = True  # what it makes of a row does not depend on the others in the batch
    remembers = False  # it does better on the very rows that it was fitted on

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(self._begin(X), _labels(y))
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self, "columns_")
        frame = X if isinstance(X, pd.DataFrame) else _as_frame(X, self.columns_)
        if absent := [name for name in self.columns_ if name not in frame.columns]:
            raise ValueError(f"The cleaner was fitted with {listing(absent)}, which the frame lacks.")
        return _like(X, self._clean(frame))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return _like(X, self._learn_and_clean(self._begin(X), _labels(y)))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self, "columns_")
        names = self.columns_ if input_features is None else input_features
        left = set(self._columns_out())
        return np.array([str(new) for old, new in zip(self.columns_, names, strict=True) if old in left], "O")

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        """A cleaner without statistics has nothing to learn."""

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError

    def _learn_and_clean(self, frame: pd.DataFrame, labels: Array | None) -> pd.DataFrame:
        self._learn(frame, labels)
        return self._clean(frame)

    def _columns_out(self) -> list[Hashable]:
        return self.columns_

    def _begin(self, X: Any) -> pd.DataFrame:
        frame = X if isinstance(X, pd.DataFrame) else _as_frame(X, None)
        self.columns_: list[Hashable] = list(frame.columns)
        self.n_features_in_ = len(self.columns_)
        if all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.array(self.columns_, dtype=object)
        return frame


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """With each row's position as its index, which then says which rows a cleaner kept."""
    frame = frame.copy(deep=False)
    frame.index = pd.RangeIndex(len(frame))
    return frame


def _as_frame(cells: Any, columns: list[Hashable] | None) -> pd.DataFrame:
    return pd.DataFrame(np.asarray(cells), columns=columns).infer_objects()


def _like(given: Any, cleaned: pd.DataFrame) -> Any:
    return cleaned if isinstance(given, pd.DataFrame) else cleaned.to_numpy()


def _labels(y: Any) -> Array | None:
    return None if y is None else np.asarray(y)
