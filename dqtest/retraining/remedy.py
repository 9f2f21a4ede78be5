"""Would training with gaps in a column make the model bear them?"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from dqtest.arrays import Array, finite, ratio
from dqtest.corruptions.any_column import missing
from dqtest.errors import NotApplicable
from dqtest.results.records import Scenario
from dqtest.results.routes import Remedy
from dqtest.results.trials import interval_of
from dqtest.retraining.fold import BLOCKS, Fold
from dqtest.retraining.problem import Problem
from dqtest.retraining.splits import Split
from dqtest.retraining.striking import Strike, Striker
from dqtest.retraining.trainer import Trainer
from dqtest.retraining.variants import Side
from dqtest.system.failures import Failure

REPEATS = 3
LEAST_RATE, MOST_RATE = 0.1, 0.3


class Remedies:
    def __init__(self, problem: Problem, trainer: Trainer, split: Split) -> None:
        self._problem, self._trainer = problem, trainer
        self._train, self._fold = Side.of(problem, split.train), Fold(problem, split.test, BLOCKS)
        self._in_training = Striker(problem, self._train, "train", 0)
        self._in_serving = Striker(problem, self._fold.side, "test", 0)
        # Against a refit, not the audited model: that may have had other rows or settings.
        self._plain = cache(lambda repeat: trainer.attempt(self._train, repeat))

    def try_out(self, scenario: Scenario) -> Remedy:
        """The gaps in training are at random, since nobody knows beforehand which rows will have them."""
        names = (self._problem.table.column(scenario.columns[0]).name,)
        remedy = Remedy(trained_at=float(np.clip(scenario.rate, LEAST_RATE, MOST_RATE)))
        fault = Strike(missing.name, missing, None, scenario.mechanism, names, scenario.rate)
        lesson = Strike(missing.name, missing, None, "mcar", names, remedy.trained_at)
        try:
            self._in_serving.require(fault)
        except NotApplicable as reason:
            remedy.reason = str(reason)
            return remedy
        scores: list[list[Array | Failure]] = []
        for repeat in range(REPEATS):
            struck = self._in_serving.struck(fault, repeat, names)
            taught = self._trainer.attempt(self._in_training.struck(lesson, repeat, names), repeat)
            systems = self._plain(repeat * self._trainer.is_random), taught
            scores.append(
                [self._fold.score(system, side) for system in systems for side in (self._fold.side, struck)]
            )
        base, before, clean, after = (_main(each) for each in zip(*scores, strict=True))
        if failure := next((it for it in (base, clean, after) if isinstance(it, Failure)), None):
            remedy.reason = failure.reason
            return remedy

        def loss(found: Any) -> tuple[float | None, list[float] | None]:
            scorer = self._problem.scorer
            draws = (
                ratio(scorer.direction * (base - found), np.abs(base - scorer.constant).mean(axis=0)) + 0.0
            )
            return finite(draws[:, 0].mean()), interval_of(draws)

        remedy.loss_before = None if isinstance(before, Failure) else loss(before)[0]
        (remedy.loss, remedy.interval), (remedy.clean_loss, remedy.clean_interval) = loss(after), loss(clean)
        return remedy


def _main(by_repeat: Sequence[Array | Failure]) -> Any:
    failure = next((each for each in by_repeat if isinstance(each, Failure)), None)
    return failure or np.array(by_repeat)[:, 0]
