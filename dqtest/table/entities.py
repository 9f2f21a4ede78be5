"""Rows that belong together, such as those of one customer."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.random import Generator

from dqtest.arrays import Array, Mask, is_first


@dataclass(frozen=True)
class Entities:
    codes: Array  # each row's entity, counted from 0 in the order in which they first appear
    by: tuple[Hashable, ...] = ()  # the columns that tell them apart

    @classmethod
    def of(cls, keys: Array, by: tuple[Hashable, ...] = ()) -> Entities:
        """Rows with equal keys belong together, and one with a negative key is alone.

        >>> Entities.of(np.array([7, -1, 3, 7, -1])).codes.tolist()
        [0, 1, 2, 0, 3]
        """
        return cls(pd.factorize(np.where(keys < 0, -1 - np.arange(len(keys)), keys))[0], by)

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: Array | Mask) -> Entities:
        return replace(self, codes=pd.factorize(self.codes[rows])[0])

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    @property
    def first_rows(self) -> Array:
        """Of each entity."""
        return np.flatnonzero(is_first(self.codes))

    def shuffled(self, rng: Generator) -> Array:
        """The rows, with the entities in random order and each one's rows next to each other."""
        return np.argsort(rng.permutation(len(self))[self.codes], kind="stable")

    def design_effect(self, values: Array) -> float:
        """How many times noisier the mean of `values` is than if the rows were independent; at least 1."""
        deviations = values - values.mean()
        sums, squares = np.bincount(self.codes, deviations), deviations @ deviations
        return max(float(sums @ sums / squares), 1) if squares > 0 else 1


def stretches(order: Array, count: int) -> Entities:
    """Runs of rows that follow each other in `order`, taken as entities."""
    keys = np.empty(len(order), dtype=np.intp)
    keys[order] = np.arange(len(order)) * count // len(order)
    return Entities.of(keys)
