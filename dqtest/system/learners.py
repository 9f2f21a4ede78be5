"""Ways to train a model afresh. What the user loaded is only ever copied."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from dqtest.calls import called_name, settings_in
from dqtest.errors import DqtestError, first_line, unknown
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.system.builtin import FAMILIES, BuiltIn, Space, built_in_estimator, space_of
from dqtest.system.cleaners import Front, distinct
from dqtest.system.families import adapt, pyfunc
from dqtest.system.families.model import Model
from dqtest.system.loading import load, load_model, name_of
from dqtest.system.stock import is_h2o, is_stock, package_of

MAX_MODELS = 20
_LIBLINEAR = threading.Lock()
_FIX = "Give a function that takes (X, y) and returns a fitted model, as --fit file.py:function."


@dataclass(frozen=True)
class Setting:
    """What a fit has to know beside its rows."""

    task: str
    coded: Collection[Hashable]
    seed: int
    alone: bool  # whether no other fit runs beside it, so that it may use every core
    tuned: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Learner:
    name: str
    known: Model  # what the loaded model says of its columns and classes
    fit: Callable[[pd.DataFrame, pd.Series[Any], Setting], Any]
    stock: bool
    wants_codes: bool = False  # it takes only 0, 1, 2 ... as labels
    is_built_in: bool = False
    can_travel: bool = True  # to a worker
    space: Space = field(default_factory=dict)
    is_random: Callable[[str], bool] = lambda task: True  # nothing is known of a user's function


def load_learners(model: Any, options: Options, inferences: list[Inference]) -> list[Learner]:
    if len(options.also) >= MAX_MODELS:
        raise DqtestError(f"There are more models than the limit of {MAX_MODELS}.", "Give fewer.")
    learners = [
        load_learner(model, options.fit, options, inferences),
        *(load_learner(each, None, replace(options, model_key=None), inferences) for each in options.also),
    ]
    names = distinct([each.name for each in learners])
    return [replace(each, name=name) for each, name in zip(learners, names, strict=True)]


def load_learner(given: Any, fit: Any, options: Options, inferences: list[Inference]) -> Learner:
    name = called_name(given)
    if name in FAMILIES and not Path(name).is_file():
        if fit is not None:
            raise DqtestError(f"--fit is for a model of your own, and {name} is built in.", "Leave one out.")
        return _built_in(name, given)
    if name and not Path(given).exists():
        raise unknown("model file or built-in model", name, FAMILIES)
    loaded, said = load_model(given, options)
    inferences += said
    return learner_of(loaded, name_of(given), load(fit, options, inferences), options)


def learner_of(loaded: Any, name: str, fit: Any, options: Options) -> Learner:
    if _is_fit_function(loaded):
        loaded, fit = None, fit or loaded
    known = Model(predict=fit) if loaded is None else adapt(loaded)
    if fit is not None:
        if not _is_fit_function(fit):
            raise DqtestError(f"--fit {name_of(fit)} does not take two arguments.", _FIX)
        return Learner(name, known, lambda frame, labels, _: fit(frame, labels), stock=False)
    if is_h2o(loaded):
        from dqtest.system.h2o.models import Trainable

        h2o = Trainable(loaded, options.h2o_url)
        return Learner(
            name,
            known,
            lambda frame, labels, setting: h2o.fit(frame, labels, setting.task, setting.seed),
            stock=False,  # one fit fills the cluster
            can_travel=False,
            is_random=lambda _: not h2o.is_seeded,
        )
    template = _template(loaded, name)

    def fit_a_copy(frame: pd.DataFrame, labels: pd.Series[Any], setting: Setting) -> Any:
        with _its_turn(template):
            return _prepared(template, setting).fit(frame, labels)

    return Learner(
        name,
        known,
        fit_a_copy,
        is_stock(template),
        wants_codes=any(
            package_of(type(each)) == "xgboost" for each in [template, *template.get_params().values()]
        ),
        space=_space_of_the_last(template),
        is_random=lambda _: bool(_unseeded(template)),
    )


def behind(front: Front, learner: Learner) -> Learner:
    """For a cleaner that makes the model's inputs, and so is a part of every fit."""

    def fit(frame: pd.DataFrame, labels: pd.Series[Any], setting: Setting) -> Any:
        fitted = replace(front, cleaner=clone(front.cleaner).fit(frame, labels))
        cleaned = fitted.clean(frame)
        model = learner.fit(cleaned, labels[cleaned.index], setting)
        methods = ("predict", "predict_proba", "decision_function")
        known = {name: fitted(getattr(model, name)) for name in methods if hasattr(model, name)}
        return SimpleNamespace(**known, classes_=getattr(model, "classes_", None)) if known else fitted(model)

    return replace(learner, known=replace(learner.known, names=None), fit=fit, stock=False)


