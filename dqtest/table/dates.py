"""Dates in the three forms that a column can hold: timestamps, date objects and ISO text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from typing import Any

_CLOCK_READING = re.compile(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(?::\d\d)?)?")


def are_iso_dates(texts: Iterable[str]) -> bool:
    try:
        return all(_CLOCK_READING.match(text) and datetime.fromisoformat(text) for text in texts)
    except ValueError:
        return False


def change_date(value: Any, change: Callable[[datetime], datetime]) -> Any:
    """Apply `change` to a date, and hand it back in the form that it came in.

    >>> change_date("2024-03-09 08:15+01:00", lambda moment: moment.replace(year=1999))
    '1999-03-09 08:15+01:00'
    """
    if isinstance(value, datetime):
        return change(value)
    if isinstance(value, date):
        return change(datetime.combine(value, time())).date()
    reading = _CLOCK_READING.match(value)
    assert reading, "date columns hold ISO text only"
    changed = change(datetime.fromisoformat(reading[0])).isoformat(reading[1] or "T")
    return changed[: reading.end()] + value[reading.end() :]
