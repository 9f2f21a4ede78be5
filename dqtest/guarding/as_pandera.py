"""A guard as the source of schema.py. Names and levels enter it only through repr."""

from __future__ import annotations

import ast
import inspect
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from dqtest.errors import DqtestError, listing
from dqtest.guarding import conditions
from dqtest.guarding.deriving import Design
from dqtest.guarding.rules import Rule
from dqtest.schemas.profile import tidy
from dqtest.words import one_line, percent

_WIDTH = 100

_HEAD = '''\
"""A guard against the data faults that hurt a model. It needs pandera, and not dqtest.

    schema.validate(batch, lazy=True)

Most checks limit the share of a batch's rows that meet a condition. `at_most` fires when that share is
higher than chance explains, so its limit follows the batch's size. The comments give it for {batch:,} rows.
"""

import math

import numpy as np
import pandas as pd
import pandera.pandas as pa

REFERENCE_ROWS = {reference:_}
SURPRISE = {surprise}  # keeps all checks together within one budget of false alarms


def at_most(usual, condition, *arguments, min_rows=1):
    def holds(data):
        hits, rows = int(condition(data, *arguments).sum()), len(data)
        if rows < min_rows or hits <= usual * rows:
            return True
        return surprise(hits, rows, usual, REFERENCE_ROWS) <= SURPRISE

    name = condition.__name__
    if name.startswith("unusual"):
        name = f"{{arguments[0]}} by {{arguments[1]}}: {{name}}"
    error = f"{{name}} in well over {{usual:.1%}} of the rows"
    return pa.Check(holds, name=name, error=error, ignore_na=False)
'''
_IS_NUMERIC = """\
def is_numeric(values):
    return pd.api.types.is_numeric_dtype(values) or bool(values.isna().all())
"""


def as_source(design: Design) -> str:
    head = _HEAD.format(
        batch=design.batch_rows, reference=design.limits.reference_rows, surprise=design.limits.surprise
    )
    helpers = _helpers(["surprise", *(rule.name for rule in design.rules)])
    lines = ["schema = pa.DataFrameSchema(", "    {"]
    lines += _indented((line for name in design.inputs for line in _column(name, design)), 2)
    lines.append("    },")
    if relations := [line for rule in design.rules if len(rule.columns) > 1 for line in _rule(rule, design)]:
        lines += ["    checks=[", *_indented(relations, 2), "    ],"]
    if design.in_order:
        lines += _indented([_stops(design.in_order), "strict=True,", "ordered=True,"], 1)
    parts = [head, *[_IS_NUMERIC] * bool(design.numeric), *helpers, "\n".join([*lines, ")\n"])]
    return "\n\n".join(parts)


def literal(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({str(value)!r})"
    if isinstance(value, list | tuple):
        inside = ", ".join(map(literal, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(value) == 1)})"
    if isinstance(value, str):
        return str.__repr__(value)
    if isinstance(value, int | float | None):
        return repr(value)
    raise DqtestError(
        f"A guard cannot name a column by a {type(value).__name__}.", "Name the columns with text."
    )


def _column(name: Hashable, design: Design) -> Iterator[str]:
    checks = []
    if name in design.numeric:
        checks += [_stops(design.numeric[name]), "pa.Check(is_numeric, ignore_na=False),"]
    checks += [line for rule in design.rules if rule.columns == (name,) for line in _rule(rule, design)]
    if not checks and name not in design.without_gaps:
        yield f"{literal(name)}: pa.Column(nullable=True),"
        return
    yield f"{literal(name)}: pa.Column("
    if name in design.without_gaps:
        yield "    " + _stops(design.without_gaps[name])
    yield f"    nullable={name not in design.without_gaps},"
    if checks:
        yield from ["    checks=[", *_indented(checks, 2), "    ],"]
    yield "),"


def _rule(rule: Rule, design: Design) -> Iterator[str]:
    allowed = tidy(math.ceil(round(rule.allowed * 1e4, 6)) / 1e4)
    limit = design.limits.highest(allowed, design.batch_rows)
    yield _stops(rule.stops)
    yield f"# Fires over {percent(limit)} of rows; {percent(rule.seen)} were seen."
    columns = rule.columns if len(rule.columns) > 1 else ()
    arguments: list[Any] = [*columns, *rule.arguments]
    first, last = [repr(allowed), rule.name], [f"min_rows={rule.min_rows}"] * (rule.min_rows > 1)
    if not (arguments and isinstance(arguments[-1], dict)):
        line = f"at_most({', '.join([*first, *map(literal, arguments), *last])}),"
        if len(line) < _WIDTH - 16 or not (arguments and isinstance(arguments[-1], list)):
            yield line
            return
    *plain, many = arguments
    if isinstance(many, dict):
        items, (opens, closes) = [f"{literal(key)}: {literal(each)}," for key, each in many.items()], "{}"
    else:
        items, (opens, closes) = [f"{literal(each)}," for each in many], "[]"
    yield f"at_most({', '.join([*first, *map(literal, plain), opens])}"
    yield from _indented(_packed(items), 1)
    yield f"{', '.join([closes, *last])}),"


def _stops(faults: Sequence[str]) -> str:
    return f"# Stops {one_line(listing(dict.fromkeys(faults), limit=3))}."


def _packed(items: Iterable[str]) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < _WIDTH - 20:
            lines[-1] += f" {item}"
        else:
            lines.append(item)
    return lines


def _indented(lines: Iterable[str], levels: int) -> list[str]:
    return ["    " * levels + line for line in lines]


def _helpers(names: Iterable[str]) -> list[str]:
    """The source of these conditions and of those that they call, without annotations."""
    source = inspect.getsource(conditions)
    texts = {}
    for function in (each for each in ast.parse(source).body if isinstance(each, ast.FunctionDef)):
        signature = f"def {function.name}({', '.join(each.arg for each in function.args.args)}):\n"
        body = source.splitlines(keepends=True)[function.body[0].lineno - 1 : function.end_lineno]
        texts[function.name] = signature + "".join(body)
    needed = list(names)
    for name in needed:
        needed += [
            each for each in re.findall(r"(\w+)\(", texts[name]) if each in texts and each not in needed
        ]
    return [text for name, text in texts.items() if name in needed]
