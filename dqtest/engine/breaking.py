"""Finds the breaking rate between the rates that were scored."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from dqtest.engine.paths import Path
from dqtest.engine.selections import Selection
from dqtest.results.findings import Break
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Scenario
from dqtest.results.verdict import over_budget

PRECISION = 0.02  # of the rate itself


def find_break(path: Path, selection: Selection, grid: Sequence[Sequence[Scenario]]) -> Break | None:
    """`grid[series]` holds that series' scenarios by rising rate."""
    for step, scenarios in enumerate(zip(*grid, strict=True)):
        harmful = [each for each in scenarios if each.outcome.is_harmful]
        silent = {
            at: each.loss for at, each in enumerate(scenarios) if each.outcome is Outcome.SILENT and each.loss
        }
        if silent and not path.fault.reshapes_frame:
            below = grid[0][step - 1].rows_struck if step else 0
            count, series = _bisect(path, selection, silent, below, scenarios[0].rows_struck)
            return Break(min(count / path.bench.table.rows, scenarios[0].rate), scenarios[series])
        if harmful:
            # A crash or lost rows are not a matter of degree, so there is nothing to search.
            return Break(harmful[0].rate, harmful[0])
    return None


def _bisect(path: Path, selection: Selection, over: dict[int, float], low: int, high: int) -> tuple[int, int]:
    """The fewest rows found to break the budget, and the series that does. `over` has `high`'s losses."""
    while high - low > max(1, math.floor(PRECISION * high)):
        middle = (low + high) // 2
        losses = dict(zip(over, path.losses(selection, list(over), middle).tolist(), strict=True))
        still_over = {series: loss for series, loss in losses.items() if over_budget(loss, path.budget)}
        if still_over:
            high, over = middle, still_over
        else:
            low = middle
    return high, max(over, key=lambda series: np.round(over[series], 9))
