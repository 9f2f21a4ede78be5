"""The small matrix, study and remedies of `audit --retrain`. They fit copies on --train."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.execution.runner import Watcher
from dqtest.experiments.mismatch import measure_matrix, usual_recipes
from dqtest.experiments.study import Studying
from dqtest.options import Options
from dqtest.preflight.baseline import Baseline
from dqtest.results.matrix_records import Mismatch
from dqtest.results.records import Finding, Scenario
from dqtest.results.study_records import Study
from dqtest.retraining.plan import Plan
from dqtest.retraining.reading import stacked_problem
from dqtest.retraining.remedy import Remedies
from dqtest.retraining.splits import Split, given_splits
from dqtest.retraining.trainer import Trainer
from dqtest.system.cleaners import load_recipes
from dqtest.system.learners import behind, learner_of
from dqtest.system.loading import load

SPLITS = 5
MOST_REMEDIES = 5
SMALL_STUDY = {"mechanisms": ("mcar",), "column_shares": (0.25,), "rates": (0.3,), "repeats": 3}


class Retraining:
    """Making it refuses what cannot be retrained, before the audit's own work."""

    def __init__(self, model: str, data: str, baseline: Baseline, options: Options, watcher: Watcher) -> None:
        self._watcher = watcher
        options = replace(options, time=None, driver=None, columns=(), task=baseline.system.task.name)
        learner = learner_of(baseline.loaded, model, load(options.fit, options, []), options)
        makes_inputs = baseline.front.takes and set(baseline.front.takes) != set(baseline.table.frame)
        self._learners = [behind(baseline.front, learner) if makes_inputs else learner]
        self._problem = problem = stacked_problem(self._learners[0], baseline, options)
        named = [*[options.cleaner] * (options.cleaner is not None and not makes_inputs), *options.cleaners]
        self._recipes = load_recipes(named, options)
        if len(self._recipes) < 2:
            self._recipes = usual_recipes(problem, self._learners, watcher, small=True, named=named)
        rows, training_rows = problem.table.rows, problem.table.rows - baseline.table.rows
        self._splits = given_splits(training_rows, baseline.table, options.splits or SPLITS, options.seed)
        small = replace(options, **SMALL_STUDY, ranking="permutation", stated=frozenset(SMALL_STUDY))  # type: ignore[arg-type]
        whole = Split(np.arange(training_rows), np.arange(training_rows, rows))
        self._studying = Studying([(data, problem, whole)], self._learners, Plan.of(small))
        self._studying.require_references()
        system = learner if baseline.front.cleaner is None else behind(baseline.front, learner)
        self._remedies = Remedies(problem, Trainer(system, problem, alone=True), whole)

    def add_remedies(self, findings: Sequence[Finding], scenarios: Sequence[Scenario]) -> None:
        by_id = {each.id: each for each in scenarios if each.mechanism != WORST_CASE}
        harmful = [
            it
            for it in findings
            if it.corruption == "missing" and it.outcome.is_harmful and it.scenario in by_id
        ]
        for each in harmful[:MOST_REMEDIES]:
            each.remedy = self._remedies.try_out(by_id[each.scenario])

    def run(self) -> tuple[Mismatch, Study]:
        matrix = measure_matrix(self._problem, self._learners, self._recipes, self._splits, self._watcher)
        return matrix, self._studying.run(self._watcher)
