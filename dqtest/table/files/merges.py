"""Merged cells. A workbook stores their value once, at the top left, and shows it for them all."""

from __future__ import annotations

import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """Its first and last row and column, from 0."""

    top: int
    left: int
    bottom: int
    right: int


def fill_merges(
    rows: Iterable[list[str]], merges: Iterable[Merge], across: Collection[int] = ()
) -> Iterator[list[str]]:
    """The rows, with each merged value repeated downwards, and sideways into the columns `across`.

    A title or a note that is alone in its row stays one cell.
    """
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        starting.setdefault(merge.top, []).append(merge)
    current: dict[Merge, str] = {}
    for number, row in enumerate(rows):
        current = {merge: value for merge, value in current.items() if merge.bottom >= number}
        current |= {
            merge: row[merge.left] for merge in starting.get(number, ()) if 0 <= merge.left < len(row)
        }
        for merge, value in current.items():
            row[merge.left] = value
        if current and sum(map(bool, row)) > 1:
            for merge, value in current.items():
                for column in range(merge.left + 1, merge.right + 1):
                    if column in across:
                        row[column] = value
        yield row


def merges_in_ods(path: Path) -> dict[str, list[Merge]]:
    """By sheet. calamine gives them only for Excel's formats."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    merges: dict[str, list[Merge]] = {}
    if b"-spanned" not in content:
        return merges
    for sheet in ElementTree.fromstring(content).iter(f"{_TABLE}table"):
        found = merges.setdefault(sheet.get(f"{_TABLE}name", ""), [])
        top = 0
        for row in sheet.iter(f"{_TABLE}table-row"):
            left = 0
            for cell in row:
                height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if height > 1 or width > 1:
                    found.append(Merge(top, left, top + height - 1, left + width - 1))
                left += _count(cell, "columns-repeated")
            top += _count(row, "rows-repeated")
    return merges


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
