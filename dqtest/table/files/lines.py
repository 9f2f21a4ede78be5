"""The lines of a text file, compressed or not."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dqtest.options import Options

_WHOLE_LINE = "\x1e"  # as a separator, it leaves lines in one piece
_CHUNK_LINES = 10_000


def read_lines(path: Path, options: Options, most: int | None = None) -> Iterator[str]:
    with pd.read_csv(
        path,
        sep=_WHOLE_LINE,
        names=[0],
        quoting=csv.QUOTE_NONE,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        encoding=options.codec,
        nrows=most,
        chunksize=_CHUNK_LINES,
    ) as reader:
        for chunk in reader:
            yield from chunk[0].tolist()
