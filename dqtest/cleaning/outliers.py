"""Finds the outliers in each column of numbers, and refills or clips them."""

from __future__ import annotations

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import Cleaner
from dqtest.cleaning.gaps import STATISTICS
from dqtest.cleaning.profile import Profile, profiles_of
from dqtest.errors import unknown
from dqtest.table.column import Kind
from dqtest.table.edits import with_columns

DETECTORS = {"sd": 3.0, "iqr": 1.5, "isolation": 0.01}
REPAIRS = (*STATISTICS, "clip")
_FOREST_ROWS = 5000


class Outliers(Cleaner):
    """`limit` is in standard deviations, in interquartile ranges, or the share that a forest isolates.

    A value that fills over half of a column is never an outlier, and the bounds come from the other cells.
    """

    def __init__(
        self,
        detector: str = "iqr",
        repair: str = "clip",
        *,
        limit: float | None = None,
        categorical: Collection[Hashable] = (),
    ) -> None:
        self.detector, self.repair, self.limit, self.categorical = detector, repair, limit, categorical

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        for what, given, known in [("detector", self.detector, DETECTORS), ("repair", self.repair, REPAIRS)]:
            if given not in known:
                raise unknown(what, given, known)
        numbers = frame[[name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf" or dtype == "O"]]
        self.profiles_ = {
            name: each
            for name, each in profiles_of(numbers, self.categorical).items()
            if each.kind is Kind.NUMBER and len(each.points) > 1
        }
        self.bounds_ = {name: self._bounds(each) for name, each in self.profiles_.items()}
        self.repairs_ = {
            name: self._repairs(each, *self.bounds_[name]) for name, each in self.profiles_.items()
        }

    def _clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        changed = {}
        for name, profile in self.profiles_.items():
            points, (low, high) = profile.points_of(frame[name]), self.bounds_[name]
            if (outside := (points < low) | (points > high)).any():
                repaired = np.where(points[outside] < low, *self.repairs_[name])
                changed[name] = profile.write(frame[name], outside, repaired)
        return with_columns(frame, changed)

    def _bounds(self, profile: Profile) -> tuple[float, float]:
        dominant = profile.counts > profile.counts.sum() / 2
        values = np.repeat(profile.points[~dominant], profile.counts[~dominant])
        limit = DETECTORS[self.detector] if self.limit is None else self.limit
        if self.detector == "isolation":
            low, high = _not_isolated(values, limit)
        else:
            low, high = [values.mean()] * 2 if self.detector == "sd" else np.quantile(values, [0.25, 0.75])
            reach = limit * (values.std() if self.detector == "sd" else high - low)
            # With no spread to judge by, only what training never saw is out.
            low, high = (low - reach, high + reach) if reach else (values[0], values[-1])
        ends = [low, high, *profile.points[dominant]]
        return float(min(ends)), float(max(ends))

    def _repairs(self, profile: Profile, low: float, high: float) -> tuple[float, float]:
        """What replaces a value under the bounds, and what replaces one over them."""
        inside = (profile.points >= low) & (profile.points <= high)
        if not inside.any():
            inside = ~inside
        if self.repair != "clip":
            middle = float(profile.valid(np.array([profile.statistic(self.repair, inside)]))[0])
            return middle, middle
        if profile.levels is not None:
            return float(profile.points[inside][0]), float(profile.points[inside][-1])
        return (float(np.ceil(low)), float(np.floor(high))) if profile.is_whole else (low, high)


def _not_isolated(ordered: Array, share: float) -> tuple[float, float]:
    from sklearn.ensemble import IsolationForest

    sample = ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), _FOREST_ROWS)).round().astype(int)]
    scaled = ((sample - np.median(sample)) / (sample.std() or 1))[:, None]
    inliers = sample[IsolationForest(contamination=share, random_state=0).fit_predict(scaled) > 0]
    return float(inliers[0]), float(inliers[-1])
