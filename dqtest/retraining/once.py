"""Work that several threads may ask for, and that only the first one does."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Once(Generic[Value]):
    def __init__(self, most: int | None = None) -> None:
        """Beyond `most` values, the one that was asked for longest ago is forgotten."""
        self._most, self._lock = most, threading.Lock()
        self._slots: dict[Hashable, tuple[threading.Lock, list[Value]]] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            lock, found = self._slots[key] = self._slots.pop(key, (threading.Lock(), []))
            if self._most is not None and len(self._slots) > self._most:
                del self._slots[next(iter(self._slots))]
        with lock:
            if not found:
                found.append(make())
        return found[0]
