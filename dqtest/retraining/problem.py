"""What is to be learned: the rows, their truth and the metric; and one model trained on some of them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import numbered, with_columns
from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference
from dqtest.metrics.choice import choose_metric
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.metrics.tallies import ClassificationTally, RegressionTally
from dqtest.options import Options
from dqtest.preflight.dataset import Dataset
from dqtest.preflight.matching import classes_of, match_labels
from dqtest.preflight.meaning import THRESHOLD, are_scores, as_amounts, task_of_values
from dqtest.system.calling import Predict, ask
from dqtest.system.failures import FailureReader
from dqtest.system.families import adapt
from dqtest.system.families.model import Model, answering_method
from dqtest.system.labels import Classes
from dqtest.system.learners import Learner, Setting
from dqtest.system.system import System
from dqtest.system.task import Classification, Regression, Task, scoring_method
from dqtest.table.names import name_key
from dqtest.table.table import Table

_SAMPLE_ROWS = 200


class Problem:
    def __init__(self, dataset: Dataset, learners: Sequence[Learner], options: Options) -> None:
        assert dataset.labels is not None
        self.options, self.coded, self.target = options, dataset.coded, str(dataset.labels.name)
        self.frame, self.context = numbered(dataset.frame), numbered(dataset.context)
        self.table = Table(self.frame, self.context, options)
        self.failures = FailureReader(self.table, ())
        self.inferences: list[Inference] = []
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
        self.metric = choose_metric(options.metric, self.task, names, self.positive, self.table.rows)
        self.group_names, self.groups = self.table.group_codes()
        rows = self.table.rows
        nothing = replace(self.unanswered(rows), kept=np.ones(rows, dtype=bool))
        # It says which way the metric goes, and what a constant scores.
        self.scorer = Scorer(self.tally(self.truth, nothing), self.metric, self.table.blocks, self.groups)

    def unanswered(self, rows: int) -> Predictions:
        width = len(self.classes) if self.classes and self.metric.needs != "predictions" else 0
        return Predictions(np.zeros(rows, self.truth.dtype), np.zeros(rows, bool), np.zeros((rows, width)))

    def tally(self, truth: Array, answers: Predictions) -> ClassificationTally | RegressionTally:
        scorable = np.ones(len(truth), dtype=bool)
        if self.classes is None:
            return RegressionTally(truth, answers, scorable)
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


class Trainer:
    """Fits one learner on any cleaned rows of a problem, and returns it as a system."""

    def __init__(self, learner: Learner, problem: Problem, alone: bool) -> None:
        self.learner, self._problem = learner, problem
        self._setting = Setting(problem.task, problem.coded, problem.options.seed, alone)
        self._spelled = None if problem.classes is None else self._spelling(problem.classes)
        by_key = {name_key(name): name for name in problem.frame.columns}
        self._sources = {name: by_key.get(name_key(name)) for name in learner.known.names or ()}
        absent = [name for name, found in self._sources.items() if found is None]
        if lacking := [
            name for name in absent if name not in (*learner.known.ignored, *learner.known.optional)
        ]:
            raise DqtestError(
                f"{learner.name} takes {listing(lacking)}, which the first model does not.",
                "Name the model with the most columns first.",
            )

    def train(self, frame: pd.DataFrame, truth: Array) -> System:
        problem, options = self._problem, self._problem.options
        labels = pd.Series(truth if self._spelled is None else self._spelled[truth], name=problem.target)
        fitted = self.learner.fit(self._inputs(numbered(frame)).copy(), labels.copy(), self._setting)
        if not (hasattr(fitted, "predict") or callable(fitted)):
            raise DqtestError(
                f"Fitting {self.learner.name} returned a {type(fitted).__name__}, which cannot predict.",
                "Return the fitted model.",
            )
        model = adapt(fitted)
        predict = answering_method(model, options.threshold, options.output_column)
        answering = self._fed(predict)
        task = self._meaning(model, answering, frame, labels)
        score = scoring_method(model, problem.metric, task, predict)
        scoring = answering if score is predict else score and self._fed(score)
        return System(task, answering, scoring, self.learner.stock or model.stock, problem.failures)

    def _fed(self, predict: Predict) -> Predict:
        return lambda frame: predict(self._inputs(frame))

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model's own columns, in its order. One that it never reads is there for its place alone."""
        wanted: dict[Hashable, Any] = self._sources
        if not wanted or list(wanted) == list(frame.columns) or set(frame) != set(self._problem.frame):
            return frame
        known = self.learner.known
        columns = {
            name: frame[source]
            if source is not None and name not in known.ignored
            else pd.Series(0, frame.index)
            for name, source in wanted.items()
            if source is not None or name in known.ignored
        }
        return with_columns(frame[[]], columns)

    def _spelling(self, classes: Classes) -> Array:
        """Each class as the model had it, since its settings may name them."""
        problem, own = self._problem, self.learner.known.classes
        if own is not None:
            meant, said = match_labels(
                own, problem.labels, problem.target, problem.options, complete=True, second=None
            )
            places = Classes(meant).encode(classes.labels)
            if len(set(places)) == len(classes) and (places < len(own)).all():
                problem.inferences += said
                return np.asarray(own[places])
        return np.arange(len(classes)) if self.learner.wants_codes else classes.labels

    def _meaning(self, model: Model, predict: Predict, frame: pd.DataFrame, labels: pd.Series[Any]) -> Task:
        problem, threshold = self._problem, self._problem.options.threshold
        if problem.classes is None or self._spelled is None:
            return Regression()
        own, in_scores, single = model.classes, model.gives_probabilities or threshold is not None, False
        if own is None or in_scores:
            answer = ask(predict, frame[:_SAMPLE_ROWS]).checked()
            single = answer.values.ndim == 1
            in_scores |= not single or (
                are_scores(answer.values) and not np.isin(answer.values, labels).all()
            )
            if own is None:
                own = self._spelled if not in_scores else answer.columns
            own = np.unique(labels) if own is None else own
        meanings = Classes(self._spelled).encode(own)
        if (meanings == len(self._spelled)).any() and len(own) == len(self._spelled):
            meanings = np.arange(len(own))  # the user's function coded the labels in sorted order
        if (threshold is not None or (in_scores and single)) and problem.positive is None:
            raise DqtestError("A threshold needs two classes.", "Leave out --threshold.")
        threshold = THRESHOLD if threshold is None and single else threshold
        meanings = np.append(meanings, len(problem.classes))
        return Classification(problem.classes, problem.positive, Classes(own), meanings, in_scores, threshold)
