"""Works out the task, and what the system's answers stand for. The model is asked before the labels."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.checks import check_probabilities
from dqtest.preflight.matching import match_labels, require_no_better_match
from dqtest.privacy import quoted, shown_values
from dqtest.system.calling import Answer
from dqtest.system.families.model import Model
from dqtest.system.labels import Classes
from dqtest.system.task import Classification, Regression, Task
from dqtest.table.cells.labels import MOST_NUMBERED_CLASSES
from dqtest.table.column import Column

THRESHOLD = 0.5


def find_task(
    model: Model, clean: Answer, labels: pd.Series[Any] | None, options: Options, inferences: list[Inference]
) -> tuple[Task, Array]:
    """The task, and each row's truth as a class code or a number; no rows if there are no labels."""
    given = np.zeros(0, dtype=int) if labels is None else np.asarray(labels)
    target = None if labels is None else labels.name
    name = options.task or model.task or task_of_values(clean.values, given, options)
    if options.task is None:
        source = "as the model says" if model.task else "by the look of its answers and the labels"
        inferences.append(Inference(f"The task is {name}, {source}.", "--task"))
    if name == "classification":
        return _classification(model, clean, given, target, options, inferences)
    for option, value in [("threshold", options.threshold), ("label-map", options.label_map or None)]:
        if value is not None:
            raise DqtestError(f"--{option} is for classification, and this is regression.", "Check --task.")
    _require_amounts(clean.values)
    return Regression(), as_amounts(given, target)


def own_classes(model: Model, clean: Answer, options: Options) -> Array:
    """The classes that the system is known to answer in, in the order of its scores."""
    if model.classes is not None and (clean.values.ndim == 1 or clean.values.shape[1] == len(model.classes)):
        return model.classes
    if clean.values.ndim == 2:
        return np.arange(clean.values.shape[1]) if clean.columns is None else clean.columns
    return (
        np.arange(2)
        if _can_be_cut(clean.values, options)
        else np.asarray(pd.factorize(clean.values, sort=True)[1])
    )


def _classification(
    model: Model, clean: Answer, given: Array, target: Hashable, options: Options, inferences: list[Inference]
) -> tuple[Classification, Array]:
    own, single = own_classes(model, clean, options), clean.values.ndim == 1
    in_scores = not single or model.gives_probabilities or options.threshold is not None
    # A classifier's own classes can be fractions, such as half marks.
    in_scores |= are_scores(clean.values) and not np.isin(clean.values, own).all()
    if in_scores and not (single and options.threshold is not None):
        check_probabilities(clean.values, options)
    if (options.threshold is not None or (in_scores and single)) and len(own) != 2:
        raise DqtestError(f"A threshold needs two classes, and the model has {len(own)}.", "Check --task.")
    if options.threshold is not None and single and not _can_be_cut(clean.values, options):
        raise DqtestError("--threshold needs scores, and the model gives only labels.", "Leave it out.")
    if not in_scores:
        own = Classes(own, pd.factorize(clean.values, sort=True)[1]).labels

    # One score is for the class that the user calls positive, unless the model's own classes are the labels.
    is_free = model.classes is None or (Classes(own).encode(given) == len(own)).any()
    flagged = options.positive_label if in_scores and single and is_free else None
    complete = in_scores or model.classes is not None
    meant, how = match_labels(own, given, target, options, complete=complete, second=flagged)
    classes = Classes(meant, given)
    answers = classes if meant is own else Classes(own)
    meanings = np.append(classes.encode(classes.labels if meant is own else meant), len(classes))
    truth = classes.encode(given)
    threshold = options.threshold if options.threshold is not None else THRESHOLD if single else None
    called = Classification(classes, int(meanings[1]), answers, meanings, in_scores, threshold).decode(
        clean.values
    )
    positive = classes.positive(options.positive_label, truth if len(truth) else called)
    if positive is not None and options.positive_label is None and len(own) == 2 and list(own) == [0, 1]:
        if options.threshold is not None and how and positive != meanings[1]:
            raise DqtestError(
                f"--threshold could be for {meant[1]}, the model's class 1, or for {meant[0]}, the rarer.",
                f"Name its class with --positive-label, and confirm --label-map 0={meant[0]},1={meant[1]}",
            )
        positive = int(meanings[1])  # whatever its label, it is the class that the model was trained to flag
    if threshold is not None and in_scores and positive is None:
        raise DqtestError(
            f"The model gives one class's score, and {target} holds {len(classes)} classes.",
            "Check --target.",
        )
    if len(truth) and not options.label_map:
        require_no_better_match(own, truth[clean.rows], called, target)

    inferences += how
    if positive is not None and options.positive_label is None:
        inferences.append(Inference(f"The positive class is {classes.labels[positive]}.", "--positive-label"))
    if in_scores and options.threshold is None:
        says = (
            f"over {THRESHOLD} is {classes.labels[meanings[1]]}"
            if single
            else "the likeliest class is its answer"
        )
        inferences.append(Inference(f"The model returns probabilities: {says}.", "--threshold"))
    return Classification(classes, positive, answers, meanings, in_scores, threshold), truth


def task_of_values(answers: Array, labels: Array, options: Options) -> str:
    if answers.ndim == 2 or options.threshold is not None or options.label_map:
        return "classification"
    given, answered = (pd.Series(each).infer_objects() for each in (labels, answers))
    if answered.dtype.kind not in "iuf":
        return "classification"
    if are_scores(answers):
        return "classification" if given.nunique() == 2 else "regression"
    if given.dtype.kind not in "iuf":
        return "classification"
    few = max(given.nunique(), answered.nunique()) <= MOST_NUMBERED_CLASSES
    return "classification" if few and (given % 1 == 0).all() else "regression"


def are_scores(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values % 1).any())


def _can_be_cut(values: Array, options: Options) -> bool:
    """Whole numbers, such as points on a scorecard, are scores only if the user gives a threshold."""
    points = options.threshold is not None and values.dtype.kind in "iuf" and len(np.unique(values)) > 2
    return points or are_scores(values)


def _require_amounts(answers: Array) -> None:
    if answers.ndim != 1:
        raise DqtestError(
            f"The model returns {answers.shape[1]} numbers for each row.", "Choose one with --output-column."
        )
    if pd.to_numeric(pd.Series(answers), errors="coerce").hasnans:
        raise DqtestError("The model's answers are not numbers.", "Pass --task classification.")


def as_amounts(labels: Array, target: Hashable) -> Array:
    truth = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float)
    if not np.isfinite(truth).all():
        strays = quoted(
            pd.unique(labels[~np.isfinite(truth)]).tolist(), shown_values(Column(target, pd.Series(labels)))
        )
        raise DqtestError(
            f"This is regression, but {target} holds values that are not numbers, such as {strays}.",
            "Correct them, name them as gaps with --na-values, or name another column with --target.",
        )
    return truth
