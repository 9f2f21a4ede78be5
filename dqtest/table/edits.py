"""Puts corrupted values into a column, and changes nothing else about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype, is_numeric_dtype

from dqtest.arrays import Array, Mask
from dqtest.table.column import Column, Mapped, holds_plain_numbers


class Edit:
    """A column with every row corrupted, from which any mix of clean and struck rows can be cut."""

    def __init__(self, column: Column, values: Array | pd.Series[Any] | Mapped) -> None:
        self.column = column
        if isinstance(values, Mapped):
            struck = fitted_to(pd.Series(values.values, dtype=object), column.values)
            self.changed = ~same_cells(column.values.take(values.rows), struck)[values.places]
            self.struck = pd.Series(struck.array.take(values.places), dtype=struck.dtype, copy=False)
        else:
            cells = values.array if isinstance(values, pd.Series) else values
            self.struck = fitted_to(pd.Series(cells, dtype=values.dtype, copy=False), column.values)
            self.changed = ~same_cells(column.values, self.struck)

    @cached_property
    def cast(self) -> pd.Series[Any]:
        """The clean values in the struck ones' dtype: one NaN turns a whole integer column to float."""
        clean = self.column.values
        return clean if self.struck.dtype is clean.dtype else clean.astype(self.struck.dtype)

    @cached_property
    def changes_dtype(self) -> bool:
        new, old = self.struck.dtype, self.column.values.dtype
        return new is not old and str(new) != str(old)

    def mixed(self, mask: Mask) -> pd.Series[Any]:
        """The column with the rows in `mask` struck."""
        mask = mask & self.changed
        if not mask.any():
            return self.column.values
        if isinstance(self.struck.dtype, np.dtype) and self.struck.dtype.kind in "iufbO":
            cells, rows = np.array(self.cast.to_numpy()), np.flatnonzero(mask)
            cells[rows] = self.struck.to_numpy()[rows]
            return pd.Series(cells, dtype=cells.dtype, copy=False)
        values = self.cast.array.copy()
        values[mask] = self.struck.array[mask]
        return pd.Series(values, dtype=self.struck.dtype, copy=False)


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
    if isinstance(dtype := parts[0].dtype, np.dtype):  # pandas' concat has a high fixed cost
        cells = np.concatenate([each.to_numpy() for each in parts])[chosen]
        return pd.Series(cells, dtype=dtype, copy=False)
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


def _common_dtype(first: pd.Series[Any], second: pd.Series[Any]) -> Any:
    if first.dtype == second.dtype:
        return first.dtype
    if first.dtype.kind in "iuf" and second.dtype.kind in "iuf":
        return pd.concat([first.dropna()[:1], second.fillna(0)[:1]]).dtype
    return object


def same_cells(first: pd.Series[Any], second: pd.Series[Any]) -> Mask:
    """Which cells are equal. A gap equals a gap, except that None is not NaN: imputers tell them apart."""
    if holds_plain_numbers(first) and holds_plain_numbers(second):
        left, right = first.to_numpy(), second.to_numpy()
        return np.asarray((left == right) | (np.isnan(left) & np.isnan(right)))
    first_gaps, second_gaps = first.isna().to_numpy(), second.isna().to_numpy()
    present, same = ~(first_gaps | second_gaps), first_gaps & second_gaps
    alike = first.dtype == second.dtype and first.dtype != object
    if alike or (is_numeric_dtype(first) and is_numeric_dtype(second)):
        same[present] = first.array[present] == second.array[present]
    else:
        left, right = first.to_numpy(dtype=object), second.to_numpy(dtype=object)
        same[same] = [(a is None) == (b is None) for a, b in zip(left[same], right[same], strict=True)]
        same[present] = left[present] == right[present]
    return same
