"""What a run came from: the commit, the data and the model."""

from __future__ import annotations

import hashlib
import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from dqtest.mlflow_calls import (
    MODEL_DATABASES,
    Origin,
    check_registry,
    store_to_read,
    without_credentials,
)
from dqtest.outputs.parts import Line
from dqtest.outputs.tracking.stores import VERDICT_TAG, connected, despite_a_race
from dqtest.results.records import Audit
from dqtest.words import one_line

if TYPE_CHECKING:
    from mlflow import MlflowClient

_TYPES = {"number": "double", "flag": "boolean", "date": "datetime"}
_LONGEST_SCHEMA = 60_000
_GIT_TIMEOUT = 5


def git_tags() -> dict[str, str]:
    """Of the working directory. MLflow's own would describe the folder that dqtest is installed in."""
    lines = _git(
        "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"
    ).splitlines()
    said = dict(line.split(" ", 2)[1:] for line in lines if line.startswith("# "))
    if said.get("branch.oid", "(initial)") == "(initial)":
        return {}
    tags = {
        "commit": said["branch.oid"],
        "branch": said["branch.head"].replace("(detached)", ""),
        "dirty": str(any(not line.startswith("# ") for line in lines)).lower(),
        "repoURL": without_credentials(_git("remote", "get-url", "origin").strip()),
    }
    return {f"mlflow.source.git.{name}": value for name, value in tags.items() if value}


def model_tags(origin: Origin | None) -> dict[str, str]:
    return {f"dqtest.model.{name}": value for name, value in vars(origin).items() if value} if origin else {}


def model_links(client: MlflowClient, origin: Origin | None) -> list[Line]:
    """To its registry version and its training run, if they are in this store."""
    from mlflow.exceptions import MlflowException

    links = []
    if origin and origin.run_id:
        with suppress(MlflowException):
            experiment = client.get_run(origin.run_id).info.experiment_id
            if origin.name:
                version = (
                    f"#/models/{quote(origin.name, safe='')}/versions/{quote(str(origin.version), safe='')}"
                )
                links.append((f"{origin.name}, version {origin.version}", version))
            links.append(("The run that trained it", f"#/experiments/{experiment}/runs/{origin.run_id}"))
    return links


def log_inputs(client: MlflowClient, run_id: str, audit: Audit) -> None:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    digest = hashlib.blake2b(
        json.dumps(audit.fingerprints, sort_keys=True).encode(), digest_size=6
    ).hexdigest()
    columns = [{"name": name, "type": _TYPES.get(kind, "string")} for name, kind in audit.kinds.items()]
    schema = json.dumps({"mlflow_colspec": columns})
    dataset = Dataset(
        one_line(audit.data)[:200],
        digest,
        source_type="local",
        source=json.dumps({"uri": audit.data}),
        schema=schema if len(schema) < _LONGEST_SCHEMA else None,
        profile=json.dumps({"num_rows": audit.rows}),
    )
    used = DatasetInput(dataset, [InputTag("mlflow.data.context", "eval" if audit.scenarios else "train")])
    despite_a_race(lambda: client.log_inputs(run_id, [used], **_logged_models(client, audit.origin)))


def tag_version(origin: Origin, verdict: str, run_id: str) -> None:
    name, number = str(origin.name), str(origin.version)
    uri = store_to_read(f"models:/{name}/{number}", MODEL_DATABASES)
    trying = f"tag version {number} of {name}, for the run {run_id} that was logged,"
    with connected(uri, trying, "Check MLFLOW_TRACKING_URI, and your right to edit that model.") as client:
        check_registry(uri)
        made_by = client.get_model_version(name, number).run_id
        if made_by and origin.run_id and made_by != origin.run_id:
            raise LookupError("it is another model than the one that was audited")
        client.set_model_version_tag(name, number, "dqtest.run_id", run_id)
        client.set_model_version_tag(name, number, VERDICT_TAG, verdict)


def _logged_models(client: MlflowClient, origin: Origin | None) -> dict[str, Sequence[Any]]:
    """MLflow 3 lists the run on the model's page, if both are in one store."""
    from mlflow.exceptions import MlflowException

    with suppress(ImportError, MlflowException):
        from mlflow.entities import LoggedModelInput

        if origin and origin.model_id:
            return {"models": [LoggedModelInput(client.get_logged_model(origin.model_id).model_id)]}
    return {}


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, timeout=_GIT_TIMEOUT, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")
