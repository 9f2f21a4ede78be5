"""Keeps the user's paths pointing where they did, although a model may change the working directory."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

from dqtest.calls import called_name, is_synthetic
from dqtest.errors import DqtestError
from dqtest.mlflow_calls import MODEL_URI
from dqtest.options import DECLARED, Options

_MODULE_OBJECT = re.compile(r"[\w.]+(?<!\.py):[\w.]+")
_FILE_STEP = re.compile(r"\.py:|^[^:=]*\.[a-zA-Z]+$")
_START: ContextVar[Path | None] = ContextVar("start", default=None)


class Places:
    """Puts a folder before every path among the model, the data and the options."""

    def __init__(self, folder: Path, data_folder: Path | None = None, *, expands_home: bool = False) -> None:
        self._folder, self._data_folder = folder, data_folder or folder
        self._expands_home = expands_home
        self._as_given: dict[str, str] = {}

    def of_options(self, options: Options) -> Options:
        """But for a metric and corruptions, which a report records as given: see `starting_folder`."""
        names = DECLARED.keys() - {"metric", "corruptions"}
        return replace(options, **{name: self.of(name, getattr(options, name)) for name in names})

    def of(self, name: str, value: Any) -> Any:
        """`name` is an option's, or model or data."""
        if name in DECLARED and DECLARED[name].many and value:
            return tuple(self._of_one(name, item) for item in value)
        return self._of_one(name, value)

    def shorten(self, error: DqtestError) -> None:
        """Gives the paths in its message as the user wrote them."""
        for whole, given in self._as_given.items():
            error.cause, error.fix = error.cause.replace(whole, given), error.fix.replace(whole, given)

    def _of_one(self, name: str, given: Any) -> Any:
        if name in ("cleaner", "cleaners", "treatments"):
            return self._chain(given)
        if not isinstance(given, str | os.PathLike):
            return given
        if name in ("data", "train", "also_data") and not is_synthetic(given):
            return self._under(self._data_folder, given)
        if name in ("model", "also", "schema", "fit") and self._is_a_file(given):
            return str(self._under(self._folder, given))
        if name in ("metric", "corruptions") and ".py:" in str(given):
            return str(self._under(self._folder, given))
        if name in ("code", "snapshot", "cache", "out") and isinstance(given, Path):
            return self._under(self._folder, given)
        return given

    def _is_a_file(self, given: Any) -> bool:
        text = str(given)
        if called_name(given):  # a built-in model, unless a file has its name
            path = self._folder / text.partition("(")[0]
            return path.is_file() or (path / "MLmodel").is_file()
        return not (MODEL_URI.match(text) or _MODULE_OBJECT.fullmatch(text))

    def _chain(self, chain: Any) -> Any:
        """Steps that are files become paths, since a folder's name may hold a plus sign."""
        if isinstance(chain, tuple | list):
            return tuple(map(self._chain, chain))
        if isinstance(chain, os.PathLike):
            return self._under(self._folder, chain)
        if not isinstance(chain, str):
            return chain
        parts = [part.strip() for part in chain.split("+")]
        steps = [self._under(self._folder, part) if _FILE_STEP.search(part) else part for part in parts]
        if steps == parts:
            return chain
        return tuple(steps) if len(steps) > 1 else steps[0]

    def _under(self, folder: Path, given: Any) -> Path:
        path = folder / (Path(given).expanduser() if self._expands_home else given)
        if Path(given).parts:
            self._as_given[str(path).partition(".py:")[0]] = str(Path(given)).partition(".py:")[0]
        return path


@contextmanager
def from_here() -> Iterator[Places]:
    """While it lasts, the model may work in any folder. After it, this one is the working directory again."""
    from dqtest.execution.parcels import is_own

    start, imported = Path.cwd(), set(sys.modules)
    places, token = Places(start), _START.set(start)
    try:
        yield places
    except DqtestError as error:
        places.shorten(error)
        raise
    finally:
        _START.reset(token)
        if not _is_the_working_directory(start):
            os.chdir(start)
            # A module that moved on import has to move again for the next run.
            for name in sys.modules.keys() - imported:
                if is_own(sys.modules[name]):
                    del sys.modules[name]


def starting_folder() -> Path:
    """The working directory as the run began."""
    return _START.get() or Path.cwd()


def _is_the_working_directory(folder: Path) -> bool:
    try:
        return Path.cwd() == folder
    except FileNotFoundError:  # the model went to a folder that is gone
        return False
