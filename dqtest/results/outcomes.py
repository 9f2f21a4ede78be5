"""The words that every result is judged in."""

from __future__ import annotations

from enum import StrEnum
from functools import cached_property


class Word(StrEnum):
    def __repr__(self) -> str:
        return repr(self.value)


class Outcome(Word):
    TOLERATED = "tolerated"
    SILENT = "silent"
    CRASH = "crash"
    ROWS_LOST = "rows_lost"
    CAUGHT = "caught"
    NOT_APPLICABLE = "not_applicable"

    @cached_property
    def is_harmful(self) -> bool:
        return self in (Outcome.SILENT, Outcome.CRASH, Outcome.ROWS_LOST)


class Verdict(Word):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
