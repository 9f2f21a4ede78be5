"""Random blocks of rows, which the intervals leave out together."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.random import Generator

from dqtest.arrays import Array, generator

MOST_BLOCKS = 40


class Blocks:
    """The rows are shuffled when that is first needed, and dealt to the blocks in turn."""

    def __init__(self, seed: int, rows: int) -> None:
        self._seed, self._rows, self._count = seed, rows, min(MOST_BLOCKS, rows // 2) or 1

    @cached_property
    def of_rows(self) -> Array:
        return self._turns % self._count

    def donors(self, rng: Generator) -> Array:
        """For each row another of its block, so that each gives once."""
        donors, steps = np.empty(self._rows, dtype=np.intp), rng.random(self._count).tolist()
        # A block's rows are in random order already, so it is enough to rotate them.
        for own, share in zip(self._members, steps, strict=True):
            step = 1 + int(share * (len(own) - 1))
            donors[own[:-step]], donors[own[-step:]] = own[step:], own[:step]
        return donors

    @cached_property
    def _turns(self) -> Array:
        return generator(self._seed, "blocks").permutation(self._rows)

    @cached_property
    def _members(self) -> list[Array]:
        dealt = np.empty_like(self._turns)
        dealt[self._turns] = np.arange(self._rows)
        return [dealt[block :: self._count].copy() for block in range(self._count)]
