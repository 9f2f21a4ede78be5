"""Stops the user's script before it changes a file, or starts a program that could."""

from __future__ import annotations

import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from dqtest.execution.parcels import is_installed

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_CREAT
# Python's audit events, each with how many of its first arguments are paths.
_CHANGES = {"open": 1, "os.remove": 1, "os.truncate": 1, "shutil.rmtree": 1, "os.rename": 2}
_STARTS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"}
_TEMPORARY = {"tempfile.mkstemp", "tempfile.mkdtemp"}


class WouldWrite(BaseException):
    """No `except Exception` of the script's catches it. Its text is the place."""


@dataclass
class _Watch:
    temporary: list[Path] = field(default_factory=list)
    stopped: WouldWrite | None = None


_WATCH: ContextVar[_Watch | None] = ContextVar("read_only", default=None)


@contextmanager
def read_only() -> Iterator[None]:
    _install()
    token = _WATCH.set(watch := _Watch())
    try:
        yield
    finally:
        _WATCH.reset(token)
        if watch.stopped:  # even if the script caught it
            raise watch.stopped


@cache
def _install() -> None:
    tempfile.gettempdir()  # its first call writes a file
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if (watch := _WATCH.get()) is None:
        return
    if event in _TEMPORARY:
        watch.temporary.append(Path(os.fsdecode(arguments[0])).absolute())
    elif event in _STARTS or (event in _CHANGES and _changes_a_file(event, arguments, watch)):
        modules = (
            place for place in traceback.walk_stack(sys._getframe()) if place[0].f_code.co_name == "<module>"
        )
        frame, line = next(modules, (sys._getframe(), 0))
        # A library that is being imported may set up its own files.
        if not is_installed(file := frame.f_code.co_filename):
            watch.stopped = watch.stopped or WouldWrite(f"line {line} of {Path(file).name}")
            raise watch.stopped


def _changes_a_file(event: str, arguments: tuple[Any, ...], watch: _Watch) -> bool:
    if event == "open" and not arguments[2] & _WRITING:
        return False
    if event == "os.remove" and arguments[1] not in (None, -1):  # within an rmtree that was let through
        return False
    for given in arguments[: _CHANGES[event]]:
        if isinstance(given, int):  # a descriptor, which is open already
            continue
        path = Path(os.fsdecode(given)).absolute()
        is_a_log = event == "open" and arguments[2] & os.O_APPEND and path.suffix == ".log"
        is_no_file = event == "open" and path.exists() and not path.is_file()  # a device, or a folder
        is_scratch = "__pycache__" in path.parts or any(map(path.is_relative_to, watch.temporary))
        if not (is_a_log or is_no_file or is_scratch):
            return True
    return False
