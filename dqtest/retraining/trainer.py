"""One model, trained on some cleaned rows of a problem."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import numbered
from dqtest.errors import DqtestError, listing
from dqtest.execution.digests import key_from
from dqtest.preflight.matching import match_labels
from dqtest.preflight.meaning import THRESHOLD, are_scores
from dqtest.retraining.problem import Problem
from dqtest.retraining.variants import Side
from dqtest.system.calling import Predict, ask
from dqtest.system.failures import Failure
from dqtest.system.families import adapt
from dqtest.system.families.model import Model, answering_method, with_one_output
from dqtest.system.labels import Classes
from dqtest.system.learners import Learner, Setting
from dqtest.system.system import System
from dqtest.system.task import Classification, Regression, Task, scoring_method
from dqtest.table.edits import with_columns
from dqtest.table.names import name_key
from dqtest.table.table import MIN_ROWS

_SAMPLE_ROWS = 200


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

    @cached_property
    def digest(self) -> str | None:
        return key_from(self._problem.digest, about=(self.learner, self._spelled))

    @cached_property
    def is_random(self) -> bool:
        """Whether each repeat gets another model from the same rows."""
        return self.learner.is_random(self._problem.task)

    def attempt(
        self, side: Side, repeat: int = 0, settings: Mapping[str, Any] | None = None
    ) -> System | Failure:
        if len(side.frame) < MIN_ROWS:
            return Failure(f"it leaves fewer than {MIN_ROWS} rows to train on")
        setting = replace(self._setting, seed=self._setting.seed + repeat, tuned=settings or {})
        return self._problem.failures.attempt(lambda: self._train(side.frame, side.truth, setting))

    def _train(self, frame: pd.DataFrame, truth: Array, setting: Setting) -> System | Failure:
        problem, options = self._problem, self._problem.options
        spelled = self._spelled
        if spelled is not None and self.learner.wants_codes and len(seen := np.unique(truth)) < len(spelled):
            spelled = np.argsort(
                np.argsort(~np.isin(np.arange(len(spelled)), seen), kind="stable")
            )  # none skipped
        labels = pd.Series(truth if spelled is None else spelled[truth], name=problem.target)
        fit = partial(self.learner.fit, self._inputs(numbered(frame)).copy(), labels.copy(), setting)
        if isinstance(fitted := problem.failures.attempt(fit, watch=True), Failure):
            return fitted
        if not (hasattr(fitted, "predict") or callable(fitted)):
            raise DqtestError(
                f"Fitting {self.learner.name} returned a {type(fitted).__name__}, which cannot predict.",
                "Return the fitted model.",
            )
        model = with_one_output(adapt(fitted), options.output_column)
        predict = answering_method(model, options.threshold)
        answering = self._fed(predict)
        if isinstance(task := self._meaning(model, answering, frame, labels, spelled), Failure):
            return task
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

    def _meaning(
        self,
        model: Model,
        predict: Predict,
        frame: pd.DataFrame,
        labels: pd.Series[Any],
        spelled: Array | None,
    ) -> Task | Failure:
        problem, threshold = self._problem, self._problem.options.threshold
        if problem.classes is None or spelled is None:
            return Regression()
        own, in_scores, single = model.classes, model.gives_probabilities or threshold is not None, False
        if own is None or in_scores:
            answer = problem.failures.attempt(
                lambda: ask(predict, frame[:_SAMPLE_ROWS]).checked(), watch=True
            )
            if isinstance(answer, Failure):
                return answer
            single = answer.values.ndim == 1
            in_scores |= not single or (
                are_scores(answer.values) and not np.isin(answer.values, labels).all()
            )
            if own is None:
                own = spelled if not in_scores else answer.columns
            own = np.unique(labels) if own is None else own
        meanings = Classes(spelled).encode(own)
        if (meanings == len(spelled)).any() and len(own) == len(spelled):
            meanings = np.arange(len(own))  # the user's function coded the labels in sorted order
        if (threshold is not None or (in_scores and single)) and problem.positive is None:
            raise DqtestError("A threshold needs two classes.", "Leave out --threshold.")
        threshold = THRESHOLD if threshold is None and single else threshold
        meanings = np.append(meanings, len(problem.classes))
        return Classification(problem.classes, problem.positive, Classes(own), meanings, in_scores, threshold)
