"""Takes definitions from a script that would train or write again if it were imported.

Only its imports and the statements that define a name are run. That is sound only if the rest merely reads
what they define, so every use that is not on a short list of plain reads is refused.
"""

from __future__ import annotations

import ast
import inspect
import re
import symtable
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import FunctionType, ModuleType, NoneType
from typing import Any

from dqtest.errors import DqtestError
from dqtest.execution.parcels import is_own
from dqtest.system.read_only import WouldWrite
from dqtest.system.scripts import Script, run_at_once

_SETTING = re.compile(r"sys\.path\.|(\w+\.)?set_(config|option)\(")
_OUTPUT = re.compile(r"print|(warnings|logging)\.\w+")
# They reach a variable without naming it, or change the whole process.
_INDIRECT = re.compile(
    r"globals|locals|vars|exec|eval|(set|del)attr|modules|import_module|__(?!(init|name|file)__)\w+__"
    r"|chdir|environ|putenv|set_(config|option)|seterr|setlocale|register(_\w+_accessor)?|patch(_\w+)?"
)
_READING_METHODS = {"get", "items", "keys", "values", "copy", "index", "count"}
_READING_CALLS = {
    *("len", "list", "tuple", "set", "dict", "sorted", "enumerate", "zip", "print"),
    *("fillna", "map", "isin", "replace", "rename", "astype", "drop", "dropna", "reindex"),
}
_READING_NODES = (ast.Compare, ast.BinOp, ast.For, ast.comprehension, ast.Starred, ast.FormattedValue)
_CONSTANTS = (str, bytes, int, float, complex, NoneType, range, re.Pattern, Path, Enum, property)


class _Statement:
    """One at the top of the script."""

    def __init__(self, node: ast.stmt) -> None:
        self.node, self.line = node, node.lineno
        self.is_import = isinstance(node, ast.Import | ast.ImportFrom)
        self.is_setup = self.is_import or (isinstance(node, ast.Expr) and bool(_SETTING.match(self.text)))
        at_once = list(run_at_once(node))
        calls = [ast.unparse(part.func) for part in at_once if isinstance(part, ast.Call)]
        self.calls = any(not _OUTPUT.fullmatch(name) for name in calls)
        self.is_plain_function = isinstance(node, ast.FunctionDef) and not (node.decorator_list or calls)
        self.defines = not calls or isinstance(
            node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign | ast.AugAssign
        )
        top = symtable.symtable(self.text, "", "exec")
        self.writes = {
            name.get_name() for name in top.get_symbols() if name.is_assigned() or name.is_imported()
        }
        self.writes |= {_root(part) for part in at_once if _is_a_store(part) and not self.is_a_definition}
        tables, self.reads = [top], set[str]()
        for table in tables:
            tables += table.get_children()
            used = [name for name in table.get_symbols() if name.is_referenced()]
            self.reads |= {name.get_name() for name in used if table is top or name.is_global()}
        if isinstance(node, ast.ClassDef):  # in its body, `RATE = RATE` reads the global
            names = [part for part in at_once if isinstance(part, ast.Name)]
            self.reads |= {name.id for name in names if isinstance(name.ctx, ast.Load)}

    @cached_property
    def text(self) -> str:
        return ast.unparse(self.node)

    @property
    def is_a_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.ClassDef)


