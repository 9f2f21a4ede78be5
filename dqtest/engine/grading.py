"""Marks the scenarios of one fault with what a schema does about them."""

from __future__ import annotations

from collections.abc import Sequence

from dqtest.engine.screening import Screening
from dqtest.engine.selections import Selection
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Scenario
from dqtest.results.verdict import PASS_BUDGETS, allowed_loss

Grid = Sequence[Sequence[Scenario]]  # by series, then by rising rate

_CALLS_NEAR_THE_LIMIT = 3
_PRECISION = 0.1  # of the rate at which the schema fires


def grade(screening: Screening, selection: Selection, grid: Grid, thorough: bool) -> None:
    """A harmful scenario of which every draw is rejected becomes `caught`."""
    for series, scenarios in enumerate(grid):
        fired = False  # at the next lower rate, so that this one is well past the schema's limit
        for scenario in scenarios:
            harmful = scenario.outcome.is_harmful
            if thorough or (scenario.gate and (harmful or _is_undecided(scenario))):
                calls = selection.repeats
            elif harmful:
                calls = 1 if fired else _CALLS_NEAR_THE_LIMIT
            else:
                calls = int(series == 0)
            check = screening.rejecting(selection, series, scenario.rows_struck, calls)
            fired = bool(check)
            scenario.rejected_by = check
            scenario.validated = bool(check or calls or not screening.needs_calls)
            if check and harmful:
                scenario.would_be, scenario.outcome = scenario.outcome, Outcome.CAUGHT
                scenario.reason = f"the schema's check {check}"


def _is_undecided(scenario: Scenario) -> bool:
    return bool(scenario.interval and scenario.interval[1] >= PASS_BUDGETS * allowed_loss(scenario))


def firing_rate(
    screening: Screening, selection: Selection, grid: Grid, series: int, rows: int
) -> float | None:
    """The lowest rate of a series from which the schema rejects it, searched between the scored ones."""
    low, fired = 0, None
    for scenario in grid[series]:
        if screening.rejecting(selection, series, scenario.rows_struck, _CALLS_NEAR_THE_LIMIT):
            fired = scenario
            break
        low = scenario.rows_struck
    if fired is None:
        return None
    high = fired.rows_struck
    while high - low > max(1, _PRECISION * high):
        middle = (low + high) // 2
        if screening.rejecting(selection, series, middle, _CALLS_NEAR_THE_LIMIT):
            high = middle
        else:
            low = middle
    return min(high / rows, fired.rate)


def stopping_check(screening: Screening, selection: Selection, grid: Grid) -> str | None:
    """The basic schema's check that rejects the lowest harmful rate, if it rejects all harmful ones."""
    # A higher rate only adds rows, and each of the basic schema's checks fails on any one.
    lowest = (next((each for each in row if each.outcome.is_harmful), None) for row in grid)
    harmful = [(each, series) for series, each in enumerate(lowest) if each]
    first = None
    for scenario, series in sorted(harmful, key=lambda pair: pair[0].rate):
        if not (check := screening.rejecting(selection, series, scenario.rows_struck, selection.repeats)):
            return None
        first = first or check
    return first
