"""Tasks, and which one to take next."""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Task(Generic[Result]):
    """`work` returns plain values, and changes nothing that another task reads."""

    work: Callable[[], Result]
    key: str | None = None  # the digest of all that decides its result; without one it is not kept
    group: Hashable = None  # tasks of a group share some preparation, so one worker should take them


class Board(Generic[Result]):
    def __init__(self, tasks: Iterable[Task[Result]]) -> None:
        self._groups: dict[Hashable, deque[Task[Result]]] = {}
        for task in tasks:
            self._groups.setdefault(task if task.group is None else task.group, deque()).append(task)
        self._unstarted, self._lock = deque(self._groups), threading.Lock()
        self._deaths: Counter[Task[Result]] = Counter()
        self.unfinished = sum(map(len, self._groups.values()))

    @property
    def has_waiting(self) -> bool:
        return bool(self._groups)

    def take(self, last: Task[Result] | None) -> Task[Result] | None:
        """From the group of the `last` one; else from a new group; else from the one with most left."""
        with self._lock:
            group = last and last.group
            while group not in self._groups and self._unstarted:
                group = self._unstarted.popleft()
            if group not in self._groups:
                group = max(self._groups, key=lambda each: len(self._groups[each]), default=None)
            if (waiting := self._groups.get(group)) is None:
                return None
            if len(waiting) == 1:
                del self._groups[group]
            return waiting.popleft()

    def give_back(self, task: Task[Result], died: bool) -> int:
        """Returns how many workers have died on it."""
        with self._lock:
            self._groups.setdefault(task, deque()).append(task)
            self._unstarted.appendleft(task)
            self._deaths[task] += died
            return self._deaths[task]
