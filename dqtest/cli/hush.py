"""Keeps what a model prints on every call from burying the result."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from dqtest.scope import without_logs

_STDERR = 2


@contextmanager
def hushed() -> Iterator[None]:
    with ExitStack() as stack:
        nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
        stack.enter_context(redirect_stdout(nowhere))
        stack.enter_context(without_logs())
        if sys.__stderr__ is not None and sys.stderr is sys.__stderr__:
            # Compiled libraries write to the descriptor itself. The progress bar gets a copy of it.
            copy = stack.enter_context(os.fdopen(os.dup(_STDERR), "w", encoding=sys.__stderr__.encoding))
            stack.enter_context(redirect_stderr(copy))
            stack.callback(os.dup2, copy.fileno(), _STDERR)
            os.dup2(nowhere.fileno(), _STDERR)
        yield
