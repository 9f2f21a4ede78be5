"""Reads a snapshot or a report from an older release in today's terms."""

from __future__ import annotations

from dataclasses import replace

from dqtest.arrays import ROUNDING
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Audit, Harm, Scenario
from dqtest.results.snapshot import Snapshot
from dqtest.results.verdict import outcome_of


def skill_of(before: Snapshot, audit: Audit) -> float:
    """The earlier baseline's skill as the audit measures it. Without a `constant`, that is from 0."""
    if audit.constant is None:
        return max(abs(before.baseline), ROUNDING)
    constant = audit.constant if before.constant is None else before.constant
    return max(abs(before.baseline - constant), ROUNDING)


def baseline_at_stake(before: Snapshot, audit: Audit) -> float:
    """What the baseline's tolerance is a share of. An error that is small already must not double unseen."""
    return min(skill_of(before, audit), max(abs(before.baseline), ROUNDING))


def loss_factor(before: Snapshot, audit: Audit) -> float:
    """What a recorded loss is multiplied by, to be of the same kind as the audit's."""
    return abs(before.baseline - (before.constant or 0)) / skill_of(before, audit)


def converted(before: Snapshot, audit: Audit) -> Snapshot:
    factor = loss_factor(before, audit)

    def convert(harm: Harm) -> Harm:
        loss, error = (number and round(number * factor, 4) for number in (harm.loss, harm.error))
        return replace(harm, loss=loss, error=error)

    findings = {
        name: replace(accepted, scenarios={id: convert(harm) for id, harm in accepted.scenarios.items()})
        for name, accepted in before.findings.items()
    }
    return before if factor == 1 else replace(before, findings=findings)


def in_r2(audit: Audit, other: Audit) -> Audit:
    """An audit in robust R², with its losses in the R² of the `other`. Any other is returned as it is.

    R² has no interval of its own there, so a loss keeps its relative error, and at least the other's error.
    """
    baseline = audit.baseline.get("r2")
    if (audit.metric, other.metric) != ("robust_r2", "r2") or not baseline:
        return audit
    errors = {scenario.id: scenario.uncertainty.error for scenario in other.scenarios if scenario.uncertainty}

    def convert(scenario: Scenario) -> Scenario:
        score, spread = scenario.metrics.get("r2"), scenario.uncertainty
        if score is None or spread is None or scenario.outcome is Outcome.CAUGHT:
            return scenario
        loss = (baseline - score) / abs(baseline)
        relative_error = spread.error / max(abs(scenario.loss or 0), spread.error)
        spread = replace(spread, error=max(relative_error * abs(loss), errors.get(scenario.id, 0)), lean=0)
        outcome = outcome_of(loss, scenario.coverage, scenario.budget, audit.options["min_coverage"])
        return replace(
            scenario, loss=loss, uncertainty=spread, interval=list(spread.bounds(loss)), outcome=outcome
        )

    return replace(
        audit,
        metric=other.metric,
        metric_title=other.metric_title,
        baseline_error=other.baseline_error,
        scenarios=list(map(convert, audit.scenarios)),
    )


def was_never_tried(scenario: Scenario, before: Snapshot, audit: Audit) -> bool:
    """Whether the release that wrote the snapshot had no such fault."""
    corruption = CATALOGUE.get(scenario.corruption)
    is_of_codes = corruption and corruption.fits_codes and audit.kinds.get(scenario.columns[0]) == "number"
    return before.snapshot_version == 1 and bool(is_of_codes)
