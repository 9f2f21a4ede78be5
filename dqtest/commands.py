"""The command, or the Python call, that runs something again."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from dqtest.option_readers import EXCLUSION, MODEL, SWITCH, TABLE, Exclusion, flag
from dqtest.options import DECLARED, OF_THE_MACHINE, OF_THE_RUN, Options


def of_verb(verb: str, model: Any, data: Any, options: Options) -> str:
    """A Python call if it was given anything that cannot be typed.

    >>> of_verb("audit", "my model.pkl", "data.csv", Options.read({"rates": "1%,0.5", "labels": False}))
    "dqtest audit 'my model.pkl' data.csv --no-labels --rates 0.01,0.5"
    >>> of_verb("audit", max, "data.csv", Options.read({"columns": ["a,b"], "metric": len}))
    "dqtest.audit(model, 'data.csv', columns=['a,b'], metric=len)"
    """
    stated = options.stated - {*OF_THE_RUN, *OF_THE_MACHINE}
    given = {name: getattr(options, name) for name in DECLARED if name in stated}
    inputs = [_word(model), _word(data)]
    if command := _command([verb, *inputs], given):
        return command
    arguments = [repr(it) if it else name for it, name in zip(inputs, ("model", "data"), strict=True)]
    arguments += [f"{name}={_literal(name, value)}" for name, value in given.items()]
    return f"dqtest.{verb}({', '.join(arguments)})"


def of_check(suite: str, check: str, given: Mapping[str, Any]) -> str | None:
    """None if it was given objects."""
    given = {name: value for name, value in given.items() if value is not None and name not in OF_THE_RUN}
    return _command(["run", suite], {"check": check} | given)


def _command(start: list[str | None], given: Mapping[str, Any]) -> str | None:
    words = [*start, *(word for name, value in given.items() for word in _flags(name, value))]
    return None if None in words else shlex.join(["dqtest", *map(str, words)])


def _flags(name: str, value: Any) -> Iterator[str | None]:
    about = DECLARED.get(name)
    if name == "quick" or (about and about.reader is SWITCH):
        # A switch has a flag for one of its two values only.
        if SWITCH.read(name, value) != (about.default if about else False):
            yield flag(f"no_{name}" if about and about.default else name)
        return
    words = [_word(value)]
    if about and about.many and isinstance(value, Collection) and not isinstance(value, str):
        items = about.reader.read_list(name, value)
        words = [_word(_item(each, about.reader.keyed)) for each in items]
        if about.reader is not EXCLUSION:
            may_hold_commas = about.reader in (MODEL, TABLE)
            splits_back = all(it and it == it.strip() and (may_hold_commas or "," not in it) for it in words)
            words = [",".join(map(str, words)) if splits_back else None]
    for word in words:
        yield from [f"{flag(name)}={word}"] if word and word.startswith("-") else [flag(name), word]


def _item(item: Any, is_a_pair: bool) -> Any:
    if isinstance(item, Exclusion):
        return ",".join(f"{key}={part}" for key, part in vars(item).items() if part)
    return "=".join(map(str, item)) if is_a_pair else item


def _word(value: Any) -> str | None:
    """A path is given from the working directory, so that a report does not name the user's home."""
    if isinstance(value, tuple) and all(isinstance(step, str) for step in value):
        return "+".join(value)
    if not isinstance(value, str | int | float | os.PathLike):
        return None
    word = str(value)
    if os.path.isabs(word) and os.path.exists(word.rpartition(":")[0] or word):  # noqa: PTH110, PTH117
        with suppress(ValueError):  # on another drive
            return os.path.relpath(word)
    return word


def _literal(name: str, value: Any) -> str:
    """An object stands by its name: its repr could hold rows."""
    if isinstance(value, tuple):
        return f"[{', '.join(_literal(name, each) for each in value)}]"
    if isinstance(value, Exclusion):
        return repr({key: part for key, part in vars(value).items() if part})
    if isinstance(value, int | float):
        return str(value)
    if (word := _word(value)) is not None:
        return repr(word)
    own = getattr(value, "__name__", "") if callable(value) else ""
    return own if own.isidentifier() else name
