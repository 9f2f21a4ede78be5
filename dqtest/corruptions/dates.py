"""Corruptions of dates."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from dqtest.corruptions.corruption import corruption
from dqtest.table.column import Column, Kind, Mapped
from dqtest.table.dates import change_date

of_dates = partial(corruption, kinds={Kind.DATE})


@of_dates(
    what="Dates with day and month swapped in {columns}",
    incident="03/09 is parsed in another locale",
    next_step="Parse dates with an explicit format.",
)
def day_month_swap(column: Column, *_: object) -> Mapped:
    return _changed(column, lambda at: at.replace(month=at.day, day=at.month) if at.day <= 12 else at)


@of_dates(
    what="Times in {columns} shifted by {severity} hours",
    incident="local time arrives where UTC is expected",
    next_step="Carry the time zone with each time, and convert before the model.",
    severities=(-8,),
    accepts=lambda hours: abs(hours) <= 26,
)
def timezone_shift(column: Column, hours: float, *_: object) -> Mapped:
    # The ends of the calendar are placeholders for "never", and cannot be moved past.
    return _changed(column, lambda at: at + timedelta(hours=hours) if 1 < at.year < 9999 else at)


@of_dates(
    what="Dates of 1970-01-01 in {columns}",
    incident="a missing timestamp defaults to zero",
    next_step="Turn the epoch into a gap, or check the column's range.",
)
def epoch(column: Column, *_: object) -> Mapped:
    return _changed(column, lambda at: at.replace(1970, 1, 1, 0, 0, 0, 0))


def _changed(column: Column, change: Callable[[datetime], datetime]) -> Mapped:
    return column.map_levels(partial(change_date, change=change))
