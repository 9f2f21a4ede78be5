"""Work that several threads may ask for, and that only the first one does."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

Value = TypeVar("Value")


class Once(Generic[Value]):
    def __init__(self, most: int | None = None) -> None:
        """Beyond `most` values, the one that was asked for longest ago is forgotten."""
        self._most, self._lock = most, threading.Lock()
        self._slots: dict[Hashable, tuple[threading.Lock, list[Value]]] = {}

    def __reduce__(self) -> tuple[type[Once[Value]], tuple[int | None]]:
        """A worker starts with none of the values."""
        return Once, (self._most,)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            lock, found = self._slots[key] = self._slots.pop(key, (threading.Lock(), []))
            if self._most is not None and len(self._slots) > self._most:
                del self._slots[next(iter(self._slots))]
        with lock:
            if not found:
                found.append(make())
        return found[0]


class Latest(Generic[Value]):
    """As `Once`, but a value is kept only while it is the last that some thread asked for."""

    def __init__(self) -> None:
        self._lock, self._held = threading.Lock(), threading.local()
        self._slots: WeakValueDictionary[Hashable, Once[Value]] = WeakValueDictionary()

    def __reduce__(self) -> tuple[type[Latest[Value]], tuple[()]]:
        return Latest, ()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            slot = self._held.slot = self._slots.setdefault(key, Once())
        return slot.get(None, make)
