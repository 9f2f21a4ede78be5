"""A digest of all that decides a result: data, fitted state, code, and the versions of the libraries.

Library code counts by its name and version. Any other Python code counts by its bytecode and by all that
it refers to. What could reach outside of that, to a file, the clock or a service, has no digest.
"""

from __future__ import annotations

import dis
import hashlib
import logging
import marshal
import platform
import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np
import pandas as pd

from dqtest.execution.ambient import Ambient

_LIBRARIES = {
    *("sklearn", "_loss", "xgboost", "lightgbm", "catboost", "_catboost", "pandera", "dqtest"),
    *("numpy", "scipy", "pandas", "builtins", "abc", "collections", "copy", "copyreg", "dataclasses"),
    *("datetime", "decimal", "enum", "functools", "_functools", "itertools", "math", "operator", "_operator"),
    *("re", "string", "typing", "unicodedata", "warnings", "_warnings", "zoneinfo", "pytz", "dateutil"),
}
_OUTSIDE = re.compile(
    r"read_\w+|load\w*|fetch\w*|open|input|fromfile|genfromtxt|memmap|environ|get_option|now|today|utcnow"
    r"|eval|exec|__import__|globals|query|HDFStore|ExcelFile"
)
_MAY_READ = {"Booster", "DMatrix", "Dataset", "Pool"}  # as objects they are state, but a call can take a path
_SAID = ("now", "today", "model_file", "init_model", "xgb_model")
_PLAIN = {str, bytes, int, float, bool, complex, type(None)}
_NO_BEARING = (logging.Logger, type(threading.Lock()), GetSetDescriptorType, MemberDescriptorType)
_BOOKKEEPING = re.compile(
    r"__(doc|slotnames|annotations|dataclass_\w+|firstlineno|orig_bases|parameters)__|_abc_impl"
)


class _Unknowable(Exception):
    pass


def digest_of(*things: object) -> str | None:
    """None if any of them has none."""
    try:
        return _Digester().of((_environment(), tuple(Ambient.here()), things)).hex()
    except Exception:  # whatever cannot be taken apart cannot be vouched for
        return None


def key_from(*digests: str | None, about: object = None) -> str | None:
    """For one of many tasks, from digests that are known already."""
    with suppress(Exception):
        return _Digester().of((digests, about)).hex() if all(digests) else None
    return None


@cache
def own_code() -> str:
    """A checkout changes without a new version."""
    files = sorted(it for it in Path(__file__).parents[1].rglob("*.py") if it.parent.name != "presets")
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()


@cache
def _environment() -> str:
    # The folders' names hold the versions, and listing them is far quicker than reading each.
    installed = sorted({each.name for folder in sys.path for each in Path(folder).glob("*.dist-info")})
    return hashlib.sha256(repr([sys.version, platform.machine(), own_code(), installed]).encode()).hexdigest()


class _Digester:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, bytes]] = {}  # the object is held, so that its id stays its own

    def of(self, thing: Any) -> bytes:
        if type(thing) in _PLAIN:
            return hashlib.sha256(marshal.dumps(thing, 2)).digest()
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, hashlib.sha256(b"cycle %d" % len(self._seen)).digest()
            if (
                isinstance(thing, np.ndarray)
                and type(thing) is np.ndarray
                and thing.dtype.kind in "biufcmMSU"
            ):
                digest = hashlib.sha256(f"{thing.dtype}{thing.shape}".encode())
                digest.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
            elif type(thing) in (list, tuple) and set(map(type, thing)) <= _PLAIN:
                digest = hashlib.sha256(marshal.dumps(thing, 2))
            else:
                digest = hashlib.sha256(b"".join(map(self.of, [type(thing).__name__, *self._parts(thing)])))
            self._seen[id(thing)] = thing, digest.digest()
        return self._seen[id(thing)][1]

    def _parts(self, thing: Any) -> Iterator[Any]:
        if type(thing) in (list, tuple):
            yield from thing
        elif type(thing) in (dict, MappingProxyType):
            yield from (list(thing), list(thing.values()))
        elif type(thing) in (set, frozenset):
            yield from sorted(map(self.of, thing))
        elif isinstance(thing, pd.DataFrame):
            yield from (thing.columns, thing.index, *(values.array for _, values in thing.items()))
        elif isinstance(thing, pd.Series):
            yield from (thing.name, thing.index, thing.array)
        elif isinstance(thing, pd.api.extensions.ExtensionArray):
            cells = np.asarray(getattr(thing, "asi8", thing))  # moments as whole numbers, not as objects
            yield from (repr(thing.dtype), getattr(thing, "categories", None), cells)
            # As floats, large whole numbers beside a gap would lose digits.
            yield (
                thing.astype(object)
                if pd.api.types.is_integer_dtype(thing.dtype) and thing.isna().any()
                else None
            )
        elif type(thing) is np.ndarray:  # records have padding, which holds anything
            yield from (thing.shape, str(thing.dtype))
            yield from (
                [thing[name] for name in thing.dtype.names] if thing.dtype.names else [thing.ravel().tolist()]
            )
        elif not (thing is time.sleep or thing is Ellipsis or isinstance(thing, _NO_BEARING)):
            yield from _code_or_state(thing)


