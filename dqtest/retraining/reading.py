"""From a user's data to a problem."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import generator
from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.baseline import Baseline
from dqtest.preflight.dataset import Dataset, first_that_trains, read_dataset
from dqtest.preflight.matching import in_one_spelling
from dqtest.retraining.problem import Problem
from dqtest.retraining.trial import trains_on
from dqtest.system.learners import Learner
from dqtest.table.entities import Entities

TRAINING_ROWS_IN_AN_AUDIT = 10_000


def read_problem(
    learners: Sequence[Learner], data: Any, options: Options, inferences: list[Inference]
) -> Problem:
    trains = partial(trains_on, learners[0], options)
    is_row_wise = all(learner.stock for learner in learners)
    dataset = read_dataset(learners[0].known, is_row_wise, data, options, inferences, trains)
    return Problem(dataset, learners, options)


def stacked_problem(learner: Learner, baseline: Baseline, options: Options) -> Problem:
    """The rows of an audit's --train, and then those of its data."""
    training = baseline.training()
    if training is None or training.labels is None or baseline.labels is None:
        raise DqtestError("--retrain needs labels in both --train and the data.", "Check --target.")
    rows = np.flatnonzero(training.labels.notna())
    rows = np.sort(generator(options.seed, "retrain").permutation(rows)[:TRAINING_ROWS_IN_AN_AUDIT])
    entities = baseline.table.entities and Entities.of(
        np.r_[np.full(len(rows), -1), baseline.table.entities.codes]
    )
    # The training rows' categories hold the data's.
    levels = {name: it for name, it in training.frame.dtypes.items() if isinstance(it, pd.CategoricalDtype)}
    frame = pd.concat([training.frame.take(rows), baseline.table.frame.astype(levels)], ignore_index=True)
    labels = pd.concat([training.labels.take(rows), baseline.labels], ignore_index=True).infer_objects()
    if (classes := baseline.system.task.classes) is not None:
        labels = in_one_spelling(labels, classes.labels)
    context = frame[[]].copy()
    if (group := baseline.table.group) is not None:  # only the test rows' groups count
        context[group.name] = group.values.take(np.r_[np.zeros(len(rows), int), : len(group)]).to_numpy()
    stacked = partial(Dataset, frame, labels, context, training.coded, entities, baseline.table.unseen_codes)
    return Problem(
        first_that_trains([stacked], partial(trains_on, learner, options), [])[1], [learner], options
    )
