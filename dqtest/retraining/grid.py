"""Every model under every training cleaning, tested under every test cleaning, in every split."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product

import numpy as np
import pandas as pd

from dqtest.arrays import Array, ratio
from dqtest.execution.board import Task
from dqtest.execution.cache import Numbers
from dqtest.execution.digests import key_from
from dqtest.execution.once import Latest
from dqtest.execution.runner import Runner
from dqtest.metrics.predictions import Predictions
from dqtest.results.grid import Grid
from dqtest.retraining.distances import Bins
from dqtest.retraining.problem import Problem
from dqtest.retraining.scoring import Scoring
from dqtest.retraining.served import Served
from dqtest.retraining.splits import Split, overlap
from dqtest.retraining.trainer import Trainer
from dqtest.retraining.variants import Side, Variant, Variants, touched
from dqtest.system.cleaners import Recipe
from dqtest.system.failures import Failure
from dqtest.system.system import System

_FEW_SETS = 6  # up to this many, checking that a model's answers can be shared costs more than it saves


class Cleaned:
    """One split under every cleaning."""

    def __init__(self, problem: Problem, split: Split, recipes: Sequence[Recipe]) -> None:
        self._problem, variants = problem, Variants(problem)
        self.raw = Variant(Side.of(problem, split.train), Side.of(problem, split.test))
        self.variants = [variants.under(each, self.raw) for each in recipes]
        self.tests = [each.test for each in self.variants]
        self.merged = np.array([self.raw.test.frame.index.isin(each.merged) for each in self.variants])
        self.shared = Served(problem, self.raw.test, self.tests, shared=True)

    @cached_property
    def apart(self) -> Served:
        return Served(self._problem, self.raw.test, self.tests, shared=False)

    def twins(self, place: int) -> list[int]:
        """The cleanings that give the same model as this one."""
        own = self.variants[place]
        return [at for at, it in enumerate(self.variants) if (it.train, it.blanks) == (own.train, own.blanks)]

    def score(self, system: System, variant: Variant) -> tuple[Scoring, list[Failure | None]]:
        def predict(frame: pd.DataFrame) -> Predictions | Failure:
            for blank in variant.blanks:
                frame = blank.transform(frame) if set(blank.columns_) <= set(frame) else frame
            return system.predict(frame)

        served = self.shared if system.stock or len(set(self.tests)) > _FEW_SETS else self.apart
        if (answers := served.answers(predict, system.stock)) is None:
            served, answers = self.apart, self.apart.answers(predict, system.stock)
        assert answers is not None
        return Scoring(self._problem, served, answers), [answers.failures.get(it) for it in self.tests]


@dataclass(frozen=True)
class _Cleanings:
    """What the cleanings do to one split."""

    distances: Numbers
    common: float
    trained_on: Numbers
    touched: Numbers


@dataclass(frozen=True)
class _Fit:
    """One model on one training set, which stands for all the `twins` that give that set."""

    twins: list[int]
    untrained: str | None = None
    scores: list[dict[str, Numbers]] = field(default_factory=list)  # for each twin
    crashes: list[str | None] = field(default_factory=list)  # for each test cleaning


class GridRun:
    def __init__(
        self, problem: Problem, trainers: Sequence[Trainer], recipes: Sequence[Recipe], splits: list[Split]
    ) -> None:
        self._problem, self._trainers, self._recipes, self._splits = problem, trainers, recipes, splits
        self._bins = Bins(problem)
        self._latest: Latest[Cleaned] = Latest()

    def run(self, runner: Runner) -> Grid:
        fits = list(product(range(len(self._trainers)), range(len(self._recipes))))
        tasks: list[Task[_Cleanings | _Fit]] = []
        for split, rows in enumerate(self._splits):
            digest = self._problem.digest and key_from(
                self._problem.digest, *(it.digest for it in self._recipes), about=rows
            )
            tasks.append(Task(partial(self.describe, split), digest, split, peers="cleanings"))
            tasks += [
                Task(
                    partial(self.fit, split, model, train),
                    key_from(digest, self._trainers[model].digest, about=train),
                    split,
                    peers=(model, train),
                )
                for model, train in fits
            ]
        results, grid = iter(runner.run(tasks, _Cleanings | _Fit, "Training")), self._empty_grid()
        for split in range(len(self._splits)):
            cleanings = next(results)
            assert isinstance(cleanings, _Cleanings)
            grid.distances += cleanings.distances / len(self._splits)
            grid.common[split] = cleanings.common
            grid.trained_on[:, split], grid.touched[:, split] = cleanings.trained_on, cleanings.touched
            for (model, train), fit in zip(fits, results, strict=False):
                assert isinstance(fit, _Fit)
                grid.fitted[model, train, split] = bool(fit.scores)
                grid.untrained |= {(model, each, split): fit.untrained for each in fit.twins if fit.untrained}
                for twin, scores in zip(fit.twins, fit.scores, strict=False):
                    grid.store(model, twin, split, scores)
                    grid.crashes |= {
                        (model, twin, test, split): it for test, it in enumerate(fit.crashes) if it
                    }
        return grid

    def describe(self, split: int) -> _Cleanings:
        cleaned = self._cleaned(split)
        trains, groups = (
            [each.train for each in cleaned.variants],
            self._problem.groups[cleaned.raw.test.rows],
        )
        shares = {side: self._shares(touched(cleaned.raw.test, side), groups) for side in set(cleaned.tests)}
        return _Cleanings(
            self._bins.distances(trains, cleaned.tests),
            float(cleaned.shared.kept.all(axis=0).mean()),
            np.array([len(each.frame) / len(cleaned.raw.train.frame) for each in trains]),
            np.array([shares[side] for side in cleaned.tests]),
        )

    def fit(self, split: int, model: int, train: int) -> _Fit:
        cleaned = self._cleaned(split)
        twins, variant = cleaned.twins(train), cleaned.variants[train]
        if train != twins[0]:
            return _Fit([])
        system = self._trainers[model].attempt(variant.train)
        if isinstance(system, Failure):
            return _Fit(twins, system.reason)
        scoring, failures = cleaned.score(system, variant)
        own = scoring.on_their_own()
        scores = [own | scoring.against(twin, cleaned.merged) for twin in twins]
        return _Fit(twins, None, scores, [each.reason if each else None for each in failures])

    def _cleaned(self, split: int) -> Cleaned:
        return self._latest.get(split, lambda: Cleaned(self._problem, self._splits[split], self._recipes))

    def _empty_grid(self) -> Grid:
        models, cleaners = (
            [each.learner.name for each in self._trainers],
            [each.name for each in self._recipes],
        )
        return Grid.empty(
            models,
            cleaners,
            len(self._splits),
            self._problem.group_names,
            self._bins.names,
            overlap(self._splits),
        )

    def _shares(self, masks: Sequence[Array], groups: Array) -> Array:
        size = len(self._problem.group_names)
        rows = np.bincount(groups, minlength=size)
        return np.array([[it.mean(), *ratio(np.bincount(groups, it, size), rows)[:size]] for it in masks])
