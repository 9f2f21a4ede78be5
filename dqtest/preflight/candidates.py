"""The frames that a file could stand for."""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from dqtest.errors import DqtestError, listing
from dqtest.system.families.model import Model
from dqtest.table.cells.expected import Expected
from dqtest.table.cells.reader import Reader
from dqtest.table.cells.readings import Reading, Spellings
from dqtest.table.cells.spelling import loosely
from dqtest.table.names import name_key

_MOST_CHOICES = 32
_MOST_FRACTIONAL_CODES = 1000  # such as the diagnosis 250.10

Choice = Mapping[Hashable, int]  # for each column in doubt, which of its readings


class Candidates:
    def __init__(self, model: Model, reader: Reader, names: Sequence[Hashable]) -> None:
        self._reader = reader
        self.expected = expectations(model, reader, names)
        self.readings = {name: reader.readings(name, self.expected[name]) for name in names}

    def choices(self) -> Iterator[Choice]:
        """Likeliest first. When there are many, columns with the same doubt change together."""
        in_doubt = {name: each for name, each in self.readings.items() if len(each) > 1}
        few = math.prod(map(len, in_doubt.values())) <= _MOST_CHOICES
        groups: dict[Hashable, list[Hashable]] = {}
        for name, readings in in_doubt.items():
            doubt = tuple(re.sub(r"'.*'|\(.*", "", each.how) for each in readings)
            groups.setdefault(name if few else doubt, []).append(name)
        turns = product(*(range(len(in_doubt[names[0]])) for names in groups.values()))
        for turn in sorted(islice(turns, _MOST_CHOICES**2), key=sum)[:_MOST_CHOICES]:
            yield {name: place for place, names in zip(turn, groups.values(), strict=True) for name in names}

    def frame(self, choice: Choice) -> pd.DataFrame:
        columns = [readings[choice.get(name, 0)].values for name, readings in self.readings.items()]
        return pd.concat(columns, axis=1).set_axis(list(self.readings), axis=1).copy()

    def spellings(self, choice: Choice) -> dict[Hashable, Spellings]:
        """Of the columns that the data spells otherwise than the model, unless the user has chosen."""
        found = {name: readings[choice.get(name, 0)].spellings for name, readings in self.readings.items()}
        return {name: pair for name, pair in found.items() if pair is not None}

    def is_misspelt_on_purpose(self, name: Hashable) -> bool:
        """Whether the user keeps a column as written, though it holds the model's categories."""
        if self._reader.stated_type(name) != "text":
            return False
        known = set(map(loosely, self.expected[name].present_levels))
        shares = self.readings[name][0].values.value_counts(normalize=True)
        return sum(share for value, share in shares.items() if loosely(value) in known) >= 0.5

    def possible_codes(self, choice: Choice) -> dict[Hashable, pd.Series[Any]]:
        """As text, the columns that only their look makes numbers or booleans, and that may be categories."""
        found = {}
        for name, readings in self.readings.items():
            values, expected = readings[choice.get(name, 0)].values, self.expected[name]
            is_known = expected.kind or expected.levels or self._reader.stated_type(name)
            if is_known or not self._reader.is_written(name):
                continue
            kind = infer_dtype(values)
            if kind == "floating" and (values.dropna() % 1).any():
                is_possible = values.nunique() <= min(_MOST_FRACTIONAL_CODES, len(values) / 2)
            else:
                is_possible = kind in ("integer", "floating", "boolean")
            if is_possible and values.count():
                found[name] = self._reader.readings(name, Expected("text"))[0].values
        return found

    def with_codes(self, codes: Mapping[Hashable, pd.Series[Any]]) -> Candidates:
        """With these columns settled as text."""
        if not codes:
            return self
        settled = copy.copy(self)
        settled.expected, settled.readings = dict(self.expected), dict(self.readings)
        for name, values in codes.items():
            settled.expected[name] = replace(self.expected[name], kind="text", levels_are_certain=True)
            settled.readings[name] = [Reading(values, "as text, as the model knows it")]
        return settled


def expectations(model: Model, reader: Reader, names: Sequence[Hashable]) -> dict[Hashable, Expected]:
    by_position = model.names is None and model.width == len(names)
    by_name = {name_key(name): each for name, each in model.columns.items() if isinstance(name, str)}
    found = {
        name: (model.columns.get(place) if by_position else model.columns.get(str(name)))
        or by_name.get(name_key(name))
        or Expected()
        for place, name in enumerate(names)
    }
    for name, levels in zip(
        _placed(model.unplaced_levels, reader, names), model.unplaced_levels, strict=True
    ):
        found[name] = Expected(categorical=True, levels=levels, levels_are_certain=True)
    return found


def _placed(lists: Sequence[Sequence[object]], reader: Reader, names: Sequence[Hashable]) -> list[Hashable]:
    """The column of each list of levels. The model says only that they are in the columns' order."""
    if not lists:
        return []
    cells = [reader.frame[name][:1000].dropna().astype(str) for name in names]
    keys = [each[each != ""].map(loosely) for each in cells]
    fits = []
    for levels in lists:
        places = [at for at, each in enumerate(keys) if each.isin(set(map(loosely, levels))).mean() > 0.9]
        fits.append([at for at in places if reader.is_category(names[at])] or places)
    earliest = _first_rising(fits)
    latest = [-at for at in _first_rising([[-at for at in each] for each in fits[::-1]])][::-1]
    if earliest != latest or len(earliest) < len(lists):
        unsure = [names[at] for at in sorted(set(earliest) ^ set(latest))] or names
        raise DqtestError(
            f"The model takes categories, and does not say in which of {listing(unsure)}.",
            "Name them, as in --types COL=category, and check that they hold the training data's levels.",
        )
    return [names[at] for at in earliest]


def _first_rising(options: Sequence[Sequence[int]]) -> list[int]:
    """The lowest of each list that is above the one before, where there is one."""
    chosen: list[int] = []
    for each in options:
        chosen += sorted(at for at in each if not chosen or at > chosen[-1])[:1]
    return chosen
