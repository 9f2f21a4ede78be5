"""The verbs, and the Report that users hold."""

from __future__ import annotations

import inspect
import os
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any, cast

import pandas as pd

from dqtest.errors import DqtestError
from dqtest.experiments.audit import Announce, run_audit
from dqtest.options import Options
from dqtest.outputs import json_file, tracking
from dqtest.outputs.progress import progress_bar
from dqtest.results.records import Audit, Finding, Scenario, Verdict, plain


class Report:
    """The result of an audit. Printing it gives the screen that the command line shows."""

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

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds."""
        return cast(dict[str, Any], plain(self.result))

    def to_frame(self) -> pd.DataFrame:
        """One row for each scenario, with a column for each metric and for each group's loss."""
        rows = plain(self.result.scenarios)
        for row in rows:
            del row["uncertainty"]
            row["loss_low"], row["loss_high"] = row.pop("interval") or (None, None)
            row |= {name: score for name, score in row.pop("metrics").items() if name not in row}
            row |= {f"loss[{name}]": loss for name, loss in row.pop("groups").items()}
        return pd.DataFrame(rows)

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Writes report.json into the folder `out`, and returns the file's path."""
        return json_file.save_json(self.result, Path(out))

    def show(self) -> None:
        from dqtest.outputs import terminal

        terminal.show_preflight(self.result.preflight)
        terminal.show_result(self.result)

    def log_to_mlflow(self) -> tracking.LoggedRun:
        """Logs one run to MLFLOW_TRACKING_URI, or else to mlruns/."""
        return tracking.log_run(self.result)

    def assert_passed(self) -> None:
        """Raises AssertionError, with the findings, unless the verdict is "pass"."""
        __tracebackhide__ = True
        if self.verdict is not Verdict.PASS:
            raise AssertionError(str(self))

    def __repr__(self) -> str:
        from dqtest.outputs import terminal

        return terminal.as_text(self.result)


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
    return audit_with(model, data, Options.read(options), announce=lambda _: None)


def audit_with(model: Any, data: Any, chosen: Options, announce: Announce) -> Report:
    """`announce` is told what the preflight inferred, before any fault is injected."""
    if chosen.out is not None:
        json_file.require_writable(chosen.out)
    with progress_bar() as progress:
        report = Report(run_audit(model, data, chosen, announce, progress))
    if chosen.out is not None:
        report.save(chosen.out)
    if chosen.mlflow:
        try:
            report.log_to_mlflow()
        except DqtestError as error:
            warnings.warn(error.cause, stacklevel=2)
    return report


def _spell_out_options(verb: Any) -> None:
    """Lets help() and editors list the options, which are declared in one place."""
    signature = inspect.signature(verb)
    options = [
        inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default) for f in fields(Options)
    ]
    verb.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *options])


_spell_out_options(audit)
