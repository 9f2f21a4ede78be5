"""What a system's answers mean: classes, scores for classes, or amounts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.metrics.choice import Metric
from dqtest.system.calling import BadAnswer, Predict
from dqtest.system.families.model import Model
from dqtest.system.labels import Classes


@dataclass(frozen=True)
class Regression:
    name = "regression"
    classes = None
    positive = None

    def decode(self, values: Array) -> Array:
        return _one_per_row(values).astype(float)


@dataclass(frozen=True)
class Classification:
    classes: Classes  # in the data's spelling
    positive: int | None
    answers: Classes  # in the model's spelling, in the order of its columns of scores
    meanings: Array  # the class of each of those, and then the code for an answer that is none of them
    answers_in_scores: bool = False
    threshold: float | None = None  # without one, the highest score wins

    name = "classification"

    def decode(self, values: Array) -> Array:
        """A system's answers as class codes."""
        if not self.answers_in_scores:
            return self.meanings[self.answers.encode(_one_per_row(values))]
        if self.threshold is None:
            return self.meanings[values.astype(float).argmax(axis=1)] if len(values) else np.zeros(0, np.intp)
        flagged = int(self.meanings[1] == self.positive)
        over = _by_class(values)[:, flagged] > self.threshold
        return self.meanings[np.where(over, flagged, 1 - flagged)]

    def scores(self, values: Array) -> Array:
        """Scores with a column for each class."""
        given = _by_class(values)
        scores = np.zeros((len(given), len(self.classes)))
        for column, code in enumerate(self.meanings[: given.shape[1]]):
            scores[:, code] += given[:, column]
        return scores


Task = Regression | Classification


def scoring_method(model: Model, metric: Metric, task: Task, predict: Predict) -> Predict | None:
    """What gives the classes' scores, if the metric needs them."""
    if metric.needs == "predictions":
        return None
    if isinstance(task, Classification) and task.answers_in_scores:
        return predict
    if model.probabilities is not None:
        return model.probabilities
    if model.margins is not None and metric.needs == "scores":
        return model.margins
    raise DqtestError(
        f"{metric.name} needs {metric.needs}, and the model gives only labels.",
        "Give a model with predict_proba or a function that returns probabilities, or another --metric.",
    )


def _by_class(values: Array) -> Array:
    """A single probability or margin is for the model's second class, and the first has the rest."""
    scores = values.astype(float)
    return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])


def _one_per_row(values: Array) -> Array:
    if values.ndim != 1:
        raise BadAnswer(f"it returned shape {values.shape}, not one label or number per row")
    return values
