"""What holds for every call into the user's model while a verb runs: its time limit, and when to stop."""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryFile
from typing import IO, NoReturn, TypeVar

import joblib
import numpy as np

from dqtest.errors import DqtestError, first_line
from dqtest.execution.ambient import Ambient
from dqtest.execution.parcels import dumps

Result = TypeVar("Result")

CAN_ISOLATE = hasattr(os, "fork")


class Stopped(BaseException):
    """Ends a task because another one failed, or the user pressed Ctrl-C."""


class NotAtHome(BaseException):
    """A worker met an error that may come from its lacking a module, a file or a patch of the user's."""


class CutShort(Exception):
    """A call took too long, or took its process with it."""


@dataclass
class Supervision:
    timeout: float | None = None
    isolates: bool = False  # whether each call gets a process of its own
    is_away: bool = False  # on a worker
    has_cut: bool = False  # which depends on the machine, so that no later result may be kept
    stop: threading.Event = field(default_factory=threading.Event)


_CURRENT: ContextVar[Supervision] = ContextVar("supervision")


def supervision() -> Supervision:
    return _CURRENT.get(None) or Supervision()


@contextmanager
def supervised(timeout: float | None) -> Iterator[Supervision]:
    if timeout and not CAN_ISOLATE:
        raise DqtestError("--timeout needs a system that can fork.", "Leave it out, or use Linux or macOS.")
    token = _CURRENT.set(current := Supervision(timeout, isolates=bool(timeout)))
    try:
        with warnings.catch_warnings():
            # Corrupted data makes libraries warn thousands of times, and "error" would fake crashes.
            warnings.simplefilter("ignore")
            # Libraries swap the filters as they run, which is not safe across threads.
            warnings.showwarning = lambda *_, **__: None
            yield current
    finally:
        _CURRENT.reset(token)


def unless_stopped(work: Callable[[], Result]) -> Result:
    if supervision().stop.is_set():
        raise Stopped
    return work()


def watched(call: Callable[[], Result]) -> Result:
    """Raises CutShort where the call is isolated and does not come back."""
    current = supervision()
    return unless_stopped(partial(_in_a_fork, call, current) if current.isolates else call)


def _in_a_fork(call: Callable[[], Result], current: Supervision) -> Result:
    # A file, since a pipe would stay open for as long as any process that the model started.
    with TemporaryFile() as file:
        if (child := os.fork()) == 0:
            _answer(call, file, current)
        try:
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        finally:
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
        file.seek(0)
        sent = file.read()
    if code or not sent:
        current.has_cut = True
        if code == -signal.SIGALRM and current.timeout:
            raise CutShort(f"it gave no answer within {current.timeout:g} s")
        raise CutShort(f"it ended its process, {how_it_ended(code)}")
    result: Result
    result, error = pickle.loads(sent)
    if error:
        raise error
    return result


def require_home_for(error: BaseException) -> None:
    """Such an error is the model's own only if it also happens in the user's process."""
    if supervision().is_away and isinstance(error, ImportError | AttributeError | NameError | OSError):
        raise NotAtHome


def how_it_ended(code: int) -> str:
    with suppress(ValueError):
        return f"by {signal.Signals(-code).name}"
    return f"with code {code}"


def _answer(call: Callable[[], object], file: IO[bytes], outside: Supervision) -> NoReturn:
    """In the child. The kernel enforces the limit, so it holds in compiled code too."""
    try:
        parent, ambient = os.getppid(), Ambient.here()
        os.setpgid(0, 0)
        faulthandler.disable()
        np.random.seed()  # noqa: NPY002  Else every call of a noisy model would get the same noise.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, outside.timeout or 0)

        # OpenMP and joblib would wait for threads that the fork has left behind. A new thread gets new ones.
        def afresh() -> object:
            ambient.adopt_in_thread()
            _CURRENT.set(Supervision(is_away=outside.is_away))
            with joblib.parallel_config(backend="threading"):
                return call()

        outcome = ThreadPoolExecutor(1).submit(afresh)
        while not wait([outcome], timeout=1).done:
            if os.getppid() != parent:
                os.killpg(0, signal.SIGKILL)
        signal.setitimer(signal.ITIMER_REAL, 0)
        try:
            sent = dumps((None, error) if (error := outcome.exception()) else (outcome.result(), None))
        except Exception as refusal:
            cause = f"The fitted model cannot leave its process ({first_line(refusal)})."
            sent = dumps((None, DqtestError(cause, "Make it picklable, or leave out --timeout and --jobs.")))
        file.write(sent)
        file.flush()
    finally:
        os._exit(0)
