"""Which of a run's results go into the cache, and when."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, TypeVar

from dqtest.execution.board import Task
from dqtest.execution.cache import Cache, cache_folder
from dqtest.execution.supervision import supervision
from dqtest.inference import Announce, Inference
from dqtest.options import Options

Result = TypeVar("Result")

LONG = 3.0  # seconds; a run that ends sooner leaves nothing behind, unless the cache was named
_BETWEEN_WRITES = 0.2


def is_cached(options: Options) -> bool:
    """Where it is not, no key has to be worked out."""
    return cache_folder(options)[0] is not None


class Keeper:
    def __init__(self, options: Options) -> None:
        folder, is_named = cache_folder(options)
        self._cache = Cache(folder, options.cache_size) if folder else None
        self._from = self._next_write = time.monotonic() + LONG * (not is_named)
        self._waiting: list[tuple[str, Any]] = []
        self._asked = self._reused = self._written = 0

    def found(self, tasks: Sequence[Task[Result]], kind: Any) -> dict[Task[Result], Result]:
        stored = self._cache.read([it.key for it in tasks if it.key], kind) if self._cache else {}
        found = {each: stored[each.key] for each in tasks if each.key in stored}
        self._asked += sum(each.key is not None for each in tasks)
        self._reused += len(found)
        return found

    def keep(self, task: Task[Result], result: Result) -> None:
        if self._cache and task.key and not supervision().has_cut:
            self._waiting.append((task.key, result))
            self.flush()

    def flush(self) -> None:
        if self._cache and self._waiting and time.monotonic() >= self._next_write:
            self._cache.write(self._waiting)
            self._written += len(self._waiting)
            self._waiting, self._next_write = [], time.monotonic() + _BETWEEN_WRITES

    def close(self, announce: Announce) -> None:
        if self._cache is None:
            return
        self._next_write = self._from
        self.flush()
        self._cache.close()
        said = []
        if self._reused:
            said.append(f"{self._reused:,} of {self._asked:,} tasks were finished in an earlier run.")
        if self._cache.trouble:
            said.append(f"Finished tasks could not be kept ({self._cache.trouble}).")
        elif self._written and supervision().stop.is_set():
            said.append("The finished tasks are kept, and the same command goes on from them.")
        if said:
            announce([Inference(each, "--cache") for each in said])
