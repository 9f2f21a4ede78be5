"""The models that dqtest can train by name, on any mixed frame."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.utils.metaestimators import available_if

from dqtest.arrays import Array
from dqtest.calls import called_name, settings_in
from dqtest.cleaning.encoding import Encoding
from dqtest.cleaning.profile import profiles_of
from dqtest.errors import DqtestError, unknown

MOST_LEVELS = 100
_SPARSE_UNDER = 0.2

Space = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Family:
    module: str
    classifier: str | None
    regressor: str | None
    space: Space
    settings: Mapping[str, Any] = field(default_factory=dict)
    scales_target: bool = False  # its penalties and steps assume a target of about unit size
    likes_sparse: bool = False

    @property
    def only_task(self) -> str | None:
        return (
            None
            if self.classifier and self.regressor
            else "regression"
            if self.regressor
            else "classification"
        )


def _both(stem: str) -> tuple[str, str]:
    return f"{stem}Classifier", f"{stem}Regressor"


_LEAVES, _RATES, _PENALTIES = [1, 2, 5, 10, 20, 50], [0.03, 0.05, 0.1, 0.2], [0.01, 0.03, 0.1, 0.3, 1, 3, 10]
FAMILIES = {
    "decision_tree": Family(
        "sklearn.tree",
        *_both("DecisionTree"),
        {"max_depth": [4, 6, 8, 12, 16, None], "min_samples_leaf": _LEAVES},
    ),
    "random_forest": Family(
        "sklearn.ensemble",
        *_both("RandomForest"),
        {"max_features": ["sqrt", 0.5, 1.0], "min_samples_leaf": _LEAVES[:4]},
    ),
    "adaboost": Family(
        "sklearn.ensemble",
        *_both("AdaBoost"),
        {"n_estimators": [25, 50, 100], "learning_rate": [*_RATES, 0.5, 1]},
    ),
    "gradient_boosting": Family(
        "sklearn.ensemble",
        *_both("GradientBoosting"),
        {"learning_rate": _RATES, "max_depth": [2, 3, 4, 6], "min_samples_leaf": _LEAVES},
        likes_sparse=True,
    ),
    "hist_gradient_boosting": Family(
        "sklearn.ensemble",
        *_both("HistGradientBoosting"),
        {"learning_rate": _RATES, "max_leaf_nodes": [7, 15, 31, 63], "min_samples_leaf": _LEAVES[2:]},
    ),
    "xgboost": Family(
        "xgboost",
        *_both("XGB"),
        {"learning_rate": _RATES, "max_depth": [3, 4, 5, 6, 8], "subsample": [0.7, 1.0]},
        {"n_estimators": 200, "learning_rate": 0.1, "max_depth": 5},
    ),
    "knn": Family(
        "sklearn.neighbors",
        *_both("KNeighbors"),
        {"n_neighbors": [3, 5, 8, 12, 20, 30], "weights": ["uniform", "distance"]},
    ),
    "mlp": Family(
        "sklearn.neural_network",
        *_both("MLP"),
        {
            "hidden_layer_sizes": [(32,), (100,), (64, 32)],
            "alpha": [1e-5, 1e-3, 0.1],
            "learning_rate_init": [0.003, 0.01],
        },
        {"learning_rate_init": 0.003},
        scales_target=True,
    ),
    "linear_svr": Family(
        "sklearn.svm",
        None,
        "LinearSVR",
        {"C": _PENALTIES[:5], "epsilon": [0, 0.05, 0.1, 0.2]},
        scales_target=True,
    ),
    "svm": Family(
        "sklearn.svm",
        "SVC",
        "SVR",
        {"C": _PENALTIES[2:], "gamma": ["scale", 0.01, 0.03, 0.1]},
        scales_target=True,
    ),
    "naive_bayes": Family(
        "dqtest.system.bayes",
        "MixedBayes",
        None,
        {"alpha": _PENALTIES, "var_smoothing": [1e-9, 1e-3, 0.01, 0.1]},
    ),
    # Without shrinkage it drops each direction in which no class varies, and those separate the classes best.
    "lda": Family(
        "sklearn.discriminant_analysis",
        "LinearDiscriminantAnalysis",
        None,
        {"solver": ["lsqr"], "shrinkage": [1e-6, 1e-4, 0.01, 0.1, 0.3]},
        {"solver": "lsqr", "shrinkage": 1e-4},
    ),
}


def built_in_estimator(text: str, task: str) -> Any:
    """From a name, or a call such as random_forest(n_estimators=400)."""
    family = FAMILIES[name := str(called_name(text))]
    settings = settings_in(text, "random_forest(n_estimators=400, max_features='sqrt')")
    try:
        kind = family.classifier if task == "classification" else family.regressor
        estimator = getattr(import_module(family.module), str(kind))()
    except ImportError as error:
        raise DqtestError(f"{name} is not installed.", f"Run pip install 'dqtest[{name}]'.") from error
    for setting in settings:
        if setting not in estimator.get_params():
            raise unknown(f"setting of {name}", setting, estimator.get_params())
    return estimator.set_params(**{**family.settings, **settings})


def space_of(estimator: Any) -> Space:
    """For a user's estimator of a class that is built in too."""
    kind = type(estimator).__name__
    return next((it.space for it in FAMILIES.values() if kind in (it.classifier, it.regressor)), {})


class BuiltIn:
    """Numbers and dates are standardised, and levels get a column each. Gaps go to the estimator as NaN."""

    def __init__(self, family: Family, estimator: Any, task: str, coded: Collection[Hashable]) -> None:
        self._family, self._estimator, self._task, self._coded = family, estimator, task, coded
        self._centre, self._scale = 0.0, 1.0
        # Trees work in single precision anyway; a covariance matrix cannot.
        self._dtype = (
            np.float32 if family.module in ("sklearn.tree", "sklearn.ensemble", "xgboost") else float
        )

    def fit(self, frame: pd.DataFrame, labels: Any) -> Self:
        self._encoding = Encoding(profiles_of(frame, self._coded), MOST_LEVELS)
        if not self._encoding.spans:
            raise ValueError("no column varies")
        matrix: Any = self._matrix(frame)
        if self._family.likes_sparse and np.count_nonzero(matrix) < _SPARSE_UNDER * matrix.size:
            matrix = csr_matrix(matrix)
        if self._task == "classification":
            self.classes_, labels = np.unique(labels, return_inverse=True)
        elif self._family.scales_target:
            self._centre, self._scale = np.mean(labels), np.std(labels) or 1
            labels = (labels - self._centre) / self._scale
        self._estimator.fit(matrix, labels)
        return self

    def predict(self, frame: pd.DataFrame) -> Array:
        answers = np.asarray(self._estimator.predict(self._matrix(frame)))
        is_class = self._task == "classification"
        return np.asarray(self.classes_[answers] if is_class else answers * self._scale + self._centre)

    @available_if(lambda self: hasattr(self._estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, frame: pd.DataFrame) -> Array:
        return np.asarray(self._estimator.predict_proba(self._matrix(frame)))

    @available_if(lambda self: hasattr(self._estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, frame: pd.DataFrame) -> Array:
        return np.asarray(self._estimator.decision_function(self._matrix(frame)))

    def _matrix(self, frame: pd.DataFrame) -> Array:
        return self._encoding.matrix(frame, self._dtype)
