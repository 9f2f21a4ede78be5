"""The checks that a guard chooses from. Each limits the share of a batch's rows that meet a condition."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask
from dqtest.guarding import conditions
from dqtest.privacy import LEAST_OWNERS
from dqtest.schemas.profile import common_levels, range_with_room, tidy
from dqtest.table.column import Column, Kind

_TAILS = (0.002, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5)
_MOST_WATCHED_LEVELS = 12
_SPIKE = 0.05  # one value with this share of a column's rows is a level of it
_SPIKE_DIGITS = 4
_TRENDING = 0.8  # the rank correlation with the rows' order
_ROOM_FOR_A_TREND = 4


@dataclass(eq=False)
class Rule:
    columns: tuple[Hashable, ...]
    condition: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    of_values: bool = False  # such a row is wrong by itself, and not only too frequent
    seen: float = 0  # the share of the clean rows
    usual: float = 0  # the highest share that is taken as normal
    allowed: float = 0  # that, with whatever the model does not mind
    min_rows: int = 1
    design_effect: float = 1  # how many times noisier its share is, where an entity's rows come together
    stops: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.condition.__name__

    def hits(self, frame: pd.DataFrame) -> Mask:
        given = [frame, *self.columns] if len(self.columns) > 1 else [frame[self.columns[0]]]
        hits: Mask = self.condition(*given, *self.arguments)
        return hits


def rules_of(column: Column) -> Iterator[Rule]:
    """`column` holds the reference rows, in order."""

    def rule(condition: Callable[..., Any], *arguments: Any, of_values: bool = False) -> Rule:
        return Rule((column.name,), condition, arguments, of_values)

    yield rule(conditions.gaps, of_values=True)
    if known := common_levels(column):
        yield rule(conditions.unknown_level, known, of_values=True)
    if column.kind is Kind.NUMBER and len(column.finite):
        yield rule(conditions.outside_range, *_range(column), of_values=True)
        sizes = np.abs(column.finite[column.finite != 0])
        if len(sizes):
            yield rule(conditions.too_small, tidy(np.quantile(sizes, 0.001) / 2, digits=1), of_values=True)
        for tail in _TAILS:
            yield rule(conditions.above, _cut(column, 1 - tail, rising=True))
            yield rule(conditions.below, _cut(column, tail, rising=False))
        spikes = [each for each in column.commonest[:4] if column.counts[each] >= _SPIKE * len(column)]
        # A long number that many rows share is somebody's id.
        spikes = [it for it in spikes if tidy(column.levels[it], _SPIKE_DIGITS) == column.levels[it]]
        spikes = [code for code in spikes if column.owners[code] >= LEAST_OWNERS]
        levels = (
            column.levels[spikes].astype(float).map(lambda it: int(it) if it.is_integer() else it).tolist()
        )
        yield from (rule(conditions.one_of, [each]) for each in dict.fromkeys([*levels, 0, -1]))
        yield from (rule(conditions.other_than, [each]) for each in levels[:1])
        yield rule(conditions.commonest_value, levels)
    elif column.kind is Kind.DATE and len(column.finite):
        years = column.moments.year
        yield rule(conditions.before, int(2 * years.min() - years.max() - 1), of_values=True)
    elif known:
        for level in (
            it for it in column.levels[column.commonest[:_MOST_WATCHED_LEVELS]].tolist() if it in known
        ):
            yield from (rule(each, [level]) for each in (conditions.one_of, conditions.other_than))
    elif column.kind is Kind.CATEGORY:
        yield rule(conditions.commonest_value, [])
    if column.kind is not Kind.NUMBER and column.kind is not Kind.OTHER:
        yield rule(conditions.one_of, [""], of_values=True)
        yield rule(conditions.spelled_none, of_values=True)


def rounded(values: Array, column: Column, up: bool) -> list[float]:
    """To a step that is fine for the column's bulk, and coarse enough that no row can be read from it."""
    step = 10.0 ** math.floor(math.log10(column.spread / 20))
    steps = np.round(np.asarray(values) / step, 6)
    return [tidy(each * step) for each in (np.ceil(steps) if up else np.floor(steps))]


def _cut(column: Column, quantile: float, rising: bool) -> float:
    return rounded(np.quantile(column.finite, [quantile], method="nearest"), column, up=rising)[0]


def _range(column: Column) -> tuple[float, float]:
    """A column that rises or falls with time, as a counter does, will go on doing so."""
    low, high = range_with_room(column)
    if len(column.levels) < 2:
        return low, high
    far_low, far_high = range_with_room(column, _ROOM_FOR_A_TREND)
    trend = np.corrcoef(column.quantiles, np.arange(len(column)))[0, 1]
    return far_low if trend < -_TRENDING else low, far_high if trend > _TRENDING else high
