"""The errors that users meet, and helpers that word them."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from dqtest.privacy import error_text, opening_of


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
        f"dqtest itself failed ({error_text(error)}).", "Run again with --debug, and report what it shows."
    )


def first_line(error: BaseException) -> str:
    """An exception's type and the start of what it says. One that may quote data needs `error_text`."""
    return ": ".join(filter(None, [type(error).__name__, opening_of(error)]))
