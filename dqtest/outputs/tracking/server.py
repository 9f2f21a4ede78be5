"""Serves the MLflow UI on this machine alone, and finds the latest report in it."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from importlib import metadata
from tempfile import TemporaryFile

from dqtest.errors import DqtestError
from dqtest.mlflow_calls import require_this_schema, without_credentials
from dqtest.outputs.parts import Line
from dqtest.outputs.tracking.runs import LoggedRun
from dqtest.outputs.tracking.stores import VERB_TAG, VIEW, VIEW_TAG, connected, follow_a_move

HOST = "127.0.0.1"
USUAL_PORT = 5000
_START_TIMEOUT = 120
_MOST_EXPERIMENTS = 1000
_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",  # it would be fetched from the internet
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # nine more processes, for work that dqtest has none of
}


def require_the_ui() -> None:
    try:
        metadata.version("mlflow")
    except metadata.PackageNotFoundError:
        raise DqtestError(
            "The MLflow UI is not installed: it is in dqtest's ui extra.",
            f"Run: pip install mlflow=={metadata.version('mlflow-skinny')}",
        ) from None


def prepare(uri: str) -> None:
    """The server would upgrade what it opens, and look for the reports where they were logged."""
    with connected(uri, "open the store", "Check MLFLOW_TRACKING_URI."):
        require_this_schema(os.environ.get("MLFLOW_REGISTRY_STORE_URI") or uri)
        follow_a_move(uri)


def links(uri: str) -> Callable[[str], list[Line]]:
    """To the run table and to the latest report, given the address of a UI."""
    with connected(uri, "read the runs", "Check MLFLOW_TRACKING_URI.") as client:
        experiments = {
            it.experiment_id: it for it in client.search_experiments(max_results=_MOST_EXPERIMENTS)
        }
        with_a_page = f"tags.`{VERB_TAG}` != '' and attributes.status = 'FINISHED'"
        runs = client.search_runs(list(experiments), with_a_page, max_results=1) if experiments else []
    if not runs:
        return lambda address: [("Runs", f"{address} (none has a report yet)")]
    latest = LoggedRun(runs[0].info.run_id, uri, runs[0].info.experiment_id, None)
    view = f"&viewStateShareKey={VIEW}" * (VIEW_TAG in experiments[latest.experiment_id].tags)
    table = f"#/experiments/{latest.experiment_id}/runs?workflowType=machine_learning{view}"
    return lambda address: [("Runs", f"{address.rstrip('/')}/{table}"), ("Report", latest.link(address))]


@contextmanager
def serving(uri: str, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """The address and the process, once it answers."""
    port = _free_port(port)
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    # In the environment, since every user of the machine can read a command line.
    settings = os.environ | _SETTINGS | {"MLFLOW_BACKEND_STORE_URI": uri}
    with TemporaryFile() as log:
        # A session of its own, so that its workers can be ended with it.
        server = subprocess.Popen(command, env=settings, stdout=log, stderr=log, start_new_session=True)
        try:
            if not _comes_up(server, port):
                log.seek(0)
                said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise DqtestError(
                    without_credentials(f"MLflow's server did not start ({said})."), "Check the store."
                )
            yield f"http://{HOST}:{port}", server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM) if os.name == "posix" else server.terminate()
            server.wait()


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted is not None else [USUAL_PORT, 0]:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise DqtestError(f"The port {wanted} is not free.", "Choose another with --port, or leave that out.")


def _comes_up(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + _START_TIMEOUT
    while server.poll() is None and time.monotonic() < deadline:
        connection = HTTPConnection(HOST, port, timeout=2)
        with suppress(OSError, HTTPException):
            connection.request("GET", "/health")
            return connection.getresponse().read() == b"OK"
        time.sleep(0.1)
    return False
