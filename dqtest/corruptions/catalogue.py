"""Every built-in corruption, and the user's choice among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dqtest.corruptions import any_column, dates, frame, numbers, text
from dqtest.corruptions.corruption import Corruption, Severity
from dqtest.corruptions.custom import from_function
from dqtest.errors import DqtestError, unknown

CATALOGUE = {
    each.name: each
    for each in [
        any_column.missing,
        any_column.none,
        any_column.empty_string,
        any_column.frozen,
        any_column.stale,
        any_column.swapped,
        any_column.scattered_gaps,
        numbers.sentinel,
        numbers.zero,
        numbers.zero_to_missing,
        numbers.unit_scale,
        numbers.sign_flip,
        numbers.noise,
        numbers.shift,
        numbers.outliers,
        numbers.rounding,
        numbers.numbers_as_text,
        text.unseen_level,
        text.remapped_level,
        text.letter_case,
        text.whitespace,
        text.typo,
        text.mojibake,
        dates.day_month_swap,
        dates.timezone_shift,
        dates.epoch,
        frame.column_dropped,
        frame.column_renamed,
        frame.column_added,
        frame.columns_reordered,
    ]
}


def choose_corruptions(
    wanted: Sequence[str | Callable[..., Any]], catalogue: Mapping[str, Corruption] = CATALOGUE
) -> list[Corruption]:
    """The corruptions named, each once and with the severities asked for; all of them if none is."""
    chosen: dict[str, Corruption] = {}
    for item in wanted or CATALOGUE:
        if callable(item):
            found = from_function(item)
            if found.name in chosen or found.name in CATALOGUE:
                raise DqtestError(
                    f"There is already a corruption named {found.name}.", "Give your function another name."
                )
        else:
            found = _built_in(item, catalogue)
            if earlier := chosen.get(found.name):
                found = replace(found, severities=tuple(dict.fromkeys(earlier.severities + found.severities)))
        chosen[found.name] = found
    return list(chosen.values())


def _built_in(item: str, catalogue: Mapping[str, Corruption]) -> Corruption:
    name, given, setting = item.partition("=")
    if name not in catalogue:
        raise unknown("corruption", name, catalogue)
    found = catalogue[name]
    return replace(found, severities=(_severity(found, setting),)) if given else found


def _severity(corruption: Corruption, setting: str) -> Severity:
    if setting in corruption.severities:
        return setting
    with suppress(ValueError):
        if math.isfinite(number := float(setting)) and corruption.accepts(number):
            return number
    usual = corruption.severities[0]
    example = corruption.name if usual is None else f"{corruption.name}={usual}"
    raise DqtestError(f"{setting!r} is not a severity of {corruption.name}.", f"Write it like {example}.")
