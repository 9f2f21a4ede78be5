"""Dates as people write them."""

from __future__ import annotations

import re
import zoneinfo
from typing import Any

import pandas as pd

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(st|nd|rd|th)?"
_YEAR = r"(\d{4}|\d\d)"
_IN_EITHER_ORDER = rf"(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}"
_WITH_A_MONTH_NAME = rf"({_DAY}\.?[- /]{_MONTH}|{_MONTH}\.? {_DAY})[.,]?[- /]{_YEAR}"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_WEEKDAY, _TIME = r"([a-z]+,? )?", r"([T, ]+\d\d?:\d\d.*)?"
_DATE = re.compile(rf"(?i){_WEEKDAY}({_YEAR_FIRST}|{_IN_EITHER_ORDER}|{_WITH_A_MONTH_NAME}){_TIME}")
_SERIAL = r"[1-5][0-9]{4}(\.[0-9]+)?"  # days since 1899, from 1927 to 2064
_DATE_NAME = re.compile(r"date|day|time|when|birth|dob|^dt|_(at|on|dt)$", re.IGNORECASE)
# Two digits in this span are as likely a birth in one century as a deadline in the next.
_UNCLEAR_YEARS = range(35, 80)
_PARTS = (slice(20), slice(None))  # a few rule out most zones

Moments = dict[str, "pd.Series[Any]"]


def read_dates(texts: pd.Series[Any], date_format: str | None) -> Moments:
    """The ways in which all the texts are dates, by name: none, one, or day first and month first.

    >>> list(read_dates(pd.Series(["03/09/2024"]), None))
    ['day first', 'month first']
    >>> read_dates(pd.Series(["03/09/2024", "25/09/2024"]), None)["day first"].dt.month.tolist()
    [9, 9]
    """
    if date_format is not None and (stated := _parsed(texts, format=date_format)) is not None:
        return {f"as {date_format}": stated}
    if not len(texts) or not all(_DATE.fullmatch(each) for each in texts):
        return {}
    if (iso := _parsed(texts, format="ISO8601")) is not None:
        return {"year first": iso}
    short_years = (
        texts.str.extract(r"^(?:\d\d?\W+\w+|[A-Za-z]+\W+\w+)\W+(\d\d)(?:[T, ]|$)")[0].dropna().astype(int)
    )
    if short_years.isin(_UNCLEAR_YEARS).any():
        return {}
    pairs = texts.str.extract(rf"(?:^|\s){_IN_EITHER_ORDER}")[[0, 1]].dropna().astype(int)
    orders = {"as spelled": False}
    if (pairs[0] != pairs[1]).any():
        possible = {"day first": (pairs[1] <= 12).all(), "month first": (pairs[0] <= 12).all()}
        orders = {order: order == "day first" for order in possible if possible[order]}
    found = {}
    for order, day_first in orders.items():
        # dayfirst would turn 2024/03/09 round as well.
        parts = [
            _parsed(part, format="mixed", dayfirst=turned)
            for part, turned in [(texts[pairs.index], day_first), (texts.drop(pairs.index), False)]
            if len(part)
        ]
        if all(each is not None for each in parts):
            found[order] = pd.concat(parts).reindex(texts.index)
    return found


def read_numbered_dates(texts: pd.Series[Any], name: str) -> Moments:
    """Dates that are numbers too: 20240309, or a spreadsheet's 45360 in a column named like a date."""
    found = None
    if len(texts) and all(re.fullmatch(r"(19|20)[0-9]{6}", each) for each in texts):
        found = _parsed(texts, format="%Y%m%d")
    elif len(texts) and _DATE_NAME.search(name) and all(re.fullmatch(_SERIAL, each) for each in texts):
        found = pd.to_datetime(texts.astype(float), unit="D", origin="1899-12-30").dt.round("s")
    return {} if found is None else {"from numbers": found}


def _parsed(texts: pd.Series[Any], **how: Any) -> pd.Series[Any] | None:
    # Offsets that differ, as across a change to summer time, are first read as UTC.
    for utc in (False, True):
        try:
            moments: pd.Series[Any] = pd.to_datetime(texts.astype(object), utc=utc, **how)
        except (ValueError, OverflowError):
            continue
        if moments.dtype.kind == "M":
            return _in_their_zone(moments, texts) if utc else moments
    return None


def _in_their_zone(moments: pd.Series[Any], texts: pd.Series[Any]) -> pd.Series[Any]:
    """In a zone that gives the clock readings back, since a model may well use the hour."""
    clocks = pd.to_datetime(
        texts.str.replace(r" ?(Z|[+-]\d\d:?\d\d)$", "", regex=True), format="mixed", errors="coerce"
    )
    for zone in sorted(zoneinfo.available_timezones()):
        if all(
            (moments[part].dt.tz_convert(zone).dt.tz_localize(None) == clocks[part]).all() for part in _PARTS
        ):
            moments = moments.dt.tz_convert(zone)
            break
    return moments
