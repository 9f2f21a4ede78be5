"""One model in a study: which gaps it takes, its tuning, and its ranking of the columns.

All of this sees the training rows only.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from dqtest.arrays import Array, generator, ratio
from dqtest.cleaning.cleaner import with_columns
from dqtest.cleaning.gaps import DiscardColumns, Fill
from dqtest.errors import DqtestError
from dqtest.retraining.fold import Fold, cross_folds
from dqtest.retraining.once import Once
from dqtest.retraining.problem import Problem
from dqtest.retraining.trainer import Trainer
from dqtest.retraining.trial import takes
from dqtest.retraining.variants import Side, Variant, Variants
from dqtest.system.failures import Failure

Runner = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]

TUNING_FOLDS, RANKING_FOLDS = 5, 4
_ENOUGH_TO_RANK = 500  # validation rows; a smaller table uses more folds


class Subject:
    def __init__(self, problem: Problem, trainer: Trainer, train: Side) -> None:
        self._problem, self.trainer, self._train = problem, trainer, train
        self.name = trainer.learner.name
        self.settings: dict[str, Any] = {}
        self.ranked: list[Hashable] = list(train.frame.columns)
        self.errors = np.full(len(self.ranked), np.nan)  # without each column, by rank
        self._accepts: Once[bool] = Once()
        self.takes_any_gaps = takes(trainer, train, list(train.frame.columns))
        self.needs_filling = not self.accepts(train.gappy)
        folds = cross_folds(problem, train.rows, RANKING_FOLDS)[::-1]
        self._ranking_folds = folds[: -(-_ENOUGH_TO_RANK * RANKING_FOLDS // len(train.rows))]

    @property
    def importance_ratio(self) -> float:
        return float(ratio(np.nanmax(self.errors), np.nanmin(self.errors)))

    def accepts(self, gaps_in: Sequence[Hashable]) -> bool:
        names = tuple(name for name in self._train.frame.columns if name in gaps_in)
        if self.takes_any_gaps or not names:
            return True
        return self._accepts.get(names, lambda: takes(self.trainer, self._train, names))

    def usable(self, variants: Variants, variant: Variant) -> Variant:
        """Gaps that are left, and that the model would refuse, get the naive treatment."""
        if self.accepts([*variant.train.gappy, *variant.test.gappy]):
            return variant
        return variants.after([Fill("naive", categorical=tuple(self._problem.coded))], variant)

    def candidates(self, count: int) -> list[dict[str, Any]]:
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

    def tune(self, count: int, run: Runner) -> None:
        if not (candidates := self.candidates(count)):
            return
        folds = self._prepared(cross_folds(self._problem, self._train.rows, TUNING_FOLDS))

        def score(task: tuple[dict[str, Any], tuple[Variant, Fold]]) -> Array:
            settings, (variant, fold) = task
            system = self.trainer.attempt(variant.train, settings=settings)
            return _main_and_error(fold.score(system, variant.test))

        scores = np.array(run(score, [(settings, fold) for settings in candidates for fold in folds]))
        means = self._problem.scorer.direction * scores[:, 0].reshape(len(candidates), -1).mean(axis=1)
        self.settings = candidates[int(np.nan_to_num(means, nan=-np.inf).argmax())]

    def rank(self, ranking: str, run: Runner) -> None:
        folds, names = self._prepared(self._ranking_folds), self.ranked
        systems = {}
        if ranking == "permutation":
            fitted = run(lambda fold: self.trainer.attempt(fold[0].train, settings=self.settings), folds)
            systems = {fold: system for (_, fold), system in zip(folds, fitted, strict=True)}

        def score(task: tuple[Hashable, tuple[Variant, Fold]]) -> Array:
            name, (variant, fold) = task
            if systems:
                return _main_and_error(fold.score(systems[fold], _shuffled(variant.test, name)))
            blank = DiscardColumns([name], blank=True).fit(variant.train.frame[[name]])
            train, test = (
                replace(it, frame=blank.transform(it.frame)) for it in (variant.train, variant.test)
            )
            return _main_and_error(fold.score(self.trainer.attempt(train, settings=self.settings), test))

        scores = np.array(run(score, [(name, fold) for name in names for fold in folds]))
        main, errors = scores.reshape(len(names), len(folds), 2).mean(axis=1).T
        # A column without which nothing can be trained matters most.
        order = np.argsort(np.nan_to_num(self._problem.scorer.direction * main, nan=-np.inf), kind="stable")
        self.ranked, self.errors = [names[each] for each in order], errors[order]

    def _prepared(self, folds: Sequence[tuple[Side, Fold]]) -> list[tuple[Variant, Fold]]:
        variants = Variants(self._problem, keeps_test_rows=True)
        return [(self.usable(variants, Variant(train, fold.side)), fold) for train, fold in folds]


def _main_and_error(scores: Array | Failure) -> Array:
    return np.full(2, np.nan) if isinstance(scores, Failure) else scores[[0, -1], 0]


def _shuffled(side: Side, name: Hashable) -> Side:
    values = side.frame[name]
    shuffled = values.take(generator("importance", str(name)).permutation(len(values))).set_axis(values.index)
    return replace(side, frame=with_columns(side.frame, {name: shuffled}))
