"""A failed call as data, with the rows' values kept out of its message."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from dqtest.errors import DqtestError
from dqtest.execution.supervision import CutShort, require_home_for, watched
from dqtest.privacy import error_text
from dqtest.system.calling import BadAnswer, Unaligned
from dqtest.system.stock import package_of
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


Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    reason: str
    deliberate: bool = False
    returned: int | None = None  # how many rows came back, if the fault is that they cannot be matched
    is_cut_short: bool = False  # the call hung, or ended its process
    is_about_text: bool = False  # a text was taken for a number, which fails in whichever row it stands


class FailureReader:
    def __init__(self, table: Table, expected_errors: Sequence[Any]) -> None:
        self._names = set(map(str, table.frame.columns))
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
            returned = error.returned if isinstance(error, Unaligned) else None
            return Failure(str(error), returned=returned, is_cut_short=isinstance(error, CutShort))
        require_home_for(error)
        reason = error_text(error, self._names)
        return Failure(reason, self._is_deliberate(error), is_about_text=_NOT_A_NUMBER in str(error))

    def _is_deliberate(self, error: BaseException) -> bool:
        for kind in type(error).__mro__:
            package = package_of(kind)
            if kind.__name__ in self.expected or (package, kind.__name__) in _REFUSALS:
                return True
            if package == "mlflow" and _SIGNATURE_REFUSAL in str(error):
                return True
        return error.__cause__ is not None and self._is_deliberate(error.__cause__)
