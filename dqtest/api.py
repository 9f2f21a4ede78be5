"""The verbs, and the Report that users hold."""

from __future__ import annotations

import inspect
import os
import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pandas as pd

from dqtest.errors import DqtestError
from dqtest.experiments.compare import run_compare
from dqtest.inference import Announce
from dqtest.options import DECLARED, IN_A_STUDY, Options, options_of
from dqtest.outputs import folders, guard_files, story, terminal, tracking
from dqtest.outputs.progress import progress_bar
from dqtest.outputs.scenario_table import as_rows
from dqtest.results.matrix_records import Mismatch
from dqtest.results.outcomes import Verdict
from dqtest.results.records import Audit, Comparison, Finding, FindingChange, Scenario, plain
from dqtest.results.routes import Route
from dqtest.results.stored import parse_report, read_report
from dqtest.results.study_records import Study
from dqtest.scope import new_scope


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

    def __init__(self, result: Audit) -> None:
        self.result = result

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

    def to_frame(self) -> pd.DataFrame:
        """One row for each scenario, or each cell of a mismatch or a study, with a column for each metric."""
        part = self.mismatch or self.study
        return pd.DataFrame(as_rows(self.scenarios or (part.cells if part else [])))

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Writes report.json, and Markdown, JUnit and CSV beside it. Returns the path of the first."""
        return folders.save_report(self.result, Path(out))

    def show(self) -> None:
        terminal.show_preflight(self.result.preflight)
        terminal.show_story(story.of_audit(self.result))

    def log_to_mlflow(self) -> tracking.LoggedRun:
        """Logs one run to MLFLOW_TRACKING_URI, or else to mlruns/."""
        return tracking.log_run(self.result)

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

    def __init__(self, result: Comparison) -> None:
        self.result = result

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
        """Writes comparison.json and comparison.md. Returns the path of the first."""
        return folders.save_comparison(self.result, Path(out))

    def show(self) -> None:
        terminal.show_story(story.of_comparison(self.result))

    def __repr__(self) -> str:
        return terminal.as_text(story.of_comparison(self.result))


def audit(model: Any, data: Any, **options: Any) -> Report:
    """Injects data faults, and reports which ones hurt the model, from what rate on, and how loudly.

    `model` is a fitted estimator or pipeline, a function from a frame to predictions, the path of a
    model's file, an MLflow URI or "module:object". `data` is a pandas, Polars or Arrow frame or the
    path of a file, and should hold rows that the model was not trained on. The options are those of
    `dqtest audit`. Nothing is saved without `out=`, and nothing is logged without `mlflow=True`.

    Raises DqtestError, with the cause and the fix, if it cannot audit.

    >>> frame = pd.DataFrame({"x": range(1000), "y": [x >= 500 for x in range(1000)]})
    >>> report = audit(lambda rows: rows["x"] >= 500, frame, corruptions=["missing"], mechanisms=["mcar"])
    >>> report.verdict, report.findings[0].outcome
    ('fail', 'silent')
    """
    return perform("audit", model, data, Options.read(options, "audit"), announce=lambda _: None)


def guard(model: Any, data: Any, **options: Any) -> GuardReport:
    """Derives a schema that stops the faults which hurt the model, and proves it on other rows.

    The arguments are those of `audit`, and `batch_rows` is the usual size of a production batch.
    With `out=`, it writes schema.py for pandera and expectations.json for Great Expectations.
    """
    return cast(GuardReport, perform("guard", model, data, Options.read(options, "guard"), lambda _: None))


def mismatch(model: Any, data: Any, **options: Any) -> Report:
    """Trains under each cleaning and tests under each, and reports what a mismatch between the two costs.

    `model` is an estimator, of which only copies are fitted; a function that takes (X, y) and returns a
    fitted model; a path; or "random_forest", "gradient_boosting" or "xgboost". `data` has labelled rows
    before any cleaning. The options are those of `dqtest mismatch`. It gates only with `budget=`.
    """
    return perform("mismatch", model, data, Options.read(options, "mismatch"), lambda _: None)


def study(model: Any, data: Any, **options: Any) -> Report:
    """Strikes the training data, treats it in each way and refits, and says which treatment to use.

    `model` and `data` are as in `mismatch`, and the options are those of `dqtest study`.
    """
    return perform("study", model, data, Options.read(options, "study"), lambda _: None)


def perform(verb: str, model: Any, data: Any, chosen: Options, announce: Announce) -> Report:
    """`announce` is told what the preflight inferred, before any fault is injected."""
    if chosen.out is not None:
        folders.require_room(chosen.out, folders.OF_REPORT)
        if verb == "guard":
            guard_files.require_unedited(chosen.out)
    with new_scope(), progress_bar() as progress:
        given = model, data, chosen, announce, progress
        # Each verb imports only its own code: `compare` needs no scikit-learn, and `audit` no guard.
        if verb == "guard":
            from dqtest.experiments.guard import run_guard

            report: Report = GuardReport(*run_guard(*given))
        elif verb == "mismatch":
            from dqtest.experiments.mismatch import run_mismatch

            report = Report(run_mismatch(*given))
        elif verb == "study":
            from dqtest.experiments.study import run_study

            report = Report(run_study(*given))
        else:
            from dqtest.experiments.audit import run_audit

            report = Report(run_audit(*given).audit)
    if chosen.out is not None:
        report.save(chosen.out)
    if chosen.mlflow:
        try:
            report.log_to_mlflow()
        except DqtestError as error:
            warnings.warn(error.cause, stacklevel=3)
    return report


def compare(
    old: Report | str | os.PathLike[str],
    new: Report | str | os.PathLike[str],
    *,
    baseline_tolerance: float | str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> ComparisonReport:
    """Says which findings are new, worse, better or gone. The verdict is "fail" on a regression.

    Each audit is a Report, the path of a report.json or of its folder, or the id of an MLflow run.
    Raises DqtestError if the two are not comparable.
    """
    chosen = Options.read({"baseline_tolerance": baseline_tolerance, "out": out})
    (before, old_name), (after, new_name) = _opened(old, "old"), _opened(new, "new")
    report = ComparisonReport(run_compare(before, after, (old_name, new_name), chosen.baseline_tolerance))
    if chosen.out is not None:
        report.save(chosen.out)
    return report


def _opened(given: Any, which: str) -> tuple[Audit, str]:
    if isinstance(given, Report):
        return given.result, f"the {which} audit"
    if not isinstance(given, str | os.PathLike):
        raise DqtestError(
            f"The {which} audit is a {type(given).__name__}.",
            "Give a Report, its path, or an MLflow run's id.",
        )
    path = Path(given)
    if tracking.is_run(str(given)) and not path.exists():
        return parse_report(tracking.fetch_report(str(given)), f"run {given}"), f"run {given}"
    return read_report(path / folders.REPORT if path.is_dir() else path), str(given)


def _spell_out_options(verb: Any) -> None:
    """Lets help() and editors list the options, which are declared in one place."""
    signature = inspect.signature(verb)
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = IN_A_STUDY if verb is study else {}
    options = [
        inspect.Parameter(it, keyword, default=own.get(it, DECLARED[it].default))
        for it in options_of(verb.__name__)
    ]
    verb.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *options])


_spell_out_options(audit)
_spell_out_options(guard)
_spell_out_options(mismatch)
_spell_out_options(study)
