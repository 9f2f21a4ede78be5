"""Which rows each draw of a batch of scenarios strikes, and sums over those rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from dqtest.arrays import Array, Mask
from dqtest.metrics.tallies import Terms, dense

_CELLS_PER_PASS = 1 << 18  # keeps the index arrays in cache, and memory flat in the number of rows


@dataclass(frozen=True)
class Strikes:
    """`steps[series, repeat, row]` is the first of `depth` rising rates at which the row is struck.

    A series is one mechanism at those rates, so there are `series * depth` scenarios, series by
    series. A row that is never struck has the step `depth`.
    """

    steps: Array
    depth: int
    clustered: Mask  # per series: whether a draw strikes rows together rather than one by one

    @property
    def scenarios(self) -> int:
        return len(self.steps) * self.depth

    @property
    def repeats(self) -> int:
        return int(self.steps.shape[1])

    def mask(self, scenario: int, repeat: int) -> Mask:
        series, step = divmod(scenario, self.depth)
        mask: Mask = self.steps[series, repeat] <= step
        return mask

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Per scenario: the share of rows struck, and the share of draws that strike a typical struck row."""
        times = np.stack([(self.steps <= step).sum(axis=1, dtype=np.uint16) for step in range(self.depth)], 1)
        weights = times.reshape(self.scenarios, -1) / self.repeats
        total = weights.sum(axis=1)
        return total / weights.shape[1], np.einsum("ij,ij->i", weights, weights) / total

    def count(self, rows: Mask, repeats: slice) -> Array:
        """Per scenario: how many of `rows` the given repeats strike, added up."""
        steps = np.maximum(self.steps[:, repeats], ~rows * np.uint8(self.depth))
        return np.array([np.count_nonzero(each <= step) for each in steps for step in range(self.depth)])

    def add_up(self, rows: Array, terms: Terms, repeats: slice, parts: Array, size: int, pool: bool) -> Array:
        """Sums of `terms` over the struck ones of `rows`, as [scenario, repeat, part, sum].

        `parts` puts each row of the table in one of `size` parts. `pool` adds the repeats together.
        """
        steps = self.steps[:, repeats]
        if self.depth == size == 1 and not pool:
            return _at_one_rate(steps, rows, terms)[:, :, None]
        series, draws = steps.shape[:2]
        apart = 1 if pool else draws
        shape = (series, apart, size, self.depth + 1)
        starts = (np.arange(series)[:, None] * apart + np.arange(draws) % apart) * size * (self.depth + 1)
        sums = np.zeros((math.prod(shape), terms.shape[1]))
        stride = max(_CELLS_PER_PASS // starts.size, 256)
        for first in range(0, len(rows), stride):
            some = rows[first : first + stride]
            by_row = steps.take(some, axis=2).reshape(starts.size, -1).T
            cells = np.add(by_row, starts.ravel().astype(np.int32), order="C")
            if size > 1:
                cells += (parts[some, None] * (self.depth + 1)).astype(np.int32)
            # Column j of this matrix has a 1 for every cell that row j falls in.
            ends = np.arange(len(some) + 1, dtype=np.int32) * starts.size
            scatter = csc_array((np.ones(cells.size), cells.ravel(), ends), shape=(len(sums), len(some)))
            sums += dense(scatter @ terms[first : first + stride])
        # A rate strikes every row that the lower ones do.
        rising = sums.reshape(*shape, -1)[..., :-1, :].cumsum(axis=-2)
        return np.moveaxis(rising, 3, 1).reshape(self.scenarios, apart, size, -1)


def _at_one_rate(steps: Array, rows: Array, terms: Terms) -> Array:
    """As [series, repeat, sum]. The search for a breaking rate strikes few rows, and only those cost time."""
    if steps[..., 0].size * len(rows) * terms.shape[1] <= _CELLS_PER_PASS:
        # Too few to repay a sparse matrix, or for BLAS to use threads, which would change the rounding.
        return np.asarray((steps.take(rows, axis=2) == 0).astype(float) @ dense(terms))
    draws, stride = steps.shape[0] * steps.shape[1], max(8 * _CELLS_PER_PASS // steps[..., 0].size, 256)
    sums = np.zeros((draws, terms.shape[1]))
    for first in range(0, len(rows), stride):
        some = rows[first : first + stride]
        struck = np.flatnonzero(steps.take(some, axis=2) == 0)
        ends = np.searchsorted(struck, np.arange(draws + 1) * len(some))
        places = struck - np.repeat(np.arange(draws) * len(some), np.diff(ends))
        members = csr_array((np.ones(len(struck)), places, ends), shape=(draws, len(some)))
        sums += dense(members @ terms[first : first + stride])
    return sums.reshape(*steps.shape[:2], terms.shape[1])
