"""The user's own code: objects named as `module:name`, and the classes of a pickle that a script wrote."""

from __future__ import annotations

import ast
import importlib
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from dqtest.errors import DqtestError, first_line
from dqtest.execution.parcels import is_own
from dqtest.options import Options
from dqtest.system.definitions import Definitions
from dqtest.system.guarded import require_nothing_set_for
from dqtest.system.places import starting_folder
from dqtest.system.read_only import WouldWrite, read_only
from dqtest.system.scripts import Script

_REFERENCE = re.compile(r"(?P<source>.+\.py|[\w.]+):(?P<name>[\w.]+)")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and bool(_REFERENCE.fullmatch(text))


def load_object(reference: str) -> Any:
    """The object named by `module:name` or `file.py:name`."""
    source, _, name = reference.rpartition(":")
    make_importable(start := starting_folder())
    try:
        module = _run_file(start / source) if source.endswith(".py") else importlib.import_module(source)
        return attrgetter(name)(module)
    except (Exception, SystemExit) as error:
        raise DqtestError(
            f"Could not load {reference} ({first_line(error)}).",
            f"Check that {source} can be imported from this folder, and that it defines {name}.",
        ) from error


def with_code_loaded(options: Options) -> Options:
    def loaded(item: Any) -> Any:
        return load_object(item) if is_reference(item) else item

    return replace(
        options, metric=loaded(options.metric), corruptions=tuple(map(loaded, options.corruptions))
    )


def make_importable(folder: Path) -> None:
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))


@contextmanager
def importing_from(folders: Sequence[Path]) -> Iterator[None]:
    """While it lasts, a module in these folders wins over one of its name from another of the user's."""
    folders = [each.resolve() for each in folders]
    homes = {
        each.relative_to(folder).parts[0].removesuffix(".py"): each
        for folder in reversed(folders)
        for each in [*folder.glob("*.py"), *folder.glob("*/__init__.py")]
        if each != folder / "__main__.py"
    }
    installed = [
        Path(sys.prefix).resolve(),
        Path(sys.base_prefix).resolve(),
        Path(__file__).resolve().parents[1],
    ]

    def is_a_namesake(name: str) -> bool:
        loaded = Path(getattr(sys.modules.get(name), "__file__", None) or homes[name]).resolve()
        return loaded != homes[name].resolve() and not any(map(loaded.is_relative_to, installed))

    namesakes = set(filter(is_a_namesake, homes))
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in namesakes}
    sys.path[:0] = map(str, folders)
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(str(folder))
        for name in [name for name in sys.modules if name.split(".")[0] in namesakes]:
            del sys.modules[name]
        sys.modules.update(hidden)


@contextmanager
def as_main(path: Path | None) -> Iterator[None]:
    """While it lasts, what a pickle asks of `__main__` comes from the file."""
    main = sys.modules["__main__"]
    if path is not None:
        sys.modules["__main__"] = _Script(path.absolute()).main
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class _Script:
    """Stands in for `__main__`. Nothing in the file runs until a pickle asks for a name."""

    def __init__(self, path: Path) -> None:
        try:
            self._tree = ast.parse(path.read_bytes(), path)
        except (OSError, SyntaxError, ValueError) as error:
            raise DqtestError(
                f"Could not read --code {path} ({first_line(error)}).",
                "Give the Python file that defines the model's classes.",
            ) from error
        make_importable(path.parent)
        self._path = path
        self._module: ModuleType | None = None
        self._definitions: Definitions | None = None
        self.main = ModuleType("__main__")
        vars(self.main).update(__getattr__=self._get)

    def _get(self, name: str) -> Any:
        if name.startswith("__"):  # the import system looks for such names in any module
            raise AttributeError(name)
        try:
            with importing_from([self._path.parent]):
                defined = vars(self._defining(name))
        except DqtestError:
            raise
        except WouldWrite as place:
            raise DqtestError(
                f"--code {self._path} cannot define {name} without {place}, which could change your files.",
                'Put all that writes a file or starts a program under `if __name__ == "__main__":`.',
            ) from None
        except (Exception, SystemExit) as error:
            raise DqtestError(
                f"--code {self._path} failed while defining {name} ({first_line(error)}).",
                "Run dqtest in the script's own folder and environment.",
            ) from error
        if name not in defined:
            raise DqtestError(
                f"--code {self._path} does not define {name!r}.",
                "Give the file that defines it, outside any `if __name__` block.",
            )
        if self._script.guarded:
            require_nothing_set_for(name, self._script)
        vars(self.main)[name] = defined[name]
        return defined[name]

    @cached_property
    def _script(self) -> Script:
        return Script(self._path, self._tree)

    def _defining(self, name: str) -> ModuleType:
        if self._module is None:
            self._module = self._imported()
        if self._module is None:
            self._module = _new_module(self._path)
            self._definitions = Definitions(self._script, self._module)
        if self._definitions:
            with read_only():
                self._definitions.define(name)
        return self._module

    def _imported(self) -> ModuleType | None:
        """None unless a guard keeps the script from writing."""
        if not self._script.guarded or self._script.first_save(self._script.above):
            return None
        before = set(sys.modules)
        try:
            with read_only():
                _execute(self._path, module := _new_module(self._path))
        except WouldWrite:
            # A module may have caught the stop and gone on another way.
            for name in [name for name in sys.modules.keys() - before if is_own(sys.modules[name])]:
                del sys.modules[name]
            return None
        return module


def _run_file(path: Path) -> ModuleType:
    make_importable(path.parent)
    with importing_from([path.parent]):
        _execute(path, module := _new_module(path))
    return module


def _new_module(path: Path) -> ModuleType:
    module = ModuleType(f"_dqtest_user_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    return module


def _execute(path: Path, module: ModuleType) -> None:
    # From the source: a cached .pyc hides an edit that was made within a second and keeps the file's size.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
