"""A lane is one place where tasks run, one after another: a thread here, or a worker."""

from __future__ import annotations

import contextvars
import queue
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from threadpoolctl import ThreadpoolController

from dqtest.execution import parcels
from dqtest.execution.ambient import Ambient
from dqtest.execution.board import Board, Task
from dqtest.execution.cluster import WorkerLeft
from dqtest.execution.supervision import CAN_ISOLATE, supervision, unless_stopped
from dqtest.execution.worker import Reply, Request, WorkerDied
from dqtest.scope import Resumable

DECLINED = object()  # in place of a result
_MOST_DEATHS = 3


class Elsewhere(Protocol):
    def start(self) -> None: ...
    def call(self, request: Request) -> Reply: ...
    def close(self) -> None: ...


class News(NamedTuple):
    """A finished task; or that a lane has nothing to do, and why if it failed."""

    lane: Lane
    task: Task[Any] | None = None
    result: Any = None
    error: BaseException | None = None


class Lane:
    def __init__(
        self, worker: Elsewhere | None, shared: Sequence[object], pools: ThreadpoolController
    ) -> None:
        self.worker, self._shared, self._pools = worker, shared, pools
        self.thread: threading.Thread | None = None

    def drive(self, next_board: Callable[[], Board[Any] | None], news: queue.SimpleQueue[News]) -> None:
        """Works on a thread of its own, until there is nothing to take."""
        ambient = Ambient.here()

        def run() -> None:
            try:
                ambient.adopt_in_thread()
                # OpenMP has a limit for each thread.
                with self._pools.select(user_api="openmp").limit(limits=1):
                    self._work(next_board, news)
            except BaseException as error:
                news.put(News(self, error=error))
            else:
                news.put(News(self))

        self.thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True)
        self.thread.start()

    def _work(self, next_board: Callable[[], Board[Any] | None], news: queue.SimpleQueue[News]) -> None:
        tasks: Sequence[Task[Any]] = []
        if self.worker:
            self._start(self.worker)  # before it takes a task, which another lane may do sooner
        while (board := next_board()) and (tasks := board.take(tasks)):
            try:
                for task, result in zip(tasks, self._results(tasks), strict=True):
                    news.put(News(self, task, result))
            except WorkerDied as death:
                _after_a_death(board.give_back(tasks, died=True), death)
            except (WorkerLeft, parcels.Unsendable):
                board.give_back(tasks, died=False)
                raise

    def _results(self, tasks: Sequence[Task[Any]]) -> Iterable[Any]:
        """A worker gets a bundle in one message, and gives all of its results or none."""
        works, current = [each.work for each in tasks], supervision()
        if self.worker is None:
            return map(unless_stopped, works)
        reply = self.worker.call(
            Request(parcels.dumps(partial(_each, works), self._shared), current.isolates)
        )
        if reply.error:
            raise reply.error
        current.has_cut |= reply.has_cut
        results: list[Any] = [DECLINED] * len(tasks) if reply.is_declined else reply.result
        return results

    @staticmethod
    def _start(worker: Elsewhere) -> None:
        for tries in range(1, _MOST_DEATHS + 1):
            try:
                return worker.start()
            except WorkerDied as death:
                if tries == _MOST_DEATHS:
                    raise parcels.Unsendable(f"its worker ended {death}") from None
        return None


def _each(works: Sequence[Callable[[], Any]]) -> list[Any]:
    return [work() for work in works]


def _after_a_death(deaths: int, death: WorkerDied) -> None:
    """Once can be chance. After twice, every call gets a process of its own, to find the one at fault."""
    if deaths >= _MOST_DEATHS:
        raise Resumable(
            f"One task has ended {deaths} workers, the last {death}.",
            "Check that each worker has enough memory, and any cleaner, metric or schema of your own.",
        )
    supervision().isolates |= deaths > 1 and CAN_ISOLATE
