"""Trains a model on one side, and scores it on the other."""

from __future__ import annotations

import numpy as np

from dqtest.arrays import Array, generator
from dqtest.retraining.problem import Problem
from dqtest.retraining.scoring import Measure
from dqtest.retraining.served import as_members
from dqtest.retraining.variants import Side
from dqtest.system.failures import Failure
from dqtest.system.system import System
from dqtest.table.blocks import Blocks

BLOCKS = 20


class Fold:
    """Rows to score on. A score is [measure, all rows and then each block left out]."""

    def __init__(self, problem: Problem, rows: Array, blocks: int = 0) -> None:
        self._problem, self.side = problem, Side.of(problem, rows)
        self.measures = [*dict.fromkeys([problem.metric.name, *problem.scorer.tally.names]), "error"]
        entities = problem.table.entities and problem.table.entities.take(rows)
        dealt = Blocks(problem.options.seed, len(rows), entities, most=blocks)
        left_out = range(-1, dealt.count if blocks else 0)
        self._members = as_members([np.flatnonzero(dealt.of_rows != block) for block in left_out], len(rows))

    def score(self, system: System | Failure, side: Side) -> Array | Failure:
        """`side` has this fold's rows, in any state."""
        answers = system if isinstance(system, Failure) else system.predict(side.frame)
        if isinstance(answers, Failure):
            return answers
        if (lost := len(self.side.frame) - answers.kept.sum()) > 0:
            return Failure(f"{lost:,} test rows get no answer, so its scores would not compare")
        measure, metric = Measure(self._problem, side.truth, answers), self._problem.metric
        sums, tally = measure.sums(self._members), measure.tally
        main = measure.scores(self._members) if metric.function else tally.metric(metric.name, sums)
        others = [tally.metric(name, sums) for name in self.measures[1:-1]]
        return np.array([main, *others, tally.error(sums)])


def cross_folds(problem: Problem, rows: Array, count: int) -> list[tuple[Side, Fold]]:
    """Within `rows`. With --time, each fold is tested after training on the earlier ones."""
    if problem.table.time is not None:
        parts = np.array_split(rows, count + 1)
        pairs = [(np.concatenate(parts[:at]), parts[at]) for at in range(1, count + 1)]
    else:
        units = rows if problem.table.entities is None else rows[problem.table.entities.take(rows).first_rows]
        order = generator(problem.options.seed, "folds").permutation(units)
        if problem.classes is not None:
            order = order[np.argsort(problem.truth[order], kind="stable")]
        # Copies and entities stay together, as in the split itself.
        fold_of = np.zeros(problem.table.rows, dtype=int)
        fold_of[order] = np.arange(len(order)) % count
        own = fold_of[rows if problem.firsts is None else problem.firsts[rows]]
        pairs = [(rows[own != each], rows[own == each]) for each in range(count)]
    return [
        (Side.of(problem, train), Fold(problem, test)) for train, test in pairs if len(train) and len(test)
    ]
