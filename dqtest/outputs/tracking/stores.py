"""Finds and opens the store, the experiment and the run that a user is working in."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeVar

from dqtest.errors import DqtestError, first_line
from dqtest.mlflow_calls import (
    active_experiment,
    as_uri,
    file_store,
    local_database,
    open_store,
    quietly,
    require_a_response,
    sqlite_file,
    store_to_read,
    stray_store_hint,
    users_store,
    without_credentials,
)
from dqtest.outputs.folders import REPORT
from dqtest.outputs.tracking import artifacts, file_stores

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
def connected(uri: str, trying: str, fix: str, *, create: bool = False) -> Iterator[MlflowClient]:
    """Whatever goes wrong inside becomes "Could not <trying>"."""
    try:
        with quietly():
            require_a_response(uri)
            yield open_store(uri, create=create)
    except DqtestError:
        raise
    except Exception as error:
        raise DqtestError(
            without_credentials(f"Could not {trying} at {uri} ({first_line(error)})."), fix
        ) from error


@contextmanager
def place_to_log() -> Iterator[Place]:
    named = users_store()
    uri = named or as_uri(local_database())
    fix = "Check MLFLOW_TRACKING_URI, or pass --no-mlflow."
    with connected(uri, "log to MLflow", fix, create=True) as client:
        import mlflow

        follow_a_move(uri)
        active = mlflow.active_run()
        # `mlflow run` hands its run to the command in the environment.
        handed = os.environ.get("MLFLOW_RUN_ID") if named else None
        if parent := active or (handed and client.get_run(handed)):
            yield Place(client, uri, parent.info.experiment_id, parent.info.run_id)
        else:
            yield Place(client, uri, despite_a_race(lambda: _experiment(client, uri)), None)


def follow_a_move(uri: str) -> None:
    if database := sqlite_file(uri):
        artifacts.relocate(database, experiment_tag=VIEW_TAG, run_tag=VERDICT_TAG)
    elif store := file_store(uri):
        file_stores.relocate(store, experiment_tag=VIEW_TAG, run_tag=VERDICT_TAG)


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
    run_id, uri = _RUN.sub(r"\1", run), store_to_read(run, [local_database()])
    fix = "Check the run's id and MLFLOW_TRACKING_URI. For a suite, give the run of one check."
    fix = f"{fix} {stray_store_hint()}".strip()
    with connected(uri, f"read the run {run_id}", fix) as client, TemporaryDirectory() as folder:
        found = client.get_run(run_id)
        if VERDICT_TAG not in found.data.tags:
            raise LookupError("it is not a run that dqtest logged")
        database = sqlite_file(uri)
        if database and (nearby := artifacts.find_near(database, found.info.artifact_uri)):
            return (nearby / REPORT).read_text("utf-8")
        store = file_store(uri)
        if store and (report := store / found.info.experiment_id / run_id / "artifacts" / REPORT).is_file():
            return report.read_text("utf-8")
        return Path(client.download_artifacts(run_id, REPORT, folder)).read_text("utf-8")


def _experiment(client: MlflowClient, uri: str) -> str:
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
    return str(client.create_experiment(name or EXPERIMENT, artifacts.location_in(uri), _EXPERIMENT_TAGS))
