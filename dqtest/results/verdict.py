"""Which scenarios gate, and the verdict on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dqtest.corruptions.corruption import Fault
from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.results.records import Gate, Outcome, Scenario, Verdict
from dqtest.words import count, percent

OUTAGE_BUDGETS = 4
PASS_BUDGETS = 2
FALSE_ALARMS = 0.05  # the chance that any of the gated scenarios fails by luck


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    rows_needed: int | None = None


def gate_of(fault: Fault, mechanism: str, rate: float, options: Options) -> Gate | None:
    if fault.reshapes_frame:
        return Gate.OUTAGE
    if mechanism == WORST_CASE and options.gate != "worst_case":
        return None
    routine = all(column.kind in fault.corruption.routine_for for column in fault.columns)
    if rate <= options.gate_rate and (routine or options.corruptions or options.gate != "routine"):
        return Gate.ROUTINE
    return Gate.OUTAGE if rate == 1 and routine and fault.corruption.is_gap else None


def decide(scenarios: Sequence[Scenario], budget: float, rows: int) -> Decision:
    """Gives each gated scenario its own verdict, and returns the audit's."""
    gated = [each for each in scenarios if each.gate is not None]
    if not gated:
        why = next((f" ({each.id}: {each.reason})" for each in scenarios if each.reason), "")
        raise DqtestError(
            f"There is nothing to gate: none of the chosen faults could be injected{why}.",
            "Choose other --columns, --corruptions or --mechanisms.",
        )
    tail = FALSE_ALARMS / len(gated)
    for scenario in gated:
        scenario.verdict = _verdict(scenario, _allowed(scenario, budget), tail)
    total = count(len(gated), "gated scenario")
    if failed := sum(each.verdict is Verdict.FAIL for each in gated):
        return Decision(Verdict.FAIL, f"Harmful beyond chance: {failed:,} of {total}.")
    undecided = [each for each in gated if each.verdict is Verdict.INCONCLUSIVE]
    if not undecided:
        return Decision(
            Verdict.PASS, f"None of the {total} fails, and the intervals rule out twice the budget."
        )
    needed = _rows_needed(undecided, budget, tail, rows)
    worst = max(undecided, key=lambda each: each.interval[1] / _allowed(each, budget) if each.interval else 0)
    state = "has no interval"
    if worst.interval:
        low, high = map(percent, worst.interval)
        state = f"loses {low} to {high}, against a budget of {percent(_allowed(worst, budget))}"
    remedy = f"About {needed:,} rows would decide." if needed else "More rows would decide."
    reason = f"{rows:,} rows cannot settle {len(undecided):,} of {total}: {worst.id} {state}. {remedy}"
    return Decision(Verdict.INCONCLUSIVE, reason, needed)


def _allowed(scenario: Scenario, budget: float) -> float:
    return budget * OUTAGE_BUDGETS if scenario.gate is Gate.OUTAGE else budget


def _verdict(scenario: Scenario, allowed: float, tail: float) -> Verdict:
    if scenario.outcome is Outcome.CAUGHT:
        return Verdict.PASS
    if scenario.outcome in (Outcome.CRASH, Outcome.ROWS_LOST):
        # In an outage, giving no answer is the right behaviour.
        return Verdict.FAIL if scenario.gate is Gate.ROUTINE else Verdict.PASS
    if scenario.loss is None or scenario.uncertainty is None or scenario.interval is None:
        return Verdict.INCONCLUSIVE
    if scenario.loss > allowed and scenario.uncertainty.bounds(scenario.loss, tail)[0] > allowed:
        return Verdict.FAIL
    return Verdict.PASS if scenario.interval[1] < PASS_BUDGETS * allowed else Verdict.INCONCLUSIVE


def _rows_needed(undecided: Sequence[Scenario], budget: float, tail: float, rows: int) -> int | None:
    """The size at which all of them pass or one fails, if losses hold and intervals shrink as usual."""
    to_pass, to_fail = [], [math.inf]
    for each in undecided:
        if each.loss is None or each.uncertainty is None or each.interval is None:
            return None
        allowed = _allowed(each, budget)
        room = PASS_BUDGETS * allowed - each.loss
        to_pass.append((each.interval[1] - each.loss) / room if room > 0 else math.inf)
        if each.loss > allowed:
            to_fail.append((each.loss - each.uncertainty.bounds(each.loss, tail)[0]) / (each.loss - allowed))
    needed = rows * max(min(max(to_pass), *to_fail) ** 2, 1.2)
    unit = 10 ** (int(math.log10(needed)) - 1)
    return int(math.ceil(needed / unit) * unit)
