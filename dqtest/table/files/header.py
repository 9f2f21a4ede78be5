"""Finds the column names, and where the rows start, among the first rows of a grid of text."""

from __future__ import annotations

import re
import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import median_high

from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.table.names import name_key, require_distinct, require_few_columns

HEAD_ROWS = 200

Row = Sequence[str]

_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # how many rows come before the data
    inferences: list[Inference]


def names_in(row: Row, known: Sequence[Hashable]) -> int:
    """How many of the known names the row holds."""
    return len({name_key(cell.lstrip("# ")) for cell in row} & set(map(name_key, known)))


def find_layout(rows: Sequence[Row], known: Sequence[Hashable], options: Options, file: str) -> Layout:
    if not any(map(_filled, rows)):
        raise DqtestError(f"{file} is empty.", "Give a file with a header and rows.")
    at, is_header = _first_full_row(rows, known, options, file)
    header, body = rows[at], [row for row in rows[at + 1 :] if _filled(row)]
    require_few_columns(len(header))
    inferences = []
    if any(map(_filled, rows[:at])) and options.header_row is None:
        inferences.append(Inference(f"The table starts on row {at + 1}, under other text.", "--header-row"))

    width = max(map(_used, [header, *body]))
    if options.names:
        names = list(options.names)
        if len(names) != width:
            raise DqtestError(
                f"There are {len(names)} names for the {width} columns of {file}.",
                "Give --names one for each.",
            )
        is_header = is_header or names_in(header, names) == len(names)
    elif is_header or not _looks_like_data(header, body):
        names, is_header = _header_names(header, body, width), True
    else:
        raise DqtestError(f"{file} has no header: row {at + 1} holds data.", _naming_fix(known, width))
    require_distinct(names)
    return Layout(names, at + is_header, inferences)


def _first_full_row(
    rows: Sequence[Row], known: Sequence[Hashable], options: Options, file: str
) -> tuple[int, bool]:
    """The table's first row, and whether it is sure to be a header."""
    if options.header_row is not None:
        if options.header_row > len(rows) or not _filled(rows[options.header_row - 1]):
            raise DqtestError(f"Row {options.header_row} of {file} is empty.", "Check --header-row.")
        return options.header_row - 1, True
    counts = [count for count in map(_filled, rows) if count]
    typical = median_high(counts[len(counts) // 2 :])
    matches = [names_in(row, known) * (_filled(row) >= min(typical, 2)) for row in rows]
    at = matches.index(max(matches))
    # Names such as 0, 1 and 2 turn up in rows of data too, but not all of them at once.
    numbered = all(_NUMBER.fullmatch(str(name)) for name in known)
    if matches[at] >= max(1, len(known) if numbered else len(known) / 2):
        return at, True
    for at, row in enumerate(rows):
        # A saved index has no name, which leaves its header one short.
        one_short = _filled(row) and (typical > 3 or not row[0].strip())
        if _filled(row) >= typical - bool(one_short):
            return at, False
    raise AssertionError("some row is at least as full as the typical one")


def _header_names(header: Row, body: Sequence[Row], width: int) -> list[str]:
    cells = [cell.strip() for cell in header]
    if cells[0].startswith("# "):  # as NumPy writes it
        cells[0] = cells[0][2:].strip()
    # R writes no cell above the row names.
    if body and len(cells) == width - 1 and all(len(row) == width for row in body):
        cells.insert(0, "")
    return [cell or f"Unnamed: {place}" for place, cell in enumerate(cells)]


def _looks_like_data(row: Row, body: Sequence[Row]) -> bool:
    cells = [(place, cell.strip()) for place, cell in enumerate(row) if cell.strip()]
    if [cell for _, cell in cells if cell.isdigit()][:3] == ["0", "1", "2"] and len(cells) > 2:
        numbers = [cell for _, cell in cells if _NUMBER.fullmatch(cell)]
        if numbers == [str(each) for each in range(len(numbers))]:  # the names of an array's columns
            return False
    alike = sum(
        bool(_NUMBER.fullmatch(cell))
        or any(place < len(each) and each[place].strip() == cell for each in body)
        for place, cell in cells
    )
    repeated = any([cell.strip() for cell in each] == [cell.strip() for cell in row] for each in body)
    return alike >= 0.8 * len(cells) and not (repeated and not any(_NUMBER.fullmatch(c) for _, c in cells))


def _naming_fix(known: Sequence[Hashable], width: int) -> str:
    names = [str(each) for each in known]
    if not names or width - len(names) not in (0, 1):
        names = [f"x{place}" for place in range(1, width)]
    flag = f"--names {shlex.quote(','.join([*names, 'label'][:width]))}"
    if len(names) < width:
        flag += " --target label"
    return (
        f"Name its columns in their order, as in {flag}" if width <= 100 else "Add a header, or pass --names."
    )


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _used(row: Row) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)
