"""A progress bar on a terminal, once the work has proved long."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dqtest.scope import SCREEN

DELAY = 1.0  # seconds


@contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    screen = SCREEN.get() or sys.stderr
    if not (screen and screen.isatty()):
        yield lambda *_, **__: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(file=screen),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=screen is sys.stderr,
    )
    task = bar.add_task("", total=None)
    timer = threading.Timer(DELAY, bar.start)

    def advance(done: int, total: int, doing: str) -> None:
        bar.update(task, completed=done, total=total, description=doing)
        if timer.ident is None:  # the preflight has printed its lines, so the bar cannot run into them
            timer.start()

    try:
        yield advance
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        bar.stop()
