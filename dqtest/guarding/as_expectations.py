"""A guard as a Great Expectations suite, as far as fixed limits can say the same."""

from __future__ import annotations

import json
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import pandas as pd

from dqtest.errors import listing
from dqtest.guarding import conditions
from dqtest.guarding.deriving import Design
from dqtest.guarding.rules import Rule
from dqtest.guarding.strict import Strict

SMALLEST_BATCH = 50  # `mostly` cannot follow a batch's size, so it leaves room for one this small

_NUMERIC = [
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *(f"{kind}{bits}Dtype" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "Float32Dtype", "Float64Dtype", "int", "float"),
]
_STRICT_EQUALS = {
    "is_numeric": ("be_in_type_list", ("type_list",)),
    "not_nullable": ("not_be_null", ()),
    "isin": ("be_in_set", ("value_set",)),
    "in_range": ("be_between", ("min_value", "max_value")),
}
_EQUALS = {
    conditions.gaps: ("not_be_null", ()),
    conditions.outside_range: ("be_between", ("min_value", "max_value")),
    conditions.unknown_level: ("be_in_set", ("value_set",)),
    conditions.one_of: ("not_be_in_set", ("value_set",)),
}


def has_an_equal(check: Rule | Strict, design: Design) -> bool:
    if isinstance(check, Rule):
        is_comparable = check.condition is conditions.gaps or _is_comparable(design.dtypes[check.columns[0]])
        return check.of_values and check.condition in _EQUALS and is_comparable
    dtype = design.dtypes[check.column]
    if check.name == "is_numeric" and isinstance(dtype, pd.ArrowDtype):  # it has no name for that dtype
        return False
    return check.name in _STRICT_EQUALS and (check.name == "not_nullable" or _is_comparable(dtype))


def _is_comparable(dtype: Any) -> bool:
    """Great Expectations raises on sparse values, and on Arrow's but for numbers and text."""
    return dtype.kind in "iufU" if isinstance(dtype, pd.ArrowDtype) else not isinstance(dtype, pd.SparseDtype)


def as_json_text(design: Design) -> str:
    missing = [f"{each.column}: {each.name}" for each in design.strict if not has_an_equal(each, design)]
    missing += [f"{listing(it.columns)}: {it.name}" for it in design.rules if not has_an_equal(it, design)]
    notes = (
        f"For batches of {_smallest(design):,} rows or more. The checks under meta.no_equal are only in "
        "schema.py: their limits follow the batch's size, or Great Expectations has no such check."
    )
    suite = {
        "name": "dqtest_guard",
        "notes": notes,
        "meta": {"no_equal": list(dict.fromkeys(missing))},
        "expectations": list(_expectations(design)),
    }
    return json.dumps(suite, indent=2, ensure_ascii=False, default=lambda each: each.item()) + "\n"


def _smallest(design: Design) -> int:
    return max(
        [
            min(SMALLEST_BATCH, design.batch_rows),
            *(it.min_rows for it in design.rules if has_an_equal(it, design)),
        ]
    )


def _expectations(design: Design) -> Iterator[dict[str, Any]]:
    if design.in_order:
        yield _one("expect_table_columns_to_match_ordered_list", design.in_order, column_list=design.inputs)
    for name in design.inputs:
        yield _one("expect_column_to_exist", ["column_dropped", "column_renamed"], column=name)
        for check in (each for each in design.strict if each.column == name and has_an_equal(each, design)):
            kind, keys = _STRICT_EQUALS[check.name]
            arguments = [_NUMERIC] if keys == ("type_list",) else check.arguments
            settings = dict(zip(keys, arguments, strict=True))
            if check.share:
                settings["mostly"] = 1 - check.share / design.filled[name]
            yield _of_values(kind, check.stops, name, **settings)
        for rule in (each for each in design.rules if each.columns == (name,) and has_an_equal(each, design)):
            kind, keys = _EQUALS[rule.condition]
            limit = max(
                design.limits.highest(rule, rule.usual, min(SMALLEST_BATCH, design.batch_rows)),
                design.limits.highest(rule, rule.allowed, design.batch_rows),
            )
            # But for gaps, `mostly` is a share of the rows that have a value.
            limit /= 1 if rule.condition is conditions.gaps else design.filled[name]
            mostly = max(math.floor(1000 * (1 - limit)) / 1000, 0)
            yield _of_values(
                kind, rule.stops, name, **dict(zip(keys, rule.arguments, strict=True)), mostly=mostly
            )


def _of_values(kind: str, stops: Sequence[str], column: Hashable, **kwargs: Any) -> dict[str, Any]:
    return _one(f"expect_column_values_to_{kind}", stops, column=column, **kwargs)


def _one(kind: str, stops: Sequence[str], **kwargs: Any) -> dict[str, Any]:
    return {"type": kind, "kwargs": kwargs, "meta": {"stops": list(dict.fromkeys(stops))}}
