"""Turns what a user typed or passed into an option's value."""

from __future__ import annotations

import codecs
import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from dqtest.errors import DqtestError, listing, unknown

MAX_REPEATS = 1000
MAX_FOOTER_ROWS = 100
MAX_SPLITS = 100
OFF = "off"
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
KINDS = ("number", "text", "flag", "date", "category", "levels")
CHECKS = ("version", "levels", "noise", "probabilities", "scale", "missing", "left-out")


_NUMBER = {"type": ["number", "string"]}  # a share can be written 10%
_SCALAR = {"type": ["string", "number", "boolean"]}


@dataclass(frozen=True, eq=False)
class Reader:
    expects: str
    convert: Callable[[Any], Any]
    accepts: Callable[[Any], bool] = lambda _: True
    schema: Mapping[str, Any] = field(default_factory=lambda: _SCALAR)  # one value in a suite, as JSON Schema
    keyed: bool = False  # its values are pairs, which can be given as a mapping

    def read(self, name: str, given: Any) -> Any:
        try:
            value = self.convert(given)
            if self.accepts(value):
                return value
        except (TypeError, ValueError):
            pass
        shown = "=".join(map(str, given)) if self.keyed and isinstance(given, tuple) else given
        raise DqtestError(f"{flag(name)} cannot be {shown!r}.", f"Give {self.expects}.")

    def read_list(self, name: str, given: Any) -> tuple[Any, ...]:
        if self is EXCLUSION and isinstance(given, str | Mapping):
            given = [given]
        elif isinstance(given, str):
            parts = _outside_brackets(given) if self in (MODEL, TABLE) else given.split(",")
            given = [part.strip() for part in parts if part.strip()]
        elif hasattr(given, "fit") or hasattr(given, "columns"):  # a forest and a frame are iterable
            given = [given]
        given = given.items() if isinstance(given, Mapping) else given
        items = list(given) if isinstance(given, Iterable) else [given]
        if not items and name in (
            "columns",
            "corruptions",
            "mechanisms",
            "rates",
            "fail_on",
            "cleaners",
            "treatments",
            "column_shares",
        ):
            raise DqtestError(f"{flag(name)} is empty.", "Give at least one, or leave the option out.")
        values = [self.read(name, item) for item in items]
        return tuple(values if self is TABLE else dict.fromkeys(values))


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    """Takes the scenarios that match all of its parts out of the gate."""

    column: str | None = None
    corruption: str | None = None
    mechanism: str | None = None
    reason: str


EXCLUSION_KEYS = [each.name for each in fields(Exclusion)]


def _share(given: Any) -> float:
    if isinstance(given, str) and given.endswith("%"):
        return round(float(given[:-1]) / 100, 14)
    return float(given)


def _whole(given: Any) -> int:
    return int(given) if isinstance(given, str) else operator.index(given)


def _as_given(given: Any) -> Any:
    return given


def _pair(given: Any) -> tuple[Any, Any]:
    if isinstance(given, str):
        # A label such as <=50k holds the sign too, so the pair is divided again once the classes are known.
        given = given.split("=", 1)
    left, right = given
    return left, right


def _typed(given: Any) -> tuple[Any, Any]:
    name, kind = given.rsplit("=", 1) if isinstance(given, str) else given
    return name, kind


def _numbered(given: Any) -> tuple[str, float]:
    name, value = given.rsplit("=", 1) if isinstance(given, str) else given
    return str(name), _share(value)


def _exclusion(given: Any) -> Exclusion:
    if isinstance(given, Exclusion):
        return given
    if isinstance(given, str):
        given = (part.split("=", 1) for part in re.split(r",\s*(?=\w+=)", given))
    given = dict(given)
    parts = {key: str(value).strip() for key, value in given.items() if value is not None}
    if not all(map(NAME.accepts, given.values())):
        raise ValueError
    for key in parts:
        if key not in EXCLUSION_KEYS:
            raise unknown("part of an exclusion", key, EXCLUSION_KEYS)
    return Exclusion(**parts)


def _outside_brackets(text: str) -> list[str]:
    """
    >>> _outside_brackets("a(b=1, c=(2, 3)),d")
    ['a(b=1, c=(2, 3))', 'd']
    """
    parts: list[str] = []
    for piece in text.split(","):
        is_open = parts and parts[-1].count("(") > parts[-1].count(")")
        parts.append(f"{parts.pop()},{piece}" if is_open else piece)
    return parts


def _chain(given: Any) -> Any:
    return tuple(given) if isinstance(given, list) else given


def _switch(given: Any) -> Any:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    return words.get(given.lower()) if isinstance(given, str) else given


def _known_encoding(name: Any) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError from error


def one_of(*choices: str) -> Reader:
    return Reader(f"one of {listing(choices)}", str, choices.__contains__, {"enum": list(choices)})


def _whole_number(expects: str, accepts: Callable[[int], bool] = lambda _: True) -> Reader:
    return Reader(expects, _whole, accepts, {"type": "integer"})


