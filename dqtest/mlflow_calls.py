"""What loading from MLflow and logging to it share."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from dqtest.errors import DqtestError
from dqtest.scope import without_logs

LOCAL_DATABASE = Path("mlruns/mlflow.db")
MODEL_DATABASES = (Path("mlflow.db"), LOCAL_DATABASE)  # MLflow's own default comes first
MODEL_URI = re.compile(r"(runs|models):/")
REGISTRY_URI = re.compile(r"models:/(?P<name>[^/]+)(?:/(?P<version>[^/]+)|@(?P<alias>[^/@]+))/?")
TIMEOUT = 5  # seconds to wait for a server

# MLflow's own defaults retry a dead server for minutes. The user's settings win over these.
_QUICK = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(TIMEOUT),
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def nothing_to_tag() -> DqtestError:
    return DqtestError(
        "--tag-model has no registered model to tag.",
        "Audit the model as models:/NAME/VERSION or models:/NAME@ALIAS.",
    )


@dataclass(kw_only=True)
class Origin:
    """An MLflow model as it was loaded. An alias may have moved by the time its report is logged."""

    run_id: str | None
    model_id: str | None
    name: str | None
    version: str | None


def without_autologging() -> AbstractContextManager[None]:
    """A user's autologging would log each of dqtest's fits and scores as if it were theirs."""
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    return nullcontext() if autologging is None else autologging.disable_autologging()


@contextmanager
def quiet_and_quick(**settings: str) -> Iterator[None]:
    # Left set: MLflow sends telemetry from a thread of its own, and as the process exits.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    added = {name: value for name, value in (_QUICK | settings).items() if not os.environ.get(name)}
    os.environ.update(added)
    try:
        with without_logs():
            yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def as_uri(database: Path) -> str:
    return f"sqlite:///{database.absolute().as_posix()}"


def users_store() -> str | None:
    """The store that the user has named, or in which this process has an active run or experiment."""
    fluent = sys.modules.get("mlflow.tracking.fluent")
    if fluent and (fluent.active_run() or active_experiment()):
        return str(sys.modules["mlflow"].get_tracking_uri())
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def active_experiment() -> str | None:
    """The id that `mlflow.set_experiment` chose, which no public function gives."""
    return getattr(sys.modules.get("mlflow.tracking.fluent"), "_active_experiment_id", None)


def store_to_read(wanted: str, local: Sequence[Path]) -> str:
    """MLflow itself would make an empty store, and then not find anything in it."""
    if uri := users_store() or next((as_uri(each) for each in local if each.is_file()), None):
        return uri
    raise DqtestError(f"There is no MLflow store here to find {wanted} in.", "Set MLFLOW_TRACKING_URI.")


def without_credentials(text: str) -> str:
    return re.sub(r"(://)\S*@|(?<=[?&])(\w+=)[^\s&]+", lambda found: found[1] or f"{found[2]}…", text)
