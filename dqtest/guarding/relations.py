"""Checks on two columns, for stale or swapped values, each of which looks valid by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask
from dqtest.corruptions.association import Associations
from dqtest.guarding import conditions
from dqtest.guarding.rules import Rule, rounded
from dqtest.schemas.profile import common_levels, is_true_category
from dqtest.table.column import Column, Kind
from dqtest.table.entities import Entities

_PARTNERS = 3
_FOLDS = 5
_TAILS = (0.002, 0.02)
_RARE_PAIRS = (0.05, 0.3)  # of the count that independent columns would give
_ROWS_PER_GROUP = 100
_MOST_GROUPS = 24

Fit = Callable[[Mask], Rule]  # from the rows to learn from


def relations_of(
    wanting: Sequence[Column], columns: Sequence[Column], frame: pd.DataFrame, entities: Entities | None
) -> Iterator[tuple[Rule, Mask]]:
    """Each rule, with its hits on rows that it did not learn from: on the others it looks too good."""
    if not wanting:
        return
    usable = [it for it in columns if len(it.levels) > 1 and (_is_number(it) or is_true_category(it))]
    units = np.arange(len(frame)) if entities is None else entities.codes
    associations, folds = Associations(columns), units * _FOLDS // (units.max() + 1)
    pairs = dict.fromkeys(
        pair
        for column in wanting
        if column in usable
        for other in islice(_partners(column, usable, associations), _PARTNERS)
        for pair in ((column, other), (other, column))
    )
    parts = [frame[folds == fold] for fold in range(_FOLDS)]
    for fit in (fit for pair in pairs for fit in _fits(*pair)):
        hits = np.zeros(len(frame), dtype=bool)
        for fold, part in enumerate(parts):
            hits[folds == fold] = fit(folds != fold).hits(part)
        yield fit(folds >= 0), hits


def _is_number(column: Column) -> bool:
    return column.kind is Kind.NUMBER and bool(len(column.finite))


def _partners(column: Column, usable: Sequence[Column], associations: Associations) -> Iterator[Column]:
    others = [each for each in usable if each is not column]
    while others:
        yield (closest := associations.closest(column, others))
        others.remove(closest)


def _fits(column: Column, by: Column) -> list[Fit]:
    if _is_number(column):
        groups = _Groups.of(column, by)
        return [partial(_ranges, column, by, groups, tail) for tail in _TAILS]
    return [] if _is_number(by) else [partial(_pairs, column, by, rarity) for rarity in _RARE_PAIRS]


class _Groups(NamedTuple):
    """A column's rows that have a number, grouped by another column."""

    condition: Callable[..., Any]
    rows: dict[Any, Array]

    @classmethod
    def of(cls, column: Column, by: Column) -> _Groups:
        keys: list[Any]
        if _is_number(by):
            groups = int(np.clip(len(by) // _ROWS_PER_GROUP, 2, _MOST_GROUPS))
            cuts = np.quantile(by.finite, np.arange(1, groups + 1) / groups, method="nearest")
            keys = sorted(
                set(rounded(np.unique(by.finite) if len(by.levels) <= groups else cuts, by, up=True))
            )
            places, condition = np.searchsorted(keys, by.numbers), conditions.unusual_for_value
        else:
            keys = common_levels(by)
            places, condition = pd.Index(keys).get_indexer(pd.Index(by.values)), conditions.unusual_for_level
        places[~np.isfinite(column.numbers)] = -1
        return cls(condition, {key: np.flatnonzero(places == place) for place, key in enumerate(keys)})


def _ranges(column: Column, by: Column, groups: _Groups, tail: float, rows: Mask) -> Rule:
    def ends(own: Array) -> Array:
        values = column.numbers[own[rows[own]]]
        return np.quantile(values if len(values) >= _ROWS_PER_GROUP / 5 else column.finite, [tail, 1 - tail])

    lows, highs = np.reshape(list(map(ends, groups.rows.values())), (-1, 2)).T
    ranges = zip(rounded(lows, column, up=False), rounded(highs, column, up=True), strict=True)
    return Rule((column.name, by.name), groups.condition, (dict(zip(groups.rows, ranges, strict=True)),))


def _pairs(column: Column, by: Column, rarity: float, rows: Mask) -> Rule:
    for named in (column, by):
        rows = rows & (named.per_row(named.levels.isin(common_levels(named)), gap=0) > 0)
    counts = np.zeros((len(by.levels), len(column.levels)))
    np.add.at(counts, (by.codes[rows], column.codes[rows]), 1)
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    # Only where chance would give several rows.
    is_rare = (counts <= rarity * by_chance) & (by_chance >= 5)
    rare = {
        level: column.levels[row].tolist()
        for level, row in zip(by.levels.tolist(), is_rare, strict=True)
        if row.any()
    }
    return Rule((column.name, by.name), conditions.unusual_pair, (rare,))
