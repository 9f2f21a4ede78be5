"""The user's H2O cluster, or one of dqtest's own on 127.0.0.1 that lasts until the verb ends."""

from __future__ import annotations

import io
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from http.client import HTTPConnection, HTTPException
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dqtest.errors import DqtestError, first_line
from dqtest.mlflow_calls import without_credentials
from dqtest.scope import current_scope

LOOPBACK = "127.0.0.1"
_START_SECONDS = 120
_POLL_SECONDS = 0.005


def library() -> Any:
    try:
        return import_module("h2o")
    except ImportError as error:
        raise DqtestError(
            "This is an H2O model, and h2o is not installed.", "Run pip install 'dqtest[h2o]'."
        ) from error


def connect(url: str | None) -> None:
    """Uses the cluster that this process is connected to, else the one at `url`, else a new one."""
    scope = current_scope()
    scope.enter_context(_without_telemetry())
    h2o = library()
    if h2o.connection() is not None and h2o.connection().connected:
        return
    try:
        address = url or _start(scope)
        with redirect_stdout(io.StringIO()):  # it advertises newer releases
            scope.callback(h2o.connect(url=address, verbose=False).close)
    except h2o.exceptions.H2OError as error:
        raise DqtestError(
            without_credentials(f"Could not connect to H2O at {url or LOOPBACK} ({first_line(error)})."),
            "Check --h2o-url, or leave it out to have dqtest start a cluster.",
        ) from error


def call(endpoint: str, **request: Any) -> Any:
    """A refusal is the model's own answer. A cluster that is gone is not, and must not count as a crash."""
    h2o = library()
    try:
        return h2o.api(endpoint, **request)
    except (h2o.exceptions.H2OResponseError, h2o.exceptions.H2OServerError) as error:
        raise _refusal(str(getattr(error.args[0], "msg", error))) from None
    except h2o.exceptions.H2OConnectionError as error:
        raise DqtestError(
            "The H2O cluster stopped answering.", "Give it more memory, or lower --max-rows."
        ) from error


def finish(job: Any) -> None:
    """H2O's own client sleeps for a fifth of a second between looks, which is most of a small job's time."""
    started = time.perf_counter()
    while job["status"] in ("CREATED", "RUNNING"):
        time.sleep(min(max((time.perf_counter() - started) / 20, _POLL_SECONDS), 1))
        job = call(f"GET /3/Jobs/{job['key']['name']}")["jobs"][0]
    if job["status"] != "DONE":
        raise _refusal(str(job["exception"] or job["status"]))


def new_key() -> str:
    return f"dqtest_{uuid.uuid4().hex}"


def remove(key: str) -> None:
    connection = library().connection()
    with suppress(Exception):  # it may be gone with its cluster
        connection.request(f"DELETE /3/DKV/{key}")


def _refusal(message: str) -> Exception:
    if "OutOfMemory" in message:
        return DqtestError(
            "The H2O cluster ran out of memory.", "Lower --max-rows, or name a larger one with --h2o-url."
        )
    return ValueError(message.rpartition("Exception: ")[2].strip().partition("\n")[0].removeprefix("Error: "))


@contextmanager
def _without_telemetry() -> Iterator[None]:
    before = os.environ.get("DO_NOT_TRACK")
    os.environ["DO_NOT_TRACK"] = "1"
    try:
        yield
    finally:
        os.environ.pop("DO_NOT_TRACK")
        os.environ.update({} if before is None else {"DO_NOT_TRACK": before})


def _start(scope: ExitStack) -> str:
    home = os.environ.get("JAVA_HOME")
    java = (home and shutil.which("java", path=Path(home, "bin"))) or shutil.which("java")
    if not java:
        raise DqtestError(
            "H2O needs Java, and there is none on PATH or in JAVA_HOME.",
            "Install Java 8 to 17, or name a running cluster with --h2o-url.",
        )
    folder, port = Path(scope.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))), _free_ports()
    # With a list of its nodes, H2O does not look for others by multicast.
    (folder / "nodes").write_text(f"{LOOPBACK}:{port}")
    jar = Path(library().__file__).parent / "backend" / "bin" / "h2o.jar"
    command = [java, "-Dsys.ai.h2o.telemetry.disabled=true", f"-Djava.io.tmpdir={folder}", "-jar", str(jar)]
    command += [
        "-ip",
        LOOPBACK,
        "-web_ip",
        LOOPBACK,
        "-port",
        str(port),
        "-name",
        new_key(),
        "-flatfile",
        "nodes",
    ]
    command += ["-ice_root", ".", "-log_level", "WARN", "-allow_unsupported_java"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    scope.callback(process.wait)
    scope.callback(process.kill)
    if threading.current_thread() is threading.main_thread():
        scope.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        # An open port is not enough: H2O holds it for a while, and closes it before its server starts.
        with suppress(OSError, HTTPException), closing(HTTPConnection(LOOPBACK, port, timeout=1)) as server:
            server.request("GET", "/3/Cloud")
            server.getresponse().read()
            return f"http://{LOOPBACK}:{port}"
        time.sleep(0.1)
    said = (folder / "log").read_text(errors="replace").strip().rpartition("\n")[2][:200]
    raise DqtestError(
        f"H2O did not start ({said or 'it said nothing'}).", "Check that java -version is 8 to 17."
    )


def _free_ports() -> int:
    """The first of two in a row."""
    while True:
        with socket.socket() as first, socket.socket() as second, suppress(OverflowError):
            first.bind((LOOPBACK, 0))
            port: int = first.getsockname()[1]
            with suppress(OSError):
                second.bind((LOOPBACK, port + 1))
                return port
