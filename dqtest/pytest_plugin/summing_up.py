"""What the controller does once, at the end: the summary, and MLflow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pytest
from pydantic import TypeAdapter

from dqtest.errors import DqtestError
from dqtest.outputs import folders, terminal, tracking
from dqtest.outputs.summary import Checked, Summary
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
            folders.save_summary(summary, config.invocation_params.dir / config.option.dq_out, junit=False)
            lines.append(f"Reports in {config.option.dq_out}")
        except DqtestError as error:
            errors.append(str(error))
    if errors:
        session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        lines += [f"error: {each}" for each in errors]
    try:
        audits = ((name, parse_report(text, name)) for name, (_, text) in sorted(results.items()) if text)
        if logged := [tracking.log_run(audit, name) for name, audit in audits]:
            lines.append(f"MLflow: {tracking.in_words(logged)}")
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
