"""The results that users hold. Each can show, save and log itself."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pandas as pd

from dqtest.outputs import folders, guard_files, story, terminal
from dqtest.outputs.page.rendering import as_html, in_a_frame
from dqtest.outputs.scenario_table import as_columns
from dqtest.outputs.tracking.runs import LoggedRun, log_report
from dqtest.results.matrix_records import Mismatch
from dqtest.results.outcomes import Verdict
from dqtest.results.records import Audit, Comparison, Finding, FindingChange, Scenario, plain
from dqtest.results.routes import Route
from dqtest.results.study_records import Study


class Judged(ABC):
    """What every verb returns. Printing it gives the screen that the command line shows."""

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    def assert_passed(self) -> None:
        """Raises AssertionError, with the findings, unless the verdict is "pass"."""
        __tracebackhide__ = True
        if self.verdict != Verdict.PASS:
            raise AssertionError(str(self))


class Report(Judged):
    """The result of an audit, a mismatch or a study."""

    def __init__(self, result: Audit, *, is_fresh: bool = True) -> None:
        self.result = result
        self._is_fresh = is_fresh  # one that was read back may be from another commit

    @property
    def verdict(self) -> Verdict:
        """Equal to "pass", "fail" or "inconclusive"."""
        return self.result.verdict

    @property
    def baseline(self) -> dict[str, float | None]:
        return self.result.baseline

    @property
    def findings(self) -> list[Finding]:
        """One for each column and corruption, lowest breaking rate first."""
        return self.result.findings

    @property
    def scenarios(self) -> list[Scenario]:
        return self.result.scenarios

    @property
    def mismatch(self) -> Mismatch | None:
        """The train x test matrix, of `mismatch` or of an audit with `retrain=True`."""
        return self.result.mismatch

    @property
    def study(self) -> Study | None:
        """The result of `study`, or of an audit with `retrain=True`."""
        return self.result.study

    @property
    def routing(self) -> list[Route]:
        """For a tree model, where each column's gaps and unseen levels go."""
        return self.result.routing

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds."""
        return cast(dict[str, Any], plain(self.result))

    def to_html(self) -> str:
        """What report.html holds."""
        return as_html(self.result)

    def to_frame(self) -> pd.DataFrame:
        """One row for each scenario, or each cell of a mismatch or a study, with a column for each metric."""
        part = self.mismatch or self.study
        return pd.DataFrame(as_columns(self.scenarios or (part.cells if part else [])))

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Writes report.json, report.html, Markdown, JUnit and CSV. Returns the path of the first."""
        return folders.save_report(self._texts, Path(out))

    def show(self) -> None:
        terminal.show_preflight(self.result.preflight)
        terminal.show_story(story.of_audit(self.result))

    def log_to_mlflow(self, *, tag_model: bool = False) -> LoggedRun:
        """Logs one run to the store in use, or else to dqtest-runs/, under the active run if there is one."""
        return log_report(self.result, self._texts, tag_model=tag_model, with_git=self._is_fresh)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return folders.files_of(self.result)

    def _repr_html_(self) -> str:
        return in_a_frame(self.to_html())

    def __repr__(self) -> str:
        return terminal.as_text(story.of_audit(self.result), self.result.preflight)


class GuardReport(Report):
    """An audit, with the guard that was derived from it. The verdict is on the guard's false alarms."""

    def __init__(self, result: Audit, files: dict[str, str]) -> None:
        super().__init__(result)
        self.files = files

    @cached_property
    def schema(self) -> Any:
        """The pandera schema that schema.py defines."""
        defined: dict[str, Any] = {}
        exec(self.files["schema.py"], defined)
        return defined["schema"]

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Writes schema.py and expectations.json beside the report, unless either has been edited."""
        guard_files.require_unedited(Path(out))
        path = super().save(out)
        guard_files.save_guard(self.files, Path(out))
        return path


class ComparisonReport(Judged):
    """Two audits side by side."""

    def __init__(self, result: Comparison, new: Audit) -> None:
        self.result, self._new = result, new

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    @property
    def changes(self) -> list[FindingChange]:
        """The findings that are new, worse, better or gone, gravest first."""
        return self.result.changes

    def to_dict(self) -> dict[str, Any]:
        return cast(dict[str, Any], plain(self.result))

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Writes comparison.json, comparison.html and comparison.md. Returns the path of the first."""
        return folders.save_comparison(self.result, self._new, Path(out))

    def show(self) -> None:
        terminal.show_story(story.of_comparison(self.result))

    def _repr_html_(self) -> str:
        return in_a_frame(as_html(self._new, self.result))

    def __repr__(self) -> str:
        return terminal.as_text(story.of_comparison(self.result))
