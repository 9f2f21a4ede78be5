"""Loads an MLflow model, and remembers which one it was."""

from __future__ import annotations

import inspect
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dqtest.errors import DqtestError, first_line
from dqtest.mlflow_calls import (
    MODEL_DATABASES,
    MODEL_URI,
    REGISTRY_URI,
    Origin,
    check_registry,
    open_store,
    quietly,
    require_a_response,
    store_to_read,
    without_credentials,
)
from dqtest.options import Options
from dqtest.scope import current_scope
from dqtest.system.code import as_main
from dqtest.system.families.pyfunc import is_pyfunc
from dqtest.system.places import starting_folder


def load_mlflow_model(uri: str, options: Options) -> Any:
    local = [starting_folder() / path for path in MODEL_DATABASES]
    store = store_to_read(uri, local) if MODEL_URI.match(uri) else None
    settings = {"MLFLOW_TRACKING_URI": store} if store else {}
    try:
        with quietly(**settings), as_main(options.code):
            import mlflow.pyfunc

            if store:
                # Before MLflow opens them, which checks nothing.
                require_a_response(store, patiently=True)
                open_store(store)
                if uri.startswith("models:"):
                    check_registry(store, patiently=True)
                version = _registry_version(uri)
                exact = "models:/{}/{}".format(*version) if version else uri
            else:
                version, exact = None, _readable_folder(uri)
            # Its wrapper restarts tracing, which on MLflow 2 opens a store even for a model in a folder.
            model = inspect.unwrap(mlflow.pyfunc.load_model)(exact, suppress_warnings=True)
    except DqtestError:
        raise
    except Exception as error:
        raise DqtestError(
            without_credentials(f"Could not load the MLflow model {uri} ({first_line(error)})."),
            "Check it and MLFLOW_TRACKING_URI, and install what the model's requirements.txt lists.",
        ) from error
    vars(model)["dqtest_version"] = version
    return model


def origin_of(model: Any) -> Origin | None:
    if not is_pyfunc(model):
        return None
    run_id, model_id = (getattr(model.metadata, each, None) or None for each in ("run_id", "model_id"))
    name, version = vars(model).get("dqtest_version") or (None, None)
    origin = Origin(run_id=run_id, model_id=model_id, name=name, version=version)
    return origin if any(vars(origin).values()) else None


def _readable_folder(path: str) -> str:
    """MLflow reads a path as a URI, and would look for a%20b in "a b". It gets a copy of such a folder."""
    if not set(path) & set("%?#"):
        return path
    copy = Path(current_scope().enter_context(TemporaryDirectory()), "model")
    return str(shutil.copytree(path, copy))


def _registry_version(uri: str) -> tuple[str, str] | None:
    """The name and the number that an alias, a stage or `latest` stands for now."""
    from mlflow import MlflowClient

    if not (found := REGISTRY_URI.fullmatch(uri)):
        return None
    name, version, alias = found.groups()
    if alias:
        return name, str(MlflowClient().get_model_version_by_alias(name, alias).version)
    if version.isdecimal():
        return name, version
    latest = MlflowClient().get_latest_versions(name, None if version.lower() == "latest" else [version])
    return (name, str(max(int(each.version) for each in latest))) if latest else None
