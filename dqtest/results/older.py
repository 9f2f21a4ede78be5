"""Reads a snapshot or a report from an older release in today's terms."""

from __future__ import annotations

from dataclasses import replace

from dqtest.arrays import ROUNDING
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.results.records import Audit, Harm, Scenario
from dqtest.results.snapshot import Snapshot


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


def was_never_tried(scenario: Scenario, before: Snapshot, audit: Audit) -> bool:
    """Whether the release that wrote the snapshot had no such fault."""
    corruption = CATALOGUE.get(scenario.corruption)
    is_of_codes = corruption and corruption.fits_codes and audit.kinds.get(scenario.columns[0]) == "number"
    return before.snapshot_version == 1 and bool(is_of_codes)
