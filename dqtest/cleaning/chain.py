"""Cleaners one after another."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import Cleaner, numbered


class Chain(Cleaner):
    """Each step is fitted on what the one before it returns. With no steps, it changes nothing."""

    def __init__(self, steps: Sequence[Cleaner] = ()) -> None:
        self.steps = steps

    @property
    def row_wise(self) -> bool:  # type: ignore[override]
        return all(step.row_wise for step in self.steps)

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        return any(step.remembers for step in self.steps)

    def transform(self, X: Any) -> Any:
        # Each step knows which columns it needs.
        is_ready = isinstance(X, pd.DataFrame) and hasattr(self, "steps_")
        return self._clean(X) if is_ready else super().transform(X)

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        self._fit_steps(numbered(frame), labels, clean_last=False)

    def _learn_and_clean(self, frame: pd.DataFrame, labels: Array | None) -> pd.DataFrame:
        cleaned = self._fit_steps(numbered(frame), labels, clean_last=True)
        return cleaned.set_axis(frame.index[cleaned.index])

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        for step in self.steps_:
            frame = step.transform(frame)
        return frame

    def _fit_steps(self, frame: pd.DataFrame, labels: Array | None, clean_last: bool) -> pd.DataFrame:
        self.steps_ = [clone(step) for step in self.steps]
        for step in self.steps_:
            kept = None if labels is None else labels[frame.index]
            if clean_last or step is not self.steps_[-1]:
                frame = step.fit_transform(frame, kept)
            else:
                step.fit(frame, kept)
        return frame

    def _columns_out(self) -> list[Hashable]:
        return self.steps_[-1]._columns_out() if self.steps_ else self.columns_
