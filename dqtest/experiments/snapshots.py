"""Holds an audit to a snapshot, or records one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dqtest.errors import DqtestError, listing
from dqtest.files import require_writable
from dqtest.options import Options
from dqtest.results.comparison import Comparer, why_incomparable
from dqtest.results.outcomes import Verdict
from dqtest.results.records import Audit, Comparison
from dqtest.results.snapshot import Snapshot, of_accepted
from dqtest.results.stored import read_snapshot, write_snapshot
from dqtest.words import count, percent


class SnapshotGate:
    """Made before the audit, so that a bad file costs no waiting."""

    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        if options.update_snapshot:
            require_writable(path.parent, "--snapshot")
        elif not path.exists():
            raise DqtestError(
                f"There is no snapshot at {path}.",
                "Record it with --update-snapshot (in pytest, --dq-update-snapshot), and commit it.",
            )
        self._before = read_snapshot(path) if path.exists() else None

    @property
    def metric(self) -> str | None:
        """The one that the audit has to be comparable in."""
        return None if self._before is None or self._options.update_snapshot else self._before.metric

    def require_comparable(self, task: str, target: str | None, metric_title: str) -> None:
        if not self._options.update_snapshot and (why := self._why_incomparable(task, target, metric_title)):
            raise DqtestError(
                f"This audit is not comparable with {self._path}: {why}.",
                "Use the options that it was recorded with, or record it again with --update-snapshot.",
            )

    def hold(self, audit: Audit) -> Comparison:
        """Gives each watched scenario its verdict against the snapshot."""
        if self._before is None or self._options.update_snapshot:
            return self._record(audit)
        return self._held_to(self._before, audit)

    def _held_to(self, snapshot: Snapshot, audit: Audit) -> Comparison:
        comparer = Comparer(snapshot, audit)
        comparison = comparer.comparison(self._path.name, audit.model, above_the_gate_rate=False)
        for scenario, verdict in comparer.verdicts:
            scenario.verdict = verdict if scenario.gate or verdict is Verdict.FAIL else None
        if unscored := comparer.unscored():
            comparison.notes.append(f"This run did not score the accepted {listing(unscored, limit=3)}.")
        return comparison

    def _record(self, audit: Audit) -> Comparison:
        today, notes = of_accepted(audit), []
        if self._before is not None:
            comparer = Comparer(self._before, audit)
            comparable = not self._why_incomparable(audit.task, audit.target, audit.metric_title)
            today = comparer.updated(comparable)
            accepted = comparer.comparison("before", audit.model, above_the_gate_rate=False)
            notes = list(_what_changed(self._before, today, accepted if comparable else None))
        write_snapshot(today, self._path)
        reason = f"Recorded {count(len(today.findings), 'finding')} in {self._path.name}."
        comparison = self._held_to(today, audit)
        return replace(comparison, reason=reason, recorded=True, notes=notes + comparison.notes)

    def _why_incomparable(self, task: str, target: str | None, metric_title: str) -> str | None:
        before, gate_rate = self._before, self._options.gate_rate
        if before is not None and before.gate_rate != gate_rate:
            return f"the gate rate was {percent(before.gate_rate)}, and is {percent(gate_rate)}"
        return why_incomparable(before, task, target, metric_title) if before else None


def _what_changed(before: Snapshot, today: Snapshot, accepted: Comparison | None) -> Iterator[str]:
    if accepted is not None and accepted.verdict is Verdict.FAIL:
        ids = [f"{each.id} ({each.status})" for each in accepted.changes if each.status.is_regression]
        yield f"The update accepts a failure. {accepted.reason}" + (
            f" They are {listing(ids)}." if ids else ""
        )
    if dropped := [id for id in before.findings if id not in today.findings]:
        yield f"The update drops {listing(dropped)}."
    for id in dropped:
        if reason := before.findings[id].reason:
            yield f'The reason for {id} was "{reason}".'
