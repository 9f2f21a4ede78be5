"""Finds the rows in whatever the user gave as data."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from dqtest.calls import is_synthetic
from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.table.files.arff import Arff, is_arff
from dqtest.table.files.delimited import Delimited
from dqtest.table.files.header import HEAD_ROWS
from dqtest.table.files.lines import read_lines
from dqtest.table.files.source import Source, reading
from dqtest.table.files.synthetic import synthetic
from dqtest.table.files.typed import ArrowRows, JsonLines, PandasRows, PolarsRows
from dqtest.table.files.workbook import Workbook

_BY_SUFFIX: dict[str, Any] = {
    **dict.fromkeys([".parquet", ".pq"], partial(ArrowRows.in_files, "parquet")),
    **dict.fromkeys([".feather", ".arrow"], partial(ArrowRows.in_files, "feather")),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JsonLines),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], Workbook),
    ".arff": Arff,
}
_COMPRESSIONS = {".gz", ".bz2", ".xz", ".zst", ".zip"}


def open_data(data: Any, known_names: Sequence[Hashable], options: Options) -> Source:
    """`known_names` are the columns that the model is known to take. They help to find the header."""
    data = synthetic(data) if is_synthetic(data) else data
    if isinstance(data, pd.DataFrame):
        return PandasRows(data)
    package, kind = type(data).__module__.partition(".")[0], type(data).__name__
    if package == "polars" and kind in ("DataFrame", "LazyFrame"):
        return PolarsRows(data.lazy())
    if package == "pyarrow" and kind in ("Table", "RecordBatch"):
        return ArrowRows.in_memory(data)
    if not isinstance(data, str | os.PathLike):
        raise DqtestError(f"The data is a {kind}.", "Pass a pandas, Polars or Arrow frame, or a file's path.")
    path = Path(data)
    if not path.exists():
        raise DqtestError(
            f"There is no data file at {path}.", "Give the path of a CSV, Parquet, xlsx or JSON Lines file."
        )
    suffix = (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()
    opener = _BY_SUFFIX.get(suffix, _BY_SUFFIX[".parquet"] if path.is_dir() else _text_file)
    with reading(path, options):
        source: Source = opener(path, known_names, options)
    return source


def _text_file(path: Path, known_names: Sequence[Hashable], options: Options) -> Source:
    """KEEL names its files .dat, as others name delimited text."""
    kind = Arff if is_arff(read_lines(path, options, HEAD_ROWS)) else Delimited
    return kind(path, known_names, options)
