"""Anything with `predict`, and any function. It is read for what it knows, and always called whole."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from dqtest.errors import DqtestError
from dqtest.system.families import boosters
from dqtest.system.families.model import Model
from dqtest.system.families.tracing import Tracer, names_of, selected
from dqtest.system.stock import is_stock, package_of


def adapt(thing: Any) -> Model:
    if package_of(type(thing)) == "skrub" and type(thing).__name__ in ("DataOp", "SkrubLearner"):
        raise DqtestError(
            "A skrub learner takes a dictionary of tables, and dqtest gives a model one table.",
            "Give a function of the rows that returns learner.predict({NAME: rows}), with the table's name.",
        )
    model = boosters.adapt(thing) or Model(predict=getattr(thing, "predict", thing))
    model.probabilities = model.probabilities or getattr(thing, "predict_proba", None)
    model.margins = getattr(thing, "decision_function", None)
    model.stock = is_stock(thing)
    classes = getattr(thing, "classes_", None)
    if model.classes is None and classes is not None and np.ndim(classes[0] if len(classes) else []) == 0:
        model.classes = np.asarray(classes)
    elif model.classes is None and classes is not None:
        model.output_classes = list(map(np.asarray, classes))
    model.task = model.task or _task(thing) or (None if model.classes is None else "classification")

    front = _front(thing)
    model.names = names_of(front)
    model.width = len(model.names) if model.names else model.width or getattr(thing, "n_features_in_", None)
    if isinstance(front, ColumnTransformer) and model.names:
        model.ignored = _never_read(front, model.names)
    tracer = Tracer(thing, model.names or list(range(model.width or 0)))
    model.columns, model.inner_names, model.unplaced_levels = (
        tracer.columns,
        tracer.names,
        tracer.unplaced_levels,
    )
    return model


def _task(model: Any) -> str | None:
    # scikit-learn raises on objects that are not its estimators.
    with suppress(AttributeError, TypeError):
        if is_classifier(model):
            return "classification"
        if is_regressor(model):
            return "regression"
    return None


def _front(model: Any) -> Any:
    """The part that is handed the frame as it comes."""
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return _front(next(step for step in steps if not hasattr(step, "fit_resample")))
    if package_of(type(model)) == "sklearn":
        calibrated = [each.estimator for each in getattr(model, "calibrated_classifiers_", [])]
        inside = [*calibrated, getattr(model, "best_estimator_", None)][0]
        if inside is not None:
            return _front(inside)
    return model


def _never_read(transformer: Any, names: list[Hashable]) -> list[Hashable]:
    read = {
        names[place]
        for _, part, columns in transformer.transformers_
        if part != "drop"
        for place in selected(columns, names)
    }
    return [name for name in names if name not in read]
