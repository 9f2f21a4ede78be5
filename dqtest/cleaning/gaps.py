"""The plain treatments of gaps: drop their rows, drop their columns, or fill them with one value."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask
from dqtest.cleaning.cleaner import Cleaner
from dqtest.cleaning.profile import DUMMY, Profile, gaps_in, profiles_of, with_levels
from dqtest.errors import unknown
from dqtest.table.edits import with_columns

STATISTICS = ("mean", "median", "mode")


class Fill(Cleaner):
    """Fills numbers and dates with their `statistic`, and levels with their mode or a `dummy` level.

    "naive" is the mean, or the mode in a discrete column. `categorical` names the
    columns whose numbers are codes.

    >>> Fill("median", dummy=True).fit_transform(pd.DataFrame({"x": [1, None, 4.5], "c": ["a", "b", None]}))
          x        c
    0  1.00        a
    1  2.75        b
    2  4.50  missing
    """

    def __init__(
        self, statistic: str = "median", *, dummy: bool = False, categorical: Collection[Hashable] = ()
    ) -> None:
        self.statistic, self.dummy, self.categorical = statistic, dummy, categorical

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        if self.statistic not in (known := [*STATISTICS, "naive"]):
            raise unknown("statistic", self.statistic, known)
        self.profiles_ = profiles_of(frame, self.categorical)
        self.points_ = {
            name: each.statistic(self.statistic) for name, each in self.profiles_.items() if len(each.points)
        }

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        changed = {}
        for name, profile in self.profiles_.items():
            values, as_dummy = frame[name], self.dummy and profile.takes_dummy
            if (gaps := gaps_in(values)).any():
                changed[name] = (
                    profile.write(values, gaps, DUMMY)
                    if as_dummy
                    else filled(profile, values, gaps, self.points_.get(name))
                )
            elif as_dummy and profile.had_gaps and isinstance(values.dtype, pd.CategoricalDtype):
                changed[name] = with_levels(values, [DUMMY])  # the dtype that a model was trained on
        return with_columns(frame, changed)


class DeleteRows(Cleaner):
    """Drops each row that has a gap. A column that was empty in training is filled, and costs no rows."""

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        self.profiles_ = profiles_of(frame, ())

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        kept = np.ones(len(frame), dtype=bool)
        for name, profile in self.profiles_.items():
            kept &= profile.is_empty or ~gaps_in(frame[name])
        frame, changed = frame[kept], {}
        for name, profile in self.profiles_.items():
            values = frame[name]
            changed[name] = (
                filled(profile, values, gaps_in(values), None)
                if profile.is_empty
                else profile.restored(values)
            )
        return with_columns(frame, changed)


class DiscardColumns(Cleaner):
    """Drops `columns`, or else each column that had a gap in training.

    With `blank`, it stays and holds its median or mode in every row, for a model that insists on it.
    """

    def __init__(self, columns: Collection[Hashable] = (), *, blank: bool = False) -> None:
        self.columns, self.blank = columns, blank

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        names = self.columns or [name for name, values in frame.items() if gaps_in(values).any()]
        self.discarded_ = {name: Profile(frame[name]) for name in names}

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self.blank:
            return frame.drop(columns=list(self.discarded_))
        everywhere = np.ones(len(frame), dtype=bool)
        return with_columns(
            frame,
            {
                name: filled(
                    each, frame[name], everywhere, each.statistic("median") if len(each.points) else None
                )
                for name, each in self.discarded_.items()
            },
        )

    def _columns_out(self) -> list[Hashable]:
        return [name for name in self.columns_ if self.blank or name not in self.discarded_]


def filled(profile: Profile, values: pd.Series[Any], gaps: Mask, points: Array | float | None) -> Any:
    """Without points, the column gets its mode; or a constant, if training saw no value in it."""
    if len(profile.points):
        points = np.broadcast_to(profile.statistic("mode") if points is None else points, int(gaps.sum()))
        return profile.write(values, gaps, profile.valid(points))
    return profile.write(values, gaps, profile.blank()) if profile.is_empty else values
