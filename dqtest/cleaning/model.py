"""A cleaner and a model as one estimator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import numbered
from dqtest.cleaning.names import make_cleaner


class CleanedModel(BaseEstimator):  # type: ignore[misc]
    """A model behind a cleaner that may drop rows, which a Pipeline cannot hold: it would keep their labels.

    Predictions carry the index of the rows that were kept, and `score` is on those rows.
    """

    def __init__(self, cleaner: Any, model: Any) -> None:
        self.cleaner, self.model = cleaner, model

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.cleaner_ = make_cleaner(self.cleaner)
        cleaned = self.cleaner_.fit_transform(numbered(X), y)
        self.model_ = clone(self.model).fit(cleaned, np.asarray(y)[cleaned.index])
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        return self

    @property
    def classes_(self) -> Array:
        return np.asarray(self.model_.classes_)

    def predict(self, X: pd.DataFrame) -> pd.Series[Any]:
        cleaned = self.cleaner_.transform(X)
        return pd.Series(self.model_.predict(cleaned) if len(cleaned) else [], cleaned.index)

    @available_if(lambda self: hasattr(self.model, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> pd.DataFrame:
        cleaned = self.cleaner_.transform(X)
        chances = self.model_.predict_proba(cleaned) if len(cleaned) else None
        return pd.DataFrame(chances, cleaned.index, self.classes_)

    def score(self, X: pd.DataFrame, y: Any) -> float:
        cleaned = self.cleaner_.transform(numbered(X))
        return float(self.model_.score(cleaned, np.asarray(y)[cleaned.index]))
