"""The verbs."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from dqtest import commands
from dqtest.errors import DqtestError
from dqtest.experiments.compare import run_compare
from dqtest.inference import Announce
from dqtest.mlflow_calls import REGISTRY_URI, nothing_to_tag, without_autologging
from dqtest.options import DECLARED, IN_A_STUDY, Options, options_of
from dqtest.outputs import folders, guard_files
from dqtest.outputs.progress import progress_bar
from dqtest.outputs.tracking import stores
from dqtest.reports import ComparisonReport, GuardReport, Report
from dqtest.results.records import Audit
from dqtest.results.stored import parse_report, read_report
from dqtest.scope import new_scope
from dqtest.system.places import from_here


def audit(model: Any, data: Any, **options: Any) -> Report:
    """Injects data faults, and reports which ones hurt the model, from what rate on, and how loudly.

    `model` is a fitted estimator or pipeline, a function from a frame to predictions, the path of a
    model's file, an MLflow URI or "module:object". `data` is a pandas, Polars or Arrow frame or the
    path of a file, and should hold rows that the model was not trained on. The options are those of
    `dqtest audit`. No report is saved without `out=`, and nothing is logged without `mlflow=True`.

    Raises DqtestError, with the cause and the fix, if it cannot audit.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"x": range(1000), "y": [x >= 500 for x in range(1000)]})
    >>> report = audit(lambda rows: rows["x"] >= 500, frame, corruptions=["missing"], mechanisms=["mcar"])
    >>> report.verdict, report.findings[0].outcome
    ('fail', 'silent')
    """
    return _run("audit", model, data, options)


def guard(model: Any, data: Any, **options: Any) -> GuardReport:
    """Derives a schema that stops the faults which hurt the model, and proves it on other rows.

    The arguments are those of `audit`, and `batch_rows` is the usual size of a production batch.
    With `out=`, it writes schema.py for pandera and expectations.json for Great Expectations.
    """
    return cast(GuardReport, _run("guard", model, data, options))


def mismatch(model: Any, data: Any, **options: Any) -> Report:
    """Trains under each cleaning and tests under each, and reports what a mismatch between the two costs.

    `model` is an estimator, of which only copies are fitted; a function that takes (X, y) and returns a
    fitted model; a path; or "random_forest", "gradient_boosting" or "xgboost". `data` has labelled rows
    before any cleaning. The options are those of `dqtest mismatch`. It gates only with `budget=`.
    """
    return _run("mismatch", model, data, options)


def study(model: Any, data: Any, **options: Any) -> Report:
    """Strikes the training data, treats it in each way and refits, and says which treatment to use.

    `model` and `data` are as in `mismatch`, and the options are those of `dqtest study`.
    """
    return _run("study", model, data, options)


def perform(verb: str, model: Any, data: Any, chosen: Options, announce: Announce) -> Report:
    """`announce` is told what the preflight inferred, before any fault is injected. It logs nothing."""
    if chosen.out is not None:
        folders.require_room(chosen.out, folders.OF_REPORT)
        if verb == "guard":
            guard_files.require_unedited(chosen.out)
    # The layer imports scikit-learn, which `compare` and `report` do without.
    from dqtest.execution.keeping import keeping

    with keeping(chosen):
        with from_here() as places:
            inputs = places.of("model", model), places.of("data", data), places.of_options(chosen)
            report = _measure(verb, *inputs, announce)
        report.result.command = commands.of_verb(verb, model, data, chosen)
        if chosen.out is not None:
            report.save(chosen.out)
    return report


def _measure(verb: str, model: Any, data: Any, chosen: Options, announce: Announce) -> Report:
    from dqtest.execution.runner import Watcher
    from dqtest.execution.supervision import supervised

    with new_scope(), without_autologging(), supervised(chosen.timeout), progress_bar() as progress:
        given = model, data, chosen, Watcher(announce, progress)
        # Each verb imports only its own code: `compare` needs no scikit-learn, and `audit` no guard.
        if verb == "guard":
            from dqtest.experiments.guard import run_guard

            return GuardReport(*run_guard(*given))
        if verb == "mismatch":
            from dqtest.experiments.mismatch import run_mismatch

            return Report(run_mismatch(*given))
        if verb == "study":
            from dqtest.experiments.study import run_study

            return Report(run_study(*given))
        from dqtest.experiments.audit import run_audit

        return Report(run_audit(*given).audit)


def require_a_version_to_tag(models: Iterable[Any]) -> None:
    if not any(isinstance(each, str) and REGISTRY_URI.fullmatch(each) for each in models):
        raise nothing_to_tag()


@contextmanager
def only_warning(depth: int) -> Iterator[None]:
    """A store that is down must not cost the result. `depth` is how many calls away the user's line is."""
    try:
        yield
    except DqtestError as error:
        warnings.warn(error.cause, stacklevel=3 + depth)


def _run(verb: str, model: Any, data: Any, options: Mapping[str, Any]) -> Report:
    chosen = Options.read(options, verb)
    if chosen.tag_model:
        require_a_version_to_tag([model])
    report = perform(verb, model, data, chosen, announce=lambda _: None)
    if chosen.logs:
        with only_warning(depth=2):
            report.log_to_mlflow(tag_model=chosen.tag_model)
    return report


def report(saved: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None) -> Report:
    """Opens a report.json, its folder, or the report of an MLflow run. With `out=`, it is saved there."""
    opened = Report(_opened(saved, "saved")[0], is_fresh=False)
    if out is not None:
        opened.save(out)
    return opened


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
    report = ComparisonReport(
        run_compare(before, after, (old_name, new_name), chosen.baseline_tolerance), after
    )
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
    if stores.is_run(str(given)) and not path.exists():
        return parse_report(stores.fetch_report(str(given)), f"run {given}"), f"run {given}"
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
