"""Keeps what a model prints on every call from burying the result, or from showing rows."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from dqtest.scope import SCREEN, without_logs

_STDERR = 2


@contextmanager
def hushed() -> Iterator[None]:
    with ExitStack() as stack:
        nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
        stack.enter_context(redirect_stdout(nowhere))
        stack.enter_context(without_logs(logging.CRITICAL))
        screen = sys.stderr
        if sys.__stderr__ is not None and sys.stderr is sys.__stderr__:
            # Compiled libraries write to the descriptor itself. The progress bar gets a copy of it.
            screen = stack.enter_context(os.fdopen(os.dup(_STDERR), "w", encoding=sys.__stderr__.encoding))
            stack.callback(os.dup2, screen.fileno(), _STDERR)
            os.dup2(nowhere.fileno(), _STDERR)
        stack.enter_context(redirect_stderr(nowhere))
        stack.callback(SCREEN.reset, SCREEN.set(screen))
        yield
