"""A copy of this process, which starts in milliseconds and has the model and the data already."""

from __future__ import annotations

import faulthandler
import gc
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

_POOL_OF_POLARS = re.compile(rb"(polars|rayon)-\d|tokio")  # the names of its threads


def is_safe() -> bool:
    """A copy could hang on another thread's lock, on Polars' threads, or in the libraries of macOS."""
    if sys.platform != "linux" or len(sys._current_frames()) > 1:
        return False
    with suppress(OSError):
        return not any(
            _POOL_OF_POLARS.match(it.read_bytes()) for it in Path("/proc/self/task").glob("*/comm")
        )
    return False


class Fork:
    """As much of `Popen` as a worker needs. The copy runs `serve` on the other ends of the pipes."""

    def __init__(self, serve: Callable[[IO[bytes], IO[bytes]], object]) -> None:
        for stream in filter(None, [sys.stdout, sys.stderr]):
            stream.flush()  # or the copy would write it too
        (incoming, self.stdin), (self.stdout, outgoing) = _pipe(), _pipe()
        self.returncode: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            self._as_the_copy(lambda: serve(incoming, outgoing))
        with suppress(OSError):
            os.setpgid(self.pid, self.pid)  # as the copy does, whichever of the two is first
        incoming.close()
        outgoing.close()

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stdout.close()
            self.stdin.close()
        finally:
            self._reap(0)

    def _reap(self, flags: int) -> int | None:
        if self.returncode is None:
            try:
                ended, status = os.waitpid(self.pid, flags)
            except ChildProcessError:  # the program ignores its children's ends
                ended, status = self.pid, 0
            self.returncode = os.waitstatus_to_exitcode(status) if ended else None
        return self.returncode

    def _as_the_copy(self, serve: Callable[[], object]) -> None:
        try:
            os.setpgid(0, 0)  # Ctrl-C is for the run to handle
            faulthandler.disable()
            gc.freeze()  # a collection would copy every page that holds an object
            self.stdin.close()
            self.stdout.close()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            # OpenMP would wait for the threads that the fork has left behind. A new thread gets new ones.
            (thread := threading.Thread(target=serve)).start()
            thread.join()
        finally:
            os._exit(1)


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
