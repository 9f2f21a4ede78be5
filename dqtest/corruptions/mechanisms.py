"""Mechanisms: the order in which rows are struck. A rate is a prefix of that order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from dqtest.arrays import Array, Mask
from dqtest.corruptions.association import Associations
from dqtest.errors import NotApplicable
from dqtest.table.column import Column, Kind
from dqtest.table.table import MAX_GROUPS, Table

ODDS = 20.0  # how much likelier the likeliest rows are than the least likely
WORST_CASE = "worst_case"  # depends on the predictions, so the engine chooses its rows
WHOLE_FRAME = "whole_frame"


@dataclass(frozen=True)
class Mechanism:
    """A mechanism made ready for one column. Rows with lower keys are struck first."""

    keys: Callable[[Generator], Array]
    driver: str | None = None
    clustered: bool = False


class Mechanisms:
    """One method per mechanism. Each raises NotApplicable rather than turn into MCAR."""

    NAMES = ("mcar", "mar", "mnar", "mnar_low", "mnar_tails", "mnar_centre", "segment", "burst")

    def __init__(self, table: Table, others: Sequence[Column] = ()) -> None:
        """`others` can be struck too, and drive nothing."""
        self._table, self._others = table, others

    @cached_property
    def _associations(self) -> Associations:
        return Associations([*self._table.columns, *self._others])

    def prepare(self, name: str, column: Column) -> Mechanism:
        mechanism: Mechanism = getattr(self, name)(column)
        return mechanism

    def mcar(self, column: Column) -> Mechanism:
        return Mechanism(lambda rng: rng.random(len(column)))

    def mar(self, column: Column) -> Mechanism:
        driver = self._table.driver
        if driver is None or driver.label == column.label:
            driver = self._closest(column, lambda _: True, "no other column varies")
        return _weighted(_odds(_varying(driver, 2).quantiles), driver.label)

    def mnar(self, column: Column) -> Mechanism:
        return _weighted(_odds(_varying(column, 2).quantiles))

    def mnar_low(self, column: Column) -> Mechanism:
        return _weighted(_odds(-_varying(column, 2).quantiles))

    def mnar_tails(self, column: Column) -> Mechanism:
        return _weighted(_odds(np.abs(2 * _with_a_middle(column).quantiles - 1)))

    def mnar_centre(self, column: Column) -> Mechanism:
        if not _with_a_middle(column).deviation:
            raise NotApplicable("the column's finite values do not vary")
        distance = np.nan_to_num((column.numbers - column.finite.mean()) / column.deviation, nan=1.0)
        return _weighted(np.exp(-(np.clip(distance, -35, 35) ** 2) / 2))

    def segment(self, column: Column) -> Mechanism:
        groups = self._table.group or self._closest(
            column,
            lambda other: other.kind in (Kind.CATEGORY, Kind.FLAG) and len(other.levels) <= MAX_GROUPS,
            "no other column puts the rows in groups; name one with --group",
        )
        # The largest group first; a rate that it cannot hold spills into the next largest.
        turn = _varying(groups, 2).per_row(np.argsort(groups.commonest), gap=len(groups.levels))
        return Mechanism(lambda rng: turn + rng.random(len(column)), groups.label)

    def burst(self, column: Column) -> Mechanism:
        time, places = self._table.time, np.arange(len(column))
        if time is not None:
            places = np.argsort(np.argsort(_varying(time, 2).numbers, kind="stable"))
        return Mechanism(
            lambda rng: np.abs(places - rng.uniform(-0.5, len(places) - 0.5)),
            None if time is None else time.label,
            clustered=True,
        )

    def _closest(self, column: Column, fits: Callable[[Column], bool], otherwise: str) -> Column:
        others = [each for each in self._table.columns if each is not column and len(each.levels) > 1]
        candidates = list(filter(fits, others))
        if not candidates:
            raise NotApplicable(otherwise)
        return self._associations.closest(column, candidates)


ALL_MECHANISMS = (*Mechanisms.NAMES, WORST_CASE)


def first_rows(keys: Array, count: int) -> Mask:
    """The rows that are struck first.

    >>> first_rows(np.array([3.0, 1, 2, 2]), 2).tolist()
    [False, True, True, False]
    """
    last = np.partition(keys, count - 1)[count - 1]
    mask: Mask = keys <= last
    if spare := np.count_nonzero(mask) - count:
        mask[np.flatnonzero(keys == last)[-spare:]] = False
    return mask


def _odds(leanings: Array) -> Array:
    """ODDS ** leanings, which NumPy is slower at."""
    return np.asarray(np.exp(np.log(ODDS) * leanings))


def _weighted(weights: Array, driver: str | None = None) -> Mechanism:
    # Sorting exponential waiting times samples by weight without replacement, at every rate at once.
    return Mechanism(lambda rng: rng.standard_exponential(len(weights)) / weights, driver)


def _varying(column: Column, levels: int) -> Column:
    if len(column.levels) < levels:
        raise NotApplicable(f"{column.label} has fewer than {levels} distinct values")
    return column


def _with_a_middle(column: Column) -> Column:
    if not column.is_ordered:
        raise NotApplicable("unordered levels have no centre and no tails")
    return _varying(column, 3)
