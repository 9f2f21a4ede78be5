"""CSV and other delimited text, compressed or not."""

from __future__ import annotations

import csv
import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.option_readers import SEPARATORS
from dqtest.options import Options
from dqtest.table.files.grid import Grid
from dqtest.table.files.header import HEAD_ROWS, names_in
from dqtest.table.files.lines import read_lines
from dqtest.table.files.quotes import first_swallowing_row
from dqtest.table.files.source import chunk_rows

_SNIFFED_LINES = 30
_SNIFFED_CHARACTERS = 20_000


class Delimited(Grid):
    def __init__(self, path: Path, known: Sequence[Hashable], options: Options) -> None:
        lines = list(read_lines(path, options, HEAD_ROWS))
        self.separator: str = options.separator or _sniff(lines, known)
        self._head = head = _split(lines, self.separator)
        self._width = max(map(len, head), default=0) + 1  # one more, to notice a row that is too long
        super().__init__(path, head, known, options)
        if self.separator != "," and not options.separator:
            word = next(word for word, character in SEPARATORS.items() if character == self.separator)
            self.inferences.insert(0, Inference(f"Cells are separated by {word}s.", "--separator"))

    def _cells(self) -> Iterator[pd.DataFrame]:
        start = self._layout.start
        head = pd.DataFrame([row + [""] * (self._width - len(row)) for row in self._head], dtype=str)
        self._refuse_stray_quotes(head[:start], head, 0)  # the title and the header
        try:
            with pd.read_csv(
                self._path,
                sep=self.separator,
                skipinitialspace=self.separator == " ",
                names=range(self._width),
                skiprows=start,
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                encoding=self._options.codec,
                chunksize=chunk_rows(self._width),
            ) as reader:
                for cells in reader:
                    self._refuse_stray_quotes(cells, head[self._layout.start :], start)
                    start += len(cells)
                    yield cells
        except pd.errors.ParserError as error:
            if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
                raise self._stray_quote(int(unclosed[1]) + 1) from error
            raise

    def _refuse_stray_quotes(self, cells: pd.DataFrame, others: pd.DataFrame, start: int) -> None:
        position = first_swallowing_row(cells, others, len(self._layout.names), self.separator)
        if position is not None:
            raise self._stray_quote(start + position + 1)

    def _stray_quote(self, row: int) -> DqtestError:
        return DqtestError(
            f"A stray quote in row {row:,} of {self._path} swallows the rows after it into one cell.",
            'Remove the quote. If it belongs to the text, double it and quote the cell, as in """flat".',
        )


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines)) + len(lines)))
    return list(
        csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=separator == " ")
    )


def _sniff(lines: Sequence[str], known: Sequence[Hashable]) -> str:
    """The separator that lays the model's names bare; failing that, the one that makes the neatest table."""
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(lines))
    candidates = [each for each in ",;\t|" if each in unquoted] or [",", " "]
    if len(candidates) > 1 and known:
        found = {
            each: max((names_in(row, known) for row in _split(lines, each)), default=0) for each in candidates
        }
        candidates = [each for each in candidates if found[each] == max(found.values())]
    if len(candidates) > 1:
        from clevercsv import Detector

        # The last lines, because the first may be a title.
        last = [line[: _SNIFFED_CHARACTERS // 4] for line in lines if line.strip()][-_SNIFFED_LINES:]
        sample = "\n".join(last[: max(1, _SNIFFED_CHARACTERS // max(map(len, last), default=1))])
        dialect = Detector().detect(sample, delimiters=candidates) if sample else None
        if dialect is not None and dialect.delimiter in candidates:
            return str(dialect.delimiter)
    return candidates[0]
