"""Which of a run's measurements go to disk, and for how long.

By default they are a checkpoint, which goes when the run ends. A folder that the user names keeps them.
"""

from __future__ import annotations

import hashlib
import math
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from dqtest.execution.board import Task
from dqtest.execution.cache import Cache
from dqtest.execution.digests import environment
from dqtest.execution.rechecking import Finished, needs_a_probe
from dqtest.execution.supervision import supervision
from dqtest.files import require_writable
from dqtest.inference import Announce, Inference
from dqtest.option_readers import OFF
from dqtest.options import Options
from dqtest.scope import Resumable

Result = TypeVar("Result")

LONG = 3.0  # seconds; a run that ends sooner writes no checkpoint
FILE = "tasks.sqlite"
_BETWEEN_WRITES = 0.2
_PROBE = "/probe"  # after a task's key
_ABANDONED = 7 * 24 * 3600  # seconds, after which nobody comes back to a checkpoint


@dataclass
class _Run:
    folder: Path
    is_named: bool
    started: float = field(default_factory=time.time)
    checkpoints: set[Path] = field(default_factory=set)

    @cached_property
    def environment(self) -> str | None:
        """It reads many files, so a short run never asks for it."""
        return environment(self.started)


_CURRENT: ContextVar[_Run | None] = ContextVar("keeping", default=None)


@contextmanager
def keeping(options: Options) -> Iterator[None]:
    """Lasts for one run. Its checkpoints stay only if something outside the run stopped it."""
    token = _CURRENT.set(run := _run_of(options))
    try:
        yield
    except (KeyboardInterrupt, SystemExit, MemoryError, Resumable):
        run = None
        raise
    finally:
        _CURRENT.reset(token)
        for path in run.checkpoints if run else ():
            _remove(path)


def is_cached() -> bool:
    """Where it is not, no key has to be worked out."""
    return _CURRENT.get() is not None


class Keeper:
    """For one batch of tasks at a time, from `found` to `let_go`."""

    def __init__(self, options: Options) -> None:
        self._run, self._megabytes = _CURRENT.get(), options.cache_size
        self._cache: Cache | None = None
        is_named = self._run is not None and self._run.is_named
        self._from = self._next_write = time.monotonic() + (0 if is_named else LONG)
        # By the clock that workers share.
        self.stored_from = time.time() + (0 if is_named else LONG) if self._run else math.inf
        self._found: list[str] = []
        self._has_changed = False
        self._waiting: list[tuple[str, Any]] = []
        self._asked = self._reused = self._written = 0
        self._trouble: str | None = None

    def found(self, tasks: Sequence[Task[Result]], kind: Any) -> dict[Task[Result], Finished[Result]]:
        keys = [task.key for task in tasks if task.key]
        if self._run is None or not keys:
            return {}
        path = self._run.folder / FILE
        if not self._run.is_named:
            path = path.with_stem(hashlib.sha256("".join(keys).encode()).hexdigest()[:32])
            self._run.checkpoints.add(path)
        self._cache, self._asked = Cache(path, self._megabytes), self._asked + len(keys)
        if not (self._cache.exists and (prefix := self._run.environment)):
            return {}
        stored = self._cache.read([prefix + key for key in keys], kind)
        probes = self._cache.read(
            [f"{prefix}{task.key}{_PROBE}" for task in tasks if needs_a_probe(task)], str
        )
        found: dict[Task[Result], Finished[Result]] = {}
        self._found = []
        for task in tasks:
            key = f"{prefix}{task.key}"
            if key in stored and (key + _PROBE in probes or not needs_a_probe(task)):
                found[task] = Finished(stored[key], probes.get(key + _PROBE))
                self._found.append(key)
        self._reused += len(found)
        if self._has_changed:
            self.forget()
            return {}
        return found

    def forget(self) -> None:
        """The user's code does not do what it did, so neither what was found nor a later batch is used."""
        if self._cache:
            self._cache.forget(self._found)
        self._reused -= len(self._found)
        self._has_changed = True

    def keep(self, task: Task[Result], finished: Finished[Result]) -> None:
        if not (self._cache and task.key) or supervision().has_cut:
            return
        if needs_a_probe(task):
            if finished.probed is None:
                return
            self._waiting.append((task.key + _PROBE, finished.probed))
        self._waiting.append((task.key, finished.result))
        self.flush()

    def flush(self) -> None:
        if not (self._run and self._cache and self._waiting and time.monotonic() >= self._next_write):
            return
        if not (self._run.is_named or self._cache.exists):
            _remove_abandoned(self._run.folder)
        if prefix := self._run.environment:
            self._cache.write([(prefix + key, result) for key, result in self._waiting])
            self._written += len(self._waiting)
        self._waiting, self._next_write = [], time.monotonic() + _BETWEEN_WRITES

    def let_go(self) -> None:
        """Before the results are handed out, since verdicts are then written into them."""
        self._next_write = self._from
        self.flush()
        if self._cache:
            self._cache.close()
            self._trouble = self._cache.trouble or self._trouble
        self._cache, self._waiting = None, []

    def close(self, announce: Announce) -> None:
        self.let_go()
        said = []
        if self._has_changed:
            said.append("Your code gives other results than it did, so the stored tasks were run again.")
        if self._reused:
            said.append(f"{self._reused:,} of {self._asked:,} tasks were finished in an earlier run.")
        if self._trouble:
            said.append(f"Finished tasks could not be kept ({self._trouble}).")
        elif self._written and isinstance(sys.exception(), KeyboardInterrupt | Resumable):
            said.append("The finished tasks are kept, and the same command goes on from them.")
        if said:
            announce([Inference(each, "--cache") for each in said])


def _run_of(options: Options) -> _Run | None:
    named = os.environ.get("DQTEST_CACHE") if options.cache is None else options.cache
    if named == OFF:
        return None
    if named:
        require_writable(Path(named), "--cache")
        return _Run(Path(named).absolute(), is_named=True)
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return _Run(Path(caches, "dqtest", "checkpoints").absolute(), is_named=False)


def _remove(checkpoint: Path) -> None:
    for path in (checkpoint, checkpoint.with_suffix(".sqlite-journal")):
        with suppress(OSError):
            path.unlink()


def _remove_abandoned(folder: Path) -> None:
    with suppress(OSError):
        for path in folder.glob("*.sqlite"):
            if path.stat().st_mtime < time.time() - _ABANDONED:
                _remove(path)
