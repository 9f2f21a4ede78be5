"""The user's own code: objects named as `module:name`, and the classes of a pickle that a script wrote."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import re
import symtable
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from dqtest.errors import DqtestError, first_line
from dqtest.options import Options

_REFERENCE = re.compile(r"(?P<source>.+\.py|[\w.]+):(?P<name>[\w.]+)")
_SETTING = re.compile(r"sys\.path\.|(\w+\.)?set_(config|option)\(")
_WRITES = re.compile(r"to_|save|dump|write|log")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and bool(_REFERENCE.fullmatch(text))


def load_object(reference: str) -> Any:
    """The object named by `module:name` or `file.py:name`."""
    source, _, name = reference.rpartition(":")
    make_importable(Path.cwd())
    try:
        module = _run_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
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
        sys.modules["__main__"] = _Script(path).module
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class _Script:
    """Runs only the statements that a name needs. The whole script might train, and overwrite the model."""

    def __init__(self, path: Path) -> None:
        try:
            statements = ast.parse(path.read_bytes(), path).body
        except (OSError, SyntaxError, ValueError) as error:
            raise DqtestError(
                f"Could not read --code {path} ({first_line(error)}).",
                "Give the Python file that defines the model's classes.",
            ) from error
        make_importable(path.parent)
        self._path, self._waiting = path, statements
        self._imported = {name for each in statements if _is_import(each) for name in _names(each)[0]}
        self.module = sys.modules[_module_name(path)] = ModuleType(_module_name(path))
        vars(self.module).update(__file__=str(path), __getattr__=self._define)

    def _define(self, name: str) -> Any:
        needed, chosen = {name}, set()
        if name.startswith("__"):  # the import system looks for such names in any module
            raise AttributeError(name)
        while new := [each for each in self._waiting if each not in chosen and self._serves(each, needed)]:
            chosen.update(new)
            needed.update(*(_names(each)[1] for each in new))
        program = ast.Module([each for each in self._waiting if each in chosen], [])
        self._waiting = [each for each in self._waiting if each not in chosen]
        try:
            exec(compile(program, self._path, "exec", dont_inherit=True), vars(self.module))
        except (Exception, SystemExit) as error:
            raise DqtestError(
                f"--code {self._path} failed while defining {name} ({first_line(error)}).",
                "Run dqtest in the script's own folder and environment.",
            ) from error
        if name not in vars(self.module):
            raise DqtestError(
                f"--code {self._path} does not define {name!r}.",
                "Give the file that defines it, outside any `if __name__` block.",
            )
        return vars(self.module)[name]

    def _serves(self, statement: ast.stmt, needed: set[str]) -> bool:
        """Whether it binds or changes a needed name, or sets up the interpreter."""
        if isinstance(statement, ast.ImportFrom) and (
            statement.module == "__future__" or statement.names[0].name == "*"
        ):
            return True
        if isinstance(statement, ast.Expr) and _SETTING.match(ast.unparse(statement)):
            return True
        if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
            return False
        return not needed.isdisjoint(_names(statement)[0] | (set(_changed(statement)) - self._imported))


def _names(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """The global names that a statement binds, and those that it or anything inside it reads."""
    top = symtable.symtable(ast.unparse(statement), "", "exec")
    bound = {each.get_name() for each in top.get_symbols() if each.is_assigned() or each.is_imported()}
    tables, read = [top], set()
    for table in tables:
        tables += table.get_children()
        symbols = [each for each in table.get_symbols() if each.is_referenced()]
        read |= {each.get_name() for each in symbols if table is top or each.is_global()}
    return bound, read


def _changed(statement: ast.AST) -> Iterator[str]:
    """The names whose objects it changes in place, as `RATES["EU"] = 2` and `RATES.update(more)` do."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return
    target: ast.AST | None = None
    if isinstance(statement, ast.Subscript | ast.Attribute) and isinstance(statement.ctx, ast.Store):
        target = statement
    elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        called = statement.value.func
        target = called if isinstance(called, ast.Attribute) and not _WRITES.match(called.attr) else None
    if target is not None:
        yield re.split(r"\W", ast.unparse(target))[0]
    for child in ast.iter_child_nodes(statement):
        yield from _changed(child)


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _module_name(path: Path) -> str:
    return f"_dqtest_user_{path.stem}"


def _run_file(path: Path) -> ModuleType:
    make_importable(path.parent)
    spec = importlib.util.spec_from_file_location(_module_name(path), path)
    assert spec and spec.loader, "a .py file always has a loader"
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
