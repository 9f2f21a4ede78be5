"""The verdict on the scenarios that gate."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from dqtest.arrays import ROUNDING
from dqtest.errors import DqtestError
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Gate, Scenario
from dqtest.words import count, loss_bound, percent

OUTAGE_BUDGETS = 4
PASS_BUDGETS = 2
FALSE_ALARMS = 0.05  # the chance that any of the gated scenarios fails by luck


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    rows_needed: int | None = None


def outcome_of(loss: float | None, coverage: float | None, budget: float, min_coverage: float) -> Outcome:
    """Of a system that answered."""
    if (coverage or 0) < min_coverage - ROUNDING:
        return Outcome.ROWS_LOST
    return Outcome.SILENT if loss is None or over_budget(loss, budget) else Outcome.TOLERATED


def over_budget(loss: float, budget: float) -> bool:
    return loss > budget + ROUNDING


def decide(scenarios: Sequence[Scenario], fail_on: Collection[str], rows: int, entities: int = 0) -> Decision:
    """Gives each gated scenario its own verdict, and returns the audit's."""
    gated = [each for each in scenarios if each.gate is not None]
    if not gated and any(each.excluded for each in scenarios):
        raise DqtestError("There is nothing to gate: every fault that would is excluded.", "Exclude less.")
    if not gated:
        why = next((f" ({each.id}: {each.reason})" for each in scenarios if each.reason), "")
        raise DqtestError(
            f"There is nothing to gate: none of the chosen faults could be injected{why}.",
            "Choose other --columns, --corruptions or --mechanisms.",
        )
    tail = tail_of(scenarios)
    for scenario in gated:
        scenario.verdict = verdict_on(scenario, fail_on, tail)
    total = count(len(gated), "gated scenario")
    if failed := sum(each.verdict is Verdict.FAIL for each in gated):
        return Decision(Verdict.FAIL, f"Harmful beyond chance: {failed:,} of {total}.")
    undecided = [each for each in gated if each.verdict is Verdict.INCONCLUSIVE]
    if not undecided:
        return Decision(
            Verdict.PASS, f"None of the {total} fails, and the intervals rule out twice the budget."
        )
    decision = unsettled(undecided, total, rows, _rows_needed(undecided, tail, rows))
    if entities:
        more = f" They must come from more entities than these {entities:,}."
        return replace(decision, reason=decision.reason + more)
    return decision


def unsettled(undecided: Sequence[Scenario], total: str, rows: int, needed: int | None) -> Decision:
    worst = max(undecided, key=lambda each: each.interval[1] / allowed_loss(each) if each.interval else 0)
    state = "has no interval"
    if worst.interval:
        low, high = map(loss_bound, worst.interval)
        state = f"loses {low} to {high}, against a budget of {percent(allowed_loss(worst))}"
    remedy = f"About {needed:,} rows would decide." if needed else "More rows would decide."
    reason = f"{rows:,} rows cannot settle {len(undecided):,} of {total}: {worst.id} {state}. {remedy}"
    return Decision(Verdict.INCONCLUSIVE, reason, needed)


def tail_of(scenarios: Sequence[Scenario]) -> float:
    """The chance that each scenario is given to fail by luck."""
    return FALSE_ALARMS / max(sum(each.gate is not None for each in scenarios), 1)


def allowed_loss(scenario: Scenario) -> float:
    return scenario.budget * (OUTAGE_BUDGETS if scenario.gate is Gate.OUTAGE else 1)


def verdict_on(scenario: Scenario, fail_on: Collection[str], tail: float) -> Verdict:
    if scenario.rejected_by:
        return Verdict.PASS
    if scenario.outcome in (Outcome.CRASH, Outcome.ROWS_LOST):
        # In an outage, giving no answer is the right behaviour.
        if scenario.gate is Gate.OUTAGE:
            return Verdict.PASS
        if scenario.outcome in fail_on:
            return Verdict.FAIL
        if scenario.loss is None:
            return Verdict.PASS
    if scenario.outcome is Outcome.CAUGHT or Outcome.SILENT not in fail_on:
        return Verdict.PASS
    allowed = allowed_loss(scenario)
    if scenario.loss is None or scenario.uncertainty is None or scenario.interval is None:
        return Verdict.INCONCLUSIVE
    if scenario.loss > allowed and scenario.uncertainty.bounds(scenario.loss, tail)[0] > allowed:
        return Verdict.FAIL
    return Verdict.PASS if scenario.interval[1] < PASS_BUDGETS * allowed else Verdict.INCONCLUSIVE


def _rows_needed(undecided: Sequence[Scenario], tail: float, rows: int) -> int | None:
    """The size at which all of them pass or one fails, if losses hold and intervals shrink as usual."""
    to_pass, to_fail = [], [math.inf]
    for each in undecided:
        if each.loss is None or each.uncertainty is None or each.interval is None:
            return None
        allowed = allowed_loss(each)
        room = PASS_BUDGETS * allowed - each.loss
        to_pass.append((each.interval[1] - each.loss) / room if room > 0 else math.inf)
        if each.loss > allowed:
            to_fail.append((each.loss - each.uncertainty.bounds(each.loss, tail)[0]) / (each.loss - allowed))
    needed = rows * max(min(max(to_pass), *to_fail) ** 2, 1.2)
    unit = 10 ** (int(math.log10(needed)) - 1)
    return int(math.ceil(needed / unit) * unit)
