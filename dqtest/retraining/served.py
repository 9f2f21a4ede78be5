"""The test rows of every cleaning, laid out so that a model scores each distinct row once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dqtest.arrays import Array, Mask, is_first
from dqtest.metrics.predictions import Predictions
from dqtest.retraining.problem import Problem
from dqtest.retraining.variants import Side
from dqtest.system.failures import Failure

Predict = Callable[[pd.DataFrame], Predictions | Failure]

_ROWS_PER_CALL = 50_000


@dataclass(frozen=True)
class _Batch:
    """Distinct rows that can share a frame: they are the units from `start` on."""

    frame: pd.DataFrame
    start: int
    sides: list[Side]


@dataclass(frozen=True)
class Answers:
    predictions: Predictions  # by unit
    failures: dict[Side, Failure]


class Served:
    """A unit is one version of one test row. `at[cleaning, row]` is the unit, or -1 for a dropped row."""

    def __init__(self, problem: Problem, raw: Side, sides: Sequence[Side], shared: bool) -> None:
        self._problem, self.sides, self.raw = problem, sides, raw
        alike: dict[Hashable, list[Side]] = {}
        for side in dict.fromkeys(sides):
            # A frame with gaps goes alone, since many models refuse it.
            alike.setdefault((side.layout, side.frame.isna().any(axis=None)) if shared else side, []).append(
                side
            )
        self._batches: list[_Batch] = []
        self._units: dict[Side, Array] = {}
        truths: list[Array] = []
        for members in alike.values():
            truths += self._add(members, start=sum(map(len, truths)))
        self.truth = np.concatenate(truths)
        self.row_of = np.concatenate([raw.frame.index.get_indexer(it.frame.index) for it in self._batches])
        self.at = np.full((len(sides), len(raw.frame)), -1)
        for place, side in enumerate(sides):
            self.at[place, self.row_of[self._units[side]]] = self._units[side]
        self.kept: Mask = self.at >= 0
        self.members = as_members([self._units[side] for side in sides], len(self.truth))
        self.keepers = as_members([np.flatnonzero(each) for each in self.kept], len(raw.frame))

    def answers(self, predict: Predict, stock: bool) -> Answers | None:
        """None if the model may look across rows, so that it has to get each test set as it is."""
        answers = Answers(self._problem.unanswered(len(self.truth)), {})
        for batch in (each for each in self._batches if len(each.frame)):
            alone = len(batch.sides) == 1
            stride = len(batch.frame) if alone else _ROWS_PER_CALL
            failure = None
            for first in range(0, len(batch.frame), stride):
                part = batch.frame[first : first + stride]
                failure = failure or _store(
                    predict(part), answers, batch.start + first + np.arange(len(part))
                )
            if alone:
                answers.failures.update(dict.fromkeys(batch.sides, failure) if failure else {})
            elif not stock and (failure or not self._holds(predict, batch, answers.predictions)):
                return None
            elif failure:
                for side in (each for each in batch.sides if len(each.frame)):
                    if failure := _store(predict(side.frame), answers, self._units[side]):
                        answers.failures[side] = failure
        return answers

    def _add(self, sides: list[Side], start: int) -> list[Array]:
        codes = pd.factorize(np.concatenate([side.hashes for side in sides]))[0]
        is_new = is_first(codes)
        ends = np.cumsum([len(side.frame) for side in sides])[:-1]
        self._units |= dict(zip(sides, np.split(start + codes, ends), strict=True))
        news = list(zip(sides, np.split(is_new, ends), strict=True))
        self._batches.append(_Batch(pd.concat([side.frame[new] for side, new in news]), start, sides))
        return [side.truth[new] for side, new in news]

    def _holds(self, predict: Predict, batch: _Batch, predictions: Predictions) -> bool:
        spread = 0.0 if self._problem.classes else float(self.truth.std())
        for side in {batch.sides[at] for at in (0, len(batch.sides) // 2, -1)}:
            alone = predict(side.frame)
            if isinstance(alone, Failure) or not alone.agree_with(predictions[self._units[side]], spread):
                return False
        return True


def as_members(sets: Sequence[Array], width: int) -> csr_array:
    """A row for each set, with a 1 for each of its members."""
    ends = np.cumsum([0, *map(len, sets)])
    return csr_array((np.ones(ends[-1]), np.concatenate(sets), ends), shape=(len(sets), width))


def _store(found: Predictions | Failure, answers: Answers, units: Array) -> Failure | None:
    if isinstance(found, Failure):
        return found
    into = answers.predictions
    into.values[units], into.kept[units], into.scores[units] = found.values, found.kept, found.scores
    return None
