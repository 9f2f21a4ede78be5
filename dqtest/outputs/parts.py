"""What a story is made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from dqtest.errors import listing

Line = tuple[str, str]  # a label, and what it says


@dataclass(frozen=True)
class Entry:
    cells: list[str]
    next_step: str | None = None
    scenario: str | None = None  # that of the finding which it is about


@dataclass(frozen=True)
class Section:
    title: str
    remark: str
    headers: list[str]
    entries: list[Entry]


@dataclass(frozen=True)
class Story:
    verdict: str
    reason: str
    setting: list[Line] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    rest: list[Line] = field(default_factory=list)
    gated: bool = True

    @property
    def heading(self) -> str:
        """Where nothing gates, "pass" would read as a judgement."""
        return self.verdict if self.gated else "measured"


def first_of(shown: int, total: int) -> str:
    return f"the first {shown} of {total:,}, " if total > shown else ""


def name_of(fault: str, columns: Sequence[str]) -> str:
    return " in ".join(filter(None, [fault, listing(columns, limit=2)]))
