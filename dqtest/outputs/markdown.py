"""Markdown that fits a pull request's comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dqtest.outputs.parts import Line, Story
from dqtest.outputs.summary import Summary
from dqtest.words import one_line

MOST_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536
_MOST_IN_BRIEF = 4900  # MLflow may refuse a description of over 5,000
_LONGEST_CELL = 1000

_MARKS = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️", "error": "💥", "measured": "📏"}
_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|#(?!\d)")
# MLflow's Markdown takes no backslash before these.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&dollar;"})
# Forges make mentions, references, emoji and links of these, escaped or not. A zero-width space stops them.
_LIVE = re.compile(r"@|[#!](?=\d)|:(?=[\w+/-])|(?i:www(?=\.))")


def of_story(story: Story, title: str) -> str:
    return _joined(_blocks(story, f"## {_heading(title, story.heading)}"))


def of_summary(summary: Summary) -> str:
    rows = [
        [
            _text(each.name),
            f"{_MARKS[each.story.heading]} {each.story.heading}",
            _text(" ".join(dict.fromkeys([each.story.reason, *each.mentions]))),
        ]
        for each in sorted(summary.checks, key=lambda each: each.story.verdict == "pass")
    ]
    blocks = [f"## {_heading(summary.name, summary.verdict)}", f"{summary.tally}."]
    blocks.append(_table(["Check", "Verdict", "Why"], rows))
    for each in summary.checks:
        if each.story.verdict != "pass":
            blocks += _blocks(each.story, f"### {_heading(each.name, each.story.verdict)}")
            blocks += [f"To run it again:\n\n    {one_line(each.command)}"] if each.command else []
    return _joined(blocks)


def story_in_brief(story: Story, title: str, links: Sequence[Line] = ()) -> str:
    """For MLflow, which draws tables badly. A link is a label and an address."""
    blocks = [f"### {_heading(title, story.heading)}", _text(story.reason)]
    blocks += [" · ".join(f"[{_text(label)}]({address})" for label, address in links)] * bool(links)
    for section in (each for each in story.sections if each.headers[0] in ("From", "Loss")):
        said = [
            f"{_text(it.cells[1])} {(it.next_step and f'**Next:** {_text(it.next_step)}') or ''}"
            for it in section.entries
        ]
        blocks += [f"**{_text(section.title)}**", "\n".join(f"- {each.strip()}" for each in said)]
    return _joined([*blocks, "**This run**", _labelled(story.setting)], _MOST_IN_BRIEF)


def summary_in_brief(summary: Summary) -> str:
    checks = sorted(summary.checks, key=lambda each: each.story.verdict == "pass")
    listed = "\n".join(
        f"- **{_heading(it.name, it.story.heading)}.** {_text(it.story.reason)}" for it in checks
    )
    return _joined(
        [f"### {_heading(summary.name, summary.verdict)}", f"{summary.tally}.", listed], _MOST_IN_BRIEF
    )


def _blocks(story: Story, heading: str) -> Iterator[str]:
    yield heading
    yield f"**Why:** {_text(story.reason)}"
    for section in story.sections:
        yield f"**{_text(section.title)}** ({_text(section.remark)})"
        advises = any(entry.next_step for entry in section.entries)
        rows = [[*entry.cells, *[entry.next_step or ""] * advises] for entry in section.entries]
        yield _table(
            [*map(_text, section.headers), *["Next"] * advises], (list(map(_text, row)) for row in rows)
        )
    yield _labelled([*story.setting, *story.rest])


def _heading(title: str, verdict: str) -> str:
    return f"{_MARKS[verdict]} {_text(title)}: {verdict}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headers, ["---"] * len(headers), *rows])


def _labelled(lines: Sequence[Line]) -> str:
    return "\n".join(f"- {f'**{label}:** ' * bool(label)}{_text(line)}" for label, line in lines)


def _joined(blocks: Iterable[str], most: int = MOST_CHARACTERS) -> str:
    text = "\n\n".join(blocks)
    if len(text) > most:
        text = text[:most].rpartition("\n")[0] + "\n\nThe rest is in the JSON."
    return text + "\n"


def _text(words: str) -> str:
    words = words if len(words) <= _LONGEST_CELL else words[:_LONGEST_CELL] + "…"
    return _LIVE.sub("\\g<0>\u200b", _MARKUP.sub(r"\\\g<0>", one_line(words).translate(_ENTITIES)))
