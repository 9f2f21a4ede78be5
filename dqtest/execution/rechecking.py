"""Whether stored results still hold. The user's code can read settings that no key sees, so it is asked."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from dqtest.execution.board import Task
from dqtest.execution.cache import as_json
from dqtest.execution.digests import has_own_code

Result = TypeVar("Result")


class Finished(NamedTuple, Generic[Result]):
    result: Result
    probed: str | None = None  # what the task's probe gave


def needs_a_probe(task: Task[Any]) -> bool:
    return task.probe is not None and has_own_code(task.key)


def with_its_probe(task: Task[Result], stored_from: float) -> Callable[[], Finished[Result]]:
    """The task's work. One that ends before the time `stored_from` is not probed."""
    return partial(_finish, task.work, task.probe if needs_a_probe(task) else None, stored_from)


def rechecks(stored: Mapping[Task[Result], Finished[Result]]) -> list[Task[bool]]:
    """Each says whether the user's code still does what it did. Library parts need none."""
    checks: dict[Hashable, Task[bool]] = {}
    for task, (result, probed) in stored.items():
        if task.probe and needs_a_probe(task):
            checks[task] = Task(partial(_gives, task.probe, as_json(probed)))
        elif has_own_code(task.key):
            check = Task(partial(_gives, task.work, as_json(result)), group=task.group)
            checks.setdefault(task if task.peers is None else task.peers, check)
    return list(checks.values())


def _finish(
    work: Callable[[], Result], probe: Callable[[], str] | None, stored_from: float
) -> Finished[Result]:
    result = work()
    return Finished(result, probe() if probe and time.time() >= stored_from else None)


def _gives(work: Callable[[], object], expected: str) -> bool:
    return as_json(work()) == expected
