"""Turns what the user gave as data into a frame."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from dqtest.errors import DqtestError, first_line, listing, unknown

SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars"}


def read_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        data = _read_file(Path(data))
    if not isinstance(data, pd.DataFrame):
        raise DqtestError(
            f"The data is a {type(data).__name__}.",
            "Pass a pandas DataFrame, or the path of a CSV or Parquet file.",
        )
    names = data.columns.map(str)
    if names.has_duplicates:
        raise DqtestError(
            f"More than one column is named {listing(names[names.duplicated()].unique())}.",
            "Give each column its own name.",
        )
    return data


def find_column(frame: pd.DataFrame, name: Any) -> Hashable:
    """The frame's own name for a column, which need not be text."""
    for column in frame.columns:
        if str(column) == str(name):
            return column
    raise unknown("column", name, frame.columns)


def _read_file(path: Path) -> pd.DataFrame:
    if not path.exists():
        raise DqtestError(f"There is no data file at {path}.", "Give the path of a CSV or Parquet file.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return pd.read_parquet(path)
        # The default parser can be off in the last digit, which is enough to cross a tree's split.
        frame = pd.read_csv(path, float_precision="round_trip", low_memory=False)
    except UnicodeDecodeError as error:
        raise DqtestError(
            f"{path} is not UTF-8 text.", "Save it as a UTF-8 CSV, or as a Parquet file named *.parquet."
        ) from error
    except Exception as error:
        raise DqtestError(
            f"Could not read {path} ({first_line(error)}).",
            "Save it as Parquet, or as a comma-separated CSV with the column names on its first line.",
        ) from error
    _refuse_other_layouts(frame, path)
    return _without_blank_rows(frame)


def _refuse_other_layouts(frame: pd.DataFrame, path: Path) -> None:
    fix = "Save it as a comma-separated CSV with the column names on its first line, or as Parquet."
    for separator, plural in SEPARATORS.items():
        if len(frame.columns) == 1 and separator in frame.columns[0]:
            raise DqtestError(f"The columns of {path} are separated by {plural}.", fix)
    # pandas moves surplus leading cells into the index, which shifts every value to another column.
    if not isinstance(frame.index, pd.RangeIndex):
        raise DqtestError(f"The rows of {path} have more cells than its first line has names.", fix)
    if sum(bool(re.fullmatch(r"Unnamed: \d+", name)) for name in frame.columns) > len(frame.columns) / 2:
        raise DqtestError(f"The first line of {path} is a title or is empty.", fix)


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = frame.isna().all(axis=1)
    if not blank.any():
        return frame
    frame = frame[~blank].infer_objects()
    # The blank rows alone made these columns float.
    whole = [name for name, values in frame.select_dtypes(float).items() if (values % 1 == 0).all()]
    return frame.astype(dict.fromkeys(whole, "int64"))
