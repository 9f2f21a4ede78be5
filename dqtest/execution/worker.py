"""A process that holds one run's model and data, and works on its tasks one at a time."""

from __future__ import annotations

import gc
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, NoReturn

from threadpoolctl import ThreadpoolController

from dqtest.errors import DqtestError
from dqtest.execution import parcels
from dqtest.execution.ambient import Ambient
from dqtest.execution.forking import Fork
from dqtest.execution.supervision import NotAtHome, how_it_ended, supervised
from dqtest.privacy import error_text

_START = (
    "import gc, json, sys; gc.disable(); sys.path[:], sys.argv[:] = json.loads(sys.argv[1]); "
    f"from {__name__} import serve; serve()"
)
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_LONGEST_FIRST_CALL = 10  # seconds
_LONGEST_WAIT = 900  # seconds without a task, after which the run may be gone; it is started again if not


class WorkerDied(Exception):
    """With how it ended."""


@dataclass(frozen=True)
class Parcel:
    shared: Sequence[object]
    check: Callable[[bool], object]
    timeout: float | None
    ambient: Ambient
    own_modules: Sequence[str]  # the user's, which the first process has imported


class Request(NamedTuple):
    work: bytes
    isolates: bool


class Reply(NamedTuple):
    result: Any = None
    error: BaseException | None = None
    has_cut: bool = False
    is_declined: bool = False  # the task raised, and the first process is to run it


class Worker:
    """It is started when it is first needed, and again after it has died."""

    def __init__(self, parcel: Callable[[], bytes]) -> None:
        self._parcel, self._is_closed, self._lock = parcel, False, threading.Lock()
        self._process: subprocess.Popen[bytes] | Fork | None = None
        self._is_greeted = True  # whether the process has its parcel, and has checked it
        self._last_needed, self.turn = time.monotonic(), threading.Lock()

    @property
    def is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def idle(self) -> float:
        """The seconds since it was last needed."""
        return 0 if self.is_alive else time.monotonic() - self._last_needed

    def fork(self, parcel: Parcel, pools: ThreadpoolController) -> None:
        """Starts it as a copy of this process. If that one dies, the next is started afresh."""

        def serve_in_the_copy(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
            pools.select(user_api="openmp").limit(limits=1)
            _serve(incoming, outgoing, parcel)

        self._process, self._is_greeted = Fork(serve_in_the_copy), False

    def start(self) -> None:
        with self._lock:
            self._last_needed = time.monotonic()
            if not (self.is_alive or self._is_closed):
                self._end()
                self._process, self._is_greeted = _spawn(), False
            is_new, self._is_greeted = not self._is_greeted, True
        if not is_new:
            return
        if error := self._exchange(b"" if isinstance(self._process, Fork) else self._parcel()).error:
            self.close()
            raise parcels.Unsendable(str(getattr(error, "cause", error)).removesuffix("."))

    def call(self, request: Request) -> Reply:
        self.start()
        return self._exchange(request)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._end()

    def _exchange(self, message: object) -> Reply:
        process = self._process
        if not (process and process.stdin and process.stdout):
            raise WorkerDied("before it started")
        try:
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            reply: Reply = pickle.loads(pickle.load(process.stdout))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with self._lock:
                self._end()
            raise WorkerDied(how_it_ended(process.returncode or 0)) from None
        return reply

    def _end(self) -> None:
        if (process := self._process) is not None:
            with suppress(OSError):
                if os.name == "posix":
                    os.killpg(process.pid, signal.SIGKILL)
                else:
                    os.kill(process.pid, signal.SIGTERM)
            with suppress(OSError), process:  # closes its pipes, and waits
                self._process = None


def _spawn() -> subprocess.Popen[bytes]:
    # Not multiprocessing, which runs the user's script again.
    return subprocess.Popen(
        [sys.executable, "-c", _START, json.dumps([list(map(str, each)) for each in (sys.path, sys.argv)])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD,
        start_new_session=True,  # Ctrl-C is for the run to handle
    )


def serve() -> NoReturn:
    """The worker's side. What a model prints must stay out of the pipes."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _serve(incoming, outgoing)


def _serve(incoming: IO[bytes], outgoing: IO[bytes], ready: Parcel | None = None) -> NoReturn:
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, messages), daemon=True).start()

    def answer(work: Callable[[], Reply]) -> None:
        try:
            sent = parcels.dumps(work())
        except Exception as error:
            sent = parcels.dumps(Reply(error=_portable(error)))
        pickle.dump(sent, outgoing)
        outgoing.flush()

    with supervised(None) as current, suppress(queue.Empty, OSError):
        parcel: Parcel

        def unpack() -> Reply:
            nonlocal parcel
            greeting = messages.get()
            parcel = ready or pickle.loads(greeting)
            # A fresh import would lack what the user's other code has put into it, so that task goes home.
            for name in parcel.own_modules:
                sys.modules.setdefault(name, None)  # type: ignore[arg-type]
            # The imports' objects stay for good, so no collection is spent on them, now or later.
            gc.freeze()
            gc.enable()
            parcel.ambient.adopt_in_process()
            current.timeout, current.isolates = parcel.timeout, bool(parcel.timeout)
            with _on_trial() if ready else nullcontext():
                parcel.check(ready is not None)
            return Reply()

        def work() -> Reply:
            if request.isolates and not current.isolates:
                current.isolates = True
                parcel.check(ready is not None)
            current.is_away = True
            try:
                return Reply(parcels.loads(request.work, parcel.shared)(), has_cut=current.has_cut)
            except (Exception, NotAtHome):
                return Reply(has_cut=current.has_cut, is_declined=True)
            finally:
                current.is_away = False

        answer(unpack)
        while request := messages.get(timeout=_LONGEST_WAIT):
            answer(work)
    _leave()


@contextmanager
def _on_trial() -> Iterator[None]:
    """For a fork's first call. Should a library hang in it, the kernel ends the process."""
    signal.alarm(_LONGEST_FIRST_CALL)
    try:
        yield
    finally:
        signal.alarm(0)


def _listen(incoming: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    """The pipe closes when the run ends, however it does, and then no fit should go on."""
    with suppress(Exception):
        while True:
            messages.put(pickle.load(incoming))
    _leave()


def _leave() -> NoReturn:
    if os.name == "posix":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def _portable(error: Exception) -> Exception:
    """Another class may not survive pickling."""
    return error if isinstance(error, DqtestError) else RuntimeError(error_text(error))
