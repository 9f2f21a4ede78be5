"""A mixed frame as a matrix: standard scores for numbers and dates, and a column for each level."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.profile import Profile


class Encoding:
    """Columns that say nothing are left out: empty or constant ones, and levels that occur once."""

    def __init__(self, profiles: Mapping[Hashable, Profile], most_levels: int) -> None:
        self.profiles = profiles
        self.spans: dict[Hashable, slice] = {}
        self._scales: dict[Hashable, tuple[float, float]] = {}
        self._levels: dict[Hashable, Array] = {}
        means: list[float] = []
        for name, profile in profiles.items():
            points, counts, start = profile.points, profile.counts, len(means)
            if len(points) < 2:
                continue
            if profile.is_ordered:
                mean = profile.statistic("mean")
                self._scales[name] = mean, float(np.sqrt((points - mean) ** 2 @ counts / counts.sum())) or 1
                means.append(0)
            elif counts.max() > 1:
                commonest = np.argsort(-counts, kind="stable")[:most_levels]
                self._levels[name] = commonest[counts[commonest] > 1]
                means += (counts[self._levels[name]] / counts.sum()).tolist()
            if len(means) > start:
                self.spans[name] = slice(start, len(means))
        self.means = np.array(means, dtype=float)

    def matrix(self, frame: pd.DataFrame, dtype: type = float) -> Array:
        """NaN where a value is unknown. A rare or unseen level is all zeros."""
        matrix: Array = np.empty((len(frame), len(self.means)), dtype=dtype, order="F")
        for name, span in self.spans.items():
            points = self.profiles[name].points_of(frame[name])
            if name in self._scales:
                mean, deviation = self._scales[name]
                matrix[:, span.start] = (points - mean) / deviation
            else:
                matrix[:, span] = points[:, None] == self._levels[name]
            matrix[~np.isfinite(points), span] = np.nan
        return matrix

    def points(self, name: Hashable, part: Array) -> Array:
        """What one column's part of the matrix stands for."""
        if name in self._scales:
            mean, deviation = self._scales[name]
            return np.asarray(part[:, 0] * deviation + mean)
        return np.asarray(self._levels[name][part.argmax(axis=1)], dtype=float)
