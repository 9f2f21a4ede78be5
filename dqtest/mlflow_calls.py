"""What loading from MLflow and logging to it share."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dqtest.errors import DqtestError

LOCAL_DATABASE = Path("mlruns/mlflow.db")
MODEL_URI = re.compile(r"(runs|models):/")
TIMEOUT = 5  # seconds to wait for a server

# MLflow's own defaults retry a dead server for minutes. The user's settings win over these.
_QUICK = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(TIMEOUT),
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextmanager
def quiet_and_quick(**settings: str) -> Iterator[None]:
    # Left set: MLflow sends telemetry from a thread of its own, and as the process exits.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    added = {name: value for name, value in (_QUICK | settings).items() if not os.environ.get(name)}
    os.environ.update(added)
    silenced = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(silenced)
        for name in added:
            os.environ.pop(name, None)


def store_to_read(wanted: str, local: Sequence[Path]) -> str:
    """MLflow itself would make an empty store, and then not find anything in it."""
    stores = (f"sqlite:///{each.absolute().as_posix()}" for each in local if each.is_file())
    if uri := os.environ.get("MLFLOW_TRACKING_URI") or next(stores, None):
        return uri
    raise DqtestError(f"There is no MLflow store here to find {wanted} in.", "Set MLFLOW_TRACKING_URI.")


def without_credentials(text: str) -> str:
    return re.sub(r"(://)\S*@|(?<=[?&])(\w+=)[^\s&]+", lambda found: found[1] or f"{found[2]}…", text)
