"""Holds an audit to a snapshot, or records one."""

from __future__ import annotations

from pathlib import Path

from dqtest.errors import DqtestError, listing
from dqtest.files import require_writable
from dqtest.options import Options
from dqtest.results.comparison import Comparer, why_incomparable
from dqtest.results.records import Audit, Comparison, Verdict
from dqtest.results.snapshot import of_accepted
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

    def require_comparable(self, task: str, target: str | None, metric_title: str) -> None:
        if not self._options.update_snapshot and (why := self._why_incomparable(task, target, metric_title)):
            raise DqtestError(
                f"This audit is not comparable with {self._path}: {why}.",
                "Use the options that it was recorded with, or record it again with --update-snapshot.",
            )

    def hold(self, audit: Audit) -> Comparison:
        """Gives each watched scenario its verdict against the snapshot."""
        before = self._before
        if before is None:
            before = of_accepted(audit)
        elif self._options.update_snapshot:
            comparable = not self._why_incomparable(audit.task, audit.target, audit.metric_title)
            before = Comparer(before, audit).updated(comparable)
        comparer = Comparer(before, audit)
        comparison = comparer.comparison(self._path.name, audit.model, above_the_gate_rate=False)
        for scenario, verdict in comparer.verdicts():
            scenario.verdict = verdict if scenario.gate or verdict is Verdict.FAIL else None
        if unscored := comparer.unscored():
            comparison.notes.append(f"This run did not score the accepted {listing(unscored, limit=3)}.")
        if self._options.update_snapshot:
            write_snapshot(before, self._path)
            comparison.notes.append(
                f"Recorded {count(len(before.findings), 'finding')} in {self._path.name}."
            )
        return comparison

    def _why_incomparable(self, task: str, target: str | None, metric_title: str) -> str | None:
        before, gate_rate = self._before, self._options.gate_rate
        if before is not None and before.gate_rate != gate_rate:
            return f"the gate rate was {percent(before.gate_rate)}, and is {percent(gate_rate)}"
        return why_incomparable(before, task, target, metric_title) if before else None
