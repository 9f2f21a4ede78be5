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

_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|average|avg|mean)\b:?", re.IGNORECASE)
_MOST_ROWS = 10
_ROUNDING = 1e-3
_SCREENING_CELLS = 10_000
_MANY_TERMS = 8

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
            f"Row {doubtful[-1]:,} of {path} looks like a total, but its numbers do not all add up. "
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
    if not (alone or _TOTAL.match(first)) or (frame[column][:-_MOST_ROWS].str.strip() == first).any():
        return _ends_in_sums(frame, chunks)
    above = frame[:-1].apply(lambda cells: cells.str.strip())
    if alone or numbers.is_number(above[column]).mean() > 0.5:
        return True
    amounts = _amounts(frame)
    if _summed(amounts, frame, chunks):
        return True
    # A total leaves cells empty, has no category or label, or is far larger than the rows above.
    is_complete = all(name in filled for name, cells in above[:-_MOST_ROWS].items() if (cells != "").all())
    words = [name for name in filled if name != column and name not in amounts]
    has_category = any(filled[name].isalnum() and (above[name] == filled[name]).any() for name in words)
    usual = [_is_usual(amount, _numbers(above[name], frame[name])) for name, amount in amounts.items()]
    if is_complete and sum(usual) >= len(usual) / 2 and (has_category or not _TOTAL.fullmatch(first)):
        return False
    return None


def _ends_in_sums(frame: pd.DataFrame, chunks: Chunks) -> bool | None:
    """As `_ends_in_footer`, for a row that no word marks as a total."""
    large = _large_enough_for_sums(frame)
    if not large:
        return False
    amounts = {name: amount for name, amount in _amounts(frame).items() if amount}
    summed = _summed(amounts, frame, chunks)
    if not any(summed.get(name, 0) >= _MANY_TERMS for name in large):
        return False
    return True if len(summed) == len(amounts) or len(summed) >= max(2, len(amounts) / 2) else None


def _large_enough_for_sums(frame: pd.DataFrame) -> list[Any]:
    """The columns whose last number dwarfs those just above. Without one, the file is not read again."""
    last = frame[-max(_SCREENING_CELLS // len(frame.columns), _MOST_ROWS) :]
    cells = pd.Series(last.to_numpy().ravel(), dtype="string[pyarrow]").str.strip()
    values = np.nan_to_num(numbers.parse_or_nan(cells), posinf=0, neginf=0).reshape(last.shape)
    size, above = np.abs(values[-1]), values[:-1]
    # Numbers of one sign add up to no less than some of them do.
    has_both_signs = (above.min(axis=0) < 0) & (above.max(axis=0) > 0)
    reaches = has_both_signs | (size >= (1 - _ROUNDING) * np.abs(above.sum(axis=0)))
    # Nor is a number among zeros remarkable, unless it is more than a flag.
    return list(frame.columns[reaches & (size > np.maximum(1.5 * np.abs(above).max(axis=0), 1))])


def _amounts(frame: pd.DataFrame) -> dict[Any, float]:
    """The last row's numbers."""
    return {name: found[0] for name, cells in frame.items() if len(found := _numbers(cells[-1:], cells))}


def _summed(amounts: dict[Any, float], frame: pd.DataFrame, chunks: Chunks) -> dict[Any, int]:
    """The columns whose sum the last row holds, each with its number of terms."""
    sums, terms = np.zeros(len(amounts)), np.zeros(len(amounts))
    for chunk in chunks():
        for place, name in enumerate(amounts):
            values = _numbers(chunk[name][chunk.index < frame.index[-1]], frame[name])
            sums[place] += values.sum()
            terms[place] += np.count_nonzero(values)
    # A sum of 0, or of a term or two, is matched by chance.
    telling = (terms > 2) & (np.abs(sums) > 1)
    is_sum = telling & np.isclose(list(amounts.values()), sums, rtol=_ROUNDING)
    return {name: int(terms[place]) for place, name in enumerate(amounts) if is_sum[place]}


def _is_usual(amount: float, values: Array) -> bool:
    return bool(len(values) and abs(amount) <= 2 * np.abs(values).max())


def _numbers(cells: pd.Series[Any], column: pd.Series[Any]) -> Array:
    """The cells that are numbers, under the decimal mark of their whole column."""
    cells, column = (texts[numbers.is_number(texts)] for texts in (cells.str.strip(), column.str.strip()))
    marks = numbers.fitting_marks(column)
    if cells.empty or not marks or marks[0] not in numbers.fitting_marks(cells):
        return np.zeros(0)
    return numbers.parse(cells, marks[0]).astype(float)
