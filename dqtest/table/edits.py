"""Puts corrupted values into a column, and changes nothing else about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_float_dtype, is_integer_dtype, is_numeric_dtype, is_object_dtype

from dqtest.arrays import Array, Mask
from dqtest.table.column import Cells, Column, Mapped, as_series, cells_of, holds_plain_numbers


class Edit:
    """A column with every row corrupted, from which any mix of clean and struck rows can be cut."""

    def __init__(self, column: Column, values: Cells | pd.Series[Any] | Mapped) -> None:
        self.column = column
        clean, self._places = column.cells, None
        if isinstance(values, Mapped):
            clean, self._places, values = clean[values.rows], values.places, values.values
        self._new = cells_of(values)
        is_text = _is_text_among_numbers(self._new, clean)
        if self._new.dtype is not clean.dtype and not is_text:
            self._new = cells_of(fitted_to(as_series(self._new), column.values))
        all_differ = is_text and not np.isnan(clean).any()  # no text equals a number, but a gap can stay one
        changed = np.ones(len(clean), dtype=bool) if all_differ else ~same_cells(clean, self._new)
        self.changed = changed if self._places is None else changed[self._places]

    @cached_property
    def struck(self) -> pd.Series[Any]:
        return as_series(self._new if self._places is None else self._new.take(self._places))

    @cached_property
    def cast(self) -> pd.Series[Any]:
        """The clean values in the struck ones' dtype: one NaN turns a whole integer column to float."""
        return self.column.values if self._new.dtype is self.column.values.dtype else as_series(self._cast)

    @cached_property
    def _cast(self) -> Cells:
        column, dtype = self.column, self._new.dtype
        if dtype is column.values.dtype:
            return column.cells
        return column.as_objects() if is_object_dtype(dtype) else cells_of(column.values.astype(dtype))

    @cached_property
    def changes_dtype(self) -> bool:
        new, old = self._new.dtype, self.column.values.dtype
        return new is not old and str(new) != str(old)

    def mixed(self, mask: Mask) -> pd.Series[Any]:
        """The column with the rows in `mask` struck."""
        rows = np.flatnonzero(mask & self.changed)
        if not len(rows):
            return self.column.values
        if isinstance(self._new.dtype, pd.SparseDtype):  # its cells cannot be set
            chosen = np.arange(len(mask))
            chosen[rows] += len(mask)
            return joined([self.cast, self.struck], chosen)
        cells = self._cast.copy()
        cells[rows] = self._new[rows if self._places is None else self._places[rows]]
        return as_series(cells)


Vectors: TypeAlias = Sequence[Sequence[Edit]]  # per vector of a fault, the edit of each of its columns
Strike: TypeAlias = tuple[Edit, Array | slice]  # and the places in an excerpt where it applies


def excerpt(frame: pd.DataFrame, rows: Array, strikes: Sequence[Strike]) -> pd.DataFrame:
    """Some rows, which may repeat, with some cells struck. A column's edits must have one dtype."""
    by_column: dict[Hashable, list[Strike]] = defaultdict(list)
    for strike in strikes:
        by_column[strike[0].column.name].append(strike)
    part = frame.take(rows)
    for name, own in by_column.items():
        sources = rows.copy()
        for turn, (_, places) in enumerate(own, start=1):
            sources[places] += turn * len(frame)
        pool = joined([own[0][0].cast, *(edit.struck for edit, _ in own)], sources)
        part[name] = pool.set_axis(part.index)
    return part


def joined(parts: Sequence[pd.Series[Any]], chosen: Array) -> pd.Series[Any]:
    """The `chosen` cells of series that have one dtype, laid end to end."""
    if isinstance(parts[0].dtype, np.dtype):  # pandas' concat has a high fixed cost
        return as_series(np.concatenate([each.to_numpy() for each in parts])[chosen])
    return pd.concat(parts, ignore_index=True).take(chosen).reset_index(drop=True)


def with_columns(frame: pd.DataFrame, changed: Mapping[Hashable, pd.Series[Any]]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, values in changed.items():
        frame[name] = values
    return frame


def fitted_to(values: pd.Series[Any], clean: pd.Series[Any]) -> pd.Series[Any]:
    """`values` in the clean dtype if that loses nothing, else in the narrowest dtype that holds both."""
    if isinstance(clean.dtype, pd.CategoricalDtype):
        if values.dtype is clean.dtype:  # not ==, which ignores the order of the levels
            return values
        known = clean.cat.categories
        # New levels go last, so that every known level keeps its code.
        new = [level for level in values.dropna().unique() if level not in known]
        return values.astype(object).astype(clean.cat.add_categories(new).dtype)
    if values.dtype == clean.dtype:
        return values
    if is_float_dtype(values) and is_float_dtype(clean):
        return values.astype(clean.dtype)
    for dtype in [clean.dtype, *([np.dtype("int64")] if is_integer_dtype(clean) else [])]:
        with (
            suppress(TypeError, ValueError, OverflowError, NotImplementedError),
            np.errstate(invalid="ignore"),
        ):
            cast = values.astype(dtype)
            if same_cells(cast, values).all():
                return cast.astype(_common_dtype(clean, cast))
    return values.astype(_common_dtype(clean, values))


def _is_text_among_numbers(cells: Cells, clean: Cells) -> bool:
    return holds_plain_numbers(clean) and cells.dtype == object and infer_dtype(cells) == "string"


def _common_dtype(first: pd.Series[Any], second: pd.Series[Any]) -> Any:
    if first.dtype == second.dtype:
        return first.dtype
    if first.dtype.kind in "iuf" and second.dtype.kind in "iuf":
        return pd.concat([first.dropna()[:1], second.fillna(0)[:1]]).dtype
    return object


def same_cells(first: pd.Series[Any] | Cells, second: pd.Series[Any] | Cells) -> Mask:
    """Which cells are equal. A gap equals a gap, except that None is not NaN: imputers tell them apart."""
    left, right = map(_comparable, (first, second))
    if holds_plain_numbers(left) and holds_plain_numbers(right):
        return np.asarray((left == right) | (np.isnan(left) & np.isnan(right)))
    if isinstance(left, pd.Categorical) and left.dtype is right.dtype:
        return np.asarray(left.codes == right.codes)
    left_gaps, right_gaps = np.asarray(pd.isna(left)), np.asarray(pd.isna(right))
    present, same = ~(left_gaps | right_gaps), left_gaps & right_gaps
    alike = left.dtype == right.dtype and left.dtype != object
    if not alike and not (is_numeric_dtype(left) and is_numeric_dtype(right)):
        left, right = np.asarray(left, dtype=object), np.asarray(right, dtype=object)
        same[same] = [(a is None) == (b is None) for a, b in zip(left[same], right[same], strict=True)]
    same[present] = left[present] == right[present]
    return np.asarray(same)


def _comparable(values: pd.Series[Any] | Cells) -> Any:
    return np.asarray(values) if isinstance(values.dtype, pd.SparseDtype) else cells_of(values)
