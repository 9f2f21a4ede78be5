"""A user's function or transformer as a cleaner."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import Cleaner, numbered
from dqtest.table.fingerprints import cell_hashes, mixed

_INTACT = 0.8
_BY_CHANCE = 0.01  # a repaired row can equal what another was before its own repair


class Own(Cleaner):
    """A copy of a transformer is fitted, never the transformer itself. With `as_it_is`, nothing is."""

    def __init__(self, cleaner: Any, *, as_it_is: bool = False) -> None:
        self.cleaner, self.as_it_is = cleaner, as_it_is

    @property
    def row_wise(self) -> bool:  # type: ignore[override]
        return isinstance(self.cleaner, Cleaner) and self.cleaner.row_wise

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        return hasattr(self.cleaner, "fit") and not self.as_it_is

    def __sklearn_clone__(self) -> Own:
        # A clone of the user's transformer would forget what it was fitted on.
        return Own(self.cleaner, as_it_is=self.as_it_is)

    def transform(self, X: Any) -> Any:
        # The user's code decides which columns it needs.
        return self._clean(X) if isinstance(X, pd.DataFrame) else super().transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        named = getattr(self.fitted_, "get_feature_names_out", None)
        return np.asarray(named(input_features) if named else super().get_feature_names_out(input_features))

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        self.fitted_ = self.cleaner
        if self.remembers:
            self.fitted_ = clone(self.cleaner, safe=False)
            _with_labels(self.fitted_.fit, labels)(numbered(frame).copy())

    def _learn_and_clean(self, frame: pd.DataFrame, labels: Array | None) -> pd.DataFrame:
        if not (self.remembers and hasattr(self.cleaner, "fit_transform")):
            return super()._learn_and_clean(frame, labels)
        # A target encoder keeps each row's own label out only here.
        self.fitted_ = clone(self.cleaner, safe=False)
        return self._aligned(_with_labels(self.fitted_.fit_transform, labels), frame)

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._aligned(getattr(self.fitted_, "transform", self.fitted_), frame)

    def _aligned(self, clean: Callable[[pd.DataFrame], Any], frame: pd.DataFrame) -> pd.DataFrame:
        cleaned, rows = self._called(clean, frame, 0)
        counts_from_zero = rows is None or rows.max(initial=0) == len(rows) - 1
        if len(cleaned) == len(frame):
            in_doubt = _rows_moved(frame, cleaned if rows is None else cleaned.take(np.argsort(rows)))
        else:
            in_doubt = len(cleaned) > 0 and counts_from_zero
        if in_doubt:
            # 0, 1, 2 ... may be the rows' own or a reset index. Numbers that a reset cannot give tell which.
            cleaned, rows = self._called(clean, frame, len(frame))
            if rows is None:
                did = "reordered the" if len(cleaned) == len(frame) else "changed the number of"
                raise ValueError(f"the cleaner {did} rows, and returned them without their index")
        if rows is not None:
            cleaned, frame = cleaned.take(np.argsort(rows)), frame.take(np.sort(rows))
        return cleaned.set_axis(frame.index)

    def _called(
        self, clean: Callable[[pd.DataFrame], Any], frame: pd.DataFrame, start: int
    ) -> tuple[pd.DataFrame, Array | None]:
        """What the code returns, and the positions of its rows if its index tells."""
        index = pd.RangeIndex(start, start + len(frame))
        cleaned = self._as_frame(clean(frame.copy().set_axis(index)), frame)
        rows = index.get_indexer(cleaned.index)
        return cleaned, rows if cleaned.index.is_unique and (rows >= 0).all() else None

    def _as_frame(self, output: Any, given: pd.DataFrame) -> pd.DataFrame:
        output = output.toarray() if hasattr(output, "toarray") else output
        if np.ndim(output) != 2:
            raise TypeError(f"the cleaner returned a {type(output).__name__}, not a frame")
        cleaned = output if isinstance(output, pd.DataFrame) else self._named(np.asarray(output), given)
        # A ColumnTransformer puts the name of its part in front, and changes the order.
        plain = [str(name).partition("__")[2] or str(name) for name in cleaned.columns]
        by_text = {str(name): name for name in given.columns}
        if plain != list(map(str, cleaned.columns)) and sorted(plain) == sorted(by_text):
            return cleaned.set_axis([by_text[name] for name in plain], axis=1)[given.columns]
        return cleaned

    def _named(self, cells: Array, given: pd.DataFrame) -> pd.DataFrame:
        names = list(given.columns) if cells.shape[1] == given.shape[1] else None
        if hasattr(self.fitted_, "feature_names_in_"):
            with suppress(AttributeError):
                names = list(self.fitted_.get_feature_names_out())
        return pd.DataFrame(cells, columns=names).infer_objects()


def _with_labels(method: Callable[..., Any], labels: Array | None) -> Callable[[pd.DataFrame], Any]:
    if len(inspect.signature(method).parameters) < 2:
        return method
    return lambda frame: method(frame, None if labels is None else pd.Series(labels, frame.index))


def _rows_moved(given: pd.DataFrame, cleaned: pd.DataFrame) -> bool:
    """Whether rows that came back unchanged, in the columns that mostly did, are in other places."""
    intact = []
    for name in given.columns.intersection(cleaned.columns.drop_duplicates(keep=False)):
        pair = [
            it[name].astype(float if it[name].dtype.kind in "iufb" else object) for it in (given, cleaned)
        ]
        before, after = map(cell_hashes, pair)
        if _in_common(before, after) >= _INTACT * pair[0].count() > 0:
            intact.append((before, after))
    if not intact:
        return False
    before, after = map(mixed, zip(*intact, strict=True))
    return bool(_in_common(before, after) - np.sum(before == after) > _BY_CHANCE * len(given))


def _in_common(first: Array, second: Array) -> int:
    codes, distinct = pd.factorize(np.concatenate([first, second]))
    counts = [
        np.bincount(each, minlength=len(distinct)) for each in (codes[: len(first)], codes[len(first) :])
    ]
    return int(np.minimum(*counts).sum())
