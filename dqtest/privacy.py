"""What may be written of the user's data. Whatever is not allowed here stays out of every output.

Two things are allowed: a frequent value of a true category, and an error's type with the part of its text
that cannot have come from the data. docs/privacy.md has the rules.
"""

from __future__ import annotations

import dis
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, Protocol

from dqtest.error_words import ERROR_WORDS, PLACEHOLDERS

DEBUG = "DQTEST_DEBUG"  # set by --debug, so that worker processes have it too
HIDDEN = "…"
MOST_CATEGORIES = 100
LEAST_OWNERS = 5  # a value that fewer rows or entities hold may be one person's
_ROWS_PER_CATEGORY = 20
_LONGEST_CATEGORY = 60
_MOST_IN_RARE_CATEGORIES = 0.05
# Few people, each with many rows, would pass for a category by their counts alone.
_PERSONAL_NAME = re.compile(
    r"(^|_)(id|[ug]uid|e?mail|phone|ssn|iban|address|(first|last|full|sur|user)_?name"
    r"|(customer|client|patient|employee|user|account|owner|person|member|student|subject|agent|driver|doctor)"
    r"(_?(name|no|num|number|key))?|comments?|notes?|by|rep|manager|contact_name)$|^name$|holder|birth|(^|_)dob$"
)
_PERSONAL_VALUE = re.compile(
    r"\w@\w|\d{6}|\d{3}[ -]\d{3,4}[ -]\d|\d{3}-\d\d-\d{4}|[0-9a-f]{8}-[0-9a-f]{4}|(\d+\.){3}\d"
)
# A few categories look like this too, as New York does, but seldom most of a column's.
_PERSON = re.compile(r"[^\W\da-z_][^\W\d_]*[.,]?( ([^\W\da-z_][\w'.-]*|van|von|de|da|der)){1,3}")
_MOSTLY = 0.8

# The boosting libraries start with a time and a source file, and MLflow with the whole frame.
_PREAMBLE = re.compile(r"^(\[[\d:]+\] )?\S+\.(h|cc|cpp):\d+: |^Failed to enforce schema(?s:.*)\. Error: ")
# A quotation or a list, even if cut short; a word; or a character that is no plain punctuation.
_PIECE = re.compile(r"""(?<!\w)(['"`]).*?(?:\1(?!\w)|$)|[\[{](?:.*[\]}]|.*)|\w+(?:[-.:/@+']\w+)*|[^ -~]""")
_WORD = re.compile(r"\w+(?:[-.:/@+']\w+)*")
_LIBRARIES = {
    *("sklearn", "pandas", "numpy", "scipy", "pyarrow", "polars", "xgboost", "lightgbm", "catboost", "h2o"),
    *("mlflow", "pandera", "statsmodels", "category_encoders", "skrub", "imblearn", "dqtest"),
}
_LONGEST_ERROR = 160
_MOST_ON_DEBUG = 20
_shown: set[str] = set()


class Values(Protocol):
    """A column's distinct values."""

    label: str

    @property
    def levels(self) -> Any: ...

    @property
    def counts(self) -> Any: ...

    @property
    def owners(self) -> Any: ...


def shown_values(column: Values) -> list[Any]:
    """The column's values that may be written; none for ids, free text and measurements."""
    counts = column.counts
    if not 0 < len(counts) <= min(MOST_CATEGORIES, max(counts.sum() / _ROWS_PER_CATEGORY, 2)):
        return []
    is_frequent = column.owners >= LEAST_OWNERS
    if counts[~is_frequent].sum() > _MOST_IN_RARE_CATEGORIES * counts.sum():
        return []
    frequent: list[Any] = column.levels[is_frequent].tolist()
    if _PERSONAL_NAME.search(snake_case(column.label)) or not all(map(_looks_like_a_category, frequent)):
        return []
    like_people = [value for value in frequent if _PERSON.fullmatch(str(value).strip())]
    return [] if len(like_people) >= max(_MOSTLY * len(frequent), LEAST_OWNERS) else frequent