class Definitions:
    def __init__(self, script: Script, module: ModuleType) -> None:
        self._script, self._path, self._namespace = script, script.path, vars(module)
        self._statements = [_Statement(node) for node in script.above]
        self._has_run: list[_Statement] = []
        self._imported: set[str] = set()
        self._from_own_modules: set[str] = set()

    def define(self, name: str) -> None:
        """Puts it in the module, if the script defines it."""
        setup = [statement for statement in self._statements if statement.is_setup]
        needed, chosen = self._reached({name}.union(*(statement.reads for statement in setup)))
        chosen = [statement for statement in chosen if statement.defines]
        to_run = [statement for statement in self._statements if statement in (*chosen, *setup)]
        skipped = [
            statement
            for statement in self._statements
            if statement not in (*to_run, *self._has_run) and not statement.is_plain_function
        ]
        for statement in skipped:
            if changed := statement.writes & needed:
                raise self._refusal(statement, min(changed))
        for statement in to_run:
            if statement not in self._has_run:
                self._require_its_turn(statement, skipped)
                self._run(statement, needed)
        variables = dict(self._variables(needed))
        for statement in skipped:
            definitions = [
                found
                for found in self._reached(statement.reads)[1]
                if found in chosen or found.is_a_definition
            ]
            for code in [statement, *definitions]:
                if changed_name := next(self._changes(code, needed, variables, code in chosen), None):
                    raise self._refusal(statement, changed_name)

    def _reached(self, names: set[str]) -> tuple[set[str], list[_Statement]]:
        """The names that these depend on, and the statements that write any of them."""
        names, found = set(names), list[_Statement]()
        while new := [one for one in self._statements if one not in found and one.writes & names]:
            found += new
            names.update(*(statement.reads for statement in new))
        return names, found

    def _require_its_turn(self, statement: _Statement, skipped: Iterable[_Statement]) -> None:
        """A call may depend on any call before it, as through a seed or a file."""
        if statement.calls and not (statement.is_setup or statement.is_a_definition):
            for earlier in skipped:
                if earlier.calls and earlier.line < statement.line and not earlier.is_a_definition:
                    raise self._refusal(earlier, min(statement.writes))
        for later in self._has_run:
            for name in later.writes & statement.reads if later.line > statement.line else ():
                if any(name in other.writes and other.line < statement.line for other in self._statements):
                    raise self._refusal(later, name)

    def _run(self, statement: _Statement, needed: set[str]) -> None:
        if save := self._script.first_save([statement.node]):
            raise WouldWrite(self._script.place_of(save))
        self._has_run.append(statement)
        node, before = statement.node, set(self._namespace)
        futures = [one.node for one in self._statements if one.text.startswith("from __future__ ")]
        program = ast.Module([*futures, node], [])
        try:
            exec(compile(program, self._path, "exec", dont_inherit=True), self._namespace)
        except ModuleNotFoundError:
            # A package that only training needs, such as one for plots, need not be installed.
            if not statement.is_import or not statement.writes or statement.writes & needed:
                raise
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = statement.writes | (set(self._namespace) - before)
            self._imported |= names
            if self._imports_own_code(node):
                self._from_own_modules |= names

    def _imports_own_code(self, node: ast.Import | ast.ImportFrom) -> bool:
        start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        names = [start + alias.name for alias in node.names]
        packages = [name.partition(".")[0] for name in names]
        return any(is_own(sys.modules.get(name)) for name in [*names, *packages, start[:-1]]) or any(
            self._path.with_name(f"{package}.py").exists() for package in packages
        )

    def _variables(self, needed: set[str]) -> Iterator[tuple[str, Any]]:
        """All that the model uses and that can be changed in place. A class's attribute starts with a dot."""
        for name in (needed | self._from_own_modules) & self._namespace.keys():
            value = self._namespace[name]
            is_from_a_library = name in self._imported - self._from_own_modules
            if is_from_a_library and (callable(value) or isinstance(value, ModuleType)):
                continue
            is_from_the_script = getattr(value, "__module__", None) == self._namespace["__name__"]
            if isinstance(value, type) and is_from_the_script:
                for attribute, member in vars(value).items():
                    if isinstance(member := getattr(member, "__func__", member), FunctionType):
                        yield from _changeable_defaults(inspect.unwrap(member))
                    elif not (_is_constant(member) or attribute.startswith("__")):
                        yield f".{attribute}", member
            elif (
                isinstance(value, FunctionType)
                and is_from_the_script
                and not (value.__closure__ or vars(value))
            ):
                yield from _changeable_defaults(value)
            elif not _is_constant(value):
                yield name, value

    def _changes(
        self, statement: _Statement, needed: set[str], variables: dict[str, Any], has_run: bool
    ) -> Iterator[str]:
        """What it could change. Of a statement that has run, only the functions are left to do that."""
        done = set(run_at_once(statement.node)) if has_run else set()
        for parent in ast.walk(statement.node):
            for node in (node for node in ast.iter_child_nodes(parent) if node not in done):
                name = node.id if isinstance(node, ast.Name) else ""
                name = f".{node.attr}" if isinstance(node, ast.Attribute) else name
                if isinstance(node, ast.Global):
                    yield from needed.intersection(node.names)
                elif isinstance(node, ast.Import | ast.ImportFrom) and self._imports_own_code(node):
                    yield node.names[0].name
                elif name in variables and not _is_a_read(node, parent, statement.node, variables[name]):
                    yield name.lstrip(".")
                elif _INDIRECT.fullmatch(name.lstrip(".")):
                    yield f"any setting, by {name.lstrip('.')}"
                elif _is_a_store(node) and (_root(node) in self._imported or _is_foreign_attribute(node)):
                    yield ast.unparse(node).partition("[")[0]

    def _refusal(self, statement: _Statement, name: str) -> DqtestError:
        why = "has no `__main__` guard, so importing it might train again"
        if self._script.guarded:
            why = "writes files or starts programs outside its `__main__` guard, so it is not imported"
        return DqtestError(
            f"--code {self._path} {why}. But line "
            f"{statement.line} cannot be skipped: it could change what the model needs ({name}).",
            'Put the lines that train and save under `if __name__ == "__main__":`, and leave all that the '
            "model needs above it.",
        )


def _is_a_store(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)


def _is_foreign_attribute(node: ast.AST) -> bool:
    """Any object but `self` may be one of the model's classes under another name."""
    return isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"


def _root(node: ast.AST) -> str:
    return re.split(r"\W", ast.unparse(node))[0]


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return isinstance(value, _CONSTANTS)


def _changeable_defaults(function: FunctionType) -> Iterator[tuple[str, Any]]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
    for name, value in (defaults | (function.__kwdefaults__ or {})).items():
        if not _is_constant(value):
            yield name, value


def _is_a_read(node: ast.AST, parent: ast.AST, top: ast.AST, value: Any) -> bool:
    """Only a flat list, set or dictionary can be read without handing out a part that could be changed."""
    if type(value) not in (list, set, dict):
        return False
    if not _is_constant(tuple(value.items() if isinstance(value, dict) else value)):
        return False
    if isinstance(parent, ast.Subscript):
        return node is parent.slice or isinstance(parent.ctx, ast.Load)
    if isinstance(parent, ast.Attribute):
        return parent.attr in _READING_METHODS
    if isinstance(parent, ast.keyword):
        parent = next(call for call in ast.walk(top) if parent in getattr(call, "keywords", ()))
    if isinstance(parent, ast.Call):
        return ast.unparse(parent.func).rpartition(".")[2] in _READING_CALLS
    return isinstance(parent, _READING_NODES)
