"""Works out what a system's answers mean: classes, probabilities or amounts."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.system.calling import Answer
from dqtest.system.labels import Classes

THRESHOLD = 0.5
_MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Task:
    classes: Classes | None = None
    positive: int | None = None
    probability_of: int | None = None  # the class whose probability the system returns in place of a label

    @property
    def name(self) -> str:
        return "regression" if self.classes is None else "classification"

    def decode(self, values: Array) -> Array:
        """A system's answers as class codes or as numbers."""
        if self.classes is None:
            return values.astype(float)
        if self.probability_of is None:
            return self.classes.encode(values)
        return np.where(values.astype(float) > THRESHOLD, self.probability_of, 1 - self.probability_of)


def find_task(
    model: Any, clean: Answer, labels: pd.Series[Any] | None, options: Options
) -> tuple[Task, Array]:
    """The task, and each labelled row's truth as a class code or a number; no rows if there are no labels."""
    given = np.zeros(0, dtype=int) if labels is None else np.asarray(labels)
    target = None if labels is None else labels.name
    stated = options.task or _task_of_model(model)
    if stated != "regression" and _are_probabilities(clean.values):
        if len(pd.unique(given)) == 2 or (stated and labels is None):
            return _thresholded(given, options)
        if stated:
            raise DqtestError(
                f"The model returns probabilities, and {target} does not hold two classes.",
                "Check --target, or give a function that returns labels.",
            )
    if (stated or _task_of_values(clean.values, given)) == "regression":
        return Task(), _amounts(given, clean.values, target)

    own = getattr(model, "classes_", None)
    sources = [pd.factorize(clean.values, sort=True)[1]]
    sources = sources if own is None else [np.asarray(own), *sources]
    classes = Classes(*sources, given)
    truth, called = classes.encode(given), classes.encode(clean.values)
    if labels is not None:
        classes.require_overlap(truth, called, len(Classes(*sources)), target)
    return Task(classes, classes.positive(options.positive_label, called if labels is None else truth)), truth


def _task_of_model(model: Any) -> str | None:
    # scikit-learn raises on objects that are not its estimators.
    with suppress(AttributeError, TypeError):
        if is_classifier(model):
            return "classification"
        if is_regressor(model):
            return "regression"
    return "classification" if hasattr(model, "classes_") else None


def _task_of_values(answers: Array, labels: Array) -> str:
    numbers = [pd.Series(each).infer_objects() for each in (answers, labels)]
    if numbers[0].dtype.kind not in "iuf":
        return "classification"
    whole = all(each.dtype.kind not in "iuf" or (each % 1 == 0).all() for each in numbers)
    few = max(each.nunique() for each in numbers) <= _MOST_NUMBERED_CLASSES
    return "classification" if whole and few else "regression"


def _are_probabilities(values: Array) -> bool:
    return values.dtype.kind == "f" and bool(((values >= 0) & (values <= 1)).all() and (values % 1).any())


def _thresholded(labels: Array, options: Options) -> tuple[Task, Array]:
    classes = Classes(pd.factorize(labels, sort=True)[1] if len(labels) else np.arange(2))
    truth = classes.encode(labels)
    positive = classes.positive(options.positive_label, truth)
    # predict_proba's second column is for the label that sorts last.
    return Task(classes, positive, 1 if options.positive_label is None else positive), truth


def _amounts(labels: Array, answers: Array, target: Hashable) -> Array:
    truth, predicted = (
        pd.to_numeric(pd.Series(each), errors="coerce").to_numpy(float) for each in (labels, answers)
    )
    if np.isnan(predicted).any():
        raise DqtestError("The model's answers are not numbers.", "Pass --task classification.")
    if not np.isfinite(truth).all():
        raise DqtestError(
            f"This is regression, but {np.sum(~np.isfinite(truth)):,} values of {target} are not numbers.",
            "Correct them, name another column with --target, or pass --no-labels.",
        )
    return truth
