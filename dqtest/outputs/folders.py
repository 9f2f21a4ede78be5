"""The files that --out receives."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dqtest.errors import DqtestError
from dqtest.files import require_writable, write_whole
from dqtest.outputs import junit, markdown, story
from dqtest.outputs.json_file import as_json
from dqtest.outputs.page import rendering
from dqtest.outputs.scenario_table import as_csv
from dqtest.outputs.summary import SUMMARY_VERSION, Summary, of_check
from dqtest.results.records import Audit, Comparison, format_for

REPORT = "report.json"
PAGE = "report.html"
OF_REPORT = (REPORT, PAGE, "report.md", "junit.xml", "scenarios.csv", "mismatch.csv", "study.csv")
OF_SUMMARY = ("summary.json", "summary.md", "junit.xml")
OF_COMPARISON = ("comparison.json", "comparison.html", "comparison.md")
_SIGNATURES = {".xml": junit.SIGNATURE, ".html": rendering.SIGNATURE}


def require_room(folder: Path, names: tuple[str, ...]) -> None:
    """Refuses to replace a file that dqtest did not write."""
    require_writable(folder, "--out")
    for name in names:
        if (folder / name).exists() and not _is_ours(folder, name):
            raise DqtestError(
                f"{folder / name} would be replaced, and dqtest did not write it.",
                "Move it, or give dqtest a folder of its own with --out.",
            )


def files_of(audit: Audit) -> dict[str, str]:
    name = f"{audit.model} on {audit.data}"
    check = of_check(name, audit)
    texts = [
        as_json(vars(audit)),
        rendering.as_html(audit),
        markdown.of_story(check.story, name),
        junit.as_junit(Summary("dqtest", [check])),
        audit.scenarios and as_csv(audit.scenarios),
        audit.mismatch and as_csv(audit.mismatch.cells),
        audit.study and as_csv(audit.study.cells),
    ]
    return {name: text for name, text in zip(OF_REPORT, texts, strict=True) if isinstance(text, str)}


def save_report(files: Mapping[str, str], folder: Path) -> Path:
    stale = [name for name in OF_REPORT if name not in files and _is_ours(folder, name)]
    path = _save(folder, files)
    _remove(folder, stale)
    return path


def save_summary(summary: Summary, folder: Path, with_junit: bool = True) -> Path:
    texts = [
        as_json(summary_fields(summary)),
        markdown.of_summary(summary),
        *[junit.as_junit(summary)] * with_junit,
    ]
    return _save(folder, dict(zip(OF_SUMMARY, texts, strict=False)))


def save_page(page: str, path: Path) -> Path:
    return _save(path.parent, {path.name: page})


def save_comparison(comparison: Comparison, new: Audit, folder: Path) -> Path:
    texts = [
        as_json({"format_version": format_for(comparison.metric)} | vars(comparison)),
        rendering.as_html(new, comparison),
        markdown.of_story(story.of_comparison(comparison), "Robustness compared"),
    ]
    return _save(folder, dict(zip(OF_COMPARISON, texts, strict=True)))


def remove_report(folder: Path) -> None:
    """An earlier run's report must not stand in for a check that could not audit."""
    _remove(folder, [name for name in OF_REPORT if _is_ours(folder, name)])


def summary_fields(summary: Summary) -> dict[str, Any]:
    checks = [
        {"name": each.name, "verdict": each.story.verdict, "reason": each.story.reason}
        | {name: getattr(each, name) for name in ("mentions", "numbers", "report", "command", "seconds")}
        for each in summary.checks
    ]
    return {
        "format_version": SUMMARY_VERSION,
        "suite": summary.name,
        "verdict": summary.verdict,
        "checks": checks,
    }


def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            (folder / name).unlink()


def _save(folder: Path, texts: Mapping[str, str]) -> Path:
    """The JSON goes first: it is the largest, so a full disk leaves the last run's files as they were."""
    require_room(folder, tuple(texts))
    written = [write_whole(folder / name, text, "--out") for name, text in texts.items()]
    return written[0]


def _is_ours(folder: Path, name: str) -> bool:
    """JUnit and a page say so themselves, and a JSON file vouches for the rest of its set."""
    witness, mark = name, _SIGNATURES.get(Path(name).suffix)
    if mark is None:
        witness = next(each[0] for each in (OF_REPORT, OF_SUMMARY, OF_COMPARISON) if name in each)
        mark = '"format_version"'
    try:
        with (folder / witness).open("rb") as file:
            return mark.encode() in file.read(1000)
    except OSError:
        return False
