"""Reads a script and the modules beside it without running them: what can a piece of it call?

Functions are matched by their bare names, so the result may hold too many, which errs towards a refusal.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

_MAIN_GUARD = re.compile(r"__name__ == '__main__'|'__main__' == __name__|__name__ in .*'__main__'")
# Compiled code opens its files unseen by `read_only`, so the libraries' ways to save are known by name.
_SAVES = re.compile(
    r"dump(_model)?|save\w*|(write|sink|export)_\w+|to_(csv|parquet|pickle|feather|orc|hdf|excel|sql)"
    r"|ParquetWriter|log_model|set_experiment|start_run|commit"
)
_CALLED_IN_TRAINING = re.compile(r"__(init|post_init|new|call)__|(partial_)?fit\w*")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Script:
    def __init__(self, path: Path, tree: ast.Module) -> None:
        self.path = path
        self.guarded = [statement for guard in _guards(tree) for statement in guard.body]
        self.above = _outside_the_guard(tree)
        self.on_import = list(self.above)  # with the statements of the user's modules
        self.own_modules: set[str] = set()  # by the names that they are imported as
        self.libraries: set[str] = set()
        self.definitions: dict[str, list[Function | ast.ClassDef]] = defaultdict(list)
        self.classes: dict[ast.AST, ast.ClassDef] = {}  # of the methods
        self.renamed: dict[str, str] = {}  # by `from … import … as`
        self._files: dict[ast.AST, Path] = {}
        self._modules: dict[Path, list[ast.stmt]] = {}
        self._imported: dict[ast.AST, list[ast.stmt]] = defaultdict(list)
        self._locals: dict[ast.AST, frozenset[str]] = {}
        self._read(path, tree)

    def place_of(self, node: ast.AST) -> str:
        file, line = self._files[node], f"line {getattr(node, 'lineno', 1)}"
        return line if file == self.path else f"{line} of {file.name}"

    def is_global(self, name: str, at: ast.AST) -> bool:
        return name not in self._locals[at]

    def called_by(
        self, code: Iterable[ast.AST], methods: re.Pattern[str] = _CALLED_IN_TRAINING
    ) -> list[Function]:
        """Also those that it only hands on. Naming a class counts as calling these `methods` of it."""
        waiting = [node for part in code for node in run_at_once(part)]
        found: list[Function] = []
        seen: set[ast.AST] = set()
        for node in waiting:
            if isinstance(node, ast.Lambda):
                waiting += run_at_once(node.body)
            for definition in self.named_by(node):
                if definition in seen:
                    continue
                seen.add(definition)
                functions = [definition]
                if isinstance(definition, ast.ClassDef):
                    waiting += definition.bases
                    functions = [
                        member
                        for member in definition.body
                        if isinstance(member, Function) and methods.fullmatch(member.name)
                    ]
                for function in functions:
                    if isinstance(function, Function) and function not in found:
                        found.append(function)
                        waiting += ast.walk(function)
        return found

    def first_save(self, statements: Iterable[ast.stmt]) -> ast.Call | None:
        """A call that saves, among all that running them can call."""
        waiting: list[ast.AST] = list(statements)
        seen = set(waiting)
        for code in waiting:
            for node in run_at_once(code):
                following = list(self._imported.get(node, ()))
                if isinstance(node, ast.Call):
                    if _SAVES.fullmatch(last_name(node.func)):
                        return node
                    following += self._run_by(node)
                waiting += [statement for statement in following if statement not in seen]
                seen.update(following)
        return None

    def _run_by(self, call: ast.Call) -> Iterator[ast.stmt]:
        for definition in self.named_by(call.func):
            if isinstance(definition, Function):
                yield from definition.body
                continue
            for member in definition.body:
                if isinstance(member, Function) and member.name in ("__init__", "__post_init__"):
                    yield from member.body

    def named_by(self, node: ast.AST) -> list[Function | ast.ClassDef]:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and self.is_global(node.id, node):
            named = self.definitions.get(self.renamed.get(node.id, node.id), [])
            return [definition for definition in named if definition not in self.classes]
        if isinstance(node, ast.Attribute):
            is_of_a_module = last_name(node.value) in self.own_modules
            named = self.definitions.get(node.attr, [])
            return [definition for definition in named if (definition in self.classes) != is_of_a_module]
        return []

    def _read(self, path: Path, tree: ast.Module) -> None:
        self._modules[path] = _outside_the_guard(tree)
        self._note_scopes(tree, frozenset())
        self._files |= dict.fromkeys(ast.walk(tree), path)
        for node in run_at_once(tree):
            if isinstance(node, Function | ast.ClassDef):
                self.definitions[node.name].append(node)
            if isinstance(node, ast.ClassDef):
                self.classes |= {member: node for member in node.body if isinstance(member, Function)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    is_own = self._follow(node, self.path.parent, alias.name)
                    names = [alias.asname] if alias.asname else alias.name.split(".")
                    (self.own_modules if is_own else self.libraries).update(names if is_own else names[:1])
            elif isinstance(node, ast.ImportFrom):
                folder = path.parents[node.level - 1] if node.level else self.path.parent
                for alias in node.names:
                    if self._follow(node, folder, f"{node.module or ''}.{alias.name}"):
                        self.own_modules.add(alias.asname or alias.name)
                    elif alias.asname:
                        self.renamed[alias.asname] = alias.name

    def _follow(self, statement: ast.AST, folder: Path, dotted: str) -> bool:
        """Reads the user's modules along a dotted name, and says whether the whole of it is one."""
        files = []
        for part in filter(None, dotted.split(".")):
            folder /= part
            files = [file for file in (folder / "__init__.py", folder.with_suffix(".py")) if file.is_file()]
            for file in files:
                if file not in self._modules:
                    with suppress(OSError, SyntaxError, ValueError):  # importing it will say so
                        self._read(file, ast.parse(file.read_bytes(), file))
                        self.on_import += self._modules[file]
                self._imported[statement] += self._modules.get(file, [])
        return bool(files)

    def _note_scopes(self, node: ast.AST, local: frozenset[str]) -> None:
        self._locals[node] = local
        inner = local
        if isinstance(node, _COMPREHENSIONS):
            inner |= {name for loop in node.generators for name in _assigned(ast.walk(loop.target))}
        elif isinstance(node, Function | ast.Lambda):
            body = [part for statement in _body(node) for part in run_at_once(statement)]
            inner |= {*parameters(node), *_assigned(body)}
            inner -= {name for part in body if isinstance(part, ast.Global) for name in part.names}
        for child in ast.iter_child_nodes(node):
            is_inside = isinstance(node, _COMPREHENSIONS) or child in _body(node)
            self._note_scopes(child, inner if is_inside else local)


def run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """All of it but the bodies of its functions."""
    yield node
    later = _body(node)
    for child in ast.iter_child_nodes(node):
        if child not in later:
            yield from run_at_once(child)


def last_name(node: ast.AST) -> str:
    """Of `name` or `some.dotted.name`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def parameters(function: Function | ast.Lambda) -> list[str]:
    given = function.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter.arg for parameter in every if parameter]


def _body(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Lambda):
        return [node.body]
    return list(node.body) if isinstance(node, Function) else []


def _assigned(nodes: Iterable[ast.AST]) -> set[str]:
    nodes = list(nodes)
    in_loops = {
        name for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)
    }
    stored = [node for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)]
    return {node.id for node in stored if node not in in_loops}


def _outside_the_guard(tree: ast.Module) -> list[ast.stmt]:
    instead: dict[ast.stmt, list[ast.stmt]] = {guard: guard.orelse for guard in _guards(tree)}
    return [kept for statement in tree.body for kept in instead.get(statement, [statement])]


def _guards(tree: ast.Module) -> list[ast.If]:
    conditions = [statement for statement in tree.body if isinstance(statement, ast.If)]
    return [condition for condition in conditions if _MAIN_GUARD.search(ast.unparse(condition.test))]
