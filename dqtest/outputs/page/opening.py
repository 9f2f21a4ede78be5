"""What a reviewer reads in the first ten seconds: a headline and a few numbers."""

from __future__ import annotations

from collections.abc import Iterator

from dqtest.outputs.key_numbers import key_numbers
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Audit, Comparison, Status
from dqtest.words import loss_bound, score

Figure = tuple[str, str]  # a value, and what it is

_HEADLINES = {
    "audit": {"pass": "Ready to ship, as far as the gate goes", "fail": "Not ready to ship"},
    "guard": {"pass": "The guard is ready to use", "fail": "The guard rejects too many clean batches"},
    "mismatch": {
        "pass": "No mismatch of cleanings breaks the budget",
        "fail": "A mismatch of cleanings breaks this model",
        "measured": "What a mismatch of cleanings costs",
    },
    "study": {"measured": "Which treatment to use"},
    "compare": {"pass": "No less robust than before", "fail": "Less robust than before"},
}


def headline(verb: str, heading: str) -> str:
    return _HEADLINES[verb].get(heading, "These rows cannot tell")


def of_audit(audit: Audit) -> Iterator[Figure]:
    numbers = key_numbers(audit)
    yield score(audit.metric, numbers["baseline"]), f"baseline {audit.metric_title}"
    if audit.guard:
        yield f"{len(audit.guard.checks):,}", "checks"
        shares = {
            "guard.caught": "of harmful scenarios caught",
            "guard.false_alarms": "of clean batches rejected",
        }
    elif audit.scenarios:
        yield f"{numbers['findings.failing']:,.0f}", f"of {len(audit.findings):,} findings failing the gate"
        shares = {
            "worst_gated_loss": "worst gated loss, outages aside",
            "lowest_silent_breaking_rate": "of rows struck is where silent harm starts",
        }
    elif audit.mismatch:
        outcomes = [each.outcome for each in audit.mismatch.cells]
        losses = [it.loss for it in audit.mismatch.cells if it.outcome in (Outcome.SILENT, Outcome.TOLERATED)]
        yield loss_bound(max(filter(None, losses), default=0)), "worst loss where the rows are answered"
        yield (
            f"{outcomes.count(Outcome.CRASH) + outcomes.count(Outcome.ROWS_LOST):,}",
            "cells crash or lose rows",
        )
        steps = {each.name: each.steps for each in audit.mismatch.cleanings}
        if safest := audit.mismatch.standings[0].safest:
            yield steps[safest], "is the safest training cleaning"
        shares = {}
    else:
        if advice := next((each for each in audit.study.advice if each.best), None) if audit.study else None:
            yield str(advice.best), f"is the best treatment for {advice.corruption}"
            yield loss_bound(advice.treatments[0].loss), "mean loss with it"
            yield loss_bound(advice.treatments[0].worst_loss), "worst loss with it"
        shares = {}
    yield from ((loss_bound(numbers[key]), name) for key, name in shares.items() if key in numbers)


def of_comparison(comparison: Comparison) -> Iterator[Figure]:
    before, after = (
        score(comparison.metric, it) for it in (comparison.baseline_before, comparison.baseline_after)
    )
    yield after, f"baseline {comparison.metric_title}, from {before}"
    statuses = [each.status for each in comparison.changes if each.gates]
    yield f"{statuses.count(Status.NEW):,}", "new findings"
    yield f"{statuses.count(Status.WORSE):,}", "worse"
    yield f"{sum(not each.is_regression for each in statuses):,}", "better or gone"
