"""Corruptions that fit any column."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from dqtest.arrays import Array
from dqtest.corruptions.corruption import SCALAR_KINDS, Scope, corruption
from dqtest.errors import NotApplicable
from dqtest.table.column import Cells, Column, Kind


@corruption(
    what="Gaps in {columns}",
    incident="a join finds no match, or a field becomes optional",
    next_step="Train with such gaps and an indicator for them, or alert on the share of gaps.",
    routine_for=frozenset(Kind),
    is_gap=True,
)
def missing(column: Column, *_: object) -> Array | pd.Series[Any]:
    if column.values.dtype in (object, np.float64):
        return np.full(len(column), np.nan, dtype=column.values.dtype)
    if isinstance(column.values.dtype, pd.SparseDtype):
        return np.full(len(column), np.nan)
    return column.values.where(np.zeros(len(column), dtype=bool))


@corruption(
    what="Gaps spelled None in {columns}",
    incident="a JSON null or a SQL NULL arrives as None, which an imputer set for NaN skips",
    next_step="Turn None into NaN before the imputer.",
    routine_for={Kind.CATEGORY},
    is_gap=True,
)
def none(column: Column, *_: object) -> Array:
    if column.is_categorical:
        raise NotApplicable("a categorical dtype stores None as NaN")
    return np.full(len(column), None)


@corruption(
    what="Empty strings in {columns}",
    incident="a form or an export writes an empty field where there is no value",
    next_step="Turn empty strings into NaN before the imputer.",
    kinds=SCALAR_KINDS,
    routine_for={Kind.CATEGORY},
    is_gap=True,
)
def empty_string(column: Column, *_: object) -> Array:
    if column.is_categorical and not column.holds_text:
        raise NotApplicable("its categories are not text")
    return np.full(len(column), "", dtype=object)


@corruption(
    what="Values of {columns} frozen at a typical one",
    incident="a sensor sticks, or a feature store serves its default",
    next_step="Alert when one value's share of a batch jumps.",
    kinds=SCALAR_KINDS,
    severities=("typical",),
)
def frozen(column: Column, *_: object) -> pd.Series[Any]:
    if len(column.levels) < 2:
        raise NotApplicable("the column does not vary")
    median = np.searchsorted(np.cumsum(column.counts), column.counts.sum() / 2)
    typical = median if column.is_ordered else column.commonest[0]
    return column.values.take(np.full(len(column), np.argmax(column.codes == typical)))


@corruption(
    what="Stale values in {columns}",
    incident="a cache serves an old entry, or a join matches the wrong row",
    next_step="Each value looks valid, so check freshness and join keys at the source.",
    kinds=SCALAR_KINDS,
    random=True,
)
def stale(column: Column, _: None, rng: Generator) -> Cells:
    # A donor comes from the row's own block, so that the intervals see the luck of the donors too.
    return column.cells.take(column.blocks.donors(rng))


@corruption(
    what="Values swapped between {columns}",
    incident="two fields are mapped the wrong way round",
    next_step="Map fields by name, and check each column's range or levels.",
    kinds=SCALAR_KINDS,
    scope=Scope.PAIR,
)
def swapped(_: Column, other: Column) -> pd.Series[Any]:
    return other.values.astype(object) if other.is_categorical else other.values


scattered_gaps = replace(
    missing,
    name="scattered_gaps",
    what="Gaps scattered over {columns}",
    incident="a flaky source loses fields one by one",
    next_step="Train with gaps, or alert on the share of gaps in a batch.",
    scope=Scope.SCATTERED,
    severities=(0.25, 0.5, 1),  # the share of the columns, most important first
    accepts=lambda share: 0 < share <= 1,
    routine_for=(),
)
