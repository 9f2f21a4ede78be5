"""What a stored measurement is keyed by: the pickle of all that its task reads, the versions, and the bytes
of the user's source files.

The user's code is pickled by value, so that what it loaded on import counts too. Whatever cannot be vouched
for has no digest, and nothing is stored for it.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import pickle
import platform
import sys
import time
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from dqtest.execution.ambient import Ambient
from dqtest.execution.parcels import LEFT_AT_HOME, Pickler, by_value, is_installed, is_own, own_modules
from dqtest.options import OF_THE_MACHINE, OF_THE_RUN, Options

# Their objects pickle with all of their state. Another package may keep a model in a global, or on a server.
_LIBRARIES = {
    *sys.stdlib_module_names,
    *("sklearn", "_loss", "xgboost", "lightgbm", "catboost", "_catboost", "pandera", "dqtest", "cloudpickle"),
    *("numpy", "scipy", "pandas", "pyarrow", "pytz", "dateutil"),
}
_SCALARS = {str, bytes, int, float, bool, type(None)}
_MEMOISED = type(cache(int))
_OWN_CODE = "+own"  # ends the digest of anything that holds code of the user's


def digest_of(*things: object, without: Collection[str] = ()) -> str | None:
    """None if they cannot be pickled. `without` names the options that only choose which tasks there are."""
    try:
        return _Hasher(without).of(things)
    except (Exception, SystemExit):  # pickling runs the objects' own code
        return None


def key_from(*digests: str | None, about: object = None) -> str | None:
    """For one of many tasks, from digests that are known already."""
    key = digest_of(digests, about) if all(digests) else None
    if key and not has_own_code(key) and any(map(has_own_code, digests)):
        return key + _OWN_CODE
    return key


def has_own_code(digest: str | None) -> bool:
    return digest is not None and digest.endswith(_OWN_CODE)


def environment(started: float) -> str | None:
    """The versions, the libraries' settings and the user's source files. None if one changed in this run."""
    try:
        files = sorted(file for file in set(_source_files()) if file.is_file())
        sources = [hashlib.sha256(file.read_bytes()).digest() for file in files]
        if any(started < file.stat().st_mtime <= time.time() for file in files):
            return None
    except OSError:
        return None
    # The folders' names hold the versions, and listing them is far quicker than reading each.
    versions = sorted({found.name for folder in sys.path for found in Path(folder).glob("*.dist-info")})
    return digest_of(sys.version, platform.machine(), own_code(), versions, Ambient.here(), sources)


@cache
def own_code() -> str:
    """A checkout changes without a new version."""
    files = sorted(it for it in Path(__file__).parents[1].rglob("*.py") if it.parent.name != "presets")
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()


def _source_files() -> Iterator[Path]:
    """Also those that are not imported yet: a model may import one only when it meets a missing value."""
    for module in own_modules():
        yield (file := Path(str(module.__file__)).absolute())
        if file.name == "__init__.py" and "." not in module.__name__:
            yield from file.parent.rglob("*.py")
    for entry in map(os.path.abspath, sys.path):
        if is_installed(entry) or not os.path.isdir(entry):  # noqa: PTH112
            continue
        yield from Path(entry).glob("*.py")
        for folder in Path(entry).iterdir():
            if folder.name.isidentifier() and not is_installed(str(folder)):
                is_a_package = os.path.isfile(folder / "__init__.py")  # noqa: PTH113  It may be unreadable.
                yield from folder.glob("**/*.py" if is_a_package else "*.py")


class _Hasher(Pickler):
    """Its pickle is never loaded, so it leaves out what differs between processes that hold equal values."""

    def __init__(self, without: Collection[str]) -> None:
        self._without = {*without, *OF_THE_RUN, *OF_THE_MACHINE, *LEFT_AT_HOME}
        self._structure, self._values = hashlib.sha256(), hashlib.sha256()
        self._has_own_code = False
        super().__init__(SimpleNamespace(write=self._structure.update), pickle.HIGHEST_PROTOCOL)

    def of(self, thing: object) -> str:
        self.dump(thing)
        digest = hashlib.sha256(self._structure.digest() + self._values.digest()).hexdigest()
        return digest + _OWN_CODE if self._has_own_code else digest

    def persistent_id(self, thing: Any) -> object:
        """Takes by value what pickle would write by identity, in hash order, or with padding."""
        kind = type(thing)
        if kind in (str, bytes):
            self._values.update(marshal.dumps(thing, 2))
            return 0
        if kind in (set, frozenset):
            return [kind, *sorted(thing, key=repr)]
        if kind is not np.ndarray:
            return None
        if thing.dtype.names:
            return [str(thing.dtype), *(thing[name] for name in thing.dtype.names)]
        if thing.dtype.kind in "biufcmMSU":
            self._values.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
        elif set(map(type, cells := thing.ravel().tolist())) <= _SCALARS:
            self._values.update(marshal.dumps(cells, 2))
        else:
            return None
        return [thing.dtype.str, *thing.shape]

    def reducer_override(self, thing: Any) -> Any:
        kind: Any = type(thing)
        if kind is Options:
            kept = {name: value for name, value in vars(thing).items() if name not in self._without}
            return _described("options", kept | {"stated": thing.stated - self._without})
        if kind is FunctionType or issubclass(kind, type):
            return self._code(thing)
        if issubclass(kind, ModuleType) and is_own(thing):
            self._has_own_code = True
            return _described(thing.__name__, {k: v for k, v in vars(thing).items() if k[:2] != "__"})
        if issubclass(kind, ModuleType):
            _require_a_library(thing.__name__)
        elif kind in (BuiltinFunctionType, _MEMOISED):  # pickle writes only their names
            _require_a_library(thing.__module__ or "builtins")
        elif kind is cached_property:
            return _described("cached_property", [thing.func])
        elif kind.__module__.startswith("dqtest.") and (lazy := _cached_properties(kind)):
            return _described(kind, {name: value for name, value in vars(thing).items() if name not in lazy})
        return NotImplemented

    def _code(self, thing: Any) -> Any:
        module = sys.modules.get(thing.__module__)
        self._has_own_code |= not _is_a_library(thing.__module__ or "")
        with by_value([module] if module and is_own(module) else []):
            reduced = cloudpickle.Pickler.reducer_override(self, thing)
        if reduced is NotImplemented:
            _require_a_library(thing.__module__)
        elif not _has_source(thing, module):
            raise pickle.PicklingError(f"{thing.__qualname__} has no source file")
        elif isinstance(thing, type) and thing.__module__ != "builtins":  # cloudpickle gives it a random id
            members = {k: v for k, v in vars(thing).items() if k not in ("_abc_impl", "__slotnames__")}
            return _described(thing.__qualname__, [type(thing), thing.__bases__, members])
        return reduced


def _described(name: object, state: object) -> tuple[Any, ...]:
    """In the form of `__reduce__`, whose state may refer back to the object."""
    return str, (name,), state


@cache
def _cached_properties(kind: type) -> set[str]:
    """They follow from the other attributes, and which are filled depends on where the work ran."""
    members = (member for base in kind.__mro__ for member in vars(base).items())
    return {name for name, member in members if isinstance(member, cached_property)}


def _has_source(thing: Any, module: ModuleType | None) -> bool:
    if isinstance(thing, FunctionType):
        if Path(thing.__code__.co_filename).is_file():
            return True
        if "." not in thing.__qualname__:  # else it may be a method that a dataclass wrote
            return False
    return thing.__module__ == "builtins" or Path(getattr(module, "__file__", None) or "").is_file()


def _is_a_library(name: str) -> bool:
    # A model in an H2O cluster is only a name here.
    is_known = name.partition(".")[0] in _LIBRARIES and not name.startswith("dqtest.system.h2o")
    return is_known and not is_own(sys.modules.get(name))


def _require_a_library(name: str) -> None:
    if not _is_a_library(name):
        raise pickle.PicklingError(f"{name} may hold state that its pickle lacks")
