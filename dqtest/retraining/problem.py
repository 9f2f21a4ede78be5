"""What is to be learned: the rows, their truth and the metric."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import numbered
from dqtest.errors import DqtestError
from dqtest.execution.digests import digest_of
from dqtest.execution.keeping import is_cached
from dqtest.execution.sizing import Load
from dqtest.inference import Inference
from dqtest.metrics.choice import choose_metric, default_metric
from dqtest.metrics.heavy_tails import RobustScale
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.metrics.tallies import ClassificationTally, RegressionTally
from dqtest.options import Options
from dqtest.preflight.dataset import Dataset
from dqtest.preflight.matching import classes_of
from dqtest.preflight.meaning import as_amounts, task_of_values
from dqtest.system.failures import FailureReader
from dqtest.system.learners import Learner
from dqtest.table.table import Table

# They choose which tasks there are, and each task's key says which it is; or they judge the results.
_OF_THE_GRID = (
    *("columns", "column_shares", "corruptions", "mechanisms", "rates", "repeats", "splits"),
    *("cleaners", "treatments", "budget", "min_coverage", "fail_on"),
)


class Problem:
    def __init__(self, dataset: Dataset, learners: Sequence[Learner], options: Options) -> None:
        assert dataset.labels is not None
        self.options, self.coded, self.target = options, dataset.coded, str(dataset.labels.name)
        self.frame, self.context = numbered(dataset.frame), numbered(dataset.context)
        self.table = Table(self.frame, self.context, options, dataset.entities, dataset.unseen_codes)
        self.failures = FailureReader(self.table, ())
        self.inferences: list[Inference] = []
        self.firsts: Array | None = None  # the row that each row must stay with in a split
        self.labels = np.asarray(dataset.labels)
        self.task = self._task(learners)
        self.classes, self.positive = None, None
        if self.task == "classification":
            self.classes = classes_of(self.labels, self.labels[:0])
            self.truth = self.classes.encode(self.labels)
            self.positive = self.classes.positive(options.positive_label, self.truth)
        else:
            self.truth = as_amounts(self.labels, self.target)
        if (self.truth == self.truth[0]).all():
            raise DqtestError(f"{self.target} has only one value.", "Give data in which it varies.")
        names = np.zeros(0) if self.classes is None else self.classes.labels
        wanted = options.metric or default_metric(self.task, self.truth, self.inferences)
        self.metric = choose_metric(wanted, self.task, names, self.positive, self.table.rows)
        self._scale = RobustScale.of(self.truth) if self.metric.name == "robust_r2" else None
        self.group_names, self.groups = self.table.group_codes()
        rows = self.table.rows
        nothing = replace(self.unanswered(rows), kept=np.ones(rows, dtype=bool))
        # It says which way the metric goes, and what a constant scores.
        self.scorer = Scorer(self.tally(self.truth, nothing), self.metric, self.table.blocks, self.groups)
        if np.isnan(self.scorer.constant) and self.metric.name == "mape":
            raise DqtestError("MAPE is undefined on this data: a target is 0.", "Choose another --metric.")

    @cached_property
    def digest(self) -> str | None:
        """The size of the grid is no part of it, so that a larger one finds the tasks of a smaller."""
        return digest_of(self, without=_OF_THE_GRID) if is_cached() else None

    def load(self, learners: Sequence[Learner]) -> Load:
        is_stock = all(each.stock for each in learners) and not callable(self.options.metric)
        return Load(self.frame.size, is_stock, all(each.can_travel for each in learners))

    def unanswered(self, rows: int) -> Predictions:
        width = len(self.classes) if self.classes and self.metric.needs != "predictions" else 0
        return Predictions(np.zeros(rows, self.truth.dtype), np.zeros(rows, bool), np.zeros((rows, width)))

    def tally(self, truth: Array, answers: Predictions) -> ClassificationTally | RegressionTally:
        scorable = np.ones(len(truth), dtype=bool)
        if self.classes is None:
            scale = self._scale and self._scale.fitted(truth[answers.kept], answers.values[answers.kept])
            return RegressionTally(truth, answers, scorable, not self.truth.all(), scale)
        return ClassificationTally(truth, answers, scorable, len(self.classes), self.positive)

    def _task(self, learners: Sequence[Learner]) -> str:
        said = {each.known.task for each in learners if each.known.task}
        if len(said | {self.options.task} - {None}) > 1:
            raise DqtestError(
                "The models and --task do not agree on whether this is classification or regression.",
                "Give models of one kind.",
            )
        task = (
            self.options.task
            or next(iter(said), None)
            or task_of_values(self.labels, self.labels, self.options)
        )
        if self.options.task is None:
            source = "as the model says" if said else "by the look of the labels"
            self.inferences.append(Inference(f"The task is {task}, {source}.", "--task"))
        if self.options.threshold is not None and task != "classification":
            raise DqtestError("--threshold is for classification, and this is regression.", "Check --task.")
        return task
