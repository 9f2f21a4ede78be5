"""Numbers as people write them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from dqtest.arrays import Array, Mask

MARKS = ".,"

_GROUPING = " '\u2019"
_SIGN = "[+\u2212-]?"
_CURRENCY = "[$€£¥₹]"
_PLAIN = r"(?i)[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)"
_TRIED_FIRST = 50


def _pattern(mark: str) -> str:
    """A number with this decimal mark, perhaps with grouping, a currency or accountants' brackets."""
    group = f"[{MARKS.replace(mark, '')}{_GROUPING}]"
    digits = rf"((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    amount = f"({_CURRENCY} ?)?{_SIGN}{digits}([{_GROUPING}]?{_CURRENCY})?"
    return rf"(?i)({_SIGN}{amount}|\({amount}\)|[+-]?inf(inity)?)"


def are_plain(texts: pd.Series[Any]) -> bool:
    return _all_match(texts, _PLAIN)


def fitting_marks(texts: pd.Series[Any]) -> str:
    """The decimal marks under which every text is a number.

    >>> [fitting_marks(pd.Series(each)) for each in (["1.5"], ["1.234,5"], ["1,234"], ["one"])]
    ['.', ',', '.,', '']
    """
    return "".join(mark for mark in MARKS if _all_match(texts, _pattern(mark)))


def is_number(texts: pd.Series[Any]) -> Mask:
    return np.logical_or(*(_matches(texts, _pattern(mark)) for mark in MARKS))


def parse_or_nan(texts: pd.Series[Any]) -> Array:
    """Under the decimal mark that fits the most texts, with NaN for the others."""
    fits = {mark: _matches(texts, _pattern(mark)) for mark in MARKS}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    values = np.full(len(texts), np.nan)
    if fits[mark].any():
        values[fits[mark]] = parse(texts[fits[mark]], mark)
    return values


def shared_mark(columns: Iterable[pd.Series[Any]]) -> str | None:
    """The decimal mark of the columns that leave no doubt about theirs, if they agree."""
    marks = {found for each in columns if len(found := fitting_marks(each)) == 1}
    return marks.pop() if len(marks) == 1 else None


def parse(texts: pd.Series[Any], mark: str | None) -> Array:
    """Integers if every text is one, and else floats, correct to the last digit. Plain texts need no mark."""
    if mark is not None:
        texts = texts.str.replace("^[(\u2212]", "-", regex=True).str.replace("\u2212", "-")
        texts = texts.str.replace(f"[{MARKS.replace(mark, '')}{_GROUPING})]|{_CURRENCY}", "", regex=True)
        texts = texts.str.replace(",", ".")
    digits = pa.array(texts.str.lstrip("+"))
    if _all_match(texts, r"[+-]?\d+"):
        with suppress(pa.ArrowInvalid):  # too large
            return np.asarray(digits.cast(pa.int64()))
    return np.asarray(digits.cast(pa.float64()))


def _all_match(texts: pd.Series[Any], pattern: str) -> bool:
    # Text gives itself away at once, which spares a pass over the column.
    return bool(_matches(texts[:_TRIED_FIRST], pattern).all() and _matches(texts, pattern).all())


def _matches(texts: pd.Series[Any], pattern: str) -> Mask:
    return np.asarray(compute.match_substring_regex(pa.array(texts, pa.large_string()), f"^(?:{pattern})$"))
