"""The verbs inside a test: they fail it, and put their results on its report."""

from __future__ import annotations

import json
import os
import shlex
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pytest

from dqtest import api, commands
from dqtest.errors import DqtestError, as_dqtest_error
from dqtest.outputs import folders, junit, story
from dqtest.outputs.json_file import as_json
from dqtest.outputs.summary import Checked, of_check
from dqtest.reports import ComparisonReport, GuardReport, Judged, Report
from dqtest.suite import running
from dqtest.suite.reading import Check
from dqtest.words import folder_name

Result = TypeVar("Result", bound=Judged)


class NotPassed(AssertionError):
    """A verdict of fail or inconclusive."""


class Verbs:
    """With `check=False`, a verb only returns its report: it fails nothing, and records nothing."""

    def __init__(self, item: pytest.Item) -> None:
        self._item, self._option = item, item.config.option
        self._waiting: list[tuple[Checked, Report | None]] = []
        self._calls = 0
        item.dqtest_verbs = self  # type: ignore[attr-defined]

    def audit(self, model: Any, data: Any, *, check: bool = True, **options: Any) -> Report:
        """As `dqtest.audit`."""
        __tracebackhide__ = True
        if check and self._option.dq_update_snapshot and options.get("snapshot") is not None:
            options["update_snapshot"] = True
        return self._judged(lambda: api.audit(model, data, **options), check, options.get("snapshot"))

    def guard(self, model: Any, data: Any, *, check: bool = True, **options: Any) -> GuardReport:
        """As `dqtest.guard`."""
        __tracebackhide__ = True
        return self._judged(lambda: api.guard(model, data, **options), check)

    def mismatch(self, model: Any, data: Any, *, check: bool = True, **options: Any) -> Report:
        """As `dqtest.mismatch`."""
        __tracebackhide__ = True
        return self._judged(lambda: api.mismatch(model, data, **options), check)

    def study(self, model: Any, data: Any, *, check: bool = True, **options: Any) -> Report:
        """As `dqtest.study`."""
        __tracebackhide__ = True
        return self._judged(lambda: api.study(model, data, **options), check)

    def compare(self, old: Any, new: Any, *, check: bool = True, **options: Any) -> ComparisonReport:
        """As `dqtest.compare`."""
        __tracebackhide__ = True
        return self._judged(lambda: api.compare(old, new, **options), check)

    def run(
        self, suite: str | os.PathLike[str], *, check: bool = True, **options: Any
    ) -> running.SuiteReport:
        """As `dqtest.run`."""
        __tracebackhide__ = True
        flags = {"quick": self._option.dq_quick, "update_snapshot": check and self._option.dq_update_snapshot}
        return self._judged(lambda: running.run(suite, **flags | options), check)

    def run_collected(self, check: Check, suite: str) -> None:
        __tracebackhide__ = True
        command = commands.of_check(suite, check.name, {"quick": self._option.dq_quick})
        ran = running.run_check(check, None, command, lambda _: None)
        _require_a_pass([self._keep(ran.checked, ran.report)])

    def complete(self, report: pytest.TestReport, call: pytest.CallInfo[None]) -> None:
        """Called with the report of each phase of the test."""
        # A red verdict that the test expected decided nothing.
        kept = [each for each in self._waiting if report.failed or each[0].story.verdict == "pass"]
        self._waiting = []
        properties = [pair for checked, _ in kept for pair in junit.properties(checked)]
        self._item.user_properties += properties
        report.user_properties += properties
        sent: dict[str, Any] = {"dqtest_results": [self._as_text(*each) for each in kept]}
        if report.failed and call.excinfo and call.excinfo.errisinstance((NotPassed, DqtestError)):
            sent["dqtest_could_not_audit"] = call.excinfo.errisinstance(DqtestError)
            report.longrepr = call.excinfo.getrepr(style="value", chain=False)
            if report.longrepr.reprcrash:
                path, line, _ = self._item.location
                crash = report.longrepr.reprcrash
                crash.path, crash.lineno, crash.message = path, (line or 0) + 1, str(call.excinfo.value)
        vars(report).update(sent)

    def _judged(self, verb: Callable[[], Result], check: bool, snapshot: Any = None) -> Result:
        __tracebackhide__ = True
        if not check:
            return verb()
        started = time.perf_counter()
        file = os.path.relpath(self._item.path, self._item.config.invocation_params.dir)
        command = shlex.join(["pytest", f"{file}::{self._item.nodeid.partition('::')[2]}"])
        try:
            result = verb()
        except Exception as caught:
            error = as_dqtest_error(caught)
            self._keep(Checked(name="", story=story.of_error(error), command=command), None)
            raise error from caught.__cause__
        found: list[tuple[Checked, Report | None]] = []
        if isinstance(result, Report):
            found = [(of_check("", result.result, snapshot), result)]
        elif isinstance(result, ComparisonReport):
            found = [(Checked(name="", story=story.of_comparison(result.result)), None)]
        elif isinstance(result, running.SuiteReport):
            found = [(each, result.reports.get(each.name)) for each in result.summary.checks]
        seconds = round(time.perf_counter() - started, 3)
        kept = [
            self._keep(replace(each, command=command, seconds=each.seconds or seconds), report, each.name)
            for each, report in found
        ]
        _require_a_pass(kept)
        return result

    def _keep(self, checked: Checked, report: Report | None, part: str = "") -> Checked:
        """Names a result after its test, and saves it under --dq-out."""
        self._calls += 1
        file, *names = self._item.nodeid.split("::")
        last = [str(self._calls)] * (self._calls > 1 and not part) + [part] * bool(part)
        checked.name = "::".join([file, *names, *last])
        if self._option.dq_out:
            folder = Path(*map(folder_name, [*Path(file.rpartition(".")[0]).parts, *names, *last]))
            place = self._item.config.invocation_params.dir / self._option.dq_out / folder
            if report:
                checked.report = (folder / report.save(place).name).as_posix()
            else:
                folders.remove_report(place)
        self._waiting.append((checked, report))
        return checked

    def _as_text(self, checked: Checked, report: Report | None) -> dict[str, str]:
        """A worker may be on another machine, so what the controller logs goes with the test's report."""
        to_log = as_json(vars(report.result)) if report and self._option.dq_mlflow else ""
        return {"checked": json.dumps(checked, default=vars), "report": to_log}


def _require_a_pass(checks: list[Checked]) -> None:
    __tracebackhide__ = True
    for each in checks:
        if each.story.verdict == story.ERROR:
            again = f"\n\nTo run it again:\n  {each.command}" if each.command else ""
            raise DqtestError(each.story.reason, each.story.setting[0][1] + again)
    if red := [each for each in checks if each.story.verdict != "pass"]:
        heading = "== {}\n" if len(checks) > 1 else ""
        raise NotPassed("\n\n".join(heading.format(each.name) + junit.explanation(each) for each in red))
