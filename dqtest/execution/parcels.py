"""What travels to a worker: the shared objects once, and then tasks that only point at them."""

from __future__ import annotations

import io
import pickle
import site
import sys
import sysconfig
import threading
from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import partial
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
_LEFT_AT_HOME = {"scheduler": None, "train": None, "schema": None, "also": (), "also_data": ()}
_REDUCERS[Options] = lambda it: (partial(Options, **vars(it) | _LEFT_AT_HOME), ())


class Unsendable(Exception):
    """The system cannot be copied to another process, or its copy answers differently."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    dispatch_table = ChainMap(_REDUCERS, *cloudpickle.Pickler.dispatch_table.maps)  # noqa: RUF012


def dumps(thing: object, shared: Sequence[object] = ()) -> bytes:
    pickler = _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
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
    known = cloudpickle.list_registry_pickle_by_value()
    modules = [each for each in _own_modules() if each.__name__ not in known]
    for each in modules:
        cloudpickle.register_pickle_by_value(each)
    try:
        return dumps(thing)
    finally:
        for each in modules:
            cloudpickle.unregister_pickle_by_value(each)


def _own_modules() -> list[ModuleType]:
    homes = (*sysconfig.get_paths().values(), *site.getsitepackages(), site.getusersitepackages())
    installed = tuple(str(each) for each in (*homes, Path(__file__).parents[1]) if each != sys.prefix)
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and isinstance(file := vars(module).get("__file__"), str)
        and file.endswith(".py")
        and not file.startswith(installed)
        and name == module.__name__ != "__main__"
    ]
