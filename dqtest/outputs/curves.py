"""Loss against rate, summed up so that two models can be set side by side."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from statistics import fmean
from typing import TypeVar

from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Finding, FindingKey, Scenario
from dqtest.results.study_records import Study

MOST_FINDINGS = 20
HIGHEST_LOSS = 2  # far worse than a constant; a curve that went higher would flatten all the others

Curve = dict[float, float]  # the loss at each rate
Name = TypeVar("Name", bound=Hashable)


def worst_findings(audit: Audit) -> list[Finding]:
    """Those that fail, then the silent ones, each by rising breaking rate."""
    worst = [it for it in audit.findings if it.verdict is Verdict.FAIL or it.outcome is Outcome.SILENT]
    return sorted(worst, key=lambda each: each.verdict is not Verdict.FAIL)[:MOST_FINDINGS]


def by_finding(audit: Audit) -> dict[FindingKey, Curve]:
    return _highest(audit, lambda each: each.key)


def by_corruption(audit: Audit) -> dict[str, Curve]:
    return _highest(audit, lambda each: each.corruption)


def by_treatment(found: Study) -> dict[tuple[str, str], Curve]:
    """For each corruption and treatment, the mean over the models with skill, where all have a loss."""
    losses: dict[tuple[str, str], dict[float, list[float | None]]] = {}
    for each in found.with_skill(found.cells):
        losses.setdefault((each.corruption, each.treatment), {}).setdefault(each.rate, []).append(each.loss)
    return {
        name: {rate: fmean(it or 0 for it in at) for rate, at in by_rate.items() if None not in at}
        for name, by_rate in losses.items()
    }


def _highest(audit: Audit, name_of: Callable[[Scenario], Name]) -> dict[Name, Curve]:
    curves: dict[Name, Curve] = {}
    for each in audit.scenarios:
        if each.loss is not None and each.mechanism != WORST_CASE:
            curve = curves.setdefault(name_of(each), {})
            curve[each.rate] = min(max(each.loss, curve.get(each.rate, each.loss)), HIGHEST_LOSS)
    return curves
