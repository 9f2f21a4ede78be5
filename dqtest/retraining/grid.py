"""Every model under every training cleaning, tested under every test cleaning, in every split."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from dqtest.arrays import Array, ratio
from dqtest.engine.workers import run_fits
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


class GridRun:
    def __init__(
        self, problem: Problem, trainers: Sequence[Trainer], recipes: Sequence[Recipe], splits: list[Split]
    ) -> None:
        self._problem, self._trainers, self._recipes, self._splits = problem, trainers, recipes, splits
        self._bins, self._lock, self._stop = Bins(problem), threading.Lock(), threading.Event()
        self._cleaned: dict[int, Cleaned] = {}
        self._waiting = [len(trainers) * len(recipes)] * len(splits)
        self._grid = Grid.empty(
            [each.learner.name for each in trainers],
            [each.name for each in recipes],
            len(splits),
            problem.group_names,
            self._bins.names,
            overlap(splits),
        )

    def run(self, jobs: int, progress: Callable[[int, int], None]) -> Grid:
        tasks = list(product(*map(range, (len(self._splits), len(self._trainers), len(self._recipes)))))

        def work(task: tuple[int, ...]) -> None:
            self._train_and_test(*task)
            with self._lock:
                self._waiting[task[0]] -= 1
                if not self._waiting[task[0]]:
                    del self._cleaned[task[0]]
                progress(len(tasks) - sum(self._waiting), len(tasks))

        progress(0, len(tasks))
        run_fits(work, tasks, jobs, self._stop)
        return self._grid

    def _train_and_test(self, split: int, model: int, train: int) -> None:
        with self._lock:
            if split not in self._cleaned:
                self._cleaned[split] = self._clean(split)
        cleaned, grid = self._cleaned[split], self._grid
        twins, variant = cleaned.twins(train), cleaned.variants[train]
        if train != twins[0] or self._stop.is_set():
            return
        system = self._trainers[model].attempt(variant.train)
        if isinstance(system, Failure):
            grid.untrained |= {(model, each, split): system.reason for each in twins}
            return
        grid.fitted[model, train, split] = True
        scoring, failures = cleaned.score(system, variant)
        own = scoring.on_their_own()
        for twin in twins:
            with self._lock:
                grid.store(model, twin, split, own | scoring.against(twin, cleaned.merged))
            grid.crashes |= {(model, twin, test, split): it.reason for test, it in enumerate(failures) if it}

    def _clean(self, split: int) -> Cleaned:
        cleaned, grid = Cleaned(self._problem, self._splits[split], self._recipes), self._grid
        trains = [each.train for each in cleaned.variants]
        grid.distances += self._bins.distances(trains, cleaned.tests) / len(self._splits)
        grid.common[split] = cleaned.shared.kept.all(axis=0).mean()
        grid.trained_on[:, split] = [len(each.frame) / len(cleaned.raw.train.frame) for each in trains]
        groups = self._problem.groups[cleaned.raw.test.rows]
        shares = {side: self._shares(touched(cleaned.raw.test, side), groups) for side in set(cleaned.tests)}
        grid.touched[:, split] = [shares[side] for side in cleaned.tests]
        return cleaned

    def _shares(self, masks: Sequence[Array], groups: Array) -> Array:
        size = len(self._problem.group_names)
        rows = np.bincount(groups, minlength=size)
        return np.array([[it.mean(), *ratio(np.bincount(groups, it, size), rows)[:size]] for it in masks])
