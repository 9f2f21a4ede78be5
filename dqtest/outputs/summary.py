"""The checks of a suite or of a pytest run, as values that can travel between processes."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from dqtest.outputs.key_numbers import key_numbers
from dqtest.outputs.parts import Story
from dqtest.outputs.story import ERROR, of_audit
from dqtest.results.records import Audit
from dqtest.words import count

SUMMARY_VERSION = 1
GRAVEST_FIRST = (ERROR, "fail", "inconclusive", "pass")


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
        return min((each.story.verdict for each in self.checks), key=GRAVEST_FIRST.index)

    @property
    def tally(self) -> str:
        verdicts = Counter(each.story.verdict for each in self.checks)
        parts = [f"{verdicts[each]:,} {each}" for each in GRAVEST_FIRST if verdicts[each]]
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
