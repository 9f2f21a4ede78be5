"""The one way in which a verb runs its tasks. docs/workers.md says where they go, and why."""

from __future__ import annotations

import queue
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol, Self, TypeVar

from threadpoolctl import ThreadpoolController

from dqtest.errors import DqtestError, first_line
from dqtest.execution import forking, parcels
from dqtest.execution.ambient import Ambient
from dqtest.execution.board import Board, Task
from dqtest.execution.cluster import Cluster, WorkerLeft
from dqtest.execution.keeping import Keeper
from dqtest.execution.lanes import DECLINED, Elsewhere, Lane, News
from dqtest.execution.rechecking import Finished, rechecks, with_its_probe
from dqtest.execution.sizing import Load, Trial
from dqtest.execution.supervision import supervision
from dqtest.execution.worker import Parcel, Worker
from dqtest.inference import Announce, Inference
from dqtest.options import Options

Result = TypeVar("Result")

_MOST_COPIED = 2 << 30  # bytes, over all the workers that nobody asked for
_TICK = 0.25
_GRACE = 2.0  # seconds for a thread to see that the run has stopped


class Progress(Protocol):
    def __call__(self, done: int, total: int, doing: str) -> None: ...


@dataclass(frozen=True)
class Watcher:
    """Whoever waits for a verb."""

    announce: Announce
    progress: Progress


