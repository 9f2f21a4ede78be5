"""Finds the columns of a text file that look like numbers or booleans, and that the model knows as text.

Any library's encoder, or a dictionary in the user's code, may know "2" and not 2. So the model is asked: one
that reads a column as text tells "2" from "02", and one that parses it does not.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from contextlib import suppress
from itertools import chain, combinations, islice

import pandas as pd
from pandas.api.types import infer_dtype

from dqtest.errors import DqtestError, listing
from dqtest.preflight.candidates import Candidates, Choice
from dqtest.system.calling import Answer, Predict, ask
from dqtest.words import types_argument

_TRIAL_ROWS = 2000
_MOST_SETS = 200


def settle_codes(candidates: Candidates, choice: Choice, predict: Predict) -> Candidates:
    """The candidates, with text for each column whose categories the model knows only as text."""
    possible = candidates.possible_codes(choice)
    if not possible:
        return candidates
    frame = candidates.frame(choice)
    rows = slice(None, None, -(-len(frame) // _TRIAL_ROWS))
    sample = frame.iloc[rows].copy()
    texts = {name: values.iloc[rows] for name, values in possible.items()}

    def attempt(names: Collection[Hashable], padded: Collection[Hashable] = ()) -> Answer | None:
        """The predictions with `names` as text, and `padded` as text with a zero in front."""
        changed = sample.copy()
        for name in names:
            changed[name] = texts[name]
        for name in padded:
            changed[name] = texts[name].str.replace(r"^([+-]?)", r"\g<1>0", regex=True)
        with suppress(Exception, SystemExit):
            return ask(predict, changed).checked()
        return None

    codes: list[Hashable] = []
    current = attempt(codes)
    if current is None:  # a strict encoder raises on a number that it knows as text
        for codes in _sets_to_try(sorted(texts, key=lambda name: texts[name].nunique())):
            if current := attempt(codes):
                break
        else:
            return candidates
        for name in list(codes):
            if answer := attempt(_without(codes, name)):
                codes, current = _without(codes, name), answer

    without_effect: list[Hashable] = []

    def groups() -> Iterator[list[Hashable]]:
        """Each column alone. Then together, since a key of several columns is found only if all are right."""
        yield from [[name] for name in texts if name not in codes]
        if len(without_effect) > 1:
            yield without_effect
        if len(without_effect) > 2:  # one part of the key may be a true number
            yield from (_without(without_effect, name) for name in without_effect)

    for group in groups():
        group = [name for name in group if name not in codes]
        as_text = attempt(codes + group) if group else None
        if as_text is None:
            continue
        if as_text.matches(current):
            if len(group) == 1 and group[0] not in without_effect:
                without_effect.append(group[0])
            continue
        for name in list(group):
            if len(group) > 1 and as_text.matches(attempt(codes + _without(group, name))):
                group = _without(group, name)
        unknown = attempt(codes, padded=group)
        if as_text.matches(unknown):
            continue
        if not current.matches(unknown):
            # Noise would explain the differences too.
            if not current.matches(attempt(codes)):
                return candidates
            raise _ambiguous(group, sample)
        codes, current = codes + group, as_text
    return candidates.with_codes({name: possible[name] for name in codes})


def _sets_to_try(names: list[Hashable]) -> Iterator[list[Hashable]]:
    """Each column alone, then more and more of them in their order, then any two or three."""
    yield from ([name] for name in names)
    yield from (names[:count] for count in range(2, len(names) + 1))
    yield from map(list, islice(chain(combinations(names, 2), combinations(names, 3)), _MOST_SETS))


def _without(names: list[Hashable], left_out: Hashable) -> list[Hashable]:
    return [name for name in names if name != left_out]


def _ambiguous(names: list[Hashable], parsed: pd.DataFrame) -> DqtestError:
    kinds = {name: "flag" if infer_dtype(parsed[name]) == "boolean" else "number" for name in names}
    how = "numbers" if "number" in kinds.values() else "true and false"
    return DqtestError(
        f"{listing(names)} can be read as {how} or as text, and the model's predictions depend on which.",
        f"Pass {types_argument(kinds)} or {types_argument(dict.fromkeys(names, 'text'))}.",
    )
