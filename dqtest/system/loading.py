"""Turns what the user gave as a model into an object that predicts."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sklearn.exceptions import InconsistentVersionWarning

from dqtest.errors import DqtestError, listing, unknown
from dqtest.inference import Inference
from dqtest.mlflow_calls import MODEL_URI
from dqtest.options import Options
from dqtest.system.code import as_main, is_reference, load_object
from dqtest.system.formats import read_model_file
from dqtest.system.mlflow_models import load_mlflow_model

_PART_OF_THE_SYSTEM = re.compile(r"thresh|cut_?off", re.IGNORECASE)


def load_model(given: Any, options: Options) -> tuple[Any, list[Inference]]:
    inferences: list[Inference] = []
    model = load(given, options, inferences)
    if options.model_key is not None or (isinstance(model, Mapping | list | tuple) and not _predicts(model)):
        model = _member(model, options.model_key, inferences)
    if not _predicts(model):
        found = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise DqtestError(
            f"The model is {found}, which cannot predict.",
            "Give a fitted estimator or pipeline, or a function from a frame to predictions.",
        )
    return model, inferences


def load(given: Any, options: Options, inferences: list[Inference]) -> Any:
    """The object in a file or a module, or `given` itself if it is no path."""
    if not isinstance(given, str | os.PathLike):
        return given
    with _same_scikit_learn(options, inferences):
        return _load(given, options)


def name_of(thing: Any) -> str:
    """What a report calls a model, a cleaner or data. It holds no folder."""
    if isinstance(thing, str | os.PathLike):
        return str(thing) if MODEL_URI.match(str(thing)) else Path(thing).name
    return str(getattr(thing, "__name__", type(thing).__name__) if callable(thing) else type(thing).__name__)


def _load(given: str | os.PathLike[str], options: Options) -> Any:
    path = Path(given)
    if MODEL_URI.match(str(given)):
        return load_mlflow_model(str(given), options)
    if (path / "MLmodel").is_file() or (path.name == "MLmodel" and path.is_file()):
        return load_mlflow_model(str((path if path.is_dir() else path.parent).absolute()), options)
    if path.is_file():
        return read_model_file(path, options)
    if is_reference(str(given)):
        with as_main(options.code):
            return load_object(str(given))
    raise DqtestError(
        f"{path} is a folder with no MLmodel file."
        if path.is_dir()
        else f"There is no model file at {path}.",
        "Give a model's file, an MLflow folder or URI, or an object as module:name or file.py:name.",
    )


@contextmanager
def _same_scikit_learn(options: Options, inferences: list[Inference]) -> Iterator[None]:
    """Another minor version can load a model and score it differently, or fail to load it at all."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            yield
        finally:
            for found in (
                each.message for each in caught if isinstance(each.message, InconsistentVersionWarning)
            ):
                saved, here = found.original_sklearn_version, found.current_sklearn_version
                if saved.split(".")[:2] == here.split(".")[:2]:
                    continue
                says = f"The model was saved by scikit-learn {saved}, and this is {here}."
                if "version" not in options.allow:
                    raise DqtestError(
                        says, f"Run pip install scikit-learn=={saved}, or pass --allow version."
                    )
                inferences.append(Inference(says, "--allow"))
                break


def _predicts(thing: Any) -> bool:
    return not isinstance(thing, type) and (callable(thing) or hasattr(thing, "predict"))


def _member(bundle: Any, wanted: Any, inferences: list[Inference]) -> Any:
    if not isinstance(bundle, Mapping | list | tuple):
        raise DqtestError(
            f"The model is a {type(bundle).__name__}, which has no keys.", "Leave out --model-key."
        )
    members = {
        str(key): each for key, each in (bundle.items() if isinstance(bundle, Mapping) else enumerate(bundle))
    }
    if wanted is not None:
        if str(wanted) not in members:
            raise unknown("model key", wanted, members)
        return members[str(wanted)]
    models = [key for key, each in members.items() if _predicts(each)]
    if not models:
        return bundle
    if len(models) > 1:
        raise DqtestError(f"The file holds the models {listing(models)}.", "Choose one with --model-key.")
    # A scaler or a threshold that was saved beside the model is part of what production runs.
    parts = [key for key, each in members.items() if key not in models and _is_a_part(key, each)]
    if parts:
        raise DqtestError(
            f"The file holds {listing(parts)} beside {models[0]}, and does not say how they work together.",
            f"Give a function that applies them all, as file.py:function, or pass --model-key {models[0]}.",
        )
    inferences.append(Inference(f"The model is the file's entry {models[0]}.", "--model-key"))
    return members[models[0]]


def _is_a_part(key: str, member: Any) -> bool:
    inside = member.values() if isinstance(member, Mapping) else member if isinstance(member, list) else []
    return bool(_PART_OF_THE_SYSTEM.search(key)) or any(hasattr(each, "fit") for each in [member, *inside])