def quoted(values: Iterable[object], allowed: Collection[object] = (), most: int = 3) -> str:
    """Some values for a message: those `allowed`, placeholders and plain error words.

    >>> quoted(["Ann Lee", "de", "unknown", "?"], allowed=["de"]), quoted(["Ann Lee"])
    ("'de', 'unknown', '?' and 1 more", 'a value that only --debug shows')
    """
    values = list(values)
    safe = [value for value in values if value in allowed or _is_a_placeholder(str(value))]
    if len(safe) < len(values):
        whole = ", ".join(map(repr, values[:_MOST_ON_DEBUG]))
        _show_on_debug(whole, whole)
    if not safe:
        return f"{'a value' if len(values) == 1 else 'values'} that only --debug shows"
    shown = list(map(repr, safe[:most]))
    *first, last = [*shown, f"{len(values) - len(shown):,} more"] if len(shown) < len(values) else shown
    return " and ".join(filter(None, [", ".join(first), last]))


def shown_classes(classes: Collection[object]) -> list[object]:
    """A classifier's classes are a true category, unless they are many or look like ids."""
    is_category = len(classes) <= MOST_CATEGORIES and all(map(_looks_like_a_category, classes))
    return list(classes) if is_category else []


def _is_a_placeholder(text: str) -> bool:
    words = re.findall(r"[^ -/:-@[-`{-~]+", text.lower())  # all but ASCII's punctuation
    return all(word in ERROR_WORDS or word in PLACEHOLDERS for word in words)


def _looks_like_a_category(value: object) -> bool:
    text = str(value)
    return len(text) <= _LONGEST_CATEGORY and not _PERSONAL_VALUE.search(text)


def snake_case(name: str) -> str:
    """
    >>> snake_case("CustomerID"), snake_case("First Name")
    ('customer_id', 'first_name')
    """
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()


def error_text(error: BaseException, columns: Iterable[object] = ()) -> str:
    """The error's type, and those words of its message that are code, column names or plain error words.

    >>> error_text(ValueError("Found unknown categories ['Ann Lee'] in column city: Bob, 31"), ["city"])
    'ValueError: Found unknown categories … in column city: …'
    """
    literals = {*map(str, columns), *_literals(error)}
    words = {word for literal in literals for word in _WORD.findall(literal)} | ERROR_WORDS

    def allowed(match: re.Match[str]) -> str:
        piece = match[0]
        if piece[0] in "[{'\"`":
            items = (item.strip(" '\"`") for item in piece.strip("[]{}").split(","))
            return piece if all(item in literals or item in ERROR_WORDS for item in items) else HIDDEN
        return piece if piece in words or (match.start() == 0 and piece.lower() in words) else HIDDEN

    message = re.sub(rf"{HIDDEN}(\W*{HIDDEN})+", HIDDEN, _PIECE.sub(allowed, opening_of(error)))
    text = ": ".join(filter(None, [type(error).__name__, message[:_LONGEST_ERROR].rstrip()]))
    if HIDDEN in text:
        _show_on_debug(f"{type(error).__name__}: {error}", text)
    return text


def _show_on_debug(whole: str, key: str) -> None:
    """On the screen alone, and once for each `key`: an audit meets the same error hundreds of times."""
    if os.environ.get(DEBUG) and key not in _shown:
        _shown.add(key)
        print(f"dqtest: debug: {whole}", file=sys.stderr)


def opening_of(error: BaseException) -> str:
    """The start of what an error says, whole. It is safe only where no data has been read."""
    lines = _PREAMBLE.sub("", str(error).strip()).splitlines()
    return lines[0][:300] if lines else ""


def _literals(error: BaseException) -> Iterator[str]:
    """The texts that are written in the code which raised, and so are not data."""
    traceback = error.__traceback__
    while traceback is not None:
        frame, code = traceback.tb_frame, traceback.tb_frame.f_code
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES:
            yield from _in_the_failing_expression(code, traceback.tb_lasti)
        elif traceback.tb_next is None:
            # A library often builds its message before it raises. The first constant is the docstring.
            yield from _texts(code.co_consts[1:])
        traceback = traceback.tb_next


@lru_cache(maxsize=256)
def _in_the_failing_expression(code: CodeType, offset: int) -> Collection[str]:
    """Not the whole function's texts, among which may be a table of names."""
    instructions = list(dis.get_instructions(code))
    failing = [instruction for instruction in instructions if instruction.offset <= offset][-1]
    start, end = _span(failing)
    constants = (instruction for instruction in instructions if instruction.opname == "LOAD_CONST")
    return set(_texts(load.argval for load in constants if start <= _span(load)[0] < end))


def _span(instruction: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    """Where it starts and ends in the source, as line and column."""
    line, last_line, column, last_column = (number or 0 for number in instruction.positions or [0] * 4)
    return (line, column), (last_line, last_column)


def _texts(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, tuple):
            yield from _texts(constant)
        elif isinstance(constant, str):
            yield constant
