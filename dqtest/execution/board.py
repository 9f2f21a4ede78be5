"""Tasks, and which to take next."""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Task(Generic[Result]):
    """`work` returns plain values, and changes nothing that another task reads."""

    work: Callable[[], Result]
    key: str | None = None  # the digest of all that decides its result; without one it is not kept
    group: Hashable = None  # tasks of a group share some preparation, so one worker should take them
    bundle: Hashable = None  # neighbours that share most of their work, which one worker must take
    # With code of the user's, a stored result is checked. Its probe must give what it gave then;
    # a task without one is run again, for all the stored ones that have the same `peers`.
    probe: Callable[[], str] | None = None
    peers: Hashable = None


class Board(Generic[Result]):
    def __init__(self, tasks: Iterable[Task[Result]]) -> None:
        self._groups: dict[Hashable, deque[Sequence[Task[Result]]]] = {}
        self.unfinished = 0
        for _, (first, *rest) in groupby(tasks, lambda task: task if task.bundle is None else task.bundle):
            group = first if first.group is None else first.group
            self._groups.setdefault(group, deque()).append([first, *rest])
            self.unfinished += 1 + len(rest)
        self._unstarted, self._lock = deque(self._groups), threading.Lock()
        self._deaths: Counter[Task[Result]] = Counter()

    @property
    def has_waiting(self) -> bool:
        return bool(self._groups)

    def take(self, last: Sequence[Task[Result]]) -> Sequence[Task[Result]]:
        """A bundle from the group of the `last`; else from a new group; else from the one with most left."""
        with self._lock:
            group = last[0].group if last else None
            while group not in self._groups and self._unstarted:
                group = self._unstarted.popleft()
            if group not in self._groups:
                group = max(self._groups, key=lambda each: len(self._groups[each]), default=None)
            if (waiting := self._groups.get(group)) is None:
                return []
            if len(waiting) == 1:
                del self._groups[group]
            return waiting.popleft()

    def give_back(self, tasks: Sequence[Task[Result]], died: bool) -> int:
        """Returns how many workers have died on the first of them."""
        with self._lock:
            self._groups.setdefault(tasks[0], deque()).append(tasks)
            self._unstarted.appendleft(tasks[0])
            self._deaths[tasks[0]] += died
            return self._deaths[tasks[0]]
