"""A sheet of a workbook."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dqtest.errors import DqtestError, listing, unknown
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.table.files.grid import Grid
from dqtest.table.files.header import HEAD_ROWS, names_in
from dqtest.table.files.merges import Merge, fill_merges, merges_in_ods
from dqtest.table.files.source import chunk_rows


class Workbook(Grid):
    def __init__(self, path: Path, known: Sequence[Hashable], options: Options) -> None:
        from python_calamine import CalamineWorkbook

        with CalamineWorkbook.from_path(path) as book:
            if options.sheet is not None and options.sheet not in book.sheet_names:
                raise unknown("sheet", options.sheet, book.sheet_names)
            wanted = book.sheet_names if options.sheet is None else [options.sheet]
            is_ods = path.suffix.lower() == ".ods"
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in wanted}
        sheets = {name: sheet for name, sheet in sheets.items() if sheet.height}
        heads = {name: list(islice(_rows(sheet), HEAD_ROWS)) for name, sheet in sheets.items()}
        name = _choose(heads, known, path)
        self._sheet: Any = sheets[name]
        if is_ods:
            merges = merges_in_ods(path).get(name, [])
        else:
            merges = [Merge(*first, *last) for first, last in self._sheet.merged_cell_ranges]
        _, margin = self._sheet.start or (0, 0)  # calamine leaves out the empty columns on the left
        self._merges = [
            merge._replace(left=merge.left - margin, right=merge.right - margin) for merge in merges
        ]
        super().__init__(path, list(fill_merges(heads[name], self._merges)), known, options)
        if len(sheets) > 1:
            self.inferences.insert(0, Inference(f"The table is on the sheet {name}.", "--sheet"))

    def _cells(self) -> Iterator[pd.DataFrame]:
        # A column with no name only widens its neighbour.
        named = {place for place, name in enumerate(self._layout.names) if not name.startswith("Unnamed: ")}
        rows = islice(fill_merges(_rows(self._sheet), self._merges, named), self._layout.start, None)
        while chunk := list(islice(rows, chunk_rows(self._sheet.width))):
            yield pd.DataFrame(chunk, dtype=str)


def _choose(heads: dict[str, list[list[str]]], known: Sequence[Hashable], path: Path) -> str:
    if not heads:
        raise DqtestError(f"{path} is empty.", "Give a workbook with a header and rows.")
    # A sheet of notes has neither the model's names nor more than a column or two.
    fit = {
        name: (max(names_in(row, known) for row in head), len(head) > 10 and len(head[0]) > 1)
        for name, head in heads.items()
    }
    best = [name for name in fit if fit[name] == max(fit.values())]
    if len(best) > 1:
        raise DqtestError(
            f"The table could be on any of the sheets {listing(best)}.", "Name it with --sheet."
        )
    return best[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    return ([_as_text(cell) for cell in row] for row in sheet.iter_rows())


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():  # a workbook stores every number as a float
        return str(int(cell))
    # Unlike the text 1.234, the number cannot be a thousand, and a fourth decimal says so.
    return repr(cell) + "0" * (repr(cell)[-4:-3] == ".")
