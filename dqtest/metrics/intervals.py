"""Intervals for the expected loss on new rows and new draws. docs/method.md has the reasoning."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from dqtest.arrays import Array


@dataclass(frozen=True)
class Uncertainty:
    """Enough to bound a loss at any level. `lean` is the third cumulant over the variance."""

    error: float
    lean: float
    degrees: float

    def bounds(self, loss: float, tail: float = 0.025) -> tuple[float, float]:
        """The losses below and above which the truth lies, each with chance `tail`.

        The variance is taken to grow with the true loss, as in Wilson's interval for a count. That
        matters when a few rows carry the whole loss.
        """
        quantile = _quantile(self.degrees, 1 - tail)
        centre = quantile**2 * self.lean / 2
        reach = ((quantile * self.error) ** 2 + centre**2) ** 0.5
        return loss + centre - reach, loss + centre + reach


@lru_cache(maxsize=256)  # most scenarios have the same degrees
def _quantile(degrees: float, share: float) -> float:
    return float(stdtrit(degrees, share))


def block_shares(left_out: Array) -> Array:
    """Each block's share of the estimate's deviation, from the estimates with one block left out."""
    blocks = left_out.shape[-1]
    shares: Array = (left_out.mean(axis=-1, keepdims=True) - left_out) * (blocks - 1) / blocks
    return shares


def uncertainties(
    shares: Array, unseen_row: Array, draws: Array, explained: Array, extra_variance: Array
) -> list[Uncertainty]:
    """One per scenario; every argument has scenarios on its first axis.

    shares          from `block_shares`
    unseen_row      the loss from one more bad row or entity, so that a sample with none is not taken as proof
    draws           the loss in each draw
    explained       the part of the blocks' variance that comes from the draws; NaN where rows are
                    struck independently, because then the blocks have seen all of it
    extra_variance  from anything else that was estimated
    """
    blocks, repeats = shares.shape[1], draws.shape[1]
    in_blocks = (shares**2).sum(axis=1) * blocks / (blocks - 1)
    between = draws.var(axis=1, ddof=1) / repeats if repeats > 1 else np.zeros(len(draws))
    clustered = np.fmax(between - explained * in_blocks, 0)
    variance = in_blocks + unseen_row**2 + clustered + extra_variance
    with np.errstate(invalid="ignore", divide="ignore"):
        lean = ((shares**3).sum(axis=1) + unseen_row**3) / variance
        part = clustered / variance
        degrees = 1 / ((1 - part) ** 2 / (blocks - 1) + part**2 / max(repeats - 1, 1))
    degrees = np.minimum(degrees, blocks - 1)
    return [Uncertainty(*each) for each in np.column_stack([np.sqrt(variance), lean, degrees]).tolist()]
