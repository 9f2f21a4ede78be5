"""Finds and opens the store, the experiment and the run that a user is working in."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeVar

from dqtest.errors import DqtestError, first_line
from dqtest.mlflow_calls import (
    LOCAL_DATABASE,
    TIMEOUT,
    active_experiment,
    as_uri,
    quiet_and_quick,
    store_to_read,
    users_store,
    without_credentials,
)
from dqtest.outputs.folders import REPORT

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "dqtest"
VERDICT_TAG = "dqtest.verdict"
VERB_TAG = "dqtest.verb"  # only on runs that hold a report
VIEW = "dqtest"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
_IN_THE_VIEW = (
    "baseline",
    "findings.failing",
    "lowest_silent_breaking_rate",
    "worst_gated_loss",
    "worst_gated_nr",
)
# MLflow's run table shows no metric until someone picks it, or opens a view that was saved.
_EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    VIEW_TAG: json.dumps(
        {"selectedColumns": [f"tags.`{VERDICT_TAG}`", *(f"metrics.`{each}`" for each in _IN_THE_VIEW)]}
    ),
}
_LOCK_TIMEOUT = 60
_RUN = re.compile(r"(?:runs:/)?([0-9a-f]{32})/?")

Result = TypeVar("Result")


@dataclass(frozen=True)
class Place:
    """Where new runs go."""

    client: MlflowClient
    uri: str
    experiment: str
    parent: str | None


@contextmanager
def connected(uri: str, trying: str, fix: str) -> Iterator[MlflowClient]:
    """Whatever goes wrong inside becomes "Could not <trying>"."""
    try:
        with quiet_and_quick(MLFLOW_TRACKING_URI=uri):
            from mlflow import MlflowClient

            with _alone_in(uri):
                client = MlflowClient(uri)
            yield client
    except DqtestError:
        raise
    except Exception as error:
        raise DqtestError(
            without_credentials(f"Could not {trying} at {uri} ({first_line(error)})."), fix
        ) from error


@contextmanager
def place_to_log() -> Iterator[Place]:
    named = users_store()
    uri = named or as_uri(LOCAL_DATABASE)
    artifacts = None if named else (LOCAL_DATABASE.absolute().parent / "artifacts").as_uri()
    with connected(uri, "log to MLflow", "Check MLFLOW_TRACKING_URI, or pass --no-mlflow.") as client:
        import mlflow

        active = mlflow.active_run()
        # `mlflow run` hands its run to the command in the environment.
        handed = os.environ.get("MLFLOW_RUN_ID") if named else None
        if parent := active or (handed and client.get_run(handed)):
            yield Place(client, uri, parent.info.experiment_id, parent.info.run_id)
        else:
            yield Place(client, uri, despite_a_race(lambda: _experiment(client, artifacts)), None)


def despite_a_race(create: Callable[[], Result]) -> Result:
    """Of processes that create one thing together, all but the first are refused, and then find it."""
    from mlflow.exceptions import MlflowException, RestException

    try:
        return create()
    except MlflowException as error:
        if error.error_code == "INTERNAL_ERROR" and not isinstance(error, RestException):
            raise  # no answer came
        return create()


def is_run(text: str) -> bool:
    return bool(_RUN.fullmatch(text))


def fetch_report(run: str) -> str:
    """The report.json of a run, which is given as its id or as runs:/ID."""
    run_id, uri = _RUN.sub(r"\1", run), store_to_read(run, [LOCAL_DATABASE])
    fix = "Check the run's id and MLFLOW_TRACKING_URI. For a suite, give the run of one check."
    with connected(uri, f"read the run {run_id}", fix) as client, TemporaryDirectory() as folder:
        if VERDICT_TAG not in client.get_run(run_id).data.tags:
            raise LookupError("it is not a run that dqtest logged")
        return Path(client.download_artifacts(run_id, REPORT, folder)).read_text("utf-8")


def _experiment(client: MlflowClient, artifacts: str | None) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if chosen := active_experiment() or (not name and os.environ.get("MLFLOW_EXPERIMENT_ID")):
        return str(chosen)
    if found := client.get_experiment_by_name(name or EXPERIMENT):
        if found.lifecycle_stage == "deleted":
            raise DqtestError(
                f"Could not log to MLflow: the experiment {found.name} was deleted.",
                "Restore it, or name another in MLFLOW_EXPERIMENT_NAME.",
            )
        return str(found.experiment_id)
    return str(client.create_experiment(name or EXPERIMENT, artifacts, _EXPERIMENT_TAGS))


def _alone_in(uri: str) -> AbstractContextManager[object]:
    """Processes that create one SQLite store together corrupt it."""
    if not re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri):
        return nullcontext()
    import sqlalchemy
    from filelock import FileLock

    url = sqlalchemy.make_url(uri)
    backend = url.get_backend_name()
    database = Path(url.database) if backend == "sqlite" and url.database else None
    if database:
        database.parent.mkdir(parents=True, exist_ok=True)
    # Fails at once where MLflow would try again for over a minute.
    waiting = {"connect_timeout": TIMEOUT} if backend in ("postgresql", "mysql") else {}
    sqlalchemy.inspect(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=waiting))
    if database is None or not os.access(database.parent, os.W_OK):
        return nullcontext()
    return FileLock(database.with_name(f".{database.name}.lock"), timeout=_LOCK_TIMEOUT)
