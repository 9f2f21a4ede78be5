"""Workers on a Dask cluster.

Each thread of a Dask worker hands its tasks to a process of dqtest's own. So a model that crashes takes
no Dask worker with it, and a model in pure Python gets every core.
"""

from __future__ import annotations

import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from dqtest.errors import DqtestError, first_line, listing
from dqtest.execution.digests import own_code
from dqtest.execution.once import Once
from dqtest.execution.worker import Reply, Request, Worker
from dqtest.mlflow_calls import without_credentials
from dqtest.scope import Resumable

PATIENCE = 60  # seconds without any worker
_CONNECT_TIMEOUT = 10
_DAY = 86_400
_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn", "xgboost", "lightgbm", "catboost")

_HELD: dict[str, list[Worker]] = {}  # on a Dask worker: by run, one for each thread


class WorkerLeft(Exception):
    """The Dask worker is no longer in the cluster."""


class Cluster:
    def __init__(self, scheduler: Any) -> None:
        self._is_ours, self._run = isinstance(scheduler, str), uuid.uuid4().hex
        self._client = _connect(scheduler) if self._is_ours else scheduler
        self._known: set[str] = set()
        self._last_seen = time.monotonic()

    @property
    def threads(self) -> dict[str, int]:
        """By each worker's address."""
        try:
            return dict(self._client.sync(self._client.nthreads, callback_timeout=PATIENCE))
        except Exception as error:
            raise Resumable(
                f"The Dask scheduler stopped answering ({first_line(error)}).",
                "Run the same command again when it is back: finished tasks are kept.",
            ) from error

    def newcomers(self, parcel: bytes) -> list[Remote]:
        """One for each thread of the workers that have joined since the last call."""
        threads = self.threads
        if threads:
            self._last_seen = time.monotonic()
        elif time.monotonic() > self._last_seen + PATIENCE:
            raise Resumable(
                f"The Dask cluster has had no worker for {PATIENCE} seconds.", "Start some, and run again."
            )
        new, self._known = {it: threads[it] for it in threads.keys() - self._known}, set(threads)
        delivered: Once[None] = Once()

        def deliver(address: str) -> None:
            delivered.get(address, lambda: self._deliver(address, new[address], parcel))

        return [
            Remote(self, deliver, address, slot) for address, count in new.items() for slot in range(count)
        ]

    def ask(self, address: str, slot: int, request: Request | None) -> Any:
        future = self._client.submit(
            _work, self._run, slot, request, key=f"dqtest-{uuid.uuid4().hex}", workers=[address], pure=False
        )
        while True:
            try:
                return future.result(timeout=1)
            except WorkerLeft:
                self._known.discard(address)
                raise
            except Exception:
                if address not in self.threads:
                    future.cancel()
                    raise WorkerLeft from None
                if future.done():
                    return future.result()

    def close(self) -> None:
        with suppress(Exception):
            self._client.run(_release, self._run, on_error="ignore", callback_timeout=_CONNECT_TIMEOUT)
        if self._is_ours:
            self._client.close()

    def _deliver(self, address: str, threads: int, parcel: bytes) -> None:
        names = [each for each in _LIBRARIES if each in sys.modules]
        try:
            theirs = self._client.submit(_versions, names, workers=[address], pure=False).result(PATIENCE)
            self._client.run(_hold, self._run, threads, parcel, workers=[address])
        except Exception as error:
            time.sleep(1)  # for the scheduler to notice a loss
            if address not in self.threads:
                raise WorkerLeft from None
            raise Resumable(
                f"The Dask worker {address} cannot run dqtest ({first_line(error)}).",
                "Install this environment on every worker.",
            ) from error
        ours = _versions(names)
        # A library that the worker lacks is missed when the model is unpacked, if the model needs it.
        if other := [f"{name} {it} (here {ours[name]})" for name, it in theirs.items() if it != ours[name]]:
            raise Resumable(
                f"The Dask worker {address} has {listing(other)}, so its numbers could differ.",
                "Install this environment on every worker.",
            )


class Remote:
    """One thread of a Dask worker, used as a `Worker` is."""

    def __init__(self, cluster: Cluster, deliver: Callable[[str], None], address: str, slot: int) -> None:
        self._cluster, self._deliver, self._place, self._has_started = (
            cluster,
            deliver,
            (address, slot),
            False,
        )

    def start(self) -> None:
        if not self._has_started:
            self._deliver(self._place[0])
            self._cluster.ask(*self._place, None)
            self._has_started = True

    def call(self, request: Request) -> Reply:
        reply: Reply = self._cluster.ask(*self._place, request)
        return reply

    def close(self) -> None:
        """The cluster releases them all."""


def _connect(address: str) -> Any:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise DqtestError(
            "--scheduler needs Dask, which is in dqtest's dask extra.", "Run: pip install 'dask[distributed]'"
        ) from None
    try:
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except Exception as error:
        raise Resumable(
            without_credentials(f"Could not reach a Dask scheduler at {address} ({first_line(error)})."),
            "Check --scheduler, and that `dask scheduler` is running there.",
        ) from error


def _versions(names: list[str]) -> dict[str, str]:
    found = {"Python": "{}.{}".format(*sys.version_info), "dqtest": own_code()[:8]}
    for name in names:
        with suppress(ImportError):
            found[name] = import_module(name).__version__
    return found


def _hold(run: str, threads: int, parcel: bytes) -> None:
    # A run that was killed could not release its own.
    for abandoned in [it for it, workers in _HELD.items() if min(each.idle for each in workers) > _DAY]:
        _release(abandoned)
    _HELD.setdefault(run, [Worker(lambda: parcel) for _ in range(threads)])


def _work(run: str, slot: int, request: Request | None) -> Reply | None:
    if run not in _HELD:  # it was restarted at the same address
        raise WorkerLeft
    worker = _HELD[run][slot]
    with worker.turn:  # Dask may run a task again while its first try goes on
        worker.start()
        return request and worker.call(request)


def _release(run: str) -> None:
    for each in _HELD.pop(run, ()):
        each.close()
