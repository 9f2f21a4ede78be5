"""One split under every cleaning. A step runs once for each distinct input, whichever chains it is in."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import clone

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import Cleaner, numbered
from dqtest.cleaning.duplicates import DropDuplicates
from dqtest.cleaning.gaps import DeleteRows, DiscardColumns
from dqtest.cleaning.outliers import Outliers
from dqtest.cleaning.profile import gaps_in
from dqtest.retraining.problem import Problem
from dqtest.system.cleaners import Recipe
from dqtest.table.edits import same_cells, with_columns
from dqtest.table.fingerprints import cell_hashes, mixed


@dataclass(frozen=True, eq=False)
class Side:
    """Rows to train or to test on. The frame's index has their places in the problem."""

    frame: pd.DataFrame
    truth: Array

    @classmethod
    def of(cls, problem: Problem, rows: Array) -> Side:
        return cls(problem.frame.take(rows), problem.truth[rows])

    @cached_property
    def gappy(self) -> list[Hashable]:
        return [name for name, values in self.frame.items() if gaps_in(values).any()]

    @property
    def rows(self) -> Array:
        return self.frame.index.to_numpy()

    @cached_property
    def layout(self) -> str:
        kinds = [
            (name, str(it), list(getattr(it, "categories", ()))) for name, it in self.frame.dtypes.items()
        ]
        return repr(kinds)

    @cached_property
    def cells(self) -> dict[Hashable, Array]:
        return {name: cell_hashes(values) for name, values in self.frame.items()}

    @cached_property
    def hashes(self) -> Array:
        """Equal for the same row with the same cells and truth."""
        return mixed([*map(pd.util.hash_array, (self.rows, self.truth)), *self.cells.values()])

    @cached_property
    def digest(self) -> bytes:
        return hashlib.blake2b(self.layout.encode() + self.hashes.tobytes()).digest()


@dataclass(frozen=True)
class Variant:
    train: Side
    test: Side
    blanks: tuple[Cleaner, ...] = ()  # they hide columns that a model trained on this never saw
    merged: frozenset[int] = frozenset()  # test rows that were dropped as copies, and so are not lost


class Variants:
    """Sides that are equal come out as the same object."""

    def __init__(self, problem: Problem, keeps_test_rows: bool = False) -> None:
        self._problem, self._keeps_test_rows = problem, keeps_test_rows
        self._sides: dict[bytes, Side] = {}
        self._done: dict[Hashable, tuple[Side, Side, Cleaner]] = {}

    def steps_of(self, recipe: Recipe) -> Sequence[Cleaner]:
        problem = self._problem
        return recipe.chain(dict.fromkeys([*problem.frame, *problem.context]), problem.coded).steps

    def under(self, recipe: Recipe, raw: Variant) -> Variant:
        try:
            return self.after(self.steps_of(recipe), raw)
        except (Exception, SystemExit) as error:
            raise recipe.failed(error, self._problem.failures) from error

    def after(self, steps: Sequence[Cleaner], variant: Variant) -> Variant:
        variant = replace(variant, train=self._once(variant.train), test=self._once(variant.test))
        for step in steps:
            key = (variant.train, variant.test, _identity(step))
            if key not in self._done:
                self._done[key] = self._apply(step, variant)
            train, test, fitted = self._done[key]
            blanks = variant.blanks + (fitted,) * isinstance(fitted, DiscardColumns)
            merged = (
                np.setdiff1d(variant.test.rows, test.rows).tolist()
                if isinstance(step, DropDuplicates)
                else []
            )
            variant = Variant(train, test, blanks, variant.merged.union(merged))
        return variant

    def _apply(self, step: Cleaner, variant: Variant) -> tuple[Side, Side, Cleaner]:
        problem, fitted, sides = self._problem, clone(step), (variant.train, variant.test)
        if not len(variant.train.frame):  # there is nothing to learn from, and nothing will be trained
            return *sides, step
        key = [it for it in step.key if it not in sides[0].frame] if isinstance(step, DropDuplicates) else []
        frames = [
            numbered(with_columns(it.frame, {name: problem.context[name][it.rows] for name in key}))
            for it in sides
        ]
        train, test = (
            Side(frame.drop(columns=key).set_axis(side.frame.index[frame.index]), side.truth[frame.index])
            for side, frame in zip(
                sides, self._both(fitted, frames[0], frames[1], sides[0].truth), strict=True
            )
        )
        if problem.options.clean_target and isinstance(step, Outliers) and problem.classes is None:
            targets = self._both(clone(step), pd.DataFrame(train.truth), pd.DataFrame(test.truth), None)
            train, test = (
                replace(side, truth=it[0].to_numpy()) for side, it in zip((train, test), targets, strict=True)
            )
        return self._once(train), self._once(test), fitted

    def _both(
        self, step: Cleaner, train: pd.DataFrame, test: pd.DataFrame, truth: Array | None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        classes = self._problem.classes
        train = step.fit_transform(
            train, truth if classes is None or truth is None else classes.labels[truth]
        )
        if not len(test) or (self._keeps_test_rows and isinstance(step, DeleteRows | DropDuplicates)):
            return train, test
        is_own = self._problem.options.statistics == "own"
        return train, clone(step).fit_transform(test) if is_own else step.transform(test)

    def _once(self, side: Side) -> Side:
        return self._sides.setdefault(side.digest, side)


def _identity(step: Cleaner) -> Hashable:
    settings = step.get_params(deep=False).items()
    plain = (str, int, float, tuple, type(None))
    return type(step), *((name, it if isinstance(it, plain) else id(it)) for name, it in settings)


def touched(raw: Side, cleaned: Side) -> tuple[Array, Array]:
    """Which of the raw rows have a changed cell, and which are dropped."""
    places, changed = raw.frame.index.get_indexer(cleaned.frame.index), np.zeros(len(raw.frame), dtype=bool)
    differs = raw.truth[places] != cleaned.truth
    for name, cells in raw.cells.items():
        if name not in cleaned.cells:
            differs = differs | True
        elif raw.frame[name].dtype == cleaned.frame[name].dtype:
            differs |= cells[places] != cleaned.cells[name]
        else:
            differs |= ~same_cells(raw.frame[name].take(places), cleaned.frame[name])
    changed[places] = differs
    return changed, ~raw.frame.index.isin(cleaned.frame.index)
