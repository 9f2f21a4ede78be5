"""Column names, matched whatever their case and spacing."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import Any

from dqtest.errors import DqtestError, listing, unknown

MAX_COLUMNS = 5000


def name_key(name: object) -> str:
    """What is left of a name without its case and spacing.

    >>> name_key(" Fixed  Acidity") == name_key("fixed_acidity")
    True
    """
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find_column(columns: Iterable[Hashable], name: Any, what: str = "column") -> Hashable:
    """The data's own name for a column, which need not be text."""
    columns = list(columns)
    for spelled in (str, name_key):
        found = [each for each in columns if spelled(each) == spelled(name)]
        if len(found) == 1:
            return found[0]
    raise unknown(what, name, columns)


def respellings(columns: Iterable[Hashable], wanted: Iterable[Hashable]) -> dict[Hashable, Hashable]:
    """The wanted name for each column that has it in another case or spacing."""
    columns, wanted = dict.fromkeys(columns), dict.fromkeys(wanted)
    spare: dict[str, list[Hashable]] = {}
    for name in columns:
        if name not in wanted:
            spare.setdefault(name_key(name), []).append(name)
    found = {}
    for name in wanted:
        candidates = [] if name in columns else spare.pop(name_key(name), [])
        if len(candidates) > 1:
            raise DqtestError(
                f"The model's input {name} could be {listing(map(repr, candidates))}.",
                "Leave one out with --drop.",
            )
        found.update(dict.fromkeys(candidates, name))
    return found


def require_distinct(names: Iterable[Hashable]) -> None:
    seen: set[str] = set()
    for name in map(str, names):
        if name in seen:
            raise DqtestError(f"More than one column is named {name}.", "Give each column its own name.")
        seen.add(name)


def require_few_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise DqtestError(
            f"The data has {count:,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Give the columns as they are before any encoding, with the encoder inside the model.",
        )
