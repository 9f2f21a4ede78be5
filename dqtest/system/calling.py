"""Calls a system on a frame, and works out which row each answer belongs to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import listing

Predict = Callable[[Any], Any]


class BadAnswer(Exception):
    """The system returned something that is not a prediction for each row."""


class Unaligned(BadAnswer):
    def __init__(self, returned: int, given: int) -> None:
        super().__init__(
            f"it returned {returned:,} answers for {given:,} rows, with no index to match them by"
        )
        self.returned = returned


class AmbiguousIndex(BadAnswer):
    def __init__(self) -> None:
        super().__init__("it returned the rows in another order, under numbers that may be positions or ids")


@dataclass(frozen=True)
class Answer:
    values: Array
    rows: Array  # the position in the frame that each value is for
    columns: Array | None = None  # the names of several values to a row, if the system gave any

    def checked(self) -> Answer:
        """Itself, if it has one label or number, or a row of numbers, for each row."""
        values = self.values
        if values.ndim > 2 or (values.ndim == 2 and values.dtype.kind not in "iuf"):
            raise BadAnswer(f"it returned shape {values.shape}, not one label or number per row")
        if values.size and not isinstance(values.flat[0], Hashable):
            raise BadAnswer(f"it returned a {type(values.flat[0]).__name__} for each row")
        if not np.isfinite(values).all() if values.dtype.kind == "f" else pd.isna(values).any():
            raise BadAnswer("it returned NaN or infinity")
        return self

    def head(self, count: int) -> Answer:
        return Answer(self.values[:count], self.rows[:count])

    def matches(self, other: Answer | None) -> bool:
        """Equal, but for rounding."""
        if (
            other is None
            or self.values.shape != other.values.shape
            or not np.array_equal(self.rows, other.rows)
        ):
            return False
        if self.values.dtype.kind == other.values.dtype.kind == "f" and self.values.size:
            spread = np.nan_to_num(np.nanstd(self.values))
            return np.allclose(self.values, other.values, rtol=1e-7, atol=1e-6 * spread, equal_nan=True)
        return np.array_equal(self.values, other.values)


def ask(predict: Predict, frame: pd.DataFrame) -> Answer:
    # Rows that were cut from a larger frame are numbered afresh, as a batch in production would be.
    index = pd.RangeIndex(len(frame)) if _is_plain(frame.index) else frame.index
    output = _tabular(predict(frame.copy().set_axis(index)))
    if isinstance(output, Answer):  # from behind a cleaner, which knows the rows that it kept
        return output
    if _are_outputs(output, len(frame)):
        raise BadAnswer(f"it returned {len(output)} outputs")
    values = _values(output, len(frame))
    rows = _rows_by_index(output, index)
    if _is_renumbered(output, index):
        rows = _rows_by_position(output.index, rows) if len(values) == len(frame) else None
    columns = np.asarray(output.columns) if isinstance(output, pd.DataFrame) and values.ndim == 2 else None
    if len(values) == len(frame):
        return Answer(values, np.arange(len(frame)) if rows is None else rows, columns)
    if not len(values):
        return Answer(values, np.arange(0))
    if isinstance(output, pd.Series | pd.DataFrame) and (rows is None or _counts_from_zero(output.index)):
        # 0, 1, 2 ... may be the first rows or a reset index. Numbers that a reset cannot give tell which.
        index = pd.RangeIndex(len(frame), 2 * len(frame))
        output = _tabular(predict(frame.copy().set_axis(index)))
        values, rows = _values(output, len(frame)), _rows_by_index(output, index)
    if rows is None:
        raise Unaligned(len(values), len(frame))
    return Answer(values, rows, columns)


def _tabular(output: Any) -> Any:
    is_records = isinstance(output, list) and output and isinstance(output[0], Mapping)
    return pd.DataFrame(output) if is_records else output


def _values(output: Any, given: int) -> Array:
    values = np.asarray(output)
    if values.ndim == 0:
        raise BadAnswer(f"it returned one {type(output).__name__} for {given:,} rows")
    if len(values) > given:
        raise BadAnswer(f"it returned {len(values):,} answers for {given:,} rows")
    if values.dtype == object and values.size and isinstance(values.flat[0], float):
        values = pd.DataFrame(values).infer_objects().to_numpy()
    return values[:, 0] if values.shape[1:] == (1,) else values


def _rows_by_index(output: Any, index: pd.Index[Any]) -> Array | None:
    if not (isinstance(output, pd.Series | pd.DataFrame) and index.is_unique and output.index.is_unique):
        return None
    rows: Array = index.get_indexer(output.index)
    return rows if (rows >= 0).all() else None


def _is_renumbered(output: Any, index: pd.Index[Any]) -> bool:
    """Whether the rows went in under an index of their own, and came out under plain numbers."""
    if not isinstance(output, pd.Series | pd.DataFrame) or output.index.equals(index):
        return False
    return _is_plain(output.index) and not _is_plain(index)


def _is_plain(index: pd.Index[Any]) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def _rows_by_position(numbers: pd.Index[Any], rows_by_id: Array | None) -> Array | None:
    """A fresh index counts positions, even where the rows' ids happen to be the same numbers."""
    positions = numbers.to_numpy()
    if not np.array_equal(np.sort(positions), np.arange(len(positions))):
        return rows_by_id
    is_ambiguous = rows_by_id is not None and not np.array_equal(rows_by_id, positions)
    if is_ambiguous and not numbers.is_monotonic_increasing:
        raise AmbiguousIndex
    return positions


def _are_outputs(output: Any, rows: int) -> bool:
    """Whether this is a list or tuple of several outputs, each for all the rows."""
    if not isinstance(output, list | tuple) or not output:
        return False
    if len(output) == rows and not isinstance(output[0], pd.Series | pd.DataFrame):
        # A row of values for each row, unless the parts have another shape.
        return (
            rows > 1 and isinstance(output[0], np.ndarray) and output[0].ndim > 1 and len(output[0]) == rows
        )
    return all(isinstance(part, Sized) and not isinstance(part, str) and len(part) == rows for part in output)


def _counts_from_zero(index: pd.Index[Any]) -> bool:
    return index.dtype.kind in "iu" and bool(index.max() == len(index) - 1)


def one_output(predict: Predict, wanted: Any) -> Predict:
    """The part of each answer with this name or at this position."""

    def chosen(frame: pd.DataFrame) -> Any:
        output = _tabular(predict(frame))
        if isinstance(output, pd.DataFrame | Mapping):
            parts = dict(output.items())
        elif isinstance(output, tuple) or _are_outputs(output, len(frame)):
            parts = dict(enumerate(output))
        else:
            parts = dict(enumerate(np.atleast_2d(np.asarray(output).T)))
        for name, part in [*parts.items(), *enumerate(parts.values())]:
            if str(name) == str(wanted):
                return part
        raise BadAnswer(f"it has no output {wanted}, only {listing(parts)}")

    return chosen
