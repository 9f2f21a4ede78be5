"""Runs the checks of a suite. One that cannot audit is an error, and the others go on."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dqtest import commands
from dqtest.api import only_warning, perform, require_a_version_to_tag
from dqtest.corruptions.catalogue import CATALOGUE, choose_corruptions
from dqtest.corruptions.training import IN_TRAINING
from dqtest.errors import DqtestError, as_dqtest_error
from dqtest.experiments.plan import choose_mechanisms
from dqtest.inference import Announce
from dqtest.options import OF_THE_RUN, Options
from dqtest.outputs import folders, junit, story, terminal
from dqtest.outputs.summary import Checked, Summary, of_check
from dqtest.outputs.tracking.runs import LoggedRun, log_checks
from dqtest.reports import Judged, Report
from dqtest.suite.reading import Check, Suite
from dqtest.system.cleaners import require_known_names
from dqtest.system.code import importing_from, is_reference
from dqtest.words import folder_name


@dataclass(frozen=True)
class Ran:
    checked: Checked
    report: Report | None = None
    error: Exception | None = None


def run_check(check: Check, folder: Path | None, command: str | None, announce: Announce) -> Ran:
    started = time.perf_counter()
    beside_the_model = [Path(check.model).parent] if isinstance(check.model, str | os.PathLike) else []
    try:
        with importing_from([*(each for each in beside_the_model if each != Path()), check.folder]):
            options = replace(check.options, out=folder)
            report = perform(check.verb, check.model, check.data, options, announce)
    except Exception as caught:
        if folder is not None:
            folders.remove_report(folder)
        error = as_dqtest_error(caught)
        told = story.of_error(check.locate(error))
        ran = Ran(Checked(name=check.name, story=told), error=caught)
    else:
        ran = Ran(of_check(check.name, report.result, check.options.snapshot), report)
        ran.checked.report = f"{folder.name}/{folders.REPORT}" if folder else None
    ran.checked.command, ran.checked.seconds = command, round(time.perf_counter() - started, 3)
    return ran


class SuiteReport(Judged):
    """The results of a suite's checks."""

    def __init__(self, name: str, ran: Sequence[Ran]) -> None:
        self.summary = Summary(name, [each.checked for each in ran])
        self.reports = {each.checked.name: each.report for each in ran if each.report}
        self.errors = {each.checked.name: each.error for each in ran if each.error}

    @property
    def verdict(self) -> str:
        """The gravest of "error", "fail", "inconclusive" and "pass"."""
        return self.summary.verdict

    def to_dict(self) -> dict[str, Any]:
        """What summary.json holds."""
        return folders.summary_fields(self.summary)

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Writes a folder for each check, and the summary. Returns the path of summary.json."""
        for each in (each for each in self.summary.checks if each.name in self.reports):
            each.report = (
                self.reports[each.name].save(Path(out, folder_name(each.name))).relative_to(out).as_posix()
            )
        return folders.save_summary(self.summary, Path(out))

    def show(self) -> None:
        print(self)

    def log_to_mlflow(self, *, tag_model: bool = False) -> list[LoggedRun]:
        """Logs one run for each check under a parent, and returns those of the checks that audited."""
        audits = {name: report.result for name, report in self.reports.items()}
        return log_checks(self.summary, audits.get, tag_model=tag_model)

    def __repr__(self) -> str:
        red = [each for each in self.summary.checks if each.story.verdict != "pass"]
        parts = [f"== {each.name}\n{junit.explanation(each)}" for each in red]
        return "\n\n".join([*parts, terminal.as_text(self.summary)])


class SuiteRun:
    """A suite as one command asks for it. All that can be refused is refused before the first check."""

    def __init__(
        self,
        suite: str | os.PathLike[str],
        checks: Sequence[str],
        quick: bool,
        data_dir: str | os.PathLike[str] | None,
        overrides: Mapping[str, Any],
    ) -> None:
        self.suite = Suite(suite, None if data_dir is None else Path(data_dir))
        self.checks = self.suite.checks(quick, overrides, checks)
        for check in self.checks:
            try:
                choose_corruptions(
                    [it for it in check.options.corruptions if not is_reference(it)],
                    IN_TRAINING if check.verb == "study" else CATALOGUE,
                )
                choose_mechanisms(check.options.mechanisms)
                require_known_names(
                    [check.options.cleaner, *check.options.cleaners, *check.options.treatments], check.options
                )
            except DqtestError as error:
                raise check.locate(error) from None
        self.options = Options.read({name: overrides.get(name) for name in OF_THE_RUN})
        if self.options.tag_model:
            require_a_version_to_tag(each.model for each in self.checks if each.verb == "audit")
        if self.options.out is not None:
            folders.require_room(self.options.out, folders.OF_SUMMARY)
        self._again = {"quick": quick or None, "data_dir": data_dir} | dict(overrides)

    def run(self, check: Check, announce: Announce) -> Ran:
        out, command = self.options.out, commands.of_check(self.suite.name, check.name, self._again)
        return run_check(check, out and out / folder_name(check.name), command, announce)

    def finish(self, ran: Sequence[Ran]) -> SuiteReport:
        report = SuiteReport(self.suite.name, ran)
        if self.options.out is not None:
            folders.save_summary(report.summary, self.options.out)
        return report


def run(
    suite: str | os.PathLike[str],
    *,
    checks: Sequence[str] = (),
    quick: bool = False,
    data_dir: str | os.PathLike[str] | None = None,
    **overrides: Any,
) -> SuiteReport:
    """Runs a suite's file, or a preset by its name; `checks` names some of its checks.

    `model`, `data` and the options of `audit` win over the suite's. Raises DqtestError if the suite
    cannot be read. A check that cannot audit makes the verdict "error", and is in `errors`.
    """
    planned = SuiteRun(suite, [checks] if isinstance(checks, str) else checks, quick, data_dir, overrides)
    report = planned.finish([planned.run(each, lambda _: None) for each in planned.checks])
    if planned.options.logs:
        with only_warning(depth=1):
            report.log_to_mlflow(tag_model=planned.options.tag_model)
    return report
