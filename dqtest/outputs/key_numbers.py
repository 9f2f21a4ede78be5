"""The numbers that sum a report up, under keys that stay the same from run to run."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.results.matrix_records import Mismatch
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Gate, Guard
from dqtest.results.study_records import Study

Numbers = dict[str, float | None]


def key_numbers(audit: Audit) -> dict[str, float]:
    numbers: Numbers = {
        "passed": audit.verdict is Verdict.PASS,
        "rows": audit.rows,
        "baseline": audit.baseline.get(audit.metric),
        **{f"baseline.{name}": score for name, score in audit.baseline.items()},
    }
    if audit.scenarios:
        numbers |= _of_faults(audit)
    if audit.mismatch:
        numbers |= _of_mismatch(audit.mismatch)
    if audit.study:
        numbers |= _of_study(audit.study)
    if not audit.scenarios:
        numbers["worst_loss"] = numbers.get(f"{audit.verb}.worst_loss")
        numbers["worst_nr"] = numbers.get(f"{audit.verb}.worst_nr")
    if audit.guard:
        numbers |= _of_guard(audit.guard)
    if audit.schema:
        numbers |= {
            f"schema.{it}": getattr(audit.schema, it) for it in ("caught", "blind_spots", "needless_alarms")
        }
    return {name: float(value) for name, value in numbers.items() if value is not None}


def _of_faults(audit: Audit) -> Numbers:
    outcomes = Counter(each.outcome for each in audit.findings)
    let_through = [it for it in audit.scenarios if not it.rejected_by and it.mechanism != WORST_CASE]
    routine = [it for it in audit.scenarios if not it.rejected_by and it.gate is Gate.ROUTINE]
    # A finding that breaks a limit shows that scenario, whose outcome need not be the harmful one.
    breaking = [
        (it.breaking_rate, Outcome.SILENT if it.outcome is Outcome.TOLERATED else it.outcome)
        for it in audit.findings
        if it.breaking_rate
    ]
    return {
        "scenarios": len(audit.scenarios),
        "worst_loss": _highest(each.loss for each in let_through),
        "worst_nr": _highest(each.metrics.get("nr") for each in let_through),
        "worst_gated_loss": _highest(each.loss for each in routine),
        "worst_gated_nr": _highest(each.metrics.get("nr") for each in routine),
        "lowest_breaking_rate": min((rate for rate, it in breaking if it.is_harmful), default=None),
        "lowest_silent_breaking_rate": min(
            (rate for rate, it in breaking if it is Outcome.SILENT), default=None
        ),
        "findings.failing": sum(each.verdict is Verdict.FAIL for each in audit.findings),
        **{f"findings.{outcome}": outcomes[outcome] for outcome in Outcome},
    }


def _of_mismatch(found: Mismatch) -> Numbers:
    return {
        "mismatch.worst_loss": _highest(it.loss for it in found.cells if it.train != it.test),
        "mismatch.crashes": sum(each.outcome is Outcome.CRASH for each in found.cells),
    }


def _of_study(found: Study) -> Numbers:
    numbers: Numbers = {
        "study.worst_loss": _highest(each.loss for each in found.cells),
        "study.worst_nr": _highest(each.metrics.get("nr") for each in found.cells),
    }
    for each in found.advice[0].treatments:
        key = re.sub(r"[^\w.-]+", "_", each.name, flags=re.ASCII)[:100]
        numbers |= {f"study.{it}.{key}": getattr(each, it) for it in ("loss", "nr", "wins")}
    return numbers


def _of_guard(guard: Guard) -> Numbers:
    proof = guard.proofs[0]
    return {
        "guard.checks": len(guard.checks),
        "guard.false_alarms": proof.batches_rejected / proof.batches,
        "guard.caught": proof.caught / proof.harmful if proof.harmful else None,
    }


def _highest(values: Iterable[float | None]) -> float | None:
    return max((each for each in values if each is not None), default=None)