def _code_or_state(thing: Any) -> Iterator[Any]:
    if isinstance(thing, ModuleType):
        yield _library_name(thing.__name__, "")
    elif isinstance(thing, type):
        if _is_a_library(thing.__module__):
            yield _library_name(thing.__module__, thing.__qualname__)
        elif not thing.__flags__ & 1 << 9 or thing.__flags__ & 1 << 8:  # it is compiled
            raise _Unknowable
        else:
            yield thing.__bases__
            yield {name: it for name, it in vars(thing).items() if not _BOOKKEEPING.fullmatch(name)}
    elif isinstance(thing, FunctionType):
        yield from _function(thing)
    elif isinstance(thing, MethodType):
        own = getattr(thing.__self__, thing.__name__, None) == thing  # its class then stands for its code
        yield from (thing.__name__ if own else thing.__func__, thing.__self__)
    elif isinstance(thing, property | staticmethod | classmethod | cached_property):
        yield from (getattr(thing, name, None) for name in ("fget", "fset", "__func__", "func"))
    elif isinstance(thing, np.ufunc | BuiltinFunctionType):
        home = getattr(thing, "__self__", None)
        is_bound = home is not None and not isinstance(home, ModuleType)
        module = "builtins" if is_bound else getattr(thing, "__module__", None) or "numpy"
        yield from (_library_name(module, thing.__name__), home if is_bound else None)
    else:
        # What pickle would store, which a class has to keep whole.
        reduced = thing.__reduce_ex__(4)
        if isinstance(reduced, str):
            yield _library_name(thing.__module__, reduced)
        else:
            yield from (type(thing), *(list(it) if isinstance(it, Iterator) else it for it in reduced))


def _function(function: FunctionType) -> Iterator[Any]:
    module, code = function.__globals__.get("__name__", ""), function.__code__
    if _is_a_library(module):
        yield _library_name(module, code.co_qualname)
    else:
        yield from _bytecode(code, function.__globals__)
    if not _is_a_library(module) or "<" in code.co_qualname:
        yield from (function.__defaults__, function.__kwdefaults__, vars(function))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is empty
                yield cell.cell_contents


def _bytecode(code: CodeType, known: Mapping[str, Any]) -> Iterator[Any]:
    steps = list(dis.get_instructions(code))
    # Among the constants are the names of keyword arguments, and the "now" of a timestamp.
    constants = [
        it for each in code.co_consts for it in (each if type(each) is tuple else [each]) if it in _SAID
    ]
    if constants or _MAY_READ & {*code.co_names} or any(map(_OUTSIDE.fullmatch, code.co_names)):
        raise _Unknowable
    for kind, name in product((pd.DataFrame, pd.Series, pd.Index), code.co_names):
        added = getattr(kind, name, None)  # an accessor or a method that the user has put on pandas
        if isinstance(added, type | FunctionType) and not _is_a_library(added.__module__):
            yield added
    yield from (code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_argcount)
    for each in code.co_consts:
        yield list(_bytecode(each, known)) if isinstance(each, CodeType) else each
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            yield _library_name(step.argval, "")
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in known:
            value = known[step.argval]
            # Of a module, only what is taken from it counts.
            for after in steps[place + 1 : place + 5]:
                if not (isinstance(value, ModuleType) and after.opname in ("LOAD_ATTR", "LOAD_METHOD")):
                    break
                value = getattr(value, after.argval)
            yield value


def _is_a_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _library_name(module: str, name: str) -> str:
    # A model in an H2O cluster is only a name here.
    if not _is_a_library(module) or module.startswith("dqtest.system.h2o") or _OUTSIDE.fullmatch(name):
        raise _Unknowable
    package = sys.modules.get(module.partition(".")[0])
    return f"{module}:{name} {getattr(package, '__version__', '')}"
