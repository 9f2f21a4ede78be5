"""Runs independent tasks, on threads where that pays."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

import sklearn

Task = TypeVar("Task")
Result = TypeVar("Result")


def run_tasks(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int, stop: threading.Event
) -> list[Result]:
    """The results in the order of the tasks. `stop` is set on an error, for running tasks to see."""
    if jobs == 1 or len(tasks) < 2:
        return [work(task) for task in tasks]
    settings = sklearn.get_config()  # which scikit-learn keeps per thread
    with ThreadPoolExecutor(jobs, initializer=lambda: sklearn.set_config(**settings)) as pool:
        futures = [pool.submit(work, task) for task in tasks]
        try:
            for future in as_completed(futures):
                future.result()
        except BaseException:
            stop.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]
