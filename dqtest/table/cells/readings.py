"""The ways in which a column can be read, likeliest first.

What the model knows settles most columns. Where it does not, the preflight tries the readings on the model.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dqtest.table.cells import numbers
from dqtest.table.cells.expected import Expected
from dqtest.table.cells.moments import Moments, read_dates, read_numbered_dates
from dqtest.table.cells.spelling import FLAGS
from dqtest.table.cells.text import Text
from dqtest.table.dates import are_iso_dates

_DATE_FORMATS = {"day first": "--date-format %d/%m/%Y", "month first": "--date-format %m/%d/%Y"}


class Spellings(NamedTuple):
    """A column of categories as the data has it, and as the model spells them."""

    written: pd.Series[Any]
    respelled: pd.Series[Any]


@dataclass(frozen=True)
class Reading:
    values: pd.Series[Any]
    how: str = ""  # such as "as dates"; empty where any reader would agree
    option: str = "--types"  # what chooses it
    # Whether the file may really mean this although the model accepts an earlier reading.
    is_rival: bool = False
    # A rival that the model's own levels speak for. Where it changes the answers, it is the right one.
    is_vouched_for: bool = False
    spellings: Spellings | None = None  # where the two differ; the values are one of them


def as_words(text: Text, expected: Expected) -> list[Reading]:
    if not expected.levels:
        with_gaps = Reading(text.as_written(text.is_empty | text.is_gap_word))
        words = [each for each in text.trimmed[text.is_gap_word] if each.lower() != "nan"]
        readings = [with_gaps]
        if words:
            kept = text.as_written(text.is_empty)
            readings = [
                Reading(with_gaps.values, f"with {words[0]!r} as a gap", f"--na-values {','.join(words)}"),
                Reading(kept, f"with {words[0]!r} as a level", types_option(text, "text"), is_rival=True),
            ]
        if expected.is_hashed and with_gaps.values.hasnans:
            readings.append(Reading(text.as_written(np.zeros_like(text.is_empty)), "with its gaps as text"))
        return readings
    values, respelled, kept_words = text.as_levels(expected.levels, respell=True)
    how = "as text, as the model knows it" if kept_words.any() or numbers.are_plain(text.values) else ""
    if not respelled.any():
        return [Reading(values, how, types_option(text, "text"))]
    spellings = Spellings(text.as_levels(expected.levels, respell=False)[0], values)
    as_written = Reading(spellings.written, how, types_option(text, "text"), spellings=spellings)
    as_known = Reading(
        values, "in the model's own spelling", types_option(text, "levels"), spellings=spellings
    )
    # Behind the user's own code, the model may never see the data's spelling.
    return [as_known] if expected.levels_are_certain else [as_written, as_known]


def as_numbers_or_codes(text: Text, number: Reading, expected: Expected, stated: bool) -> list[Reading]:
    """`stated` is whether the user has named the decimal mark, and so has said that these are numbers."""
    padded = text.values[text.values.str.match(r"0\d")]
    unusual = pd.concat([padded, text.trimmed[text.is_gap_word | text.is_gap_mark]])
    if are_levels(unusual, expected):
        return [as_words(text, expected)[0], replace(number, how="as numbers")]
    in_doubt = not expected.levels and (len(padded) > 0 or bool(text.is_gap_mark.any()))
    if in_doubt or (number.how and " " not in number.option):
        number = replace(number, how=number.how or "as numbers", option=types_option(text, "number"))
    readings = [number]
    if any(isinstance(level, str) for level in expected.levels):
        # The model's own code may turn numbers into text, or may take them as text.
        known = as_words(text, expected)[-1]
        if known.values.isin(expected.present_levels).sum() > known.values.count() / 2:
            how = "as text, as the model knows it"
            return [number, replace(known, how=how, is_rival=True, is_vouched_for=True)]
    if number.how:
        as_text = text.as_written(text.is_empty | text.is_gap_word)
        readings.append(
            Reading(as_text, "as text", types_option(text, "text"), is_rival=in_doubt or not stated)
        )
    if numbered := read_numbered_dates(text.values, str(text.name)):
        readings = [
            replace(number, option=types_option(text, "number")),
            *as_dates(text, numbered, stated=True),
        ]
    return readings


def as_dates(text: Text, dates: Moments, stated: bool) -> list[Reading]:
    """Dates as ISO text, as timestamps and as they are written: a model's own code may take any of those."""
    written = Reading(text.as_written(~text.is_value), option=types_option(text, "text"), is_rival=True)
    readings = []
    for order, moments in dates.items():
        option = _DATE_FORMATS[order] if len(dates) > 1 else types_option(text, "date")
        readings += in_both_forms(text, moments, order, option)
    if "year first" in dates and are_iso_dates(text.values) and text.values.str.len().nunique() == 1:
        return [written, replace(readings[1], how="as dates", is_rival=False)]
    if len(dates) > 1:
        return [written, *readings]
    return [*readings, replace(written, how="as text", is_rival=not stated)]


def in_both_forms(text: Text, moments: pd.Series[Any], order: str, option: str) -> list[Reading]:
    forms: dict[str, Any] = {"as ISO text": moments.astype(str).tolist(), "as dates": moments}
    return [
        Reading(text.spread(values, text.is_value), f"{form} ({order})", option, is_rival=True)
        for form, values in forms.items()
    ]


def timestamps_for_iso(values: pd.Series[Any]) -> list[Reading]:
    first = values[:100].dropna()
    if infer_dtype(first) != "string" or not len(first) or not are_iso_dates(first):
        return []
    dates = read_dates(values.dropna().reset_index(drop=True), None)
    present = values.notna().to_numpy()
    return [
        Reading(
            each.set_axis(np.flatnonzero(present)).reindex(range(len(values))).set_axis(values.index),
            "as dates",
        )
        for each in dates.values()
    ]


def as_flags(text: Text, words: Collection[str]) -> Reading | None:
    lowered = [each.lower() for each in text.values[:50]]
    if not lowered or len(text.values) > len(lowered) or not set(lowered) <= set(words):
        return None
    how = "" if set(lowered) <= {"true", "false"} else "as true and false"
    return Reading(text.spread([FLAGS[each] for each in lowered], text.is_value), how)


def are_levels(texts: pd.Series[Any], expected: Expected) -> bool:
    return bool(texts.isin([each for each in expected.levels if isinstance(each, str)]).any())


def types_option(text: Text, kind: str) -> str:
    return f"--types {text.name}={kind}"
