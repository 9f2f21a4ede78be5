"""How many tasks run side by side, and whether workers would pay."""

from __future__ import annotations

import time
from dataclasses import dataclass

import joblib

from dqtest.options import Options

MOST_DEFAULT_JOBS = 8
_WORTH_THREADS = 10_000  # cells, below which threads only get in each other's way
_WORTH_A_FORK = 20  # tasks on so small a table
_TRIAL = 1.0  # seconds on threads, which show how long the rest will take
_START = 2.0  # seconds that a worker takes to start, while this process works on
_SWITCHING = 0.05  # the share of the time that threads spend on passing Python's lock around


@dataclass(frozen=True)
class Load:
    """What decides where tasks can run."""

    cells: int
    is_stock: bool  # all the code that they call is a library's, which allows threads and does not crash
    can_travel: bool = True
    most_jobs: int = MOST_DEFAULT_JOBS  # unless the user asks for more
    can_fork: bool = False  # its check would show that a copy of this process does not work

    def jobs(self, options: Options) -> int:
        return self._allowed(options) if options.jobs is not None or self._is_worth_threads else 1

    def forks(self, options: Options, tasks: int) -> int:
        """How many copies of this process would pay, beside itself."""
        jobs = min(self._allowed(options), tasks if self._is_worth_threads else tasks // _WORTH_A_FORK)
        return max(jobs - 1, 0) if self.can_fork else 0

    def is_alone(self, options: Options) -> bool:
        """Whether a task may use every core."""
        return options.scheduler is None and self.jobs(options) == 1

    @property
    def _is_worth_threads(self) -> bool:
        return self.is_stock and self.cells > _WORTH_THREADS

    def _allowed(self, options: Options) -> int:
        cores = int(joblib.cpu_count())
        if options.jobs is None:
            return min(cores, self.most_jobs)
        return options.jobs if options.jobs > 0 else cores


class Trial:
    """Times the first tasks on threads."""

    def __init__(self, tasks: int, threads: int) -> None:
        self._tasks, self._threads = tasks, threads
        self._started, self._spent = time.monotonic(), time.process_time()

    def would_gain(self, unfinished: int) -> bool:
        """Whether workers would make up for their start, by using what Python's lock leaves idle."""
        if (seconds := time.monotonic() - self._started) < _TRIAL:
            return False
        left = seconds * (unfinished - self._threads) / (self._tasks - unfinished + self._threads)
        idle = 1 - (time.process_time() - self._spent) / (seconds * self._threads)
        return left * (idle + _SWITCHING) > _START * (self._threads - 1) / self._threads
