"""Loads models, and functions that are named on the command line."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib

from dqtest.errors import DqtestError, first_line

_REFERENCE = re.compile(r"(?P<source>.+\.py|[\w.]+):(?P<name>[\w.]+)")


def load_model(model: Any) -> Any:
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        model = load_object(str(model)) if is_reference(str(model)) and not path.exists() else _unpickle(path)
    if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
        found = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise DqtestError(
            f"The model is {found}, which cannot predict.",
            "Give a fitted estimator or pipeline, or a function from a frame to predictions.",
        )
    return model


def is_reference(text: object) -> bool:
    return isinstance(text, str) and bool(_REFERENCE.fullmatch(text))


def load_object(reference: str) -> Any:
    """The object named by `module:name` or `file.py:name`."""
    source, _, name = reference.rpartition(":")
    _make_importable(Path.cwd())
    try:
        module = _run_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
        return attrgetter(name)(module)
    except (Exception, SystemExit) as error:
        raise DqtestError(
            f"Could not load {reference} ({first_line(error)}).",
            f"Check that {source} can be imported from this folder, and that it defines {name}.",
        ) from error


def _run_file(path: Path) -> ModuleType:
    _make_importable(path.parent)
    spec = importlib.util.spec_from_file_location(f"_dqtest_user_{path.stem}", path)
    assert spec and spec.loader, "a .py file always has a loader"
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _unpickle(path: Path) -> Any:
    if not path.is_file():
        raise DqtestError(
            f"There is no model file at {path}.",
            "Give a pickle or joblib file, or name an object as module:name or file.py:name.",
        )
    # A pickle names the modules of its custom steps, and those usually sit here or beside it.
    _make_importable(Path.cwd())
    _make_importable(path.parent)
    try:
        return joblib.load(path)
    except (ImportError, AttributeError) as error:
        raise DqtestError(
            f"{path} needs code that cannot be imported ({first_line(error)}).",
            "Run dqtest in the model's own environment, with its custom classes in a module beside it.",
        ) from error
    except Exception as error:
        raise DqtestError(
            f"{path} is not a pickle or joblib file that can be read ({first_line(error)}).",
            "Save the model with joblib.dump, and give it first: dqtest audit MODEL DATA.",
        ) from error


def _make_importable(folder: Path) -> None:
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))
