"""The models that dqtest can train by name, on any mixed frame."""

from __future__ import annotations

import ast
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from dqtest.arrays import Array
from dqtest.cleaning.encoding import Encoding
from dqtest.cleaning.profile import profiles_of
from dqtest.errors import DqtestError, unknown

MOST_LEVELS = 100
_SPARSE_UNDER = 0.2


@dataclass(frozen=True)
class Family:
    module: str
    stem: str  # the classes are this with Classifier or Regressor
    settings: Mapping[str, Any] = field(default_factory=dict)
    likes_sparse: bool = False


FAMILIES = {
    "random_forest": Family("sklearn.ensemble", "RandomForest"),
    "gradient_boosting": Family("sklearn.ensemble", "GradientBoosting", likes_sparse=True),
    "xgboost": Family("xgboost", "XGB", {"n_estimators": 200, "learning_rate": 0.1, "max_depth": 5}),
}


def built_in_name(given: Any) -> str | None:
    name = given.partition("(")[0].strip() if isinstance(given, str) else None
    return name if name in FAMILIES else None


def built_in_estimator(text: str, task: str) -> Any:
    """From a name, or a call such as random_forest(n_estimators=400)."""
    name = text.partition("(")[0].strip()
    family, settings = FAMILIES[name], _settings(text)
    try:
        kind = "Classifier" if task == "classification" else "Regressor"
        estimator = getattr(import_module(family.module), family.stem + kind)()
    except ImportError as error:
        raise DqtestError(
            f"{name} is not installed.", f"Run pip install 'dqtest[{family.module}]'."
        ) from error
    for setting in settings:
        if setting not in estimator.get_params():
            raise unknown(f"setting of {name}", setting, estimator.get_params())
    return estimator.set_params(**{**family.settings, **settings})


class BuiltIn:
    """Numbers and dates are standardised, and levels get a column each. Gaps go to the estimator as NaN."""

    def __init__(self, name: str, estimator: Any, task: str, coded: Collection[Hashable]) -> None:
        self._family, self._estimator, self._task, self._coded = FAMILIES[name], estimator, task, coded

    def fit(self, frame: pd.DataFrame, labels: Any) -> Self:
        self._encoding = Encoding(profiles_of(frame, self._coded), MOST_LEVELS)
        matrix: Any = self._encoding.matrix(frame, np.float32)
        if self._family.likes_sparse and np.count_nonzero(matrix) < _SPARSE_UNDER * matrix.size:
            matrix = csr_matrix(matrix)
        if self._task == "classification":
            self.classes_, labels = np.unique(labels, return_inverse=True)
        self._estimator.fit(matrix, labels)
        return self

    def predict(self, frame: pd.DataFrame) -> Array:
        answers = np.asarray(self._estimator.predict(self._encoding.matrix(frame, np.float32)))
        return self.classes_[answers] if self._task == "classification" else answers

    def predict_proba(self, frame: pd.DataFrame) -> Array:
        return np.asarray(self._estimator.predict_proba(self._encoding.matrix(frame, np.float32)))


def _settings(text: str) -> dict[str, Any]:
    try:
        call = ast.parse(text.strip(), mode="eval").body
        if isinstance(call, ast.Name):
            return {}
        if isinstance(call, ast.Call) and not call.args:
            return {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    except (SyntaxError, ValueError):
        pass
    raise DqtestError(
        f"The model {text} cannot be read.",
        "Write its settings as in random_forest(n_estimators=400, max_features='sqrt').",
    )
