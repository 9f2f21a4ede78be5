"""`dqtest ui`"""

from __future__ import annotations

import argparse
import signal
from collections.abc import Iterable
from contextlib import suppress

from dqtest.cli.arguments import Commands
from dqtest.errors import DqtestError
from dqtest.mlflow_calls import (
    LOCAL_DATABASE,
    as_uri,
    is_server,
    local_database,
    users_store,
    without_credentials,
)


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "ui",
        help="browse the logged runs in MLflow",
        description="Serve the MLflow UI on 127.0.0.1, for MLFLOW_TRACKING_URI or else dqtest-runs/, and "
        "print the link to the latest report.",
    )
    parser.add_argument("--port", metavar="N", type=int, help="(default: 5000, or any that is free)")
    return parser


def run(arguments: argparse.Namespace) -> int:
    from dqtest.outputs.tracking import server

    uri = users_store() or as_uri(local_database())
    if is_server(uri):
        _print(server.links(uri)(without_credentials(uri)))
        return 0
    server.require_the_ui()
    if not (users_store() or local_database().is_file()):
        raise DqtestError(
            f"There is no {LOCAL_DATABASE} here.",
            "Go to the folder where dqtest ran, or set MLFLOW_TRACKING_URI.",
        )
    server.prepare(uri)
    print(f"Starting the MLflow UI on {without_credentials(uri)}", flush=True)
    links_at = server.links(uri)
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        signal.signal(signal.Signals[name], signal.default_int_handler)
    with suppress(KeyboardInterrupt), server.serving(uri, arguments.port) as (address, process):
        _print(links_at(address))
        print("Press Ctrl-C to stop.", flush=True)
        raise DqtestError(f"MLflow's server ended with code {process.wait()}.", "Run dqtest ui again.")
    return 0


def _print(lines: Iterable[tuple[str, str]]) -> None:
    for label, link in lines:
        print(f"{label:9} {link}")
