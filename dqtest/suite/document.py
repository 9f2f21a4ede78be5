"""YAML as text, lists and mappings that know their line. Nothing in the file is ever constructed."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from dqtest.errors import DqtestError, unknown
from dqtest.files import read_text

MAX_BYTES = 256 << 10
MAX_VALUES = 100_000  # with aliases written out
MAX_DEPTH = 20

_CORE = "tag:yaml.org,2002:"
_HARMLESS = {"str", "int", "float", "bool", "null", "timestamp", "map", "seq", "merge", "value"}


@dataclass(frozen=True)
class Node:
    """Scalars stay as they were typed, so that `no`, `010` and `1e-2` mean what they do after a flag."""

    value: str | list[Node] | dict[str, Node]
    where: str  # file:line, of its key if it has one
    is_null: bool = False

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: each.plain() for key, each in self.value.items()}
        return self.value if isinstance(self.value, str) else [each.plain() for each in self.value]

    def mapping(self, what: str, keys: Collection[str] | None = None) -> dict[str, Node]:
        """`what` is the word for one key, and `keys` are those that are valid."""
        if self.is_null:
            return {}
        if not isinstance(self.value, dict):
            raise DqtestError(
                f"A {'list' if isinstance(self.value, list) else 'value'} stands where a mapping belongs.",
                f"Write each {what} on an indented line of its own, with a colon and a space after its name.",
            ).at(self.where)
        for key, each in self.value.items():
            if keys is not None and key not in keys:
                raise unknown(what, key, keys).at(each.where)
        return self.value

    def words(self) -> Iterator[tuple[str, str]]:
        """Each key and scalar inside, with its place."""
        if isinstance(self.value, str):
            yield from ((part.strip(), self.where) for part in self.value.split(","))
            return
        if isinstance(self.value, dict):
            yield from ((key, each.where) for key, each in self.value.items())
        for each in self.value.values() if isinstance(self.value, dict) else self.value:
            yield from each.words()


def read_document(path: Path, shown_as: str) -> Node:
    text = read_text(path, "suite", MAX_BYTES)
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except RecursionError:
        raise _too_large(shown_as) from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise DqtestError(
            f"This is not valid YAML: {', '.join(filter(None, [error.context, error.problem]))}.",
            "Indent with spaces, and put quotes around text that holds a colon or starts with a symbol.",
        ).at(f"{shown_as}:{mark.line + 1 if mark else 1}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise DqtestError(
            f"{shown_as} is not valid YAML: {str(error).splitlines()[0]}.", "Save it as UTF-8 text."
        ) from None
    return Node({}, f"{shown_as}:1") if root is None else _Converter(shown_as).convert(root, depth=0)


class _Converter:
    def __init__(self, file: str) -> None:
        self._file, self._values = file, 0

    def convert(self, node: yaml.Node, depth: int) -> Node:
        where, kind = f"{self._file}:{node.start_mark.line + 1}", node.tag.removeprefix(_CORE)
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise _too_large(self._file)
        if kind not in _HARMLESS:
            raise DqtestError(
                f"A suite cannot hold the tag {node.tag.replace(_CORE, '!!')}.",
                "Name code as file.py:function, and put quotes around text that starts with !.",
            ).at(where)
        if isinstance(node, yaml.ScalarNode):
            return Node(node.value, where, is_null=kind == "null")
        if isinstance(node, yaml.SequenceNode):
            return Node([self.convert(each, depth + 1) for each in node.value], where)
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key_node, value_node in node.value:
            key, value = self.convert(key_node, depth + 1), self.convert(value_node, depth + 1)
            if not isinstance(key.value, str):
                raise DqtestError("A key is a list or a mapping.", "Put quotes around it.").at(key.where)
            if key_node.tag == f"{_CORE}merge":
                for each in value.value if isinstance(value.value, list) else [value]:
                    merged = each.mapping("option") | merged
            elif key.value in own:
                raise DqtestError(
                    f"{key.value!r} is there twice, first at {own[key.value].where}.",
                    "Keep one, or rename one.",
                ).at(key.where)
            else:
                own[key.value] = replace(value, where=key.where)
        return Node(merged | own, where)


def _too_large(file: str) -> DqtestError:
    return DqtestError(
        f"{file} is over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels, with aliases written out.",
        "Put shared options under defaults, and split what is left.",
    )
