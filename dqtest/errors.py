"""The errors that users meet, and helpers that word them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

# The boosting libraries start with a time and a source file, and MLflow with the whole frame.
_PREAMBLE = re.compile(r"^(\[[\d:]+\] )?\S+\.(h|cc|cpp):\d+: |^Failed to enforce schema(?s:.*)\. Error: ")


class DqtestError(Exception):
    """dqtest could not audit. The message gives the cause, then the fix."""

    unknown_name = ""  # the name that was mistyped, if that is the cause

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\n{self.fix}"

    def at(self, where: str) -> DqtestError:
        """The same error, at a file and line."""
        return DqtestError(f"{where}: {self.cause}", self.fix)


class NotApplicable(Exception):
    """Raised, with the reason, by a corruption or a mechanism that does not fit a column."""


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Names as running text, cut short when there are many.

    >>> listing(["age", "plan", "region"])
    'age, plan and region'
    >>> listing("abcde", limit=2)
    'a, b and 3 more'
    """
    words = [str(name) for name in names]
    if len(words) > limit + 1:
        words[limit:] = [f"{len(words) - limit} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def unknown(what: str, name: object, known: Iterable[object]) -> DqtestError:
    """The error for a mistyped name, with the nearest valid one."""
    by_lower_case = {str(each).lower(): str(each) for each in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        fix = f"Did you mean {by_lower_case[nearest[0]]!r}?"
    else:
        fix = f"Choose from {listing(by_lower_case.values(), limit=40)}."
    error = DqtestError(f"There is no {what} named {name!r}.", fix)
    error.unknown_name = str(name)
    return error


def as_dqtest_error(error: Exception) -> DqtestError:
    if isinstance(error, DqtestError):
        return error
    return DqtestError(
        f"dqtest itself failed ({first_line(error)}).", "Run again with --debug, and report what it shows."
    )


def first_line(error: BaseException) -> str:
    """An exception's type and the start of what it says."""
    lines = _PREAMBLE.sub("", str(error).strip()).splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__
