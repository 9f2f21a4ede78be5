"""Ways to train a model afresh. What the user loaded is only ever copied."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from dqtest.errors import DqtestError, first_line, unknown
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.system.builtin import FAMILIES, BuiltIn, built_in_estimator, built_in_name
from dqtest.system.families import adapt, pyfunc
from dqtest.system.families.model import Model
from dqtest.system.loading import load, load_model, name_of
from dqtest.system.stock import is_stock, package_of

_FIX = "Give a function that takes (X, y) and returns a fitted model, as --fit file.py:function."


@dataclass(frozen=True)
class Setting:
    """What a fit has to know beside its rows."""

    task: str
    coded: Collection[Hashable]
    seed: int
    alone: bool  # whether no other fit runs beside it, so that it may use every core


@dataclass(frozen=True)
class Learner:
    name: str
    known: Model  # what the loaded model says of its columns and classes
    fit: Callable[[pd.DataFrame, pd.Series[Any], Setting], Any]
    stock: bool
    wants_codes: bool = False  # it takes only 0, 1, 2 ... as labels


def load_learner(given: Any, fit: Any, options: Options, inferences: list[Inference]) -> Learner:
    if (name := built_in_name(given)) and not Path(name).is_file():
        if fit is not None:
            raise DqtestError(f"--fit is for a model of your own, and {name} is built in.", "Leave one out.")
        return _built_in(name, given)
    if isinstance(given, str) and re.fullmatch(r"\w+(\(.*\))?", given) and not Path(given).exists():
        raise unknown("model file or built-in model", given.partition("(")[0], FAMILIES)
    loaded, said = load_model(given, options)
    inferences += said
    return learner_of(loaded, name_of(given), load(fit, options, inferences))


def learner_of(loaded: Any, name: str, fit: Any) -> Learner:
    if _is_fit_function(loaded):
        loaded, fit = None, fit or loaded
    known = Model(predict=fit) if loaded is None else adapt(loaded)
    if fit is not None:
        if not _is_fit_function(fit):
            raise DqtestError(f"--fit {name_of(fit)} does not take two arguments.", _FIX)
        return Learner(name, known, lambda frame, labels, _: fit(frame, labels), stock=False)
    template = _template(loaded, name)
    last = [template, *template.get_params().values()]
    return Learner(
        name,
        known,
        lambda frame, labels, setting: _prepared(template, setting).fit(frame, labels),
        is_stock(template),
        wants_codes=any(package_of(type(each)) == "xgboost" for each in last),
    )


def _built_in(name: str, text: str) -> Learner:
    def fit(frame: pd.DataFrame, labels: pd.Series[Any], setting: Setting) -> BuiltIn:
        estimator = _prepared(built_in_estimator(text, setting.task), setting)
        return BuiltIn(name, estimator, setting.task, setting.coded).fit(frame, labels)

    return Learner(name, Model(predict=fit), fit, stock=True)  # type: ignore[arg-type]


def _template(model: Any, name: str) -> Any:
    if pyfunc.is_pyfunc(model):
        with suppress(NotImplementedError):
            model = model.get_raw_model()
    model = model.__self__ if inspect.ismethod(model) else model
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


def _prepared(template: Any, setting: Setting) -> Any:
    """Seeded, so that two training sets differ by their cleaning and not by luck."""
    estimator, changes = clone(template), {}
    for name, value in estimator.get_params().items():
        last = name.rpartition("__")[2]
        if last == "random_state" and value is None:
            changes[name] = setting.seed % 2**31
        elif last == "n_jobs" and not setting.alone:
            changes[name] = 1
    return estimator.set_params(**changes) if changes else estimator


def _is_fit_function(thing: Any) -> bool:
    if hasattr(thing, "predict") or not callable(thing):
        return False
    signature = inspect.signature(thing)
    needed = [each for each in signature.parameters.values() if each.default is each.empty]
    return sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in needed) == 2
