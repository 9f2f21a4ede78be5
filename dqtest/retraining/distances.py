"""The Jensen-Shannon distance between each cleaned training set and each cleaned test set."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.special import entr

from dqtest.arrays import Array
from dqtest.cleaning.profile import Profile, profiles_of
from dqtest.retraining.problem import Problem
from dqtest.retraining.variants import Side

BINS = 100


class Bins:
    """A column's percentiles or its commonest levels in the raw data; one for other levels; one for gaps."""

    def __init__(self, problem: Problem) -> None:
        self._profiles = profiles_of(problem.frame, problem.coded)
        self._truth = Profile(pd.Series(problem.truth), problem.classes is not None)
        self.names = [*map(str, self._profiles), problem.target]
        self._cuts = {each: _cuts(each) for each in [*self._profiles.values(), self._truth]}

    def distances(self, trains: Sequence[Side], tests: Sequence[Side]) -> Array:
        """[train, test, column]; NaN where a side lacks the column or has no rows."""
        columns = []
        for name in [*self._profiles, self]:
            known: dict[Hashable, int] = {}
            shares: list[Array] = []
            places = {}
            for side in dict.fromkeys([*trains, *tests]):
                cells = pd.util.hash_array(side.truth) if name is self else side.cells.get(name)
                key = None if cells is None else (len(cells), int(cells.sum()))
                places[side] = known.setdefault(key, len(shares))
                if places[side] == len(shares):
                    shares.append(self._shares(side, name))
            rows, across = (
                np.unique([places[it] for it in sides], return_inverse=True) for sides in (trains, tests)
            )
            table = np.array(shares)
            columns.append(
                _distance(table[rows[0], None], table[None, across[0]])[np.ix_(rows[1], across[1])]
            )
        return np.stack(columns, axis=-1)

    def _shares(self, side: Side, name: Hashable) -> Array:
        profile = self._truth if name is self else self._profiles[name]
        values = pd.Series(side.truth) if name is self else side.frame.get(name)
        if values is None or not len(values) or not len(profile.points):
            return np.full(BINS + 2, np.nan)
        points, cuts = profile.points_of(values), self._cuts[profile]
        known = points[~np.isnan(points)]
        bins = np.searchsorted(cuts, known) if profile.is_ordered else cuts[known.astype(int)]
        counts: Array = np.append(np.bincount(bins, minlength=BINS + 1), len(points) - len(known))
        return counts / len(points)


def _cuts(profile: Profile) -> Array:
    if profile.is_ordered:
        passed = np.cumsum(profile.counts) / max(profile.counts.sum(), 1)
        return np.unique(
            profile.points[np.searchsorted(passed, np.arange(1, BINS) / BINS)[: len(passed) * BINS]]
        )
    ranks = np.argsort(np.argsort(-profile.counts, kind="stable"))
    return np.append(np.minimum(ranks, BINS), BINS)


def _distance(first: Array, second: Array) -> Array:
    """From 0 for the same shares to 1 for shares with nothing in common."""
    divergence = (
        entr((first + second) / 2).sum(axis=-1) - (entr(first).sum(axis=-1) + entr(second).sum(axis=-1)) / 2
    )
    return np.asarray(np.sqrt(divergence.clip(0) / np.log(2)))