def _built_in(name: str, text: str) -> Learner:
    family, stated = FAMILIES[name], settings_in(text, "random_forest(n_estimators=400)")

    def fit(frame: pd.DataFrame, labels: pd.Series[Any], setting: Setting) -> BuiltIn:
        estimator = _prepared(built_in_estimator(text, setting.task), setting)
        with _its_turn(estimator):
            return BuiltIn(family, estimator, setting.task, setting.coded).fit(frame, labels)

    return Learner(
        name,
        Model(predict=fit, task=family.only_task),  # type: ignore[arg-type]
        fit,
        stock=True,
        is_built_in=True,
        space={setting: values for setting, values in family.space.items() if setting not in stated},
        is_random=lambda task: name != "svm" and bool(_unseeded(built_in_estimator(text, task))),
    )


def _space_of_the_last(estimator: Any) -> Space:
    if isinstance(estimator, Pipeline | TransformedTargetRegressor):
        path, inner = (
            estimator.steps[-1] if isinstance(estimator, Pipeline) else ("regressor", estimator.regressor)
        )
        return {f"{path}__{name}": values for name, values in _space_of_the_last(inner).items()}
    return space_of(estimator)


def _template(model: Any, name: str) -> Any:
    if pyfunc.is_pyfunc(model):
        with suppress(NotImplementedError):
            model = model.get_raw_model()
    model = model.__self__ if inspect.ismethod(model) else model
    if package_of(type(model)) == "catboost" and hasattr(model, "get_cat_feature_indices"):
        model = _clonable_catboost(model)
    try:
        template = clone(model)
        if not hasattr(template, "fit"):
            raise TypeError("it has no fit method")
    except Exception as error:
        why = "it is no scikit-learn estimator" if not hasattr(model, "get_params") else first_line(error)
        raise DqtestError(f"{name} cannot be trained again: {why}.", _FIX) from error
    parts = [template, *template.get_params().values()]
    if any(type(it).__name__ == "FrozenEstimator" or str(getattr(it, "cv", "")) == "prefit" for it in parts):
        raise DqtestError(f"{name} holds a part that stays fitted, and may have seen the test rows.", _FIX)
    return template


def _clonable_catboost(model: Any) -> Any:
    """It copies the lists among its settings, which clone() refuses, and keeps those of fit() apart."""
    settings = model.get_params() | {"allow_writing_files": False}
    if model.is_fitted():
        settings["cat_features"] = model.get_cat_feature_indices()
    if not settings.keys() & {"verbose", "silent", "logging_level", "verbose_eval"}:
        settings["silent"] = True
    return type(model)(**{name: tuple(it) if isinstance(it, list) else it for name, it in settings.items()})


def _prepared(template: Any, setting: Setting) -> Any:
    """Seeded, so that two training sets differ by their cleaning and not by luck."""
    changes = dict.fromkeys(_unseeded(template), setting.seed % 2**31)
    if not setting.alone:
        changes |= {name: 1 for name in template.get_params() if name.rpartition("__")[2] == "n_jobs"}
    return clone(template).set_params(**changes, **setting.tuned)


def _unseeded(estimator: Any) -> list[str]:
    settings = estimator.get_params().items()
    return [name for name, value in settings if name.rpartition("__")[2] == "random_state" and value is None]


def _its_turn(estimator: Any) -> AbstractContextManager[Any]:
    """liblinear has one random generator for the process, so fits side by side would not repeat."""
    parts = [estimator, *estimator.get_params().values()]
    uses = any(
        type(it).__name__ in ("LinearSVR", "LinearSVC") or (isinstance(it, str) and it == "liblinear")
        for it in parts
    )
    return _LIBLINEAR if uses else nullcontext()


def _is_fit_function(thing: Any) -> bool:
    if hasattr(thing, "predict") or not callable(thing):
        return False
    signature = inspect.signature(thing)
    needed = [each for each in signature.parameters.values() if each.default is each.empty]
    return sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in needed) == 2
