"""XGBoost, LightGBM and CatBoost, as estimators and as bare boosters."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from dqtest.system.families.model import Model, by_column, named
from dqtest.system.stock import package_of
from dqtest.table.cells.expected import Expected


def adapt(model: Any) -> Model | None:
    """None for a model of another family. A user's subclass is of its base's."""
    for kind in type(model).__mro__:
        if (package_of(kind), kind.__name__) in _ADAPTERS:
            return _ADAPTERS[package_of(kind), kind.__name__](model)
    return None


def _xgboost_booster(booster: Any) -> Model:
    import xgboost

    learner = json.loads(booster.save_config())["learner"]
    objective, names = learner["objective"]["name"], named(booster.feature_names, "f{}")
    levels: list[Any] = []
    with suppress(AttributeError, ValueError):  # releases before 3.1 do not store them
        levels = [each for _, each in booster.get_categories(export_to_arrow=True).to_arrow()]
    expected = {
        place: _xgboost_levels(levels[place]) if levels else _categories([])
        for place, kind in enumerate(booster.feature_types or [])
        if kind == "c"
    }

    def predict(frame: Any) -> Any:
        answers = booster.predict(xgboost.DMatrix(frame, enable_categorical=True))
        return expit(answers) if objective == "binary:logitraw" else answers

    model = Model(
        predict=predict, names=names, width=booster.num_features(), columns=by_column(names, expected)
    )
    if objective.startswith(("binary:", "multi:")):
        count = int(learner["learner_model_param"]["num_class"])
        return _classifier(model, count, objective not in ("binary:hinge", "multi:softmax"))
    model.task = None if objective == "reg:logistic" else "regression"
    return model


def _xgboost_levels(stored: Any) -> Expected:
    pieces = _as_bytes(stored) if "string" in str(stored.type) else []
    if b"".join(pieces).isascii() or not _xgboost_cuts_accents():
        return _categories(stored.to_pylist())
    # The lengths are still right in characters. The last levels are cut short, and are left to the data.
    text, ends = b"".join(pieces).decode(errors="ignore"), list(accumulate(map(len, pieces)))
    levels = [text[start:end] for start, end in pairwise([0, *ends]) if end <= len(text)]
    return Expected(categorical=True, levels=levels)


def _xgboost_cuts_accents() -> bool:
    """Whether this release measures levels in characters, and then stores that many bytes."""
    import xgboost

    probe = xgboost.DMatrix(pd.DataFrame({"x": pd.Categorical(["é"])}), enable_categorical=True)
    ((_, stored),) = probe.get_categories(export_to_arrow=True).to_arrow()
    return _as_bytes(stored) != ["é".encode()]


def _as_bytes(texts: Any) -> list[bytes]:
    return list(texts.cast("large_binary").to_pylist())


def _lightgbm_booster(booster: Any) -> Model:
    about = booster.dump_model(num_iteration=1)
    names, levels = named(about["feature_names"], "Column_{}"), booster.pandas_categorical or []
    model = Model(predict=booster.predict, names=names, width=booster.num_feature())
    places = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
    # An ordered category has levels too, but is not listed as a categorical feature.
    if len(places) == len(levels) and all(isinstance(place, int) for place in places):
        model.columns = by_column(names, dict(zip(sorted(places), map(_categories, levels), strict=True)))
    else:
        model.unplaced_levels = levels
    objective = about.get("objective", "").partition(" ")[0]
    if objective in ("binary", "multiclass", "multiclassova"):
        return _classifier(model, about["num_class"], gives_probabilities=objective != "multiclassova")
    model.task = "regression" if objective and not objective.startswith("cross_entropy") else None
    return model


def _catboost(booster: Any) -> Model:
    if not booster.is_fitted():
        return Model(predict=booster.predict)
    names, classes = named(booster.feature_names_, "{}"), np.asarray(booster.classes_)
    texts = [*booster.get_cat_feature_indices(), *booster.get_text_feature_indices()]
    model = Model(
        predict=booster.predict,
        task="classification" if classes.size else "regression",
        classes=classes if classes.size else None,
        names=names,
        width=len(booster.feature_names_),
        columns=by_column(names, {place: Expected("text", is_hashed=True) for place in texts}),
    )
    if classes.size and not hasattr(booster, "predict_proba"):  # the base class answers in margins
        model.predict = partial(booster.predict, prediction_type="Class")
        model.probabilities = partial(booster.predict, prediction_type="Probability")
    return model


def _estimator(model: Any, adapt_booster: Callable[[Any], Model], booster: Callable[[], Any]) -> Model:
    """What its booster knows about the columns. The task and the classes are the estimator's own to say."""
    if not model.__sklearn_is_fitted__():
        return Model(predict=model.predict)
    inner = adapt_booster(booster())
    shared = {name: getattr(inner, name) for name in ("names", "width", "columns", "unplaced_levels")}
    return Model(predict=model.predict, **shared)


def _classifier(model: Model, classes: int, gives_probabilities: bool) -> Model:
    model.task, model.classes = "classification", np.arange(max(classes, 2))
    model.gives_probabilities = gives_probabilities
    return model


def _categories(levels: list[Any]) -> Expected:
    return Expected(categorical=True, levels=levels, levels_are_certain=True)


_ADAPTERS: dict[tuple[str, str], Callable[[Any], Model]] = {
    ("xgboost", "Booster"): _xgboost_booster,
    ("xgboost", "XGBModel"): lambda model: _estimator(model, _xgboost_booster, model.get_booster),
    ("lightgbm", "Booster"): _lightgbm_booster,
    ("lightgbm", "LGBMModel"): lambda model: _estimator(model, _lightgbm_booster, lambda: model.booster_),
    ("catboost", "CatBoost"): _catboost,
}
