"""Random blocks of rows, which the intervals leave out together."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.random import Generator

from dqtest.arrays import Array, generator
from dqtest.table.entities import Entities

MOST_BLOCKS = 40
_FEW_ENTITIES = 20  # under this many, each is a block of its own


class Blocks:
    """The rows, or else the entities, are shuffled when that is first needed and dealt out in turn."""

    def __init__(
        self, seed: int, rows: int, entities: Entities | None = None, most: int = MOST_BLOCKS
    ) -> None:
        self._seed, self.entities = seed, entities
        self._units = rows if entities is None else len(entities)
        self._one_each = entities is not None and self._units < _FEW_ENTITIES
        self.count = self._units if self._one_each else min(most, self._units // 2) or 1

    @cached_property
    def of_rows(self) -> Array:
        of_units = self._turns % self.count
        return of_units if self.entities is None else of_units[self.entities.codes]

    def donors(self, rng: Generator) -> Array:
        """For each row another of its block, so that each gives once; or else a row of another entity."""
        donors, steps = np.empty(self._units, dtype=np.intp), rng.random(len(self._members)).tolist()
        # A block's members are in random order already, so it is enough to rotate them.
        for own, share in zip(self._members, steps, strict=True):
            step = 1 + int(share * (len(own) - 1))
            donors[own[:-step]], donors[own[-step:]] = own[step:], own[:step]
        if self.entities is None:
            return donors
        sizes, giving = self.entities.sizes, donors[self.entities.codes]
        by_entity = np.argsort(self.entities.codes, kind="stable")
        return np.asarray(by_entity[(np.cumsum(sizes) - sizes)[giving] + rng.integers(sizes[giving])])

    @cached_property
    def _turns(self) -> Array:
        return generator(self._seed, "blocks").permutation(self._units)

    @cached_property
    def _members(self) -> list[Array]:
        dealt = np.empty_like(self._turns)
        dealt[self._turns] = np.arange(self._units)
        return (
            [dealt] if self._one_each else [dealt[block :: self.count].copy() for block in range(self.count)]
        )
