"""The cleaners that the user named, loaded; and a cleaner in front of a model."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from dqtest.cleaning.chain import Chain
from dqtest.cleaning.cleaner import Cleaner, numbered
from dqtest.cleaning.gaps import DiscardColumns
from dqtest.cleaning.names import CATALOGUE, make_cleaner, parts_of, with_ranges_written_out
from dqtest.cleaning.own import Own
from dqtest.errors import DqtestError
from dqtest.execution.digests import digest_of
from dqtest.options import Options
from dqtest.system.calling import Answer, Predict, ask
from dqtest.system.code import is_reference
from dqtest.system.failures import FailureReader
from dqtest.system.loading import load, name_of
from dqtest.table.names import find_column

MAX_CLEANERS = 200


@dataclass(frozen=True)
class Recipe:
    """A chain of cleaners, before it is known which columns it will get."""

    name: str
    steps: str  # the same as the name, unless that is a pipeline's number
    parts: list[Any]
    key: Sequence[Any]
    sketch: Chain  # it shows what kind of steps there are

    @cached_property
    def digest(self) -> str | None:
        return digest_of(self.parts, self.key)

    def chain(self, columns: Iterable[Hashable], coded: Collection[Hashable]) -> Chain:
        names = list(columns)
        uses_key = any(isinstance(each, str) and each == "dedup_key" for each in self.parts)
        try:
            key = [find_column(names, each) for each in self.key if uses_key]
        except DqtestError as error:
            raise DqtestError(
                f"The key {error.unknown_name} is not an input of the model, and an audit cleans only those.",
                "Name inputs with --key, or drop the duplicates in a function of your own.",
            ) from None
        chain = make_cleaner(self.parts, key=key, categorical=coded)
        for step in chain.steps:
            if isinstance(step, DiscardColumns):
                step.blank = True  # the model still takes the column
        return chain

    def failed(self, error: BaseException, failures: FailureReader) -> DqtestError:
        if isinstance(error, DqtestError):
            return error
        fix = "Check its settings, or choose another."
        if any(isinstance(step, Own) for step in self.sketch.steps):
            fix = "It gets a frame of the inputs, and must return one in which the rows keep their index."
        return DqtestError(f"The cleaner {self.name} fails ({failures.read(error).reason}).", fix)


@dataclass(frozen=True)
class Front:
    """What stands before the model. With `refits`, the cleaner is fitted on each batch."""

    cleaner: Cleaner | None = None
    refits: bool = False
    takes: Sequence[Hashable] | None = None  # the model's inputs, where a user's cleaner may return more
    then: Front | None = None  # a second cleaner, between this one and the model

    @property
    def row_wise(self) -> bool:
        own = self.cleaner is None or (self.cleaner.row_wise and not self.refits)
        return own and (self.then is None or self.then.row_wise)

    def clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The index of the result has the positions of its rows."""
        cleaned = numbered(frame)
        if self.cleaner is not None:
            cleaned = (clone(self.cleaner).fit_transform if self.refits else self.cleaner.transform)(cleaned)
        has_more = self.takes and set(self.takes) < set(cleaned.columns)
        return cleaned[list(self.takes)] if has_more and self.takes else cleaned

    def __call__(self, predict: Predict) -> Predict:
        predict = predict if self.then is None else self.then(predict)

        def behind(frame: pd.DataFrame) -> Answer:
            cleaned = self.clean(frame)
            if not len(cleaned):
                return Answer(np.zeros(0), np.arange(0))
            rows = cleaned.index.to_numpy()
            answer = ask(predict, cleaned.set_axis(frame.index[rows]))
            return Answer(answer.values, rows[answer.rows], answer.columns)

        return predict if self.cleaner is None else behind


def load_recipes(given: Sequence[Any], options: Options) -> list[Recipe]:
    wanted = list(dict.fromkeys(with_ranges_written_out(given)))
    if len(wanted) > MAX_CLEANERS:
        raise DqtestError(
            f"There are {len(wanted):,} cleaners, and the limit is {MAX_CLEANERS}.", "Give fewer."
        )
    names = distinct(list(map(chain_name, wanted)))
    return [load_recipe(each, options, name) for each, name in zip(wanted, names, strict=True)]


def load_recipe(given: Any, options: Options, name: str = "") -> Recipe:
    named = parts_of(given, bool(options.key))
    parts = [_loaded(each, options) for each in named]
    sketch = make_cleaner(parts, key=options.key)
    return Recipe(name or chain_name(given), chain_name(named), parts, options.key, sketch)


def require_known_names(given: Sequence[Any], options: Options) -> None:
    """Checks the built-in steps, and loads none of the others."""
    parts = parts_of(
        list(with_ranges_written_out([each for each in given if each is not None])), bool(options.key)
    )
    make_cleaner(
        [it for it in parts if isinstance(it, str) and re.fullmatch(r"\w+(=.*)?", it)], key=options.key
    )


def as_in_production(chain: Chain, frame: pd.DataFrame) -> Chain:
    """A user's transformer that is fitted already stays as it is."""
    for step in (each for each in chain.steps if isinstance(each, Own) and each.remembers):
        step.as_it_is = _is_fitted(step.cleaner, frame)
    return chain


def chain_name(given: Any) -> str:
    if isinstance(given, Chain | list | tuple):
        return "+".join(map(chain_name, given.steps if isinstance(given, Chain) else given)) or "native"
    if isinstance(given, str | int):
        return "+".join(name_of(each.strip()) for each in str(given).split("+"))
    return name_of(given)


def distinct(names: list[str]) -> list[str]:
    """
    >>> distinct(["a", "b", "a"])
    ['a', 'b', 'a 2']
    """
    return [f"{it} {names[: at + 1].count(it)}" if it in names[:at] else it for at, it in enumerate(names)]


def _is_fitted(transformer: Any, frame: pd.DataFrame) -> bool:
    """By scikit-learn's convention; or else if it differs from a new one, and can transform."""
    for part in [transformer, *getattr(transformer, "named_steps", {}).values()]:
        learned = [it for name, it in getattr(part, "__dict__", {}).items() if re.fullmatch("[^_].*_", name)]
        if any(it is not None and not (isinstance(it, dict | list) and not it) for it in learned):
            return True
    with suppress(Exception):
        new = clone(transformer) if hasattr(transformer, "get_params") else type(transformer)()
        if joblib.hash(vars(new)) == joblib.hash(vars(transformer)):
            return False
    with suppress(Exception):
        transformer.transform(frame[:50].copy())
        return True
    return False


def _loaded(part: Any, options: Options) -> Any:
    if isinstance(part, str) and part.startswith("fancyimpute:") and not find_spec("fancyimpute"):
        raise DqtestError("fancyimpute is not installed.", "Run pip install 'dqtest[fancyimpute]'.")
    if isinstance(part, str) and part.partition("=")[0] in CATALOGUE:
        return part
    if isinstance(part, str | os.PathLike) and not is_reference(str(part)) and not Path(part).is_file():
        if Path(part).suffix.isascii() and Path(part).suffix[1:].isalpha():
            raise DqtestError(
                f"There is no cleaner's file at {part}.", "Give a pickled transformer, or file.py:function."
            )
        return str(part)
    return load(part, options, [])
