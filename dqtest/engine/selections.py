"""Selections: which rows a fault strikes, for each mechanism, count of rows and repeat."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from dqtest.arrays import Array, Mask, generator, sorting_order
from dqtest.corruptions.mechanisms import WHOLE_FRAME, WORST_CASE, Mechanism, first_rows
from dqtest.engine.bench import Bench
from dqtest.errors import NotApplicable
from dqtest.metrics.scorer import Change
from dqtest.metrics.strikes import Strikes
from dqtest.metrics.worst import WorstRows
from dqtest.table.column import Column

_MOST_KEPT_RANKS = 1 << 24  # beyond that, scattered gaps are drawn again whenever they are needed


@dataclass(frozen=True)
class Series:
    """A mechanism's scenarios, one at each rate."""

    mechanism: str
    driver: str | None = None
    clustered: bool = False


class Selection(ABC):
    def __init__(self, series: list[Series], repeats: int) -> None:
        self.series = series
        self.repeats = repeats
        self.declined: dict[str, str] = {}  # mechanisms that cannot apply, with the reason

    @abstractmethod
    def masks(self, series: int, count: int, repeat: int) -> Mask:
        """The rows struck: one mask for all of a fault's columns, or one for each."""

    def strikes(self, chosen: Sequence[int], counts: Sequence[int]) -> Strikes:
        spared = [
            [~np.any(self.masks(series, count, repeat), axis=0) for repeat in range(self.repeats)]
            for series in chosen
            for count in counts
        ]
        return Strikes(np.array(spared, dtype=np.uint8), 1, self._clustered(chosen).repeat(len(counts)))

    def _clustered(self, chosen: Sequence[int]) -> Mask:
        return np.array([self.series[each].clustered for each in chosen])


class _ByMechanism(Selection):
    def __init__(self, bench: Bench, columns: Sequence[Column], names: Sequence[str]) -> None:
        super().__init__([], bench.options.repeats)
        self._seed, self._columns = bench.options.seed, columns
        self._prepared: list[list[Mechanism]] = []
        for name in names:
            try:
                prepared = [bench.mechanisms.prepare(name, column) for column in columns]
            except NotApplicable as reason:
                self.declined[name] = str(reason)
            else:
                drivers = ", ".join(dict.fromkeys(filter(None, (each.driver for each in prepared))))
                self.series.append(Series(name, drivers or None, prepared[0].clustered))
                self._prepared.append(prepared)

    def _keys(self, series: int, repeat: int, column: int = 0) -> Array:
        rng = generator(
            self._seed, "rows", self._columns[column].label, self.series[series].mechanism, repeat
        )
        return self._prepared[series][column].keys(rng)


class Orderings(_ByMechanism):
    """One column's orderings of the rows, which all of its corruptions share."""

    def __init__(self, bench: Bench, column: Column, names: Sequence[str]) -> None:
        super().__init__(bench, [column], names)
        self._ranks = np.empty((len(self.series), self.repeats, len(column)), np.min_scalar_type(len(column)))
        for series, repeat in np.ndindex(self._ranks.shape[:2]):
            self._ranks[series, repeat] = ranks_of(self._keys(series, repeat))
        self._grid: dict[tuple[int, ...], Strikes] = {}

    def masks(self, series: int, count: int, repeat: int) -> Mask:
        return self._ranks[series, repeat, None] < count

    def strikes(self, chosen: Sequence[int], counts: Sequence[int]) -> Strikes:
        if len(counts) == 1 or len(chosen) < len(self.series):
            return self._nested(chosen, counts)
        if tuple(counts) not in self._grid:
            self._grid[tuple(counts)] = self._nested(chosen, counts)
        return self._grid[tuple(counts)]

    def _nested(self, chosen: Sequence[int], counts: Sequence[int]) -> Strikes:
        steps = np.zeros((len(chosen), *self._ranks.shape[1:]), dtype=np.uint8)
        for (own, series), count in product(zip(steps, chosen, strict=True), counts):
            own += (self._ranks[series] >= count).view(np.uint8)
        return Strikes(steps, len(counts), self._clustered(chosen))


class Scattered(_ByMechanism):
    """Each column in its own rows."""

    def __init__(self, bench: Bench, columns: Sequence[Column], names: Sequence[str]) -> None:
        super().__init__(bench, columns, names)
        self._shape = len(columns), bench.table.rows
        self._kept: dict[tuple[int, int], Array] = {}

    @property
    def keeps_ranks(self) -> bool:
        return math.prod(self._shape) * self.repeats * len(self.series) <= _MOST_KEPT_RANKS

    def ranks(self, series: int, repeat: int) -> Array:
        """As [column, row]: how many of the column's cells are struck before this one."""
        if (series, repeat) not in self._kept:
            keys = (self._keys(series, repeat, column) for column in range(self._shape[0]))
            self._kept[series, repeat] = np.array(list(map(ranks_of, keys)))
        return self._kept[series, repeat]

    def masks(self, series: int, count: int, repeat: int) -> Mask:
        if self.keeps_ranks:
            return self.ranks(series, repeat) < count
        columns = range(self._shape[0])
        return np.array([first_rows(self._keys(series, repeat, column), count) for column in columns])


class Worst(Selection):
    def __init__(self, bench: Bench, changes: Sequence[Change]) -> None:
        # Repeats weigh the vectors as the other mechanisms do, which keeps this a bound on them.
        super().__init__([Series(WORST_CASE)], bench.options.repeats if len(changes) > 1 else 1)
        self._rankings = [WorstRows(bench.scorer, change) for change in changes]
        self._masks: dict[int, Mask] = {}

    def masks(self, series: int, count: int, repeat: int) -> Mask:
        return self._at(count)[repeat % len(self._rankings), None]

    def strikes(self, chosen: Sequence[int], counts: Sequence[int]) -> Strikes:
        spared = ~np.array([self._at(count) for count in counts])
        turns = np.arange(self.repeats) % len(self._rankings)
        return Strikes(spared.take(turns, axis=1).view(np.uint8), 1, np.zeros(len(counts), dtype=bool))

    def _at(self, count: int) -> Mask:
        if count not in self._masks:
            self._masks[count] = np.array([ranking.mask(count) for ranking in self._rankings])
        return self._masks[count]


class Everything(Selection):
    def __init__(self, rows: int) -> None:
        super().__init__([Series(WHOLE_FRAME)], 1)
        self._mask = np.ones((1, rows), dtype=bool)

    def masks(self, series: int, count: int, repeat: int) -> Mask:
        return self._mask


def ranks_of(keys: Array) -> Array:
    ranks = np.empty(len(keys), dtype=np.min_scalar_type(len(keys)))
    ranks[sorting_order(keys)] = np.arange(len(keys), dtype=ranks.dtype)
    return ranks
