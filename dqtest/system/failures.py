"""A failed call as data, with the rows' values kept out of its message."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from dqtest.errors import DqtestError, first_line
from dqtest.execution.supervision import CutShort, require_home_for, watched
from dqtest.system.calling import BadAnswer, Unaligned
from dqtest.system.stock import package_of
from dqtest.table.column import Kind
from dqtest.table.table import Table

# (package, class) of the errors that validators raise.
_REFUSALS = {
    ("pandera", "SchemaError"),
    ("pandera", "SchemaErrors"),
    ("pydantic", "ValidationError"),
    ("pydantic_core", "ValidationError"),
}
_NOT_A_NUMBER = "could not convert string to float"
_SIGNATURE_REFUSAL = "Failed to enforce schema"

# A quotation or a list, even if cut short; or else a word.
_PIECE = re.compile(r"""(?<!\w)(['"`]).*?(?:\1(?!\w)|$)|[\[{].*(?:[\]}]|$)|\w+(?:[-.:/@+]\w+)*""")
_PLAIN_WORD = re.compile(
    r"an?|and|are|as|be|by|for|found|from|in|input|is|missing|nan|no|none|not|null|of|on|or|other|the|to"
    r"|unknown|values?|with|(float|int)(32|64)",
    re.IGNORECASE,
)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    reason: str
    deliberate: bool = False
    returned: int | None = None  # how many rows came back, if the fault is that they cannot be matched
    is_about_text: bool = False  # a text was taken for a number, which fails in whichever row it stands


class FailureReader:
    def __init__(self, table: Table, expected_errors: Sequence[Any]) -> None:
        self._table = table
        self._names = {column.label for column in table.columns}
        self.expected = {getattr(each, "__name__", str(each)).rpartition(".")[2] for each in expected_errors}

    def attempt(self, call: Callable[[], Result], *, watch: bool = False) -> Result | Failure:
        """With `watch`, a call that hangs or ends its process is a failure too, where calls are isolated."""
        try:
            return watched(partial(self.attempt, call)) if watch else call()
        except (MemoryError, DqtestError):
            raise
        except (Exception, SystemExit) as error:
            return self.read(error)

    def read(self, error: BaseException) -> Failure:
        if isinstance(error, BadAnswer | CutShort):
            return Failure(str(error), returned=error.returned if isinstance(error, Unaligned) else None)
        require_home_for(error)
        kind, _, message = first_line(error).partition(": ")
        message = re.sub(r"…(\W*…)+", "…", _PIECE.sub(self._without_data, message))
        reason = ": ".join(filter(None, [kind, message[:160].rstrip()]))
        return Failure(reason, self._is_deliberate(error), is_about_text=_NOT_A_NUMBER in str(error))

    def _is_deliberate(self, error: BaseException) -> bool:
        for kind in type(error).__mro__:
            package = package_of(kind)
            if kind.__name__ in self.expected or (package, kind.__name__) in _REFUSALS:
                return True
            if package == "mlflow" and _SIGNATURE_REFUSAL in str(error):
                return True
        return error.__cause__ is not None and self._is_deliberate(error.__cause__)

    def _without_data(self, match: re.Match[str]) -> str:
        piece = match[0]
        if piece.strip("[]{}'\"`") in self._names or _PLAIN_WORD.fullmatch(piece):
            return piece
        is_word = piece[0] not in "[{'\"`" and not re.search(r"\d", piece)
        return piece if is_word and self._words_in_data.isdisjoint(_stems(piece)) else "…"

    @cached_property
    def _words_in_data(self) -> set[str]:
        texts = (column.levels for column in self._table.columns if column.kind is Kind.CATEGORY)
        return {stem for levels in texts for stem in _stems(" ".join(map(str, levels.tolist())))}


def _stems(text: str) -> list[str]:
    """The words of a text in a form that the case and typo corruptions do not change."""
    return re.findall(r"[a-z]+|[^\W\da-z_]+", re.sub(r"(.)\1+", r"\1", text.lower()))
