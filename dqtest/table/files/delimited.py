"""CSV and other delimited text, compressed or not."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from dqtest.inference import Inference
from dqtest.option_readers import SEPARATORS
from dqtest.options import Options
from dqtest.table.files.grid import Grid
from dqtest.table.files.header import HEAD_ROWS, names_in
from dqtest.table.files.source import chunk_rows
from dqtest.table.names import MAX_COLUMNS

_SNIFFED_LINES = 30
_SNIFFED_CHARACTERS = 20_000
_WHOLE_LINE = "\x1e"  # as a separator, it leaves lines in one piece


class Delimited(Grid):
    def __init__(self, path: Path, known: Sequence[Hashable], options: Options) -> None:
        self._read: Callable[..., Any] = partial(
            pd.read_csv,
            path,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            encoding=options.codec,
        )
        # ARFF spends a line on each column before its first row.
        lines = self._lines(HEAD_ROWS)
        if any(line.lower().startswith("@attribute") for line in lines):
            lines = self._lines(HEAD_ROWS + MAX_COLUMNS)
        self.separator = options.separator or _sniff(lines, known)
        head = _split(lines, self.separator)
        self._width = max(map(len, head), default=0) + 1  # one more, to notice a row that is too long
        super().__init__(path, head, known, options)
        if self.separator != "," and not options.separator:
            word = next(word for word, character in SEPARATORS.items() if character == self.separator)
            self.inferences.insert(0, Inference(f"Cells are separated by {word}s.", "--separator"))

    def _lines(self, count: int) -> list[str]:
        return [
            str(line)
            for line in self._read(sep=_WHOLE_LINE, names=[0], quoting=csv.QUOTE_NONE, nrows=count)[0]
        ]

    def _cells(self) -> Iterator[pd.DataFrame]:
        with self._read(
            sep=self.separator,
            skipinitialspace=self.separator == " ",
            names=range(self._width),
            skiprows=self._layout.start,
            chunksize=chunk_rows(self._width),
        ) as reader:
            yield from reader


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
