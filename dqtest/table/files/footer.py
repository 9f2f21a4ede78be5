"""Tells the totals and notes under a table from its last rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.table.cells import numbers

_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|average|mean)\b:?", re.IGNORECASE)
_MOST_ROWS = 10
_ROUNDING = 1e-3

Chunks = Callable[[], Iterable[pd.DataFrame]]


def count_footer_rows(tail: pd.DataFrame, chunks: Chunks, path: Path) -> int:
    """`tail` holds the last rows. `chunks` streams them all again, to add them up if need be."""
    count = 0
    doubtful = []
    while count < min(_MOST_ROWS, len(tail) - 1):
        is_footer = _ends_in_footer(tail[: len(tail) - count], chunks)
        if is_footer is False:
            break
        count += 1
        if is_footer is None:
            doubtful.append(tail.index[-count])
    if doubtful:
        raise DqtestError(
            f"Row {doubtful[-1]:,} of {path} begins like a total, but does not add up the rows above it. "
            "It could be a total or data.",
            f"Pass --footer-rows {count} if the table ends before row {tail.index[-count]:,}, "
            "or --footer-rows 0 if every row is data.",
        )
    return count


def _ends_in_footer(frame: pd.DataFrame, chunks: Chunks) -> bool | None:
    """Whether the last row is a total or a lone note. None if it could as well be data."""
    filled = {name: cell.strip() for name, cell in frame.iloc[-1].items() if cell.strip()}
    column, first = next(iter(filled.items()))
    alone = len(filled) == 1 and len(frame.columns) > 2 and not first[0].isdigit()
    if not (alone or _TOTAL.match(first)):
        return False
    if (frame[column][:-_MOST_ROWS].str.strip() == first).any():
        return False
    above = frame[:-1].apply(lambda cells: cells.str.strip())
    if alone or numbers.is_number(above[column]).mean() > 0.5:
        return True
    amounts = {name: found[0] for name in filled if len(found := _numbers(frame[name][-1:], frame[name]))}
    if _adds_up(amounts, frame, chunks):
        return True
    # A total leaves cells empty, has no category or label, or is far larger than the rows above.
    is_complete = all(name in filled for name, cells in above[:-_MOST_ROWS].items() if (cells != "").all())
    words = [name for name in filled if name != column and name not in amounts]
    has_category = any(filled[name].isalnum() and (above[name] == filled[name]).any() for name in words)
    usual = [_is_usual(amount, _numbers(above[name], frame[name])) for name, amount in amounts.items()]
    if is_complete and sum(usual) >= len(usual) / 2 and (has_category or not _TOTAL.fullmatch(first)):
        return False
    return None


def _adds_up(amounts: dict[Any, float], frame: pd.DataFrame, chunks: Chunks) -> bool:
    """Whether one of the last row's numbers is the sum of its column."""
    sums, terms = np.zeros(len(amounts)), np.zeros(len(amounts))
    for chunk in chunks():
        for place, name in enumerate(amounts):
            values = _numbers(chunk[name][chunk.index < frame.index[-1]], frame[name])
            sums[place] += values.sum()
            terms[place] += np.count_nonzero(values)
    # A sum of 0, or of a term or two, is matched by chance.
    telling = (terms > 2) & (np.abs(sums) > 1)
    return bool((telling & np.isclose(list(amounts.values()), sums, rtol=_ROUNDING)).any())


def _is_usual(amount: float, values: Array) -> bool:
    return bool(len(values) and abs(amount) <= 2 * np.abs(values).max())


def _numbers(cells: pd.Series[Any], column: pd.Series[Any]) -> Array:
    """The cells that are numbers, under the decimal mark of their whole column."""
    cells, column = (texts[numbers.is_number(texts)] for texts in (cells.str.strip(), column.str.strip()))
    marks = numbers.fitting_marks(column)
    if cells.empty or not marks or marks[0] not in numbers.fitting_marks(cells):
        return np.zeros(0)
    return numbers.parse(cells, marks[0]).astype(float)
