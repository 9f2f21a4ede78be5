"""Tells a quoted cell of several lines from rows that two stray quotes have swallowed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from dqtest.table.files.header import Row

_ROWS_FOR_PATTERNS = 2000


def first_swallowing_row(cells: pd.DataFrame, others: pd.DataFrame, width: int, separator: str) -> int | None:
    """The position of the first row whose lines, read without the quotes, are rows of the table.

    Such a line has a cell for each of the `width` columns, and most of them look like their column.
    `others` holds more rows, which show what a column looks like if `cells` has few.
    """
    patterns = cache(partial(_usual_patterns, [others, cells], width))
    found = []
    for place in range(cells.shape[1]):
        texts = pa.array(cells.iloc[:, place], pa.large_string())
        for position in _with_several_lines(texts, separator):
            lines = _lines_without_quotes(cells.iloc[position].tolist(), place, separator)
            whole = [line for line in lines if len(line) >= width and not "".join(line[width:]).strip()]
            if len(whole) < 2:
                continue
            beside = {column: usual for column, usual in patterns().items() if column != place}
            rows = sum(_looks_like_a_row(line, beside) for line in whole)
            if rows >= 2 and rows > len(lines) / 2:
                found.append(position)
                break
    return min(found, default=None)


def _with_several_lines(texts: pa.Array, separator: str) -> list[int]:
    """The positions of the cells that hold both a line end and the separator."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    # Few columns hold a line end at all, and one look at their bytes says so.
    characters = bytes(texts.buffers()[2] or b"")
    if b"\n" not in characters and b"\r" not in characters:
        return []
    both = compute.and_(
        compute.match_substring_regex(texts, "[\r\n]"), compute.match_substring(texts, separator)
    )
    return list(map(int, np.flatnonzero(both)))


def _lines_without_quotes(row: list[str], place: int, separator: str) -> list[list[str]]:
    lines = [line.split(None if separator == " " else separator) for line in row[place].splitlines()]
    lines[0] = row[:place] + lines[0]
    lines[-1] = lines[-1] + row[place + 1 :]
    return [line for line in lines if "".join(line).strip()]


def _usual_patterns(frames: Sequence[pd.DataFrame], width: int) -> dict[int, set[str]]:
    """What the cells of each column look like. Free text looks like anything, and is left out."""
    rows = pd.concat(frames)
    rows = rows[:: 1 + len(rows) // _ROWS_FOR_PATTERNS]
    patterns = {place: set(map(_pattern, rows.iloc[:, place])) for place in range(width)}
    return {place: usual for place, usual in patterns.items() if len(usual) <= len(rows) / 2}


def _looks_like_a_row(line: Row, patterns: dict[int, set[str]]) -> bool:
    fitting = sum(_pattern(line[place]) in usual for place, usual in patterns.items())
    return not patterns or fitting > len(patterns) / 2


def _pattern(cell: str) -> str:
    """
    >>> [_pattern(cell) for cell in ("-12.5", "2024-03-01", "C0017", "flat")]
    ['0', '000', 'C0', 'flat']
    """
    return re.sub(r"-?\d[\d.,]*", "0", cell.strip())
