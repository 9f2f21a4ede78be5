"""Sums up the scenarios of one column and one corruption for a reader."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from dqtest.corruptions.corruption import Fault, Scope
from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.errors import listing
from dqtest.metrics.choice import Metric, skill_title
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Finding, Gate, Scenario, Spillover
from dqtest.results.routes import Missing, Route
from dqtest.words import WORSE_THAN_A_CONSTANT, is_worse_than_a_constant, loss_bound, loss_words, percent

_WHICH_ROWS = {
    "mcar": "at random",
    "mar": "depending on {driver}",
    "mnar": "mostly high values",
    "mnar_low": "mostly low values",
    "mnar_tails": "mostly extreme values",
    "mnar_centre": "mostly middle values",
    "segment": "within a group of {driver}",
    "burst": "in one stretch",
    "worst_case": "the worst case",
}
_GRAVEST_FIRST = [Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, None]


@dataclass(frozen=True)
class Break:
    """The rate at which a fault becomes harmful, and the first scored scenario past it."""

    rate: float
    scenario: Scenario


@dataclass
class Learned:
    """All that the engine learned about one fault, as plain values."""

    scenarios: list[Scenario] = field(default_factory=list)
    breaks: Break | None = None
    worst_case: float | None = None
    cast_loss: float | None = None
    fires_at: float | None = None
    basic_schema: str | None = None
    spillover: Spillover | None = None
    not_evaluated: list[str] = field(default_factory=list)  # checks that raised, and so caught nothing

    @property
    def let_through(self) -> list[Scenario]:
        """The harmful scenarios that no schema caught, lowest rate first."""
        harmful = [it for it in self.scenarios if it.outcome.is_harmful and it.mechanism != WORST_CASE]
        return sorted(harmful, key=lambda each: (each.rate, -rounded_loss(each.loss)))


@dataclass(kw_only=True)
class Examined(Learned):
    fault: Fault

    @classmethod
    def of(cls, fault: Fault, learned: Learned) -> Examined:
        examined = cls(fault=fault, **vars(learned))
        if breaks := learned.breaks:  # read from disk, it has a copy of its scenario
            examined.breaks = Break(
                breaks.rate, next(it for it in learned.scenarios if it.id == breaks.scenario.id)
            )
        return examined


def sum_up(examined: Iterable[Examined], metric: Metric, regressed: Collection[str]) -> list[Finding]:
    """One per columns and corruption, by rising breaking rate. A `regressed` scenario speaks for it."""
    families: dict[tuple[str, ...], list[Examined]] = {}
    for each in examined:
        key = (each.fault.corruption.name, *(column.label for column in each.fault.columns))
        families.setdefault(key, []).append(each)
    ranked = sorted(
        (_finding(severities, metric, regressed) for severities in families.values()),
        key=lambda pair: pair[0],
    )
    return [finding for _, finding in ranked]


def cite_routes(findings: Iterable[Finding], routes: Sequence[Route]) -> None:
    """A change of dtype that does the harm by itself is the cause, whatever the trees do."""
    by_column = {each.column: each for each in routes if each.missing is not Missing.UNKNOWN}
    for each in (each for each in findings if each.corruption == "missing" and each.outcome.is_harmful):
        if each.cause != "cast" and (route := by_column.get(each.columns[0])):
            each.routing = route.missing
            each.summary += f" {route.summary}" * (each.outcome is Outcome.SILENT)


def _finding(
    severities: Sequence[Examined], metric: Metric, regressed: Collection[str]
) -> tuple[tuple[float, ...], Finding]:
    verdict = min((s.verdict for each in severities for s in each.scenarios), key=_GRAVEST_FIRST.index)
    # A severity that a schema stops does not speak for one that it lets through.
    first = min(
        [each for each in severities if each.let_through] or severities,
        key=lambda each: (each.breaks.rate if each.breaks else math.inf, _mildness(each)),
    )
    # A failing finding shows a scenario that fails, even if another severity breaks earlier.
    failing = [
        each for each in [first, *severities] if any(s.verdict is Verdict.FAIL for s in each.scenarios)
    ]
    shown = failing[0] if failing else first
    worst = ((each, s) for each in failing for s in each.scenarios if s.id in regressed)
    shown, scenario = next(worst, (shown, _evidence(shown)))
    about = shown.fault.corruption
    advice = about.next_step
    if scenario.cause == "cast":
        advice = (
            "Fix the column's dtype inside the system, so that one bad cell cannot change the other rows."
        )
    elif scenario.outcome is Outcome.CRASH and (about.routine_for or about.scope is Scope.SCATTERED):
        advice = "Give the encoder a rule for unknown levels." if not about.is_gap else "Impute the gaps."
        if not str(scenario.reason).startswith("it "):  # as for a hang or a NaN, where nothing was raised
            advice += " If it refuses on purpose, name the error in --expected-errors."
    elif scenario.outcome is Outcome.ROWS_LOST:
        advice = "Repair such rows rather than drop them, or lower --min-coverage if that is intended."
    finding = Finding(
        columns=scenario.columns,
        corruption=about.name,
        severity=scenario.severity,
        outcome=scenario.outcome,
        breaking_rate=first.breaks.rate if first.breaks else None,
        mechanism=first.breaks.scenario.mechanism if first.breaks else None,
        worst_case=min((each.worst_case for each in severities if each.worst_case), default=None),
        verdict=verdict,
        scenario=scenario.id,
        reason=scenario.reason,
        cause=scenario.cause,
        cast_loss=shown.cast_loss,
        fires_at=first.fires_at,
        rejected_by=next((it.rejected_by for it in [scenario, *shown.scenarios] if it.rejected_by), None),
        basic_schema=first.basic_schema if all(it.basic_schema for it in severities if it.breaks) else None,
        summary=_summary(shown, scenario, metric),
        incident=about.incident,
        next_step=advice if scenario.outcome.is_harmful or scenario.breach else None,
    )
    return (
        finding.breaking_rate or math.inf,
        -rounded_loss(scenario.loss),
        about.scope is Scope.SCATTERED,
    ), finding


def rounded_loss(loss: float | None) -> float:
    """So that the last bits of a model's float32 sums do not choose between equal losses."""
    return round(loss or 0, 6)