class Runner:
    """`shared` goes to each worker once, and only forks have what is `inherited`.

    `check` raises unless the system answers in a worker as it does here. It is told if that is a fork.
    """

    def __init__(
        self,
        options: Options,
        load: Load,
        watcher: Watcher,
        shared: Sequence[object] = (),
        check: Callable[[bool], object] = bool,
        inherited: Sequence[object] = (),
    ) -> None:
        self._options, self._load, self._watcher = options, load, watcher
        self._shared, self._check, self._inherited = shared, check, inherited
        self._jobs, self._can_travel = load.jobs(options), load.can_travel
        self._keeper, self._cleanup = Keeper(options), ExitStack()
        self._news: queue.SimpleQueue[News] = queue.SimpleQueue()
        self._lanes: list[Lane] = []
        self._busy: set[Lane] = set()
        self._board: Board[Any] | None = None  # None while the lanes are to take nothing
        self._cluster: Cluster | None = None
        self._next_look, self._has_forked = 0.0, False

    def __enter__(self) -> Self:
        if self._options.scheduler is not None and self._shared:
            if not self._can_travel:
                raise DqtestError(
                    "This model lives in its own cluster, and cannot go to Dask.", "Leave out --scheduler."
                )
            self._cluster = Cluster(self._options.scheduler)
            self._cleanup.callback(self._cluster.close)
        self._cleanup.callback(self._keeper.close, self._watcher.announce)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._board = None
        if kind:
            supervision().stop.set()
        with self._cleanup:
            self._dismiss()
        deadline = time.monotonic() + _GRACE
        for lane in self._busy:
            if lane.thread and not lane.worker:
                lane.thread.join(max(deadline - time.monotonic(), 0))

    @property
    def width(self) -> int:
        """How many tasks run side by side."""
        return max(sum(self._cluster.threads.values()), 1) if self._cluster else self._jobs

    @property
    def starts_on_workers(self) -> bool:
        """Code of the user's may end its process, so it never gets a trial in this one."""
        wary = self._jobs > 1 and (not self._load.is_stock or supervision().isolates)
        return self._can_travel and (wary or self._cluster is not None)

    def stay_near(self, with_forks: bool) -> None:
        """Later tasks need more than was shared, so they run in this process, or in its forks."""
        if not (with_forks and self._has_forked):
            self._dismiss()
        self._can_travel, self._cluster = False, None

    def run(self, tasks: Sequence[Task[Result]], kind: Any, doing: str) -> list[Result]:
        """The results, in the order of the tasks. `kind` is their type, for reading them back from disk."""
        finished = self._keeper.found(tasks, kind)
        if not self._all_hold(rechecks(finished)):
            self._keeper.forget()
            finished = {}
        to_do = {
            replace(task, work=with_its_probe(task, self._keeper.stored_from)): task  # type: ignore[arg-type]
            for task in tasks
            if task not in finished
        }

        def keep(task: Task[Any], outcome: Finished[Result]) -> None:
            finished[to_do[task]] = outcome
            self._keeper.keep(task, outcome)
            self._watcher.progress(len(finished), len(tasks), doing)

        self._work_off(list(to_do), keep, partial(self._watcher.progress, len(finished), len(tasks), doing))
        self._keeper.let_go()
        return [finished[task].result for task in tasks]

    def _all_hold(self, checks: Sequence[Task[bool]]) -> bool:
        held: list[bool] = []

        def show() -> None:
            self._watcher.progress(len(held), len(checks), "Checking stored tasks")

        def note(_: Task[bool], holds: bool) -> None:
            held.append(holds)
            show()

        if checks:
            self._work_off(checks, note, show)
        return all(held)

    def _work_off(
        self, tasks: Sequence[Task[Any]], take: Callable[[Task[Any], Any], None], begin: Callable[[], None]
    ) -> None:
        """`begin` is called after any fork, since it may start a thread."""
        board = Board(tasks)

        def finish(task: Task[Any], result: Any) -> None:
            board.unfinished -= 1
            take(task, result)

        if self._can_travel and not (self._lanes or self._cluster or supervision().isolates):
            self._fork(self._load.forks(self._options, board.unfinished))
        begin()
        while board.unfinished:
            if self.starts_on_workers and not self._lanes:
                self._hire(self._jobs)
            # Code of the user's may be tied to its thread.
            threads = (
                self._load.is_stock and not supervision().isolates and min(self._jobs, board.unfinished) > 1
            )
            if self._lanes or self._cluster or threads:
                with nullcontext() if self._has_forked else self._one_blas_thread():
                    self._side_by_side(board, finish)
            else:
                taken: Sequence[Task[Any]] = []
                while taken := board.take(taken):
                    for task in taken:
                        finish(task, task.work())

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    def _one_blas_thread(self) -> AbstractContextManager[object]:
        limit: AbstractContextManager[object] = self._pools.select(user_api="blas").limit(limits=1)
        return limit

    @cached_property
    def _unpacked(self) -> Parcel:
        own = [module.__name__ for module in parcels.own_modules()]
        return Parcel(self._shared, self._check, self._options.timeout, Ambient.here(), own)

    @cached_property
    def _parcel(self) -> bytes:
        try:
            return parcels.with_own_code(self._unpacked)
        except Exception as error:
            raise parcels.Unsendable(first_line(error)) from error

    def _side_by_side(self, board: Board[Any], finish: Callable[[Task[Any], Any], None]) -> None:
        """Returns early where the lanes have to change."""
        on_trial = not (self._lanes or self._cluster)
        threads = [self._lane(None) for _ in range(self._jobs * on_trial)]
        trial, self._board = Trial(board.unfinished, self._jobs), board
        while board.unfinished and (self._board or self._busy):
            try:
                self._take_on_newcomers()
                self._wake(threads or self._lanes)
                self._hear(finish)
            except parcels.Unsendable as refusal:
                self._stay_here(refusal)
            # The shared objects can be copied only while no thread is at them.
            if on_trial and self._can_travel and trial.would_gain(board.unfinished):
                self._board = None
        self._board = None
        if on_trial and board.unfinished:
            self._hire(self._jobs - 1)
            self._lanes += [self._lane(None)] * bool(self._lanes)

    def _wake(self, lanes: Sequence[Lane]) -> None:
        for lane in lanes:
            if lane not in self._busy and self._board and self._board.has_waiting:
                self._busy.add(lane)
                lane.drive(partial(self._board_for, lane), self._news)

    def _board_for(self, lane: Lane) -> Board[Any] | None:
        """A worker that was dismissed as it started must not take later tasks."""
        return self._board if lane in self._lanes or not lane.worker else None

    def _hear(self, finish: Callable[[Task[Any], Any], None]) -> None:
        with suppress(queue.Empty):
            lane, task, result, error = self._news.get(timeout=_TICK)
            if task:
                return finish(task, task.work() if result is DECLINED else result)
            self._busy.discard(lane)
            if isinstance(error, WorkerLeft):
                self._lanes.remove(lane)
            elif error and (lane in self._lanes or not lane.worker):
                raise error
        return self._keeper.flush()

    def _hire(self, count: int) -> None:
        try:
            if not self._cluster and self._options.jobs is None and len(self._parcel) * count > _MOST_COPIED:
                self._can_travel = False
            elif not self._cluster:
                parcel = self._parcel
                self._lanes = [self._lane(Worker(lambda: parcel)) for _ in range(count)]
        except parcels.Unsendable as refusal:
            self._stay_here(refusal)

    def _fork(self, count: int) -> None:
        if not (count and forking.is_safe()):
            return
        # Before the fork, since each change after it starts BLAS's threads again.
        self._cleanup.enter_context(self._one_blas_thread())
        parcel, self._has_forked = replace(self._unpacked, shared=[*self._shared, *self._inherited]), True
        with suppress(OSError):  # no room for another process
            for _ in range(count):
                (worker := Worker(lambda: self._parcel)).fork(parcel, self._pools)
                self._lanes.append(self._lane(worker))
        self._lanes += [self._lane(None)] * bool(self._lanes)

    def _take_on_newcomers(self) -> None:
        if self._cluster and time.monotonic() > self._next_look:
            self._lanes += map(self._lane, self._cluster.newcomers(self._parcel))
            self._next_look = time.monotonic() + 1

    def _stay_here(self, refusal: parcels.Unsendable) -> None:
        says = f"The system cannot be sent to workers ({refusal})"
        if self._cluster:
            raise DqtestError(
                f"{says}.",
                "Make it picklable, import your own modules outside of functions, and install what else it "
                "needs on every worker.",
            ) from refusal
        if self._options.jobs is not None:
            self._watcher.announce([Inference(f"{says}, so it runs in this process.", "--jobs")])
        self._can_travel, self._board = False, None
        self._dismiss()

    def _dismiss(self) -> None:
        lanes, self._lanes = self._lanes, []
        for each in (each.worker for each in lanes if each.worker):
            each.close()

    def _lane(self, worker: Elsewhere | None) -> Lane:
        return Lane(worker, [*self._shared, *self._inherited], self._pools)
