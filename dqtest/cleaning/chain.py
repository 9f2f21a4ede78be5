"""Cleaners one after another, and a cleaner in front of a model."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import Cleaner, numbered
from dqtest.cleaning.own import Own


class Chain(Cleaner):
    """Each step is fitted on what the one before it returns. With no steps, it changes nothing."""

    def __init__(self, steps: Sequence[Cleaner] = ()) -> None:
        self.steps = steps

    @property
    def row_wise(self) -> bool:  # type: ignore[override]
        return all(step.row_wise for step in self.steps)

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        return any(step.remembers for step in self.steps)

    def transform(self, X: Any) -> Any:
        # Each step knows which columns it needs.
        is_ready = isinstance(X, pd.DataFrame) and hasattr(self, "steps_")
        return self._clean(X) if is_ready else super().transform(X)

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        self._fit_steps(numbered(frame), labels, clean_last=False)

    def _learn_and_clean(self, frame: pd.DataFrame, labels: Array | None) -> pd.DataFrame:
        cleaned = self._fit_steps(numbered(frame), labels, clean_last=True)
        return cleaned.set_axis(frame.index[cleaned.index])

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        for step in self.steps_:
            frame = step.transform(frame)
        return frame

    def _fit_steps(self, frame: pd.DataFrame, labels: Array | None, clean_last: bool) -> pd.DataFrame:
        self.steps_ = [clone(step) for step in self.steps]
        for step in self.steps_:
            kept = None if labels is None else labels[frame.index]
            if clean_last or step is not self.steps_[-1]:
                frame = step.fit_transform(frame, kept)
            else:
                step.fit(frame, kept)
        return frame

    def _columns_out(self) -> list[Hashable]:
        return self.steps_[-1]._columns_out() if self.steps_ else self.columns_


class CleanedModel(BaseEstimator):  # type: ignore[misc]
    """A model behind a cleaner that may drop rows, which a Pipeline cannot hold: it would keep their labels.

    Predictions carry the index of the rows that were kept.
    """

    def __init__(self, cleaner: Any, model: Any) -> None:
        self.cleaner, self.model = cleaner, model

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.cleaner_ = clone(self.cleaner if isinstance(self.cleaner, Cleaner) else Own(self.cleaner))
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
