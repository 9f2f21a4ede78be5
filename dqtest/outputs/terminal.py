"""One screen: the verdict, the baseline, the worst findings, and counts of the rest."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from dqtest.errors import listing
from dqtest.inference import Inference
from dqtest.metrics.choice import BUILT_IN
from dqtest.results.records import Audit, Finding, Outcome, Verdict
from dqtest.words import count, percent, score

WIDTH = 110
MOST_ENTRIES = 5

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.INCONCLUSIVE: "yellow"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show_preflight(inferences: Sequence[Inference], file: TextIO | None = None) -> None:
    lines = [
        ("" if place else "Inferred", _text(each.says) + _text(f" ({each.override})", "dim"))
        for place, each in enumerate(inferences)
    ]
    _print([_labelled(lines), ""] if lines else [], file)


def show_result(audit: Audit, file: TextIO | None = None) -> None:
    _print(_screen(audit), file)


def _print(parts: Iterable[RenderableType], file: TextIO | None) -> None:
    console = Console(file=file)
    # A pipe or a CI log has no width of its own.
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    with console.capture() as screen:
        for part in parts:
            console.print(part)
    text = re.sub(r" +\n", "\n", screen.get())
    console.file.write(text.encode(console.encoding, errors="replace").decode(console.encoding))
    console.file.flush()


def as_text(audit: Audit) -> str:
    file = io.StringIO()
    show_preflight(audit.preflight, file)
    show_result(audit, file)
    return Text.from_ansi(file.getvalue()).plain.rstrip()


def _screen(audit: Audit) -> Iterator[RenderableType]:
    yield Text.assemble((audit.verdict.upper(), f"bold {_COLOURS[audit.verdict]}"), "  ", _text(audit.reason))
    yield ""
    yield _labelled(list(_setting(audit)))

    harmful = [each for each in audit.findings if each.outcome.is_harmful]
    failing = _folded([each for each in harmful if each.verdict is Verdict.FAIL])
    others = [each for each in harmful if each.verdict is not Verdict.FAIL]
    exposure = _folded([each for each in others if each.outcome is not Outcome.CRASH])
    shown_failing = failing[: MOST_ENTRIES - bool(exposure)]
    shown_exposure = exposure[: MOST_ENTRIES - len(shown_failing)]
    yield from _section("Fails the gate", shown_failing, len(failing))
    yield from _section("Over the budget, without failing the gate", shown_exposure, len(exposure))

    yield ""
    yield _labelled(list(_rest(audit, [each for each in others if each.outcome is Outcome.CRASH])))


def _setting(audit: Audit) -> Iterator[tuple[str, str]]:
    labels = f"labels in {audit.target}" if audit.target else "no labels"
    yield "Audited", f"{audit.model} on {audit.data}: {audit.rows:,} rows, {labels}"
    scores = [
        f"{audit.metric_title if name == audit.metric else BUILT_IN[name].title} {score(name, value)}"
        for name, value in sorted(audit.baseline.items(), key=lambda item: item[0] != audit.metric)
        if value is not None
    ]
    yield (
        "Baseline",
        f"{', '.join(scores)}. The budget is {percent(audit.options['budget'])} of {audit.metric_title}.",
    )
    for note in audit.notes:
        yield "Note", note


def _folded(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings that tell one story: all that hurts one column, or columns that break in one loud way."""
    by_column: dict[object, list[Finding]] = {}
    for each in findings:
        where = "scattered" if each.corruption == "scattered_gaps" else tuple(each.columns)
        by_column.setdefault((each.outcome, where), []).append(each)
    stories: dict[object, list[Finding]] = {}
    for key, (first, *rest) in by_column.items():
        story = key if first.outcome is Outcome.SILENT else (first.outcome, first.corruption)
        stories.setdefault(story, []).extend([first, *rest])
    return list(stories.values())


def _section(title: str, stories: Sequence[Sequence[Finding]], total: int) -> Iterator[RenderableType]:
    if not stories:
        return
    yield ""
    part = f"the first {len(stories)} of {total}, " if total > len(stories) else ""
    yield Text.assemble((title, "bold"), (f" ({part}by the share of rows from which it hurts)", "dim"))
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", min_width=7, no_wrap=True, style="bold")
    table.add_column(overflow="fold")
    for first, *alike in stories:
        entry = _text(first.summary)
        corruptions = dict.fromkeys(each.corruption for each in alike if each.corruption != first.corruption)
        if corruptions:
            entry += _text(f" Also {listing(corruptions, 3)}.")
        columns = dict.fromkeys(name for each in alike for name in each.columns if name not in first.columns)
        if columns and first.corruption != "scattered_gaps":
            entry += _text(f" Likewise in {listing(columns, 3)}.")
        entry += Text("\n") + _text(f"Next: {first.next_step}", "cyan")
        table.add_row(percent(first.breaking_rate or first.worst_case or 1), entry)
    yield table


def _rest(audit: Audit, crashes: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    if crashes:
        yield "Raises on", listing(dict.fromkeys(each.corruption for each in crashes), 6) + " (not gated)"
    outcomes = Counter(each.outcome for each in audit.findings)
    tally = ", ".join(f"{outcomes[each]:,} {each.replace('_', ' ')}" for each in Outcome if outcomes[each])
    yield (
        "In all",
        f"{count(len(audit.findings), 'finding')} from {count(len(audit.scenarios), 'scenario')}: {tally}",
    )
    if audit.not_run:
        yield "Not run", ", ".join(f"{section} ({flag})" for section, flag in audit.not_run.items())


def _labelled(lines: Sequence[tuple[str, str | Text]]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", min_width=9, no_wrap=True)
    table.add_column(overflow="fold")
    for label, line in lines:
        table.add_row(label, line if isinstance(line, Text) else _text(line))
    return table


def _text(words: str, style: str = "") -> Text:
    """Column names are shown as they are, never read as markup or as terminal codes."""
    return Text(_CONTROL.sub(" ", words), style=style)
