"""What a study measured, repeat by repeat, before anything is concluded from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dqtest.arrays import Array
from dqtest.metrics.intervals import Uncertainty


class Condition(NamedTuple):
    dataset: str
    model: str
    corruption: str
    mechanism: str
    column_share: float | None
    rate: float


@dataclass
class Trials:
    condition: Condition
    treatment: str
    columns: int
    reason: str | None = None  # why it was not tried
    # [measure, all test rows and then each block left out], or why that repeat failed
    by_repeat: dict[int, Array | str] = field(default_factory=dict)
    trained_on: dict[int, float] = field(default_factory=dict)


def uncertainty_of(draws: Array) -> Uncertainty | None:
    """Of the mean of [repeat, all test rows and then each block left out], on new test rows and new draws."""
    repeats, blocks = draws.shape[0], draws.shape[1] - 1
    if repeats < 2 or not np.isfinite(draws).all():
        return None
    of_rows, of_draws = draws[:, 1:].mean(axis=0).var() * (blocks - 1), draws[:, 0].var(ddof=1) / repeats
    parts = of_rows**2 / (blocks - 1) + of_draws**2 / (repeats - 1)
    return Uncertainty(
        float(np.sqrt(of_rows + of_draws)), 0, (of_rows + of_draws) ** 2 / parts if parts else blocks
    )


def interval_of(draws: Array) -> list[float] | None:
    uncertainty = uncertainty_of(draws)
    return None if uncertainty is None else list(uncertainty.bounds(float(draws[:, 0].mean())))


def pooled(draws: Sequence[Array], weights: Sequence[float] | None = None) -> Array:
    """The mean of several conditions. A small test fold has fewer blocks, and its own spread is kept."""
    most = max(each.shape[1] for each in draws)
    alike = [each if each.shape[1] == most else _widened(each, most) for each in draws]
    return np.asarray(np.average(alike, axis=0, weights=weights))


def _widened(draws: Array, size: int) -> Array:
    blocks, centre = draws.shape[1] - 1, draws[:, 1:].mean(axis=1, keepdims=True)
    wide = np.repeat(centre, size, axis=1)
    wide[:, 0] = draws[:, 0]
    wide[:, 1 : blocks + 1] += (draws[:, 1:] - centre) * np.sqrt((1 - 1 / blocks) / (1 - 1 / (size - 1)))
    return wide
