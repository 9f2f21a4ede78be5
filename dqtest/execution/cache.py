"""Finished tasks on disk, as JSON in one SQLite file. It can fail in any way, and the run goes on."""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from dqtest.arrays import Array

_BUSY_TIMEOUT = 10
_SEAL = 16  # bytes
_KEPT_SHARE = 0.8  # of the limit, after making room


class _FromLists:
    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(np.array)


Numbers = Annotated[Array, _FromLists()]  # an array in a task's result


class Cache:
    def __init__(self, path: Path, megabytes: float) -> None:
        self._path, self._limit = path, megabytes * 1e6
        self._connection: sqlite3.Connection | None = None
        self.trouble: str | None = None

    @property
    def exists(self) -> bool:
        return os.path.isfile(self._path)  # noqa: PTH113  It answers even where the folder may not be read.

    def read(self, keys: Sequence[str], kind: Any) -> dict[str, Any]:
        """Those of the entries that are there, whole, and of that kind."""
        found: dict[str, Any] = {}

        def look_up(store: sqlite3.Connection) -> None:
            for key in keys:
                for (entry,) in store.execute("select entry from tasks where key = ?", [key]).fetchall():
                    if isinstance(entry, bytes) and entry[:_SEAL] == _seal(key, entry[_SEAL:]):
                        found[key] = _reader(kind)(json.loads(zlib.decompress(entry[_SEAL:])))
            store.executemany("update tasks set used = ? where key = ?", ((time.time(), it) for it in found))

        if self.exists:
            self._in_a_transaction(look_up)
        return found

    def write(self, results: Sequence[tuple[str, Any]]) -> None:
        packed = [(key, zlib.compress(as_json(it).encode(), 1)) for key, it in results]

        def add(store: sqlite3.Connection) -> None:
            rows = [(key, time.time(), _seal(key, entry) + entry) for key, entry in packed]
            store.executemany("insert or replace into tasks values (?, ?, ?)", rows)
            if _size(store) > self._limit:
                oldest = "delete from tasks where key in (select key from tasks order by used limit 20)"
                while _size(store) > _KEPT_SHARE * self._limit and store.execute(oldest).rowcount:
                    pass

        self._in_a_transaction(add)

    def forget(self, keys: Sequence[str]) -> None:
        def delete(store: sqlite3.Connection) -> None:
            store.executemany("delete from tasks where key = ?", ([key] for key in keys))

        self._in_a_transaction(delete)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _in_a_transaction(self, work: Callable[[sqlite3.Connection], None]) -> None:
        try:
            with self._connection or self._open() as store:
                work(store)
        except (OSError, sqlite3.Error) as error:
            self.close()
            code = getattr(error, "sqlite_errorcode", 0)
            if code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with suppress(OSError):
                    self._path.unlink()
            elif code != sqlite3.SQLITE_READONLY_DBMOVED:  # the same run, beside this one, has ended
                self.trouble = f"{self._path}: {getattr(error, 'strerror', None) or error}"

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._connection = sqlite3.connect(self._path, timeout=_BUSY_TIMEOUT)
        # The journal undoes what a kill interrupts. After a power cut, the seals show the damage.
        self._connection.executescript(
            """pragma auto_vacuum = full; pragma synchronous = off;
            create table if not exists tasks (key text primary key, used real, entry blob);
            create index if not exists by_use on tasks (used);"""
        )
        return self._connection


def as_json(result: Any) -> str:
    return json.dumps(result, default=_plain)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else vars(value)


def _seal(key: str, entry: bytes) -> bytes:
    return hashlib.sha256(key.encode() + entry).digest()[:_SEAL]


def _size(store: sqlite3.Connection) -> int:
    pages, free, size = (
        store.execute(f"pragma {it}").fetchone()[0] for it in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validate_python
