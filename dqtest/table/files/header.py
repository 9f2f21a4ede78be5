"""Finds the column names, and where the rows start, among the first rows of a grid of text."""

from __future__ import annotations

import re
import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.table.cells.text import GAP_MARKS, GAP_WORDS
from dqtest.table.names import name_key, require_distinct, require_few_columns

HEAD_ROWS = 200

Row = Sequence[str]

_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?\s*")
_FULL_NAME = re.compile(r"[^\W\da-z_]\S*( \S+){1,3}")
_YEAR = re.compile(r"(19|20)\d\d")
_NO_NAME = re.compile(r".*\w@\w.*|(\D*\d){5}.*")  # an email address, a date, a phone number or an id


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
        raise DqtestError(
            f"{file} has no header: row {at + 1} holds data.",
            f"If it does hold the names, pass --header-row {at + 1}. {_naming_fix(known, width)}",
        )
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
    if repeated and not any(_NUMBER.fullmatch(cell) for _, cell in cells):
        return False
    return alike >= 0.8 * len(cells) or _fits_its_columns(cells, body)


def _fits_its_columns(cells: Sequence[tuple[int, str]], body: Sequence[Row]) -> bool:
    """Whether a row with names or ids, which no other row shares, is data all the same.

    Taken for a header, its values would be shown as the names of columns.
    """
    numbers = [cell for _, cell in cells if _NUMBER.fullmatch(cell)]
    counts_up = len(numbers) > 1 and all(map(str.isdecimal, numbers))
    counts_up = counts_up and all(int(second) - int(first) == 1 for first, second in pairwise(numbers))
    is_telling, recurring, people = False, 0, 0
    for place, cell in cells:
        below = [row[place].strip() for row in body if place < len(row)]
        below = [value for value in below if not _is_missing(value)]
        if not below or _is_missing(cell):
            continue
        recurring += cell in below and not _NUMBER.fullmatch(cell)
        people += cell not in below and _mostly(_FULL_NAME, [cell]) and _mostly(_FULL_NAME, below)
        if _mostly(_NUMBER, below):
            if not _NUMBER.fullmatch(cell):
                return False
            # Columns may be named 1, 2 and 3, or by year.
            is_name = counts_up or (_YEAR.fullmatch(cell) and not _mostly(_YEAR, below))
            is_telling |= not is_name and _shape(cell) in map(_shape, below)
        elif _mostly(_NO_NAME, below):
            if not _NO_NAME.fullmatch(cell):
                return False
            is_telling = True
    # One cell proves little: a column may be named after its class, or Full Name.
    return is_telling or (recurring > 0 and recurring + people >= max(2, len(cells) / 2))


def _is_missing(cell: str) -> bool:
    return not cell or cell.lower() in GAP_WORDS or cell in GAP_MARKS


def _mostly(pattern: re.Pattern[str], values: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(value)) for value in values) >= 0.8 * len(values)


def _shape(number: str) -> str:
    return re.sub(r"\d+", "0", number.lstrip("+-"))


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