NAME = Reader("one name", _as_given, lambda name: isinstance(name, str) or not isinstance(name, Iterable))
NAME_OR_CODE = Reader("a name or a function", _as_given, lambda it: isinstance(it, str) or callable(it))
RATE = Reader(
    "a share above 0 and up to 1, such as 0.1 or 10%", _share, lambda share: 0 < share <= 1, _NUMBER
)
SHARE = Reader("a share from 0 to 1, such as 0.95 or 95%", _share, lambda share: 0 <= share <= 1, _NUMBER)
BUDGET = Reader("a share above 0, such as 0.05 or 5%", _share, lambda share: 0 < share < math.inf, _NUMBER)
REPEATS = _whole_number(f"a whole number from 1 to {MAX_REPEATS}", lambda count: 1 <= count <= MAX_REPEATS)
JOBS = _whole_number("a whole number from 1, or -1 for every core", lambda count: count >= 1 or count == -1)
SPLITS = _whole_number(f"a whole number from 1 to {MAX_SPLITS}", lambda count: 1 <= count <= MAX_SPLITS)
TEST_SHARE = Reader(
    "a share from 0.05 to 0.9, such as 0.3 or 30%", _share, lambda it: 0.05 <= it <= 0.9, _NUMBER
)
CLEANER = Reader(
    "a name, a chain such as median+iqr_clip, a function or a transformer",
    _chain,
    lambda it: not isinstance(it, bool | float | Mapping),
    {"type": ["string", "integer"]},
)
MODEL = Reader(
    "a model", _as_given, lambda it: not isinstance(it, int | float | list | Mapping), {"type": "string"}
)
SCHEDULER = Reader(
    "an address such as tcp://host:8786, or a Dask client",
    _as_given,
    lambda it: bool(it) if isinstance(it, str) else hasattr(it, "nthreads"),
    {"type": "string"},
)
CACHE = Reader(
    "a folder, or off",
    lambda it: OFF if it is False or it == OFF else Path(it),
    schema={"type": ["string", "boolean"]},
)
POSITIVE = Reader("a number above 0", float, lambda it: 0 < it < 1e8, {"type": "number"})
SEED = _whole_number("a whole number")
PATH = Reader("a path", Path, schema={"type": "string"})
NUMBER = Reader("a number", float, math.isfinite, _NUMBER)
TEXT = Reader("text", _as_given, lambda it: isinstance(it, str))
ROW = _whole_number("a row's number, from 1 to 200", lambda row: 1 <= row <= 200)
ROWS = _whole_number("a whole number from 10", lambda count: count >= 10)
FOOTER = _whole_number(f"a whole number from 0 to {MAX_FOOTER_ROWS}", lambda it: 0 <= it <= MAX_FOOTER_ROWS)
DATA = Reader(
    "a file or a frame",
    _as_given,
    lambda it: isinstance(it, str | os.PathLike) or hasattr(it, "schema") or hasattr(it, "columns"),
)
TABLE = replace(DATA, schema={"type": "string"})
TRIES = _whole_number("a whole number from 0 to 1000", lambda count: 0 <= count <= 1000)
SAFETY = Reader("a share from 0 to 0.9, such as 0.1 or 10%", _share, lambda it: 0 <= it <= 0.9, _NUMBER)
SCHEMA = Reader(
    "a file, or a schema or suite", _as_given, lambda it: not isinstance(it, list | tuple), {"type": "string"}
)
ENCODING = Reader("an encoding's name, such as cp1252 or utf-16", _known_encoding)
SEPARATOR = Reader(
    f"one character, or one of {listing(SEPARATORS)}",
    lambda it: (SEPARATORS | {"\\t": "\t"}).get(it, it),
    lambda it: len(it) == 1,
)
LABEL_PAIR = Reader(
    "pairs of the model's answer and the data's label, such as 0=stayed,1=left", _pair, keyed=True
)
TYPE_PAIR = Reader(
    f"pairs such as zip=text, with one of {listing(KINDS)}",
    _typed,
    lambda it: it[1] in KINDS,
    {"enum": list(KINDS)},
    keyed=True,
)
SWITCH = Reader("true or false", _switch, lambda it: isinstance(it, bool), {"type": "boolean"})
BUDGET_PAIR = Reader(
    "pairs of a name and a share above 0, such as age=10%",
    _numbered, lambda it: BUDGET.accepts(it[1]), _NUMBER, keyed=True,
)  # fmt: skip
LIMIT_PAIR = Reader(
    "pairs of a metric and a number, such as nr=1.2",
    _numbered, lambda it: math.isfinite(it[1]), _NUMBER, keyed=True,
)  # fmt: skip
EXCLUSION = Reader(
    "one column, corruption or mechanism, and a reason, as in column=age,reason=The form requires it",
    _exclusion,
    lambda it: bool(it.reason and (it.column or it.corruption or it.mechanism)),
    {
        "type": "object",
        "properties": dict.fromkeys(EXCLUSION_KEYS, _SCALAR),
        "required": ["reason"],
        "minProperties": 2,
        "additionalProperties": False,
    },
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
