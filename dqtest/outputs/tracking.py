"""Logs an audit to MLflow as one run."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dqtest.errors import DqtestError, first_line
from dqtest.mlflow_calls import LOCAL_DATABASE, TIMEOUT, quiet_and_quick, without_credentials
from dqtest.outputs.json_file import FILE_NAME, as_json
from dqtest.results.records import Audit, Gate, Outcome, Verdict

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "dqtest"
_LOCK_TIMEOUT = 60
_LONGEST_PARAM = 500


@dataclass(frozen=True)
class LoggedRun:
    run_id: str
    store: str  # the tracking URI, without any credentials


def log_run(audit: Audit) -> LoggedRun:
    """Logs to MLFLOW_TRACKING_URI, or else to mlruns/ under the working directory."""
    database = LOCAL_DATABASE.absolute()
    named = os.environ.get("MLFLOW_TRACKING_URI")
    uri = named or f"sqlite:///{database.as_posix()}"
    try:
        with quiet_and_quick():
            client, experiment = _open(uri, None) if named else _open_local(uri, database.parent)
            return LoggedRun(_log(client, experiment, audit), without_credentials(uri))
    except Exception as error:
        raise DqtestError(
            without_credentials(f"Could not log to MLflow at {uri} ({first_line(error)})."),
            "Check MLFLOW_TRACKING_URI, or pass --no-mlflow.",
        ) from error


def summary_metrics(audit: Audit) -> dict[str, float]:
    outcomes = Counter(each.outcome for each in audit.findings)
    silent = [
        each.breaking_rate for each in audit.findings if each.outcome is Outcome.SILENT and each.breaking_rate
    ]
    routine = [each.loss for each in audit.scenarios if each.gate is Gate.ROUTINE and each.loss is not None]
    metrics = {
        "passed": audit.verdict is Verdict.PASS,
        "rows": audit.rows,
        "scenarios": len(audit.scenarios),
        "worst_gated_loss": max(routine, default=None),
        "lowest_silent_breaking_rate": min(silent, default=None),
        "findings.failing": sum(each.verdict is Verdict.FAIL for each in audit.findings),
        **{f"findings.{outcome}": outcomes[outcome] for outcome in Outcome},
        **{f"baseline.{name}": score for name, score in audit.baseline.items()},
    }
    return {name: float(value) for name, value in metrics.items() if value is not None}


def _open_local(uri: str, folder: Path) -> tuple[MlflowClient, str]:
    from filelock import FileLock

    folder.mkdir(exist_ok=True)
    # Processes that create one store together corrupt it.
    with FileLock(folder / ".lock", timeout=_LOCK_TIMEOUT):
        return _open(uri, (folder / "artifacts").as_uri())


def _open(uri: str, artifacts: str | None) -> tuple[MlflowClient, str]:
    if re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri):
        _reach_database(uri)
    from mlflow import MlflowClient

    client = MlflowClient(uri)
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


def _log(client: MlflowClient, experiment: str, audit: Audit) -> str:
    from mlflow.entities import Metric, Param

    tags = {"dqtest.verdict": str(audit.verdict), "dqtest.version": audit.versions["dqtest"]}
    run = client.create_run(experiment, run_name=f"audit {audit.model}", tags=tags).info
    params = audit.options | {
        name: getattr(audit, name) for name in ("model", "data", "task", "target", "metric", "positive_label")
    }
    status = "FAILED"
    try:
        client.log_batch(
            run.run_id,
            metrics=[
                Metric(name, value, run.start_time, 0) for name, value in summary_metrics(audit).items()
            ],
            params=[
                Param(name, str(value)[:_LONGEST_PARAM])
                for name, value in params.items()
                if value not in (None, [])
            ],
            synchronous=True,
        )
        client.log_text(run.run_id, as_json(audit), FILE_NAME)
        status = "FINISHED"
    finally:
        # The client's own method prints links to stdout.
        client.update_run(run.run_id, status)
    return str(run.run_id)
