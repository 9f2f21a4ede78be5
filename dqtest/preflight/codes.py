"""Finds the columns of a text file that look like numbers or booleans, and that the model knows as text.

Any library's encoder, or a dictionary in the user's code, may know "2" and not 2. So the model is asked: one
that reads a column as text tells "2" from "02", and one that parses it does not.
"""

from __future__ import annotations

import shlex
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from dqtest.errors import DqtestError
from dqtest.preflight.candidates import Candidates, Choice
from dqtest.system.calling import Answer, Predict, ask

_TRIAL_ROWS = 2000


def settle_codes(candidates: Candidates, choice: Choice, predict: Predict) -> Candidates:
    """The candidates, with text for each column whose categories the model knows only as text."""
    possible = candidates.possible_codes(choice)
    if not possible:
        return candidates
    frame = candidates.frame(choice)
    rows = slice(None, None, -(-len(frame) // _TRIAL_ROWS))
    sample = frame.iloc[rows].copy()
    texts = {name: values.iloc[rows] for name, values in possible.items()}

    def attempt(columns: dict[Hashable, pd.Series[Any]]) -> Answer | None:
        changed = sample.copy()
        for name, values in columns.items():
            changed[name] = values
        with suppress(Exception, SystemExit):
            return ask(predict, changed).checked()
        return None

    codes: dict[Hashable, pd.Series[Any]] = {}
    current = attempt(codes)
    if current is None:  # a strict encoder raises on a number that it knows as text
        for codes in _sets_to_try(texts):
            if current := attempt(codes):
                break
        else:
            return candidates
        for name in list(codes):
            others = {other: values for other, values in codes.items() if other != name}
            if current.matches(attempt(others)):
                codes = others
    for name in [name for name in texts if name not in codes]:
        as_text = attempt(codes | {name: texts[name]})
        if as_text is None or as_text.matches(current):
            continue
        unknown = attempt(codes | {name: texts[name].str.replace(r"^([+-]?)", r"\g<1>0", regex=True)})
        if as_text.matches(unknown):
            continue
        if not current.matches(unknown):
            # Noise would explain the differences too.
            if not current.matches(attempt(codes)):
                return candidates
            raise _ambiguous(name, sample[name])
        codes, current = codes | {name: texts[name]}, as_text
    return candidates.with_codes({name: possible[name] for name in codes})


def _sets_to_try(texts: dict[Hashable, pd.Series[Any]]) -> Iterator[dict[Hashable, pd.Series[Any]]]:
    """Each column alone, then more and more of them, those with the fewest values first."""
    names = sorted(texts, key=lambda name: texts[name].nunique())
    for name in names:
        yield {name: texts[name]}
    for count in range(2, len(names) + 1):
        yield {name: texts[name] for name in names[:count]}


def _ambiguous(name: Hashable, parsed: pd.Series[Any]) -> DqtestError:
    is_boolean = pd.api.types.infer_dtype(parsed) == "boolean"
    how, kind = ("true and false", "flag") if is_boolean else ("numbers", "number")
    return DqtestError(
        f"{name} can be read as {how} or as text, and the model's predictions depend on which.",
        f"Pass --types {shlex.quote(f'{name}={kind}')} or --types {shlex.quote(f'{name}=text')}.",
    )
