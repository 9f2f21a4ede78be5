"""What travels to a worker: the shared objects once, and then tasks that only point at them."""

from __future__ import annotations

import io
import os
import pickle
import site
import sys
import sysconfig
import threading
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from dqtest.options import Options

# A lock guards what happens in one process, so a copy gets one that is free.
_REDUCERS: dict[type, Callable[[Any], Any]] = {
    type(make()): lambda _, make=make: (make, ())  # type: ignore[misc]
    for make in (threading.Lock, threading.RLock, threading.Event)
}
LEFT_AT_HOME = {"scheduler": None, "train": None, "schema": None, "also": (), "also_data": ()}
_REDUCERS[Options] = lambda it: (partial(Options, **vars(it) | LEFT_AT_HOME), ())


class Unsendable(Exception):
    """The system cannot be copied to another process, or its copy answers differently."""


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    dispatch_table = ChainMap(_REDUCERS, *cloudpickle.Pickler.dispatch_table.maps)  # noqa: RUF012


def dumps(thing: object, shared: Sequence[object] = ()) -> bytes:
    pickler = Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    if places := {id(each): place for place, each in enumerate(shared)}:
        pickler.persistent_id = lambda each: places.get(id(each))
    pickler.dump(thing)
    return file.getvalue()


def loads(packed: bytes, shared: Sequence[object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return shared[place]

    return Unpickler(io.BytesIO(packed)).load()


def with_own_code(thing: object) -> bytes:
    """Code that is not installed goes by value: a worker may lack its file, and importing it may do harm."""
    with by_value(own_modules()):
        return dumps(thing)


@contextmanager
def by_value(modules: Sequence[ModuleType]) -> Iterator[None]:
    known = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in known]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def own_modules() -> list[ModuleType]:
    loaded = list(sys.modules.items())
    return [module for name, module in loaded if is_own(module) and name == module.__name__ != "__main__"]


def is_own(module: object) -> bool:
    """Whether it is from a Python file of the user's."""
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return isinstance(file, str) and file.endswith(".py") and not is_installed(file)


def is_installed(path: str) -> bool:
    return (path + os.sep).startswith(_homes())


@cache
def _homes() -> tuple[str, ...]:
    homes = (*sysconfig.get_paths().values(), *site.getsitepackages(), site.getusersitepackages())
    return tuple(f"{home}{os.sep}" for home in (*homes, Path(__file__).parents[1]) if home != sys.prefix)
