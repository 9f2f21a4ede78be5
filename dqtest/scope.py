"""What has to be shut down or put back when some work ends, however it ends."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TextIO

from dqtest.errors import DqtestError

_CURRENT: ContextVar[ExitStack] = ContextVar("scope")
SCREEN: ContextVar[TextIO | None] = ContextVar("screen", default=None)  # while sys.stderr leads nowhere


class Resumable(DqtestError):
    """The machine stopped the run, as by a full disk, so what it has measured still holds."""


@contextmanager
def new_scope() -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(_CURRENT.reset, _CURRENT.set(stack))
        yield


def current_scope() -> ExitStack:
    return _CURRENT.get()


@contextmanager
def without_logs(up_to: int = logging.WARNING) -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(up_to)
    try:
        yield
    finally:
        logging.disable(before)