def _mildness(examined: Examined) -> float:
    return -max(
        (rounded_loss(each.loss) for each in examined.scenarios if each.loss is not None), default=-math.inf
    )


def _evidence(examined: Examined) -> Scenario:
    """The one scenario that says most about a fault."""
    failing = [each for each in examined.scenarios if each.verdict is Verdict.FAIL]
    if failing:
        return min(
            failing,
            key=lambda each: (
                not each.breach,
                each.gate is Gate.OUTAGE,
                -rounded_loss(each.loss),
                each.rate,
            ),
        )
    if examined.breaks and not examined.breaks.scenario.outcome.is_harmful and examined.let_through:
        return examined.let_through[0]
    if examined.breaks:
        return examined.breaks.scenario
    tried = [
        s for s in examined.scenarios if s.outcome is not Outcome.NOT_APPLICABLE and s.mechanism != WORST_CASE
    ]
    return min(
        tried or examined.scenarios,
        key=lambda each: (each.outcome is not Outcome.CAUGHT, -rounded_loss(each.loss)),
    )


def _summary(examined: Examined, scenario: Scenario, metric: Metric) -> str:
    fault = examined.fault
    what = fault.corruption.what.format(
        columns=listing(scenario.columns, limit=3), severity=scenario.severity
    )
    if scenario.outcome is Outcome.NOT_APPLICABLE:
        return f"{what} were not injected: {scenario.reason}."
    if scenario.would_be:
        return f"{what} are stopped by {scenario.reason}."
    if scenario.outcome is Outcome.CAUGHT:
        return f"{what} are refused ({scenario.reason})."
    at = "" if fault.reshapes_frame else f" at {_share_of_rows(scenario, fault.columns[0].is_ordered)}"
    if scenario.outcome is Outcome.CRASH:
        at = "" if fault.reshapes_frame else f" at {percent(scenario.rate)} of rows"
        sentence = f"{what} crash the system{at} ({scenario.reason})."
    elif scenario.outcome is Outcome.ROWS_LOST:
        sentence = f"{what} lose rows{at}: {percent(scenario.coverage or 0)} come back."
    elif scenario.loss is None:
        sentence = f"{what} leave {metric.title} undefined{at}."
    else:
        sentence = _cost(what, scenario, scenario.loss, metric, at)
    if scenario.breach:
        sentence += f" {scenario.breach}."
    if scenario.cause == "cast":
        sentence += " The change of dtype does this by itself, to rows that were not struck as well."
    return sentence


def _cost(what: str, scenario: Scenario, loss: float, metric: Metric, at: str) -> str:
    if is_worse_than_a_constant(loss):
        effect = f"leave the model {WORSE_THAN_A_CONSTANT}"
    else:
        effect = f"cost {loss_words(loss, scenario.interval)} of {skill_title(metric.name, metric.title)}"
    if scenario.outcome is Outcome.TOLERATED and scenario.breach:
        return f"{what} {effect}{at}."
    if scenario.outcome is Outcome.TOLERATED:
        return f"{what} stay within the budget: at most they {effect}{at}."
    sentence = f"{what} silently {effect}{at}."
    group_losses = {name: each for name, each in scenario.groups.items() if each is not None}
    if len(group_losses) > 1:
        hardest = max(group_losses, key=group_losses.__getitem__)
        sentence += f" The group hit hardest is {hardest.strip()}, at {loss_bound(group_losses[hardest])}."
    return sentence


def _share_of_rows(scenario: Scenario, ordered: bool) -> str:
    """Such as "10% of rows (at random)". `ordered` is whether the column has high and low values."""
    if scenario.rate == 1:
        return "every row"
    return f"{percent(scenario.rate)} of rows ({which_rows(scenario.mechanism, scenario.driver, ordered)})"


def which_rows(mechanism: str, driver: str | None, ordered: bool) -> str:
    if mechanism.startswith("mnar") and not ordered:
        return "mostly some levels"
    return _WHICH_ROWS.get(mechanism, "every row").format(driver=driver)
