"""What has to be shut down when a verb ends, however it ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_CURRENT: ContextVar[ExitStack] = ContextVar("scope")


@contextmanager
def new_scope() -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(_CURRENT.reset, _CURRENT.set(stack))
        yield


def current_scope() -> ExitStack:
    return _CURRENT.get()
