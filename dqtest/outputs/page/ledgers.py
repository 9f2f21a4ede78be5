"""Every finding, scenario and cell, packed for the page's script to list and to draw.

A field holds each distinct text once, and a code for each row. All wording stays in Python, and the
200,000 scenarios of a wide model take under a megabyte.
"""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from dqtest.errors import listing
from dqtest.metrics.choice import title_of
from dqtest.outputs import story
from dqtest.results.findings import which_rows
from dqtest.results.matrix_records import Cell, Mismatch
from dqtest.results.records import Audit, Finding, Scenario
from dqtest.results.study_records import Study, StudyCell
from dqtest.words import loss_bound, loss_words, percent, score, sentence

Field = dict[str, Any]

_HIDDEN = None  # the heading of a field that only the charts and the details use


def packed(audit: Audit) -> str:
    ledgers: dict[str, dict[str, Field]] = {}
    if audit.scenarios:
        ledgers |= {"findings": _findings(audit), "scenarios": _scenarios(audit)}
    if audit.mismatch:
        ledgers["mismatches"] = _mismatches(audit, audit.mismatch)
    if audit.study:
        ledgers["conditions"] = _conditions(audit, audit.study)
    text = json.dumps(ledgers, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _findings(audit: Audit) -> dict[str, Field]:
    rows, asides = audit.findings, story.asides(audit)
    shown = {each.scenario for each in rows}
    scenarios = {each.id: each for each in audit.scenarios if each.id in shown}
    evidence = [scenarios[each.scenario] for each in rows]
    return {
        "column": _words("Column", map(_columns, rows)),
        "corruption": _words("Corruption", (each.corruption for each in rows)),
        "outcome": _words("Outcome", (each.outcome.replace("_", " ") for each in rows)),
        "verdict": _words("Gate", (each.verdict for each in rows)),
        "breaks": _shares("Breaks from", (each.breaking_rate for each in rows)),
        "mechanism": _words("Mechanism", (each.mechanism for each in rows)),
        "worst": _shares("Worst case from", (each.worst_case for each in rows)),
        "fires": _shares("Schema fires from", (each.fires_at for each in rows)),
        "check": _words(_HIDDEN, (each.rejected_by for each in rows)),
        "summary": _words(_HIDDEN, (f"{it.summary} {asides.get(it.scenario, '')}".strip() for it in rows)),
        "cause": _words(_HIDDEN, map(cause_of, rows)),
        "fix": _words(_HIDDEN, map(story.next_step, rows)),
        "fault": _words(_HIDDEN, map(_fault, evidence)),
        "under": _words(_HIDDEN, (each.mechanism for each in evidence)),
        "excluded": _words(_HIDDEN, (each.excluded for each in evidence)),
        "groups": _words(_HIDDEN, map(_by_group, evidence)),
    }


def _scenarios(audit: Audit) -> dict[str, Field]:
    rows, places = audit.scenarios, {each.key: place for place, each in enumerate(audit.findings)}
    findings = [places[each.key] for each in rows]
    columns = list(map(_columns, audit.findings))
    ordered = [audit.kinds.get(next(iter(it.columns), "")) in ("number", "date") for it in audit.findings]
    which = cache(which_rows)
    return {
        "finding": {"codes": findings},
        "column": _words("Column", (columns[at] for at in findings)),
        "fault": _words("Corruption", map(_fault, rows)),
        "mechanism": _words("Mechanism", (each.mechanism for each in rows)),
        "which": _words(
            _HIDDEN,
            (which(it.mechanism, it.driver, ordered[at]) for it, at in zip(rows, findings, strict=True)),
        ),
        "rate": _rates("Rate", (each.rate for each in rows)),
        "outcome": _words("Outcome", (each.outcome.replace("_", " ") for each in rows)),
        "verdict": _words("Gate", (each.verdict for each in rows)),
        **_losses(rows),
        "nr": _numbers("NR", (each.metrics.get("nr") for each in rows), "{:.2f}".format, 2),
        "flips": _numbers("Flipped", (each.flip_rate for each in rows), percent, 3),
        "validated": _words(_HIDDEN, ("yes" * each.validated for each in rows)),
        "budget": _shares(_HIDDEN, (each.budget for each in rows)),
        "check": _words(_HIDDEN, (each.rejected_by for each in rows)),
    }


def _mismatches(audit: Audit, found: Mismatch) -> dict[str, Field]:
    rows = found.cells
    names = {it.name: it.name if it.name == it.steps else f"{it.name} ({it.steps})" for it in found.cleanings}
    return {
        "model": _words("Model", (each.model for each in rows)),
        "train": _words("Trained under", (names[each.train] for each in rows)),
        "test": _words("Served under", (names[each.test] for each in rows)),
        "outcome": _words("Outcome", (each.outcome.replace("_", " ") for each in rows)),
        "verdict": _words("Gate", (each.verdict for each in rows)),
        "score": _scores(audit, rows),
        **_losses(rows),
        "coverage": _shares("Rows kept", (each.coverage for each in rows)),
        "reason": _words("Reason", (each.reason for each in rows)),
    }


def _conditions(audit: Audit, found: Study) -> dict[str, Field]:
    rows = found.cells
    return {
        **{
            name: _words(name.title(), (getattr(it, name) for it in rows))
            for name in ("dataset", "model", "corruption", "mechanism")
        },
        "share": _rates("Columns", (each.column_share for each in rows)),
        "rate": _rates("Rate", (each.rate for each in rows)),
        "treatment": _words("Treatment", (each.treatment for each in rows)),
        "score": _scores(audit, rows),
        **_losses(rows),
        "nr": _numbers(
            f"NR ({title_of(audit.nr_error)})", (it.metrics.get("nr") for it in rows), "{:.3f}".format, 3
        ),
        "reason": _words("Reason", (each.reason for each in rows)),
    }


def cause_of(finding: Finding) -> str:
    return sentence(f"typically, {finding.incident}")


def _columns(finding: Finding) -> str:
    return listing(finding.columns, limit=2) or "(the frame)"


def _fault(scenario: Scenario) -> str:
    return f"{scenario.corruption}={scenario.severity}" if scenario.severity else scenario.corruption


def _by_group(scenario: Scenario) -> str:
    losses = sorted(((it, name) for name, it in scenario.groups.items() if it is not None), reverse=True)
    said = ", ".join(f"{name.strip()} {loss_bound(loss)}" for loss, name in losses)
    return said and f"At {percent(scenario.rate)} of rows: {said}."


def _losses(rows: Sequence[Scenario | Cell | StudyCell]) -> dict[str, Field]:
    """To a hundredth of a point: finer digits are noise, and would double the size of the page."""
    in_points = partial(_numbers, shown=loss_bound, decimals=4)
    return {
        "loss": _numbers("Loss", (each.loss for each in rows), loss_words, decimals=4),
        "low": in_points("95% low", (each.interval[0] if each.interval else None for each in rows)),
        "high": in_points("95% high", (each.interval[1] if each.interval else None for each in rows)),
    }


def _scores(audit: Audit, rows: Sequence[Cell | StudyCell]) -> Field:
    return _numbers(
        audit.metric_title, (it.metrics[audit.metric] for it in rows), partial(score, audit.metric)
    )


def _rates(heading: str, values: Iterable[float | None]) -> Field:
    """In full, so that two rates never read as one."""
    return _numbers(heading, values, lambda rate: f"{100 * rate:.10g}%")


def _shares(heading: str | None, values: Iterable[float | None]) -> Field:
    return _numbers(heading, values, percent)


def _words(heading: str | None, texts: Iterable[str | None]) -> Field:
    given = list(texts)
    distinct = ["", *filter(None, dict.fromkeys(given))]
    places: dict[str | None, int] = {None: 0, **{text: place for place, text in enumerate(distinct)}}
    return {"heading": heading, "texts": distinct, "codes": list(map(places.__getitem__, given))}


def _numbers(
    heading: str | None,
    values: Iterable[float | None],
    shown: Callable[[float], str],
    decimals: int | None = None,
) -> Field:
    """Numbers that read the same share a code, and the first of them is the one that is drawn."""
    numbers = np.array(list(values), dtype=float)
    if decimals is not None:
        # Only small numbers: rounding twice could change the last digit that a sentence shows too.
        numbers = np.where(np.abs(numbers) < 10.0 ** (2 - decimals), numbers.round(decimals), numbers)
    places, distinct = pd.factorize(numbers, sort=True)
    field = _words(heading, map(shown, distinct.tolist()))
    codes = np.array([*field["codes"], 0])
    drawn = distinct[np.unique(codes[:-1], return_index=True)[1]]
    return field | {"values": [None, *drawn.tolist()], "codes": codes[places].tolist()}
