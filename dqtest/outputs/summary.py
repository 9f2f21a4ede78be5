"""The checks of a suite or of a pytest run, as values that can travel between processes."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from dqtest.outputs.parts import Story
from dqtest.outputs.story import ERROR, of_audit
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Gate
from dqtest.words import count

SUMMARY_VERSION = 1
_GRAVEST_FIRST = (ERROR, "fail", "inconclusive", "pass")


@dataclass(kw_only=True)
class Checked:
    name: str
    story: Story
    numbers: dict[str, float] = field(default_factory=dict)
    mentions: list[str] = field(default_factory=list)  # worth a line even when the check passes
    report: str | None = None  # the path of its report.json, from the summary's folder
    recorded: str | None = None  # the snapshot that it wrote
    command: str | None = None  # runs this check alone
    seconds: float = 0


@dataclass(frozen=True)
class Summary:
    name: str
    checks: list[Checked]

    @property
    def verdict(self) -> str:
        return min((each.story.verdict for each in self.checks), key=_GRAVEST_FIRST.index)

    @property
    def tally(self) -> str:
        verdicts = Counter(each.story.verdict for each in self.checks)
        parts = [f"{verdicts[each]:,} {each}" for each in _GRAVEST_FIRST if verdicts[each]]
        return f"{count(len(self.checks), 'check')}: {', '.join(parts)}"


def of_check(name: str, audit: Audit, snapshot_file: str | Path | None = None) -> Checked:
    story = of_audit(audit)
    snapshot = audit.snapshot
    notes = [*[snapshot.reason] * snapshot.recorded, *snapshot.notes] if snapshot else []
    mentions = [f"{label}: {line}" for label, line in story.setting if label in ("Gone", "Better")] + notes
    mentions += [audit.reason] * (audit.verb == "study")
    recorded = (
        str(Path(snapshot_file).resolve()) if snapshot_file and snapshot and snapshot.recorded else None
    )
    return Checked(name=name, story=story, numbers=key_numbers(audit), mentions=mentions, recorded=recorded)


def key_numbers(audit: Audit) -> dict[str, float]:
    outcomes = Counter(each.outcome for each in audit.findings)
    silent = [
        each.breaking_rate for each in audit.findings if each.outcome is Outcome.SILENT and each.breaking_rate
    ]
    routine = [
        each.loss
        for each in audit.scenarios
        if each.gate is Gate.ROUTINE and each.loss is not None and not each.rejected_by
    ]
    numbers = {
        "passed": audit.verdict is Verdict.PASS,
        "rows": audit.rows,
        "scenarios": len(audit.scenarios),
        "worst_gated_loss": max(routine, default=None),
        "lowest_silent_breaking_rate": min(silent, default=None),
        "findings.failing": sum(each.verdict is Verdict.FAIL for each in audit.findings),
        **{f"findings.{outcome}": outcomes[outcome] for outcome in Outcome},
        **{f"baseline.{name}": score for name, score in audit.baseline.items()},
    }
    if not audit.scenarios:
        numbers = {name: it for name, it in numbers.items() if not name.startswith(("findings", "scenarios"))}
    if audit.mismatch:
        losses = [it.loss for it in audit.mismatch.cells if it.train != it.test and it.loss is not None]
        numbers["mismatch.worst_loss"] = max(losses, default=None)
        numbers["mismatch.crashes"] = sum(each.outcome is Outcome.CRASH for each in audit.mismatch.cells)
    for each in audit.study.advice[0].treatments if audit.study else ():
        key = re.sub(r"[^\w.-]+", "_", each.name, flags=re.ASCII)[:100]
        numbers |= {
            f"study.loss.{key}": each.loss,
            f"study.nr.{key}": each.nr,
            f"study.wins.{key}": each.wins,
        }
    if audit.guard:
        proof = audit.guard.proofs[0]
        numbers["guard.checks"] = len(audit.guard.checks)
        numbers["guard.false_alarms"] = proof.batches_rejected / proof.batches
        numbers["guard.caught"] = proof.caught / proof.harmful if proof.harmful else None
    if audit.schema:
        numbers |= {
            f"schema.{it}": getattr(audit.schema, it) for it in ("caught", "blind_spots", "needless_alarms")
        }
    return {name: float(value) for name, value in numbers.items() if value is not None}
