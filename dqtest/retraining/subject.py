"""One model in a study: which gaps it takes, its tuning, and its ranking of the columns.

All of this sees the training rows only.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from dqtest.arrays import Array, generator, ratio
from dqtest.cleaning.gaps import DiscardColumns, Fill
from dqtest.errors import DqtestError
from dqtest.execution.board import Task
from dqtest.execution.digests import key_from
from dqtest.execution.once import Latest, Once
from dqtest.retraining.fold import Fold, cross_folds
from dqtest.retraining.problem import Problem
from dqtest.retraining.trainer import Trainer
from dqtest.retraining.trial import takes
from dqtest.retraining.variants import Side, Variant, Variants
from dqtest.system.failures import Failure
from dqtest.system.system import System
from dqtest.table.edits import with_columns

Settings = dict[str, Any]

TUNING_FOLDS, RANKING_FOLDS = 5, 4
_ENOUGH_TO_RANK = 500  # validation rows; a smaller table uses more folds


class Subject:
    def __init__(self, problem: Problem, trainer: Trainer, train: Side) -> None:
        self._problem, self.trainer, self._train = problem, trainer, train
        self.name = trainer.learner.name
        self.settings: Settings = {}
        self.ranked: list[Hashable] = list(train.frame.columns)
        self.errors = np.full(len(self.ranked), np.nan)  # without each column, by rank
        self._accepts: Once[bool] = Once()
        self._prepared: Once[list[tuple[Variant, Fold]]] = Once()
        self._fitted: Latest[System | Failure] = Latest()
        folds = cross_folds(problem, train.rows, RANKING_FOLDS)[::-1]
        self._ranking_folds = folds[: -(-_ENOUGH_TO_RANK * RANKING_FOLDS // len(train.rows))]

    @cached_property
    def digest(self) -> str | None:
        return key_from(self.trainer.digest, about=self._train.rows)

    @property
    def needs_filling(self) -> bool:
        return not self.accepts(self._train.gappy)

    @property
    def importance_ratio(self) -> float:
        return float(ratio(np.nanmax(self.errors), np.nanmin(self.errors)))

    def takes_any_gaps(self) -> bool:
        return self._accepts.get(None, lambda: takes(self.trainer, self._train, list(self._train.frame)))

    def adopt_what_it_takes(self, takes_any_gaps: bool) -> None:
        self._accepts.get(None, lambda: takes_any_gaps)

    def accepts(self, gaps_in: Sequence[Hashable]) -> bool:
        names = tuple(name for name in self._train.frame.columns if name in gaps_in)
        if not names or self.takes_any_gaps():
            return True
        return self._accepts.get(names, lambda: takes(self.trainer, self._train, names))

    def usable(self, variants: Variants, variant: Variant) -> Variant:
        """Gaps that are left, and that the model would refuse, get the naive treatment."""
        if self.accepts([*variant.train.gappy, *variant.test.gappy]):
            return variant
        return variants.after([Fill("naive", categorical=tuple(self._problem.coded))], variant)

    def candidates(self, count: int) -> list[Settings]:
        """The first is the model as it was given."""
        space = dict(self.trainer.learner.space)
        if count and not space:
            raise DqtestError(
                f"There is no search space for {self.name}.", "Tune it yourself, or leave out --tune."
            )
        count, seed = min(count, len(ParameterGrid(space))), self._problem.options.seed % 2**32
        return [{}, *ParameterSampler(space, count, random_state=seed)] if count else []

    def fits_to_prepare(self, tune: int, ranking: str) -> int:
        per_fold = len(self.ranked) if ranking == "leave_out" else 1
        return len(self.candidates(tune)) * TUNING_FOLDS + per_fold * len(self._ranking_folds)

    def tuning(self, count: int) -> list[Task[list[float]]]:
        tries = [(it, at) for it in self.candidates(count) for at in range(len(self._folds("tuning")))]
        return [
            Task(partial(self.try_out, *each), key_from(self.digest, about=("tuning", each)), peers=self)
            for each in tries
        ]

    def adopt_the_best(self, count: int, scores: Sequence[list[float]]) -> None:
        if candidates := self.candidates(count):
            main = np.array(scores)[:, 0].reshape(len(candidates), -1)
            means = self._problem.scorer.direction * main.mean(axis=1)
            self.settings = candidates[int(np.nan_to_num(means, nan=-np.inf).argmax())]

    def ranking(self, how: str) -> list[Task[list[float]]]:
        work = self.with_shuffled if how == "permutation" else self.without
        return [
            Task(
                partial(work, name, self.settings, fold),
                key_from(self.digest, about=(how, name, self.settings, fold)),
                group=(self, fold) if how == "permutation" else None,
                peers=self,
            )
            for name in self.ranked
            for fold in range(len(self._ranking_folds))
        ]

    def adopt_the_ranking(self, scores: Sequence[list[float]]) -> None:
        main, errors = np.reshape(scores, (len(self.ranked), -1, 2)).mean(axis=1).T
        # A column without which nothing can be trained matters most.
        order = np.argsort(np.nan_to_num(self._problem.scorer.direction * main, nan=-np.inf), kind="stable")
        self.ranked, self.errors = [self.ranked[each] for each in order], errors[order]

    def try_out(self, settings: Settings, place: int) -> list[float]:
        variant, fold = self._folds("tuning")[place]
        return _main_and_error(
            fold.score(self.trainer.attempt(variant.train, settings=settings), variant.test)
        )

    def with_shuffled(self, name: Hashable, settings: Settings, place: int) -> list[float]:
        variant, fold = self._folds("ranking")[place]
        system = self._fitted.get(place, lambda: self.trainer.attempt(variant.train, settings=settings))
        return _main_and_error(fold.score(system, _shuffled(variant.test, name)))

    def without(self, name: Hashable, settings: Settings, place: int) -> list[float]:
        variant, fold = self._folds("ranking")[place]
        blank = DiscardColumns([name], blank=True).fit(variant.train.frame[[name]])
        train, test = (replace(it, frame=blank.transform(it.frame)) for it in (variant.train, variant.test))
        return _main_and_error(fold.score(self.trainer.attempt(train, settings=settings), test))

    def _folds(self, purpose: str) -> list[tuple[Variant, Fold]]:
        def prepare() -> list[tuple[Variant, Fold]]:
            folds = self._ranking_folds
            if purpose == "tuning":
                folds = cross_folds(self._problem, self._train.rows, TUNING_FOLDS)
            variants = Variants(self._problem, keeps_test_rows=True)
            return [(self.usable(variants, Variant(train, fold.side)), fold) for train, fold in folds]

        return self._prepared.get(purpose, prepare)


def _main_and_error(scores: Array | Failure) -> list[float]:
    return [np.nan, np.nan] if isinstance(scores, Failure) else [float(scores[at, 0]) for at in (0, -1)]


def _shuffled(side: Side, name: Hashable) -> Side:
    values = side.frame[name]
    shuffled = values.take(generator("importance", str(name)).permutation(len(values))).set_axis(values.index)
    return replace(side, frame=with_columns(side.frame, {name: shuffled}))
