"""Finds what the code under a `__main__` guard sets for the model, which importing the script would skip."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from dqtest.errors import DqtestError
from dqtest.system.scripts import Function, Script, last_name, parameters, run_at_once

_ANY_METHOD = re.compile(r".*")
_PREDICTING = re.compile(r"(inverse_)?transform|predict\w*|decision_function|forward|__(call|setstate)__")
_CHANGES_ITS_OBJECT = re.compile(
    r"append(left)?|extend|insert|remove|pop(item)?|clear|sort|reverse|setdefault|add|discard|(\w+_)?update"
    r"|fill|put|(partial_)?fit\w*|set(_params|_output)?|load(_model|_state_dict)?|read(_dict|_file|_string)?"
    r"|__(set|del)(item|attr)__"
)
_CHANGES_ITS_ARGUMENT = re.compile(r"(set|del)(attr|item)|shuffle|copyto|heappush|insort")
_GIVES_A_PART = {"get", "setdefault", "values", "items"}
_HOLDS_ITS_ARGUMENTS = {"vars", "getattr", "partial", "enumerate", "zip"}
_ENVIRONMENT, _EVERY_GLOBAL = "the environment", "any global"


def require_nothing_set_for(name: str, script: Script) -> None:
    """`name` is what a pickle asks of the script."""
    if change := next(_Flow(script, name).changes(), None):
        node, changed = change
        raise DqtestError(
            f"--code {script.path} is imported, which skips its `__main__` block. But that block runs "
            f"{script.place_of(node)}, which changes {changed}, and {name} reads that.",
            "Set it above the block, to the value that the model was trained with, or keep it in the model "
            "as a parameter.",
        )


class _Flow:
    def __init__(self, script: Script, name: str) -> None:
        self._script = script
        self._stands_for: dict[tuple[ast.AST | None, str], set[str]] = defaultdict(set)
        self._on_import = [node for statement in script.on_import for node in run_at_once(statement)]
        self._reads, starts = self._read_by(name)
        self._predicting = script.called_by(starts, _PREDICTING)
        self._functions = script.called_by(script.guarded)
        self._homes = {node: function for function in self._functions for node in ast.walk(function)}
        self._skipped = [node for statement in script.guarded for node in run_at_once(statement)]
        self._skipped += self._homes
        bindings = [found for node in [*self._on_import, *self._skipped] for found in self._bindings(node)]
        while self._follow_aliases(bindings):
            pass

    def changes(self) -> Iterator[tuple[ast.AST, str]]:
        held = self._reads.union(*(self._stands_for[None, name] for name in self._reads))
        for node in self._skipped:
            changed = (self._rebound(node) & self._reads) | (self._mutated(node) & {*held, _EVERY_GLOBAL})
            if changed and not self._happens_again(node):
                yield node, min(changed)

    def _read_by(self, name: str) -> tuple[set[str], list[ast.AST]]:
        """The globals that the pickled code reads, and the places where the script names that code."""
        script, reads, seen = self._script, {name}, set[ast.AST]()
        starts: list[ast.AST] = []
        while True:
            code: list[ast.AST] = [
                definition
                for read in reads
                for definition in script.definitions.get(read, ())
                if definition not in script.classes
            ]
            for statement in self._on_import:  # it may be a function, or hold some
                if isinstance(statement, ast.Assign) and reads & set(map(last_name, statement.targets)):
                    lambdas = [part for part in ast.walk(statement) if isinstance(part, ast.Lambda)]
                    code += [*lambdas, *script.called_by([statement.value], _ANY_METHOD)]
            nodes = [node for definition in code for node in ast.walk(definition)]
            if seen.issuperset(nodes):
                break
            seen.update(nodes)
            reads.update(filter(None, map(self._global, nodes)))
        for definition in script.definitions.get(name, ()):
            members = definition.body if isinstance(definition, ast.ClassDef) else [definition]
            for member in members:
                if isinstance(member, Function) and (
                    member is definition or _PREDICTING.fullmatch(member.name)
                ):
                    starts += member.body
        return reads, starts

    def _global(self, node: ast.AST) -> str | None:
        """One of the user's modules goes by its bare name, and one of a library by its dotted name."""
        script = self._script
        if last_name(node) in ("environ", "getenv"):
            return _ENVIRONMENT
        if isinstance(node, ast.Name) and script.is_global(node.id, node):
            return script.renamed.get(node.id, node.id)
        if isinstance(node, ast.Attribute) and last_name(node.value) in script.own_modules:
            return node.attr
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in script.libraries:
            return f"{last_name(node.value)}.{node.attr}"
        return None

    def _parts_of(self, node: ast.AST) -> set[str]:
        """The globals that this expression may be, or be a part of."""
        script, home = self._script, self._homes.get(node)
        if isinstance(node, ast.Name) and not script.is_global(node.id, node):
            if node.id == "cls" and home in script.classes:
                return {script.classes[home].name}
            return set(self._stands_for[home, node.id])
        if name := self._global(node):
            return set() if name in script.libraries else {name, *self._stands_for[None, name]}
        if home in script.classes and self._is_of_the_class(node, script.classes[home]):
            return {script.classes[home].name}
        if isinstance(node, ast.Call):
            return self._returned_by(node)
        if isinstance(node, ast.Subscript) and (last_name(node.value), last_name(node.slice)) == (
            "modules",
            "__name__",
        ):
            return {_EVERY_GLOBAL}
        inner: list[ast.expr] = []
        if isinstance(node, ast.Attribute | ast.Subscript):
            is_a_copy = isinstance(getattr(node, "slice", None), ast.Slice)
            inner = [] if is_a_copy else [node.value]
        elif isinstance(node, ast.BoolOp):
            inner = node.values
        elif isinstance(node, ast.IfExp):
            inner = [node.body, node.orelse]
        return self._in_any(inner)

    def _in_any(self, nodes: Iterable[ast.AST]) -> set[str]:
        return {name for node in nodes for name in self._parts_of(node)}

    def _is_of_the_class(self, node: ast.AST, owner: ast.ClassDef) -> bool:
        """The class itself, or an attribute that all of its objects share."""
        if isinstance(node, ast.Call):
            return last_name(node.func) == "type" and list(map(last_name, node.args)) == ["self"]
        if not (isinstance(node, ast.Attribute) and last_name(node.value) == "self"):
            return False
        if node.attr == "__class__":
            return True
        targets = [target for line in owner.body if isinstance(line, ast.Assign) for target in line.targets]
        shared = [last_name(part) for target in targets for part in ast.walk(target)]
        stored = (part for part in ast.walk(owner) if isinstance(part, ast.Attribute) and _is_a_store(part))
        return node.attr in shared and node.attr not in map(last_name, stored)

    def _returned_by(self, call: ast.Call) -> set[str]:
        called = last_name(call.func)
        if called == "globals":
            return {_EVERY_GLOBAL}
        if called in _HOLDS_ITS_ARGUMENTS:
            return self._in_any([*call.args, *(keyword.value for keyword in call.keywords)])
        if isinstance(call.func, ast.Attribute) and called in _GIVES_A_PART:
            return self._parts_of(call.func.value)
        return {name for function in self._callees(call) for name in self._stands_for[function, "return"]}

    def _callees(self, call: ast.Call) -> list[Function]:
        named = self._script.named_by(call.func)
        return [function for function in named if isinstance(function, Function)]

    def _follow_aliases(self, bindings: Iterable[tuple[ast.AST | None, str, ast.expr]]) -> bool:
        """Says whether it found a new one."""
        is_new = False
        for home, name, value in bindings:
            found = self._parts_of(value) - self._stands_for[home, name]
            self._stands_for[home, name] |= found
            is_new |= bool(found)
        return is_new

    def _bindings(self, node: ast.AST) -> Iterator[tuple[ast.AST | None, str, ast.expr]]:
        """Each name that it gives a value, with the function that the name belongs to."""
        home = self._homes.get(node)
        pairs: list[tuple[ast.expr, ast.expr]] = []
        if isinstance(node, ast.Assign):
            pairs = [(target, node.value) for target in node.targets]
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
            pairs = [(node.target, node.value)]
        elif isinstance(node, ast.For | ast.comprehension):
            pairs = [(node.target, item) for item in getattr(node.iter, "elts", [node.iter])]
        elif isinstance(node, ast.Return) and node.value:
            yield home, "return", node.value
        elif isinstance(node, ast.Call):
            yield from self._arguments(node)
        elif isinstance(node, Function):
            names = [parameter.arg for parameter in [*node.args.posonlyargs, *node.args.args]]
            for name, default in zip(reversed(names), reversed(node.args.defaults), strict=False):
                yield node, name, default
        for target, value in pairs:
            if isinstance(target, ast.Tuple):
                values = value.elts if isinstance(value, ast.Tuple) else [value] * len(target.elts)
                pairs += zip(target.elts, values, strict=False)
            elif isinstance(target, ast.Name):
                yield None if self._script.is_global(target.id, target) else home, target.id, value

    def _arguments(self, call: ast.Call) -> Iterator[tuple[ast.AST, str, ast.expr]]:
        for function in self._callees(call):
            values, names = list(call.args), parameters(function)
            if isinstance(call.func, ast.Attribute) and names[:1] in (["self"], ["cls"]):
                values.insert(0, call.func.value)
            yield from ((function, name, value) for name, value in zip(names, values, strict=False))
            yield from ((function, keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg)

    def _rebound(self, node: ast.AST) -> set[str]:
        if _is_a_store(node):
            return set(filter(None, [self._global(node)]))
        if node in self._homes:
            return set()
        if isinstance(node, Function | ast.ClassDef):
            return {node.name}
        if isinstance(node, ast.Import | ast.ImportFrom):
            above = {pair for earlier in self._on_import for pair in _imports(earlier)}
            return {name for name, _ in _imports(node) - above}
        return set()

    def _mutated(self, node: ast.AST) -> set[str]:
        if isinstance(node, ast.Attribute | ast.Subscript) and _is_a_store(node):
            return set() if self._global(node) else self._parts_of(node.value)
        if isinstance(node, ast.AugAssign) and isinstance(node.value, ast.List | ast.Set | ast.Dict):
            return self._parts_of(node.target)
        if not isinstance(node, ast.Call):
            return set()
        called, keywords = last_name(node.func), {keyword.arg: keyword.value for keyword in node.keywords}
        if called in ("load_dotenv", "putenv"):
            return {_ENVIRONMENT}
        if called == "exec" and len(node.args) == 1:
            return {_EVERY_GLOBAL}
        changed: list[ast.expr] = [keywords[name] for name in ("namespace", "out") if name in keywords]
        if _CHANGES_ITS_ARGUMENT.fullmatch(called):
            changed += node.args[:1]
        if isinstance(node.func, ast.Attribute) and (
            _CHANGES_ITS_OBJECT.fullmatch(called) or "inplace" in keywords
        ):
            # What a function of one of the user's modules does is read from its body.
            changed += [] if last_name(node.func.value) in self._script.own_modules else [node.func.value]
        return self._in_any(changed)

    def _happens_again(self, node: ast.AST) -> bool:
        """The model fills a table on first use, or remembers a result, and will do so here too."""
        home = self._homes.get(node)
        if home is None or not (home in self._predicting or home.name in self._reads):
            return False
        given = set(parameters(home)) - {"self", "cls"}
        if isinstance(node, ast.Subscript) and last_name(node.slice) in given and len(given) == 1:
            return True
        return home in self._predicting and not given


def _is_a_store(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)


def _imports(node: ast.AST) -> set[tuple[str, str]]:
    """Each name that it binds, and to what."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    source = getattr(node, "module", None)
    names = [
        (alias.asname, alias.name if alias.asname else alias.name.partition(".")[0]) for alias in node.names
    ]
    return {(given or name, f"{source}.{name}") for given, name in names}
