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
from dqtest.table.files.footer import count_footer_rows
from dqtest.table.files.header import Row, find_layout
from dqtest.table.files.source import Source, reading

_QUOTING = "A cell that holds the separator must be in quotes, and a stray quote must be removed."


class Grid(Source):
    """Its frames hold text, with "" for an empty cell, and are indexed by the file's own row numbers."""

    written = True

    def __init__(self, path: Path, head: Sequence[Row], known: Sequence[Hashable], options: Options) -> None:
        super().__init__()
        self._path, self._options = path, options
        self._layout = find_layout(head, known, options, str(path))
        self.inferences += self._layout.inferences

    @abstractmethod
    def _cells(self) -> Iterator[pd.DataFrame]:
        """The rows from the layout's start on, at least as wide as its names."""

    def chunks(self) -> Iterator[pd.DataFrame]:
        # The latest chunk waits until it is known not to hold the footer.
        tail = None
        for cells in self._rows():
            if tail is not None and len(cells) > MAX_FOOTER_ROWS:
                yield tail
                tail = None
            tail = cells if tail is None else pd.concat([tail, cells])
        if tail is not None:
            yield tail[: max(len(tail) - self._footer_rows(tail), 0)]

    def _rows(self) -> Iterator[pd.DataFrame]:
        names, row = self._layout.names, self._layout.start + 1
        with reading(self._path, self._options, _QUOTING):
            for cells in self._cells():
                cells.index, row = pd.RangeIndex(row, row + len(cells)), row + len(cells)
                self._refuse_overflow(cells.iloc[:, len(names) :])
                cells = cells.iloc[:, : len(names)].set_axis(names, axis=1)
                # Files that were joined end to end repeat their header.
                skipped = [_rows_where(cells, holds) for holds in (_is_blank, _is_name, _is_comment)]
                yield cells.drop(index=cells.index[np.concatenate(skipped)])

    def _footer_rows(self, tail: pd.DataFrame) -> int:
        if self._options.footer_rows is not None:
            return self._options.footer_rows
        count = count_footer_rows(tail, self._rows, self._path)
        if count:
            says = f"The table ends before row {tail.index[-count]}, which is a total or a note."
            inference = Inference(says, "--footer-rows")
            if inference not in self.inferences:  # the rows may be streamed more than once
                self.inferences.append(inference)
        return count

    def _refuse_overflow(self, beyond: pd.DataFrame) -> None:
        filled = beyond.drop(index=beyond.index[_rows_where(beyond, _is_blank)])
        if len(filled):
            raise DqtestError(
                f"Row {filled.index[0]:,} of {self._path} has more cells than the header has names.",
                "Put quotes around a cell that holds the separator, remove a stray quote, "
                "or check --separator and --header-row.",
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
