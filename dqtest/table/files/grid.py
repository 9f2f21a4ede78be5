"""What delimited text and spreadsheets share: a grid of text with a table somewhere in it."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.option_readers import MAX_FOOTER_ROWS
from dqtest.options import Options
from dqtest.table.files.header import Row, find_layout
from dqtest.table.files.source import Source, reading

_TOTAL = re.compile(r"(grand |sub)?totals?\b|sum\b", re.IGNORECASE)
_MOST_FOOTER_ROWS = 10


class Grid(Source):
    """Its frames hold text, with "" for an empty cell, and are indexed by the file's own row numbers."""

    written = True

    def __init__(self, path: Path, head: Sequence[Row], known: Sequence[Hashable], options: Options) -> None:
        super().__init__()
        self._path, self._options = path, options
        self._layout = find_layout(head, known, options, str(path))
        self.inferences += self._layout.inferences
        self._last_rows: list[int] = []

    @abstractmethod
    def _cells(self) -> Iterator[pd.DataFrame]:
        """The rows from the layout's start on, at least as wide as its names."""

    def chunks(self) -> Iterator[pd.DataFrame]:
        names, row = self._layout.names, self._layout.start + 1
        with reading(self._path, self._options, "A cell that holds the separator must be in quotes."):
            for cells in self._cells():
                cells.index, row = pd.RangeIndex(row, row + len(cells)), row + len(cells)
                self._refuse_overflow(cells.iloc[:, len(names) :])
                cells = cells.iloc[:, : len(names)].set_axis(names, axis=1)
                # Files that were joined end to end repeat their header.
                skipped = [_rows_where(cells, each) for each in (_is_blank, _is_name, _is_comment)]
                cells = cells.drop(index=cells.index[np.concatenate(skipped)])
                self._last_rows = [*self._last_rows, *cells.index[-MAX_FOOTER_ROWS - 1 :]][
                    -MAX_FOOTER_ROWS - 1 :
                ]
                yield cells

    def sample(self, most: int, seed: int) -> tuple[pd.DataFrame, int]:
        frame, total = super().sample(most, seed)
        stated = self._options.footer_rows
        if stated is not None:
            return frame[frame.index <= self._last_rows[-stated - 1 :][0]] if total > stated else frame[
                :0
            ], total - stated
        footer = 0
        while footer < min(_MOST_FOOTER_ROWS, len(frame) - 1) and _ends_in_footer(
            frame[: len(frame) - footer]
        ):
            footer += 1
        if footer:
            says = f"The table ends before row {frame.index[-footer]}, which is a total or a note."
            self.inferences.append(Inference(says, "--footer-rows"))
        return frame[: len(frame) - footer], total - footer

    def _refuse_overflow(self, beyond: pd.DataFrame) -> None:
        filled = beyond.drop(index=beyond.index[_rows_where(beyond, _is_blank)])
        if len(filled):
            raise DqtestError(
                f"Row {filled.index[0]:,} of {self._path} has more cells than the header has names.",
                "Put quotes around a cell that holds the separator, or check --separator and --header-row.",
            )


def _rows_where(cells: pd.DataFrame, holds: Callable[[Any, int, str], Any]) -> Array:
    """The rows for which every column holds. Nearly all are ruled out by the first."""
    rows = np.arange(len(cells))
    for place, name in enumerate(cells.columns):
        if len(rows):
            # In Arrow, because pandas 2's .str keeps each chunk alive until the collector runs.
            texts = pa.array(cells.iloc[:, place].take(rows), pa.large_string())
            rows = rows[np.asarray(holds(texts, place, str(name)))]
    return rows


def _is_blank(texts: Any, *_: object) -> Any:
    return compute.equal(compute.utf8_trim_whitespace(texts), "")


def _is_name(texts: Any, _: int, name: str) -> Any:
    return compute.equal(compute.utf8_trim(texts, "\ufeff "), re.sub(r"^Unnamed: \d+$", "", name))


def _is_comment(texts: Any, place: int, _: str) -> Any:
    return _is_blank(texts) if place else compute.starts_with(texts, "# ")


def _ends_in_footer(frame: pd.DataFrame) -> bool:
    """Whether the last row is a total or a lone note, in words that its column has not held."""
    filled = [(place, cell.strip()) for place, cell in enumerate(frame.iloc[-1]) if cell.strip()]
    place, first = filled[0]
    alone = len(filled) == 1 and len(frame.columns) > 2 and not any(map(str.isdigit, first[:1]))
    if not (alone or _TOTAL.match(first)):
        return False
    return not (frame.iloc[:-_MOST_FOOTER_ROWS, place].str.strip() == first).any()
