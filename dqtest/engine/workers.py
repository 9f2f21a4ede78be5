"""Runs independent tasks, on threads where that pays."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Protocol, TypeVar

import joblib
import sklearn
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_DEFAULT_JOBS = 8
_WORTH_THREADS = 10_000  # cells, below which threads only get in each other's way


class Progress(Protocol):
    def __call__(self, done: int, total: int, doing: str = ...) -> None: ...


def choose_jobs(wanted: int | None, is_safe: bool, cells: int) -> int:
    """`is_safe` is whether all the code that the tasks call is known to allow threads."""
    if wanted is not None:
        return wanted if wanted > 0 else int(joblib.cpu_count())
    return min(int(joblib.cpu_count()), _MOST_DEFAULT_JOBS) if is_safe and cells > _WORTH_THREADS else 1


@contextmanager
def without_warnings() -> Iterator[None]:
    """Corrupted data makes libraries warn thousands of times; a filter set to "error" would fake crashes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Libraries swap the filters as they run, which is not safe across threads.
        warnings.showwarning = lambda *_, **__: None
        yield


def run_fits(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int, stop: threading.Event
) -> list[Result]:
    """As `run_tasks`, with the libraries' own threads turned off where tasks fill the cores."""
    if jobs == 1:
        return run_tasks(work, tasks, jobs, stop)
    pools = ThreadpoolController()

    def limited(task: Task) -> Result:
        with pools.select(user_api="openmp").limit(limits=1):  # OpenMP keeps its limit for each thread
            return work(task)

    with pools.limit(limits=1, user_api="blas"):
        return run_tasks(limited, tasks, jobs, stop)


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
