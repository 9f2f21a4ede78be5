"""The main metric: the one that the loss, and so the gate, is measured in."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from dqtest.arrays import Array, Mask, rows_at
from dqtest.errors import DqtestError, unknown
from dqtest.inference import Inference
from dqtest.metrics import ranking
from dqtest.metrics.heavy_tails import dominant_tail
from dqtest.metrics.predictions import Predictions
from dqtest.privacy import error_text
from dqtest.words import percent

SCORE_PARAMETER = re.compile(r"score|prob")
ZERO_FOR_A_CONSTANT = ("mcc", "r2", "robust_r2")  # so a share of their skill is a share of the score


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    task: str
    higher_is_better: bool | None = True  # None for a user's function, until it has been tried
    needs: Literal["predictions", "scores", "probabilities"] = "predictions"
    # For a metric that does not follow from sums: its value for some rows' truth and answers.
    function: Callable[[Array, Predictions], float] | None = None


BUILT_IN = {
    metric.name: metric
    for metric in [
        Metric("mcc", "MCC", "classification"),
        Metric("f1", "F1", "classification"),
        Metric("accuracy", "accuracy", "classification"),
        Metric("average_precision", "average precision", "classification", needs="scores"),
        Metric("roc_auc", "ROC AUC", "classification", needs="scores"),
        Metric("recall_at_k", "recall at k", "classification", needs="scores"),
        Metric("log_loss", "log loss", "classification", higher_is_better=False, needs="probabilities"),
        Metric("r2", "R²", "regression"),
        Metric("robust_r2", "robust R²", "regression"),
        Metric("mape", "MAPE", "regression", higher_is_better=False),
        Metric("mae", "MAE", "regression", higher_is_better=False),
        Metric("rmse", "RMSE", "regression", higher_is_better=False),
    ]
}


def title_of(name: str) -> str:
    return BUILT_IN[name].title if name in BUILT_IN else {"nr": "NR"}.get(name, name)


def skill_title(name: str, title: str) -> str:
    """What a loss is a share of.

    >>> skill_title("mcc", "MCC"), skill_title("mae", "MAE")
    ('MCC', 'the skill in MAE')
    """
    return title if name in ZERO_FOR_A_CONSTANT else f"the skill in {title}"


def default_metric(task: str, truth: Array, inferences: list[Inference], recorded: str | None = None) -> str:
    """`recorded` is the metric of a snapshot, which a borderline target must not leave from run to run."""
    if task == "classification":
        return "mcc"
    if (tail := dominant_tail(truth)) is None:
        return "robust_r2" if recorded == "robust_r2" else "r2"
    says = f"{percent(tail.rows)} of the rows carry {percent(tail.variance)} of the target's variance, so R² "
    if recorded == "r2":
        says += "says little of the others. The snapshot is in R²: update it to judge by robust R²."
    else:
        says += "says little of the others. Faults are judged by robust R², which is on a logarithmic scale."
    inferences.append(Inference(says, "--update-snapshot" if recorded == "r2" else "--metric"))
    return "r2" if recorded == "r2" else "robust_r2"


def choose_metric(
    wanted: str | Callable[..., Any], task: str, labels: Array, positive: int | None, rows: int
) -> Metric:
    """`labels` are the classes by code, and `positive` is the flagged one's code in a two-class task."""
    if callable(wanted):
        return _users_metric(wanted, task, labels, positive)
    name, _, setting = wanted.partition("=")
    if name not in BUILT_IN:
        raise unknown("metric", name, BUILT_IN)
    metric = BUILT_IN[name]
    if metric.task != task:
        fitting = ", ".join(each.name for each in BUILT_IN.values() if each.task == task)
        raise DqtestError(f"{name} is a {metric.task} metric, and this is {task}.", f"Choose from {fitting}.")
    if name == "recall_at_k":
        places = _places(setting, rows, positive)
        rank = partial(ranking.recall_at, share=places / rows)
        return replace(metric, title=f"recall at {places:,}", function=partial(_ranked, rank, positive))
    if setting:
        raise DqtestError(f"The metric {name} takes no setting.", f"Write --metric {name}.")
    if metric.needs == "scores":
        return replace(metric, function=partial(_ranked, getattr(ranking, name), positive))
    return metric


def _places(setting: str, rows: int, positive: int | None) -> int:
    if positive is None:
        raise DqtestError("recall_at_k needs two classes.", "Use --metric average_precision or roc_auc.")
    if setting.isdecimal() and 0 < int(setting) < rows:
        return int(setting)
    if re.fullmatch(r"\d{1,2}(\.\d+)?%", setting) and float(setting[:-1]):
        return rows_at(float(setting[:-1]) / 100, rows)
    raise DqtestError(
        f"recall_at_k needs a k that is above 0 and under the data's {rows:,} rows.",
        "Give a count or a share of the rows, as in --metric recall_at_k=100 or --metric recall_at_k=5%.",
    )


def _ranked(
    rank: Callable[[Mask, Array], float], positive: int | None, truth: Array, answers: Predictions
) -> float:
    """The positive class against the other; with more classes, the mean of each against the rest."""
    codes = np.unique(truth).tolist() if positive is None else [positive]
    return sum(rank(truth == code, answers.scores[:, code]) for code in codes) / len(codes)


def _users_metric(function: Callable[..., Any], task: str, labels: Array, positive: int | None) -> Metric:
    name = re.sub(r"\W", "", getattr(function, "__name__", "")) or "metric"
    name = f"own_{name}" if name in (*BUILT_IN, "nr") else name
    second = "".join(list(inspect.signature(function).parameters)[1:2])
    on_scores = task == "classification" and bool(SCORE_PARAMETER.search(second))
    # The code after the last class stands for a label that is none of them.
    with_unknown = np.append(labels.astype(object), "(unknown)")

    def score(truth: Array, answers: Predictions) -> float:
        if task == "regression":
            arguments = truth.copy(), answers.values.copy()
        elif not on_scores:
            known = answers.values.max() < len(labels)
            arguments = labels[truth], (labels if known else with_unknown)[answers.values]
        elif positive is None:
            arguments = labels[truth], answers.scores.copy()
        else:
            arguments = (truth == positive).astype(int), answers.scores[:, positive].copy()
        try:
            return float(function(*arguments))
        except Exception as error:
            raise DqtestError(
                f"The metric {name} failed ({error_text(error)}).",
                "It must take (y_true, y_pred) or (y_true, y_score), and return one number.",
            ) from error

    return Metric(name, name, task, None, "scores" if on_scores else "predictions", score)
