"""Calls a system on a frame, and works out which row each answer belongs to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array

Predict = Callable[[pd.DataFrame], Any]


class BadAnswer(Exception):
    """The system returned something that is not a prediction for each row."""


class Unaligned(BadAnswer):
    def __init__(self, returned: int, given: int) -> None:
        super().__init__(
            f"it returned {returned:,} answers for {given:,} rows, with no index to match them by"
        )
        self.returned = returned


@dataclass(frozen=True)
class Answer:
    values: Array
    rows: Array  # the position in the frame that each value is for


def ask(predict: Predict, frame: pd.DataFrame) -> Answer:
    # Rows that were cut from a larger frame are numbered afresh, as a batch in production would be.
    meaningless = frame.index.name is None and frame.index.dtype.kind in "iu"
    index = pd.RangeIndex(len(frame)) if meaningless else frame.index
    output = predict(frame.copy().set_axis(index))
    values = _values(output, len(frame))
    rows = _rows_by_index(output, index)
    if len(values) == len(frame):
        return Answer(values, np.arange(len(frame)) if rows is None else rows)
    if not len(values):
        return Answer(values, np.arange(0))
    if isinstance(output, pd.Series | pd.DataFrame) and (rows is None or _counts_from_zero(output.index)):
        # 0, 1, 2 ... may be the first rows or a reset index. Numbers that a reset cannot give tell which.
        index = pd.RangeIndex(len(frame), 2 * len(frame))
        output = predict(frame.copy().set_axis(index))
        values, rows = _values(output, len(frame)), _rows_by_index(output, index)
    if rows is None:
        raise Unaligned(len(values), len(frame))
    return Answer(values, rows)


def _values(output: Any, given: int) -> Array:
    values = np.asarray(output)
    if values.ndim == 0:
        raise BadAnswer(f"it returned one {type(output).__name__} for {given:,} rows")
    if len(values) > given:
        raise BadAnswer(f"it returned {len(values):,} answers for {given:,} rows")
    return values[:, 0] if values.shape[1:] == (1,) else values


def _rows_by_index(output: Any, index: pd.Index[Any]) -> Array | None:
    if not (isinstance(output, pd.Series | pd.DataFrame) and index.is_unique and output.index.is_unique):
        return None
    rows: Array = index.get_indexer(output.index)
    return rows if (rows >= 0).all() else None


def _counts_from_zero(index: pd.Index[Any]) -> bool:
    return index.dtype.kind in "iu" and bool(index.max() == len(index) - 1)


def one_per_row(answer: Answer) -> Array:
    """The answer's values, which must be one label or one finite number for each row."""
    values = answer.values
    if values.ndim != 1:
        raise BadAnswer(f"it returned shape {values.shape}, not one label or number per row")
    if not np.isfinite(values).all() if values.dtype.kind == "f" else pd.isna(values).any():
        raise BadAnswer("it returned NaN or infinity")
    return values
