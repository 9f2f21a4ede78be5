"""Brings a model and its data together, and scores the data as given."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from dqtest.arrays import Array
from dqtest.errors import DqtestError, first_line, listing
from dqtest.metrics.choice import Metric, choose_metric
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.metrics.tallies import ClassificationTally, RegressionTally
from dqtest.options import Options
from dqtest.system.calling import Answer, BadAnswer, Predict, Unaligned, ask, one_per_row
from dqtest.system.failures import FailureReader
from dqtest.system.roles import Roles, find_roles
from dqtest.system.stock import is_stock
from dqtest.system.system import System
from dqtest.system.task import THRESHOLD, Task, find_task
from dqtest.table.table import MIN_ROWS, Table


@dataclass(frozen=True)
class Baseline:
    system: System
    table: Table
    scorer: Scorer
    target: str | None
    notes: list[str]  # what was inferred or left out, for the reader


@dataclass(frozen=True)
class _Feed:
    """One way to hand the data to the model."""

    table: Table
    as_array: bool = False
    note: str | None = None

    def through(self, method: Callable[[Any], Any]) -> Predict:
        return (lambda frame: method(frame.to_numpy())) if self.as_array else method


def score_baseline(model: Any, frame: pd.DataFrame, options: Options) -> Baseline:
    predict = getattr(model, "predict", model)
    _require_rows(len(frame), "rows")
    roles = find_roles(model, predict, frame, options)
    notes, labels = [], None
    if roles.target is not None:
        unlabelled = frame[roles.target].isna().to_numpy()
        if unlabelled.any():
            notes.append(f"Rows with no label are left out: {unlabelled.sum():,}.")
            frame = frame[~unlabelled]
        _require_rows(len(frame), f"rows with a label in {roles.target}")
        labels = frame[roles.target]

    feed, answer = _first_answer(predict, _feeds(frame, roles, options))
    table = feed.table
    task, truth = find_task(model, answer, labels, options)
    classes = np.zeros(0) if task.classes is None else task.classes.labels
    metric = choose_metric(options.metric, task.name, classes, task.positive, table.rows)
    answering = feed.through(predict)
    scoring = _scoring_method(model, metric, task, feed, answering)
    system = System(task, answering, scoring, is_stock(model), FailureReader(table, options.expected_errors))
    try:
        clean = system.interpret(answer, table.frame)
    except Exception as error:
        raise _fails_on_clean_data(error) from error

    tally = _tally(task, clean, None if labels is None else truth)
    scorer = Scorer(tally, metric, table.blocks, table.group_codes()[1])
    target = None if roles.target is None else str(roles.target)
    _require_skill(scorer, target)
    if feed.note:
        notes.append(feed.note)
    if task.probability_of is not None:
        notes.append(
            f"The model returns probabilities; over {THRESHOLD} counts as {classes[task.probability_of]}."
        )
    if not clean.kept.all():
        notes.append(f"The system drops {np.sum(~clean.kept):,} clean rows; coverage counts the others.")
    return Baseline(system, table, scorer, target, notes)


def _require_rows(count: int, what: str) -> None:
    if count < MIN_ROWS:
        raise DqtestError(
            f"The data has {count} {what}, and an audit needs at least {MIN_ROWS}.",
            "Give more rows: a few thousand usually decide the verdict.",
        )


def _feeds(frame: pd.DataFrame, roles: Roles, options: Options) -> Iterator[_Feed]:
    for names in roles.inputs:
        table = Table(frame[names], frame, options)
        yield _Feed(table)
        dates = {each.name: each.values for each in table.columns if each.is_date_text}
        if dates:
            parsed = {name: pd.to_datetime(text, format="ISO8601") for name, text in dates.items()}
            note = f"The model takes {listing(dates)} as dates, not as text."
            yield _Feed(Table(table.with_values(parsed), frame, options), note=note)
        yield _Feed(table, as_array=True, note="The model takes an array, with columns in the data's order.")


def _first_answer(predict: Predict, feeds: Iterator[_Feed]) -> tuple[_Feed, Answer]:
    errors: list[BaseException] = []
    for feed in feeds:
        try:
            answer = ask(feed.through(predict), feed.table.frame)
            one_per_row(answer)
        except (Exception, SystemExit) as error:
            errors.append(error)
            if isinstance(error, BadAnswer | NotFittedError):
                break
        else:
            _require_rows(len(answer.rows), "rows that the system answers for")
            return feed, answer
    raise _fails_on_clean_data(errors[0]) from errors[0]


def _fails_on_clean_data(error: BaseException) -> DqtestError:
    if isinstance(error, NotFittedError):
        return DqtestError("The model is not fitted.", "Fit it, then save it.")
    if isinstance(error, Unaligned):
        fix = "Have a system that drops rows return a pandas Series with the index of the rows that it kept."
    elif isinstance(error, BadAnswer):
        fix = "Give a model or a function that returns one label, probability or number for each row."
    else:
        fix = "Give the data as the model gets it in production, with any cleaning inside the model. "
        fix += "Check --target and --drop too."
    said = error if isinstance(error, BadAnswer) else first_line(error)
    return DqtestError(f"The model fails on the data as given ({said}).", fix)


def _scoring_method(
    model: Any, metric: Metric, task: Task, feed: _Feed, answering: Predict
) -> Predict | None:
    if metric.needs == "predictions":
        return None
    if task.probability_of is not None:
        return answering
    for name in ["predict_proba", "decision_function"][: 2 if metric.needs == "scores" else 1]:
        if hasattr(model, name):
            return feed.through(getattr(model, name))
    raise DqtestError(
        f"{metric.name} needs {metric.needs}, and the model gives only labels.",
        "Give a model with predict_proba or a function that returns probabilities, or another --metric.",
    )


def _tally(task: Task, clean: Predictions, truth: Array | None) -> ClassificationTally | RegressionTally:
    scorable = clean.kept if truth is None else np.ones(len(truth), dtype=bool)
    truth = clean.values if truth is None else truth
    if task.classes is None:
        return RegressionTally(truth, clean, scorable)
    return ClassificationTally(truth, clean, scorable, len(task.classes), task.positive)


def _require_skill(scorer: Scorer, target: str | None) -> None:
    """A model that knows nothing cannot be hurt, so it would look robust."""
    metric, truth = scorer.metric, scorer.tally.truth[scorer.clean.kept]
    if (truth == truth[0]).all():
        same = (
            "The model gives every row the same answer" if target is None else f"{target} has only one value"
        )
        raise DqtestError(f"{same}, so there is no score to lose.", "Give data in which it varies.")
    if np.isnan(scorer.baseline):
        cause = "a target is 0" if metric.name == "mape" else "it gives NaN"
        raise DqtestError(f"{metric.title} is undefined on this data: {cause}.", "Choose another --metric.")
    if scorer.baseline == 0 and scorer.direction * scorer.constant < 0:
        raise DqtestError(
            f"The baseline's {metric.title} is 0, so a relative change in it is undefined.",
            "Choose another --metric."
            if target
            else "Give labels with --target, or choose another --metric.",
        )
    if not scorer.direction * (scorer.baseline - scorer.constant) > 1e-12:
        raise DqtestError(
            f"On the clean data the model is no better than a constant: {metric.title} is "
            f"{scorer.baseline:.3g} against {round(scorer.constant, 12) + 0.0:.3g}.",
            f"Check that {target or 'the data'} is what the model was trained for, and that the columns "
            "are in the form and units that it saw."
            + " If it is judged on its scores, pass --metric average_precision."
            * (metric.name == "mcc"),
        )
