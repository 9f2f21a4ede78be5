"""A snapshot: the findings that a team accepts, each with the harm that it does today."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from dqtest.corruptions.any_column import scattered_gaps
from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.results.ids import Id
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Gate, Harm, Scenario
from dqtest.results.verdict import allowed_loss

# In version 1 a loss is a share of the baseline, and numeric codes got no category faults.
SNAPSHOT_VERSION = 2
# Retraining moves a loss however many rows there are, so noise includes this share of the budget.
RETRAINING = 0.5
_DIGITS = 4
# Beside the model and the data, these decide what an audit finds.
_TELLING = (
    *("max_rows", "threshold", "group", "time", "driver", "columns", "corruptions", "mechanisms"),
    *("budget", "column_budgets", "corruption_budgets", "fail_on", "min_coverage", "expected_errors"),
    *("cleaner", "statistics", "entity"),
    "schema",
)
# A key that a user mistyped would be dropped at the next update.
_STRICT = {"extra": "forbid", "allow_inf_nan": False}


@dataclass(kw_only=True)
class Accepted:
    __pydantic_config__ = _STRICT

    reason: str | None = None
    columns: list[str]
    scenarios: dict[str, Harm] = field(default_factory=dict)


@dataclass(kw_only=True)
class Snapshot:
    __pydantic_config__ = _STRICT

    snapshot_version: int = SNAPSHOT_VERSION
    task: str
    target: str | None
    metric: str
    metric_title: str
    gate_rate: float
    baseline: float
    baseline_error: float
    constant: float | None = None
    rows: int
    rows_answered: int
    options: dict[str, Any]
    fingerprints: dict[str, str]
    findings: dict[str, Accepted]


def finding_id(scenario: Scenario) -> str:
    return f"{scenario.id.rsplit('|', 3)[0]}|{scenario.corruption}"


def is_watched(scenario: Scenario, gate_rate: float) -> bool:
    """Whether it gates, or is exposure that gates once it gets worse."""
    if scenario.excluded or scenario.outcome is Outcome.NOT_APPLICABLE:
        return False
    return scenario.gate is not None or (scenario.rate <= gate_rate and scenario.mechanism != WORST_CASE)


def harm_of(scenario: Scenario) -> Harm:
    if scenario.outcome is Outcome.CAUGHT:
        return Harm(scenario.outcome)
    error = scenario.uncertainty.error if scenario.uncertainty else None
    coverage = scenario.coverage if scenario.outcome is Outcome.ROWS_LOST else None
    numbers = (None if each is None else round(each, _DIGITS) for each in (scenario.loss, error, coverage))
    return Harm(scenario.outcome, *numbers)


def is_harmful(harm: Harm, scenario: Scenario) -> bool:
    """Whether the harm would be over the scenario's budget. In an outage, no answer is the right one."""
    if harm.outcome in (Outcome.CRASH, Outcome.ROWS_LOST):
        return scenario.gate is not Gate.OUTAGE
    return harm.outcome is Outcome.SILENT if harm.loss is None else harm.loss > allowed_loss(scenario)


def of_everything(audit: Audit) -> Snapshot:
    """An audit with all of its scenarios, to compare another one with."""
    snapshot = _empty(audit)
    if audit.constant is None:
        snapshot.snapshot_version = 1  # it is of that release
    for scenario in audit.scenarios:
        if scenario.outcome is not Outcome.NOT_APPLICABLE:
            _add(snapshot, scenario)
    return snapshot


def of_accepted(audit: Audit) -> Snapshot:
    """The harmful findings, with their scenarios that are near the budget or over; and what is undecided."""
    snapshot = _empty(audit)
    watched = [each for each in audit.scenarios if is_watched(each, snapshot.gate_rate)]
    harmful = {each.id for each in watched if is_harmful(harm_of(each), each)}
    findings = {finding_id(each) for each in watched if each.id in harmful}
    covered: dict[tuple[str, Outcome], float] = {}
    for scenario in sorted(watched, key=lambda each: -each.rate):
        near = finding_id(scenario) in findings and (harm_of(scenario).loss or 0) > RETRAINING * allowed_loss(
            scenario
        )
        if not (near or scenario.id in harmful or scenario.verdict is Verdict.INCONCLUSIVE):
            continue
        if scenario.gate is not Gate.OUTAGE:
            # A crash covers the fault's other mechanisms, and a loss covers smaller ones at lower rates.
            crashes, loss = scenario.outcome is Outcome.CRASH, scenario.loss or 0
            kind = Outcome.SILENT if scenario.outcome is Outcome.TOLERATED else scenario.outcome
            at = Id.read(scenario.id)
            key = (at.of_fault if crashes else at.of_series, kind)
            if key in covered and loss <= covered[key]:
                continue
            covered[key] = loss
        _add(snapshot, scenario)
    return snapshot


def _empty(audit: Audit) -> Snapshot:
    baseline = audit.baseline[audit.metric]
    assert baseline is not None, "the preflight refuses a baseline that is undefined"
    return Snapshot(
        task=audit.task,
        target=audit.target,
        metric=audit.metric,
        metric_title=audit.metric_title,
        gate_rate=audit.options["gate_rate"],
        baseline=float(f"{baseline:.6g}"),
        baseline_error=float(f"{audit.baseline_error or 0:.3g}"),
        constant=None if audit.constant is None else float(f"{audit.constant:.6g}"),
        rows=audit.rows,
        rows_answered=audit.rows_answered,
        options={name: audit.options[name] for name in _TELLING},
        fingerprints=audit.fingerprints,
        findings={},
    )


def _add(snapshot: Snapshot, scenario: Scenario) -> None:
    # Which columns scattered gaps strike can change with each training.
    columns = [] if scenario.corruption == scattered_gaps.name else scenario.columns
    accepted = snapshot.findings.setdefault(finding_id(scenario), Accepted(columns=columns))
    accepted.scenarios[scenario.id] = harm_of(scenario)
