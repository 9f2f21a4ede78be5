"""Logs an audit to MLflow as one run."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from dqtest.errors import DqtestError, first_line
from dqtest.mlflow_calls import LOCAL_DATABASE, TIMEOUT, quiet_and_quick, store_to_read, without_credentials
from dqtest.outputs.folders import REPORT
from dqtest.outputs.json_file import as_json
from dqtest.outputs.summary import key_numbers
from dqtest.results.records import Audit

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "dqtest"
_LOCK_TIMEOUT = 60
_LONGEST_PARAM = 500
_RUN = re.compile(r"(?:runs:/)?([0-9a-f]{32})/?")


@dataclass(frozen=True)
class LoggedRun:
    run_id: str
    store: str  # the tracking URI, without any credentials


def log_run(audit: Audit, check: str | None = None) -> LoggedRun:
    """Logs to MLFLOW_TRACKING_URI, or else to mlruns/ under the working directory."""
    database = LOCAL_DATABASE.absolute()
    named = os.environ.get("MLFLOW_TRACKING_URI")
    uri = named or f"sqlite:///{database.as_posix()}"
    try:
        with quiet_and_quick():
            client, experiment = _open(uri, None) if named else _open_local(uri, database.parent)
            return LoggedRun(_log(client, experiment, audit, check), without_credentials(uri))
    except Exception as error:
        raise DqtestError(
            without_credentials(f"Could not log to MLflow at {uri} ({first_line(error)})."),
            "Check MLFLOW_TRACKING_URI, or pass --no-mlflow.",
        ) from error


def in_words(runs: Sequence[LoggedRun]) -> str:
    return f"{f'run {runs[0].run_id}' if len(runs) == 1 else f'{len(runs):,} runs'} in {runs[0].store}"


def is_run(text: str) -> bool:
    return bool(_RUN.fullmatch(text))


def fetch_report(run: str) -> str:
    """The report.json of a run, which is given as its id or as runs:/ID."""
    run_id = _RUN.sub(r"\1", run)
    uri = store_to_read(run, [LOCAL_DATABASE])
    try:
        with quiet_and_quick(MLFLOW_TRACKING_URI=uri), TemporaryDirectory() as folder:
            client = _client(uri)
            if "dqtest.verdict" not in client.get_run(run_id).data.tags:
                raise LookupError("it is not a run that dqtest logged")
            return Path(client.download_artifacts(run_id, REPORT, folder)).read_text("utf-8")
    except Exception as error:
        raise DqtestError(
            without_credentials(f"Could not read the run {run_id} from {uri} ({first_line(error)})."),
            "Check the run's id and MLFLOW_TRACKING_URI.",
        ) from error


def _open_local(uri: str, folder: Path) -> tuple[MlflowClient, str]:
    from filelock import FileLock

    folder.mkdir(exist_ok=True)
    # Processes that create one store together corrupt it.
    with FileLock(folder / ".lock", timeout=_LOCK_TIMEOUT):
        return _open(uri, (folder / "artifacts").as_uri())


def _client(uri: str) -> MlflowClient:
    if re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri):
        _reach_database(uri)
    from mlflow import MlflowClient

    return MlflowClient(uri)


def _open(uri: str, artifacts: str | None) -> tuple[MlflowClient, str]:
    client = _client(uri)
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
    experiment = client.get_experiment_by_name(name)
    return client, experiment.experiment_id if experiment else client.create_experiment(name, artifacts)


def _reach_database(uri: str) -> None:
    """Fails at once where MLflow would try again for over a minute."""
    import sqlalchemy

    url = sqlalchemy.make_url(uri)
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database:
        Path(url.database).parent.mkdir(parents=True, exist_ok=True)
    waiting = {"connect_timeout": TIMEOUT} if backend in ("postgresql", "mysql") else {}
    sqlalchemy.inspect(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=waiting))


def _log(client: MlflowClient, experiment: str, audit: Audit, check: str | None) -> str:
    from mlflow.entities import Metric, Param

    tags = {"dqtest.verdict": str(audit.verdict), "dqtest.version": audit.versions["dqtest"]}
    tags |= {"dqtest.check": check} if check else {}
    run = client.create_run(experiment, run_name=check or f"{audit.verb} {audit.model}", tags=tags).info
    params = audit.options | {
        name: getattr(audit, name) for name in ("model", "data", "task", "target", "metric", "positive_label")
    }
    status = "FAILED"
    try:
        client.log_batch(
            run.run_id,
            metrics=[Metric(name, value, run.start_time, 0) for name, value in key_numbers(audit).items()],
            params=[
                Param(name, str(value)[:_LONGEST_PARAM])
                for name, value in params.items()
                if value not in (None, [])
            ],
            synchronous=True,
        )
        client.log_text(run.run_id, as_json(vars(audit)), REPORT)
        status = "FINISHED"
    finally:
        # The client's own method prints links to stdout.
        client.update_run(run.run_id, status)
    return str(run.run_id)
