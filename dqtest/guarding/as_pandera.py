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
from dqtest.guarding.strict import Strict
from dqtest.schemas.profile import tidy
from dqtest.words import one_line, percent

_WIDTH = 100

_HEAD = '''\
"""A guard against the data faults that hurt a model. It needs pandera, and not dqtest.

    schema.validate(batch, lazy=True)

Give it batches with the types that the model gets. `at_most(share, condition, ...)` fires when more rows meet
the condition than that share and chance explain. So its limit follows the batch's size, and the comments give
it for {batch:,} rows. To loosen a check, raise its share. A `design_effect` allows for rows that come
together, as one customer's do.
"""

import math

import numpy as np
import pandas as pd
import pandera.pandas as pa

REFERENCE_ROWS = {reference:_}
SURPRISE = {surprise}  # keeps all checks together within one budget of false alarms


def at_most(usual, condition, *arguments, min_rows=1, design_effect=1):
    def holds(data):
        hits, rows = int(condition(data, *arguments).sum()), len(data)
        if rows < min_rows or hits <= usual * rows:
            return True
        return surprise(hits, rows, usual, REFERENCE_ROWS) <= SURPRISE * design_effect

    name = condition.__name__
    if name.startswith("unusual"):
        name = f"{{arguments[0]}} by {{arguments[1]}}: {{name}}"
    error = f"too many rows are {{condition.__name__}}({{str(list(arguments))[1:-1][:80]}})"
    return pa.Check(holds, name=name, error=error, ignore_na=False)
'''


def as_source(design: Design) -> str:
    head = _HEAD.format(
        batch=design.batch_rows, reference=design.limits.reference_rows, surprise=design.limits.surprise
    )
    own = [each.name for each in design.strict if hasattr(conditions, each.name)]
    helpers = _helpers(["surprise", *own, *(rule.name for rule in design.rules)])
    lines = ["schema = pa.DataFrameSchema(", "    {"]
    lines += _indented((line for name in design.inputs for line in _column(name, design)), 2)
    lines.append("    },")
    if relations := [line for rule in design.rules if len(rule.columns) > 1 for line in _rule(rule, design)]:
        lines += ["    checks=[", *_indented(relations, 2), "    ],"]
    if design.in_order:
        lines += _indented([_stops(design.in_order), "strict=True,", "ordered=True,"], 1)
    parts = [head, *helpers, "\n".join([*lines, ")\n"])]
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
    strict = {each.name: each for each in design.strict if each.column == name}
    without_gaps = strict.pop("not_nullable", None)
    checks = [line for each in strict.values() for line in _strict(each)]
    checks += [line for rule in design.rules if rule.columns == (name,) for line in _rule(rule, design)]
    if not (checks or without_gaps):
        yield f"{literal(name)}: pa.Column(nullable=True),"
        return
    yield f"{literal(name)}: pa.Column("
    yield from _indented(
        [_stops(without_gaps.stops), "nullable=False,"] if without_gaps else ["nullable=True,"], 1
    )
    if checks:
        yield from ["    checks=[", *_indented(checks, 2), "    ],"]
    yield "),"


def _strict(check: Strict) -> Iterator[str]:
    yield _stops(check.stops)
    if check.share:
        arguments = ", ".join(map(literal, [*check.arguments, check.share]))
        # Older releases of pandera would run their own check, if it were named in_range.
        yield f'pa.Check(lambda values: {check.name}(values, {arguments}), name="within_range"),'
    elif check.arguments:
        yield from _call(f"pa.Check.{check.name}", [], check.arguments, [])
    else:
        yield f"pa.Check({check.name}, ignore_na=False),"


def _rule(rule: Rule, design: Design) -> Iterator[str]:
    allowed = tidy(math.ceil(round(rule.allowed * 1e4, 6)) / 1e4)
    limit = design.limits.highest(rule, allowed, design.batch_rows)
    yield _stops(rule.stops)
    yield f"# Fires over {percent(limit)} of rows. The clean data has {percent(rule.seen)}."
    columns = rule.columns if len(rule.columns) > 1 else ()
    settings = {"min_rows": rule.min_rows, "design_effect": rule.design_effect}
    last = [f"{name}={value}" for name, value in settings.items() if value > 1]
    yield from _call("at_most", [repr(allowed), rule.name], [*columns, *rule.arguments], last)


def _call(function: str, first: list[str], arguments: Sequence[Any], last: list[str]) -> Iterator[str]:
    """On one line; or, if the last argument is a long list or a mapping, with that spread over several."""
    many = arguments[-1] if arguments else None
    if not isinstance(many, dict):
        line = f"{function}({', '.join([*first, *map(literal, arguments), *last])}),"
        if len(line) < _WIDTH - 16 or not isinstance(many, list):
            yield line
            return
        items, brackets = [f"{literal(each)}," for each in many], ("[", "]")
    else:
        items, brackets = [f"{literal(key)}: {literal(each)}," for key, each in many.items()], ("{", "}")
    yield f"{function}({', '.join([*first, *map(literal, arguments[:-1]), brackets[0]])}"
    yield from _indented(_packed(items), 1)
    yield f"{', '.join([brackets[1], *last])}),"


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
