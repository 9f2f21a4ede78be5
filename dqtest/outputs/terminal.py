"""Lays a story out as one screen."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from dqtest.inference import Inference
from dqtest.outputs.parts import Section, Story
from dqtest.outputs.summary import Summary
from dqtest.words import one_line

WIDTH = 110

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "error": "red", "measured": "cyan"}


def show_preflight(inferences: Sequence[Inference], file: TextIO | None = None) -> None:
    lines = [
        ("" if place else "Inferred", _text(each.says) + _text(f" ({each.override})", "dim"))
        for place, each in enumerate(inferences)
    ]
    _print([_labelled(lines), ""] if lines else [], file)


def show_story(story: Story, file: TextIO | None = None) -> None:
    _print(_screen(story), file)


def show_heading(name: str, file: TextIO | None = None) -> None:
    _print([_text(f"== {name} ".ljust(WIDTH - 30, "="), "bold")], file)


def show_summary(summary: Summary, file: TextIO | None = None) -> None:
    """A line for each check, with why it did not pass, and what it has to mention."""
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for check in summary.checks:
        table.add_row(_verdict(check.story.heading), _text(check.name, "bold"))
        for line in [check.story.reason] * (check.story.verdict != "pass") + check.mentions:
            table.add_row("", _text(line))
    _print([table], file)


def as_text(told: Story | Summary, inferences: Sequence[Inference] = ()) -> str:
    file = io.StringIO()
    show_preflight(inferences, file)
    if isinstance(told, Story):
        show_story(told, file)
    else:
        show_summary(told, file)
    return Text.from_ansi(file.getvalue()).plain.rstrip()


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


def _screen(story: Story) -> Iterator[RenderableType]:
    yield Text.assemble(_verdict(story.heading), "  ", _text(story.reason))
    yield ""
    yield _labelled(story.setting)
    for section in story.sections:
        yield ""
        yield Text.assemble(_text(section.title, "bold"), _text(f" ({section.remark})", "dim"))
        yield _table(section)
    if story.rest:
        yield ""
        yield _labelled(story.rest)


def _table(section: Section) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", min_width=7, no_wrap=True, style="bold")
    for _ in section.headers[1:]:
        table.add_column(overflow="fold")
    if len(section.headers) > 2:
        table.add_row(*map(_text, section.headers), style="dim")
    for entry in section.entries:
        *cells, last = map(_text, entry.cells)
        if entry.next_step:
            last += Text("\n") + _text(f"Next: {entry.next_step}", "cyan")
        table.add_row(*cells, last)
    return table


def _labelled(lines: Sequence[tuple[str, str | Text]]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", min_width=9, no_wrap=True)
    table.add_column(overflow="fold")
    for label, line in lines:
        table.add_row(label, line if isinstance(line, Text) else _text(line))
    return table


def _verdict(verdict: str) -> Text:
    return Text(verdict.upper(), f"bold {_COLOURS[verdict]}")


def _text(words: str, style: str = "") -> Text:
    """Column names are shown as they are, never read as markup or as terminal codes."""
    return Text(one_line(words), style=style)
