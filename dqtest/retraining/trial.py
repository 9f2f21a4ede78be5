"""Small fits that show what a model accepts. Nothing of them is kept."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from dqtest.arrays import generator
from dqtest.cleaning.gaps import Fill
from dqtest.options import Options
from dqtest.preflight.dataset import Dataset
from dqtest.retraining.problem import Problem
from dqtest.retraining.trainer import Trainer
from dqtest.retraining.variants import Side
from dqtest.system.failures import Failure
from dqtest.system.learners import Learner
from dqtest.table.column import dense
from dqtest.table.edits import with_columns

_ROWS = 300


def takes(trainer: Trainer, side: Side, gaps_in: Sequence[Hashable]) -> bool:
    """Whether it trains and answers with gaps in those columns, and none in the others."""
    rows = generator("trial").permutation(len(side.frame))[:_ROWS]
    frame = Fill("mode").fit_transform(side.frame.take(rows))
    holes = {
        name: dense(frame[name]).mask(generator("trial", str(name)).random(len(rows)) < 0.1)
        for name in gaps_in
    }
    frame = with_columns(frame, holes)
    system = trainer.attempt(Side(frame, side.truth[rows]))
    return not isinstance(system, Failure) and not isinstance(system.predict(frame), Failure)


def trains_on(learner: Learner, options: Options, dataset: Dataset) -> bool:
    if learner.is_built_in:
        return True
    problem = Problem(dataset, [learner], options)
    return takes(Trainer(learner, problem, alone=True), Side.of(problem, np.arange(problem.table.rows)), [])
