"""What the controller does once, at the end: the summary, and MLflow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pytest
from pydantic import TypeAdapter

from dqtest.errors import DqtestError
from dqtest.outputs import folders, terminal
from dqtest.outputs.summary import Checked, Summary
from dqtest.outputs.tracking.runs import in_words, log_checks
from dqtest.results.records import Audit
from dqtest.results.stored import parse_report

MOST_QUIET_LINES = 10


def sum_up(sent: Sequence[Mapping[str, str]], session: pytest.Session) -> list[str]:
    """Saves and logs as the flags ask, and returns the lines for the terminal."""
    config, read = session.config, TypeAdapter(Checked).validate_json
    # Workers finish in any order, and a test that was run again counts once.
    results = {checked.name: (checked, each["report"]) for each in sent if (checked := read(each["checked"]))}
    summary = Summary("dqtest", [results[name][0] for name in sorted(results)])
    many = len(summary.checks) > MOST_QUIET_LINES
    shown = [each for each in summary.checks if not many or each.story.verdict != "pass" or each.mentions]
    lines = [*terminal.as_text(Summary(summary.name, shown)).splitlines(), summary.tally]
    errors = list(_shared_snapshots(summary))
    if config.option.dq_out:
        try:
            folders.save_summary(
                summary, config.invocation_params.dir / config.option.dq_out, with_junit=False
            )
            lines.append(f"Reports in {config.option.dq_out}")
        except DqtestError as error:
            errors.append(str(error))
    if errors:
        session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        lines += [f"error: {each}" for each in errors]

    def audit_of(name: str) -> Audit | None:
        return parse_report(text, name) if (text := results[name][1]) else None

    try:
        if config.option.dq_mlflow and (logged := log_checks(Summary("pytest", summary.checks), audit_of)):
            lines.append(f"MLflow: {in_words(logged)}")
    except DqtestError as error:
        lines.append(f"warning: {error.cause}")
    return lines


def _shared_snapshots(summary: Summary) -> Iterator[str]:
    first: dict[str, str] = {}
    for each in summary.checks:
        if each.recorded and first.setdefault(each.recorded, each.name) != each.name:
            yield (
                f"{first[each.recorded]} and {each.name} both recorded {each.recorded}, and the last one won."
                "\nGive each a snapshot of its own, and update again."
            )
