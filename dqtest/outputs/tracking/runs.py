"""Logs one run for each report, through a client, so that a user's own runs stay as they are."""

from __future__ import annotations

import getpass
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import dqtest
from dqtest.errors import DqtestError
from dqtest.mlflow_calls import Origin, nothing_to_tag, without_credentials
from dqtest.outputs import folders, markdown, story
from dqtest.outputs.json_file import as_json
from dqtest.outputs.page.rendering import as_figures
from dqtest.outputs.summary import GRAVEST_FIRST, Checked, Summary
from dqtest.outputs.tracking import contents, lineage
from dqtest.outputs.tracking.stores import VERB_TAG, VERDICT_TAG, Place, place_to_log
from dqtest.results.records import Audit
from dqtest.words import one_line, shortened

_DESCRIPTION = "mlflow.note.content"
_LONGEST_NAME = 250


@dataclass(frozen=True)
class LoggedRun:
    run_id: str
    store: str  # the tracking URI, without any credentials
    experiment_id: str
    parent_id: str | None

    def link(self, server: str) -> str:
        """To its page, in the MLflow UI at that address."""
        run = f"{server.rstrip('/')}/#/experiments/{self.experiment_id}/runs/{self.run_id}"
        return f"{run}/artifacts/{folders.PAGE}"


def log_report(audit: Audit, files: Mapping[str, str], *, tag_model: bool, with_git: bool) -> LoggedRun:
    origin = _registered(audit)
    if tag_model and origin is None:
        raise nothing_to_tag()
    with place_to_log() as place:
        logged = _log_audit(
            place, f"{audit.verb} {audit.model}", audit, files, lineage.git_tags() if with_git else {}
        )
    if tag_model and origin:
        lineage.tag_version(origin, str(audit.verdict), logged.run_id)
    return logged


def log_checks(
    summary: Summary, audit_of: Callable[[str], Audit | None], *, tag_model: bool = False
) -> list[LoggedRun]:
    """Every check gets a run under one parent. Those of the checks that have a report are returned."""
    git, verdicts = lineage.git_tags(), Counter(each.story.verdict for each in summary.checks)
    tags = git | {
        VERDICT_TAG: summary.verdict,
        _DESCRIPTION: markdown.summary_in_brief(summary),
    }
    numbers = {"passed": summary.verdict == "pass"} | {f"checks.{it}": verdicts[it] for it in GRAVEST_FIRST}
    logged, registered = [], []
    with (
        place_to_log() as place,
        _run(place, summary.name, tags, [(*it, 0) for it in numbers.items()], {}) as parent,
    ):
        _log_files(place, parent, {"summary.json": as_json(folders.summary_fields(summary))})
        below = replace(place, parent=parent.run_id)
        for check in summary.checks:
            own = git | {"dqtest.check": _as_name(check.name)}
            if (audit := audit_of(check.name)) is None:
                _log_without_a_report(below, check, own)
                continue
            logged.append(_log_audit(below, check.name, audit, folders.files_of(audit), own))
            registered += (
                [(origin, str(audit.verdict), logged[-1].run_id)] if (origin := _registered(audit)) else []
            )
    if tag_model:
        _tag_with_the_gravest(registered, bool(verdicts[story.ERROR]))
    return logged


def in_words(runs: Sequence[LoggedRun]) -> str:
    first = runs[0]
    which = f"run {first.run_id}" if len(runs) == 1 else f"{len(runs):,} runs under {first.parent_id}"
    if first.store.startswith("http"):
        return f"{which}: {first.link(first.store)}"
    return f"{which} in {first.store} (to see it: dqtest ui)"


def _log_audit(
    place: Place, name: str, audit: Audit, files: Mapping[str, str], tags: Mapping[str, str]
) -> LoggedRun:
    title = f"{audit.model} on {audit.data}"
    own = {
        VERDICT_TAG: str(audit.verdict),
        VERB_TAG: audit.verb,
        "dqtest.version": audit.versions["dqtest"],
    }
    own |= {**tags, **lineage.model_tags(audit.origin)}
    figures = {f"figures/{name}": text for name, text in as_figures(audit).items()}
    with _run(place, name, own, contents.metrics_of(audit), contents.params_of(audit)) as logged:
        links = [
            ("Open the report", logged.link("").lstrip("/")),
            *lineage.model_links(place.client, audit.origin),
        ]
        place.client.set_tag(
            logged.run_id,
            _DESCRIPTION,
            markdown.story_in_brief(story.of_audit(audit), title, links),
            synchronous=True,
        )
        lineage.log_inputs(place.client, logged.run_id, audit)
        _log_files(place, logged, {name: it for name, it in files.items() if name != "junit.xml"} | figures)
    return logged


def _log_without_a_report(place: Place, check: Checked, tags: Mapping[str, str]) -> None:
    """A comparison, or a check that could not audit."""
    told = check.story
    own = {VERDICT_TAG: told.verdict, _DESCRIPTION: markdown.story_in_brief(told, check.name)}
    ending = "FAILED" if told.verdict == story.ERROR else "FINISHED"
    with _run(place, check.name, {**own, **tags}, [("passed", told.verdict == "pass", 0)], {}, ending):
        pass


@contextmanager
def _run(
    place: Place,
    name: str,
    tags: Mapping[str, str],
    metrics: Iterable[contents.Point],
    params: Mapping[str, str],
    ending: str = "FINISHED",
) -> Iterator[LoggedRun]:
    from mlflow.entities import Metric, Param

    own = {
        "dqtest.version": dqtest.__version__,
        "mlflow.source.name": "dqtest",
        "mlflow.source.type": "LOCAL",
    }
    own |= {"mlflow.parentRunId": place.parent} if place.parent else {}
    with suppress(KeyError, OSError):  # a container's user may have no name
        own["mlflow.user"] = getpass.getuser()
    run = place.client.create_run(place.experiment, run_name=_as_name(name), tags={**own, **tags}).info
    status = "FAILED"
    try:
        place.client.log_batch(
            run.run_id,
            metrics=[Metric(key, float(value), run.start_time, step) for key, value, step in metrics],
            params=[Param(*each) for each in params.items()],
            synchronous=True,
        )
        yield LoggedRun(run.run_id, without_credentials(place.uri), place.experiment, place.parent)
        status = ending
    finally:
        with redirect_stdout(io.StringIO()):  # it prints links
            place.client.set_terminated(run.run_id, status)


def _log_files(place: Place, run: LoggedRun, files: Mapping[str, str]) -> None:
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(text.encode(errors="replace"))
        place.client.log_artifacts(run.run_id, folder)


def _registered(audit: Audit) -> Origin | None:
    return audit.origin if audit.verb == "audit" and audit.origin and audit.origin.version else None


def _tag_with_the_gravest(registered: Sequence[tuple[Origin, str, str]], any_error: bool) -> None:
    if any_error:
        raise DqtestError(
            "The runs are logged, but no model was tagged, since a check could not audit.", "Mend that check."
        )
    mildest_first = sorted(registered, key=lambda each: -GRAVEST_FIRST.index(each[1]))
    for each in {(it[0].name, it[0].version): it for it in mildest_first}.values():
        lineage.tag_version(*each)


def _as_name(name: str) -> str:
    return shortened(one_line(name), _LONGEST_NAME)
