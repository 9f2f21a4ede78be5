"""The usual loop, in plain pandas and scikit-learn. Only the choice of rows comes from dqtest."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn import metrics

from dqtest.arrays import rows_at
from dqtest.corruptions.mechanisms import Mechanisms
from dqtest.engine.selections import Orderings
from dqtest.options import Options
from dqtest.table.table import Table


def orderings(inputs, column, mechanism, whole=None, **options):
    chosen = Options.read(options)
    table = Table(inputs, inputs if whole is None else whole, chosen)
    bench = SimpleNamespace(options=chosen, mechanisms=Mechanisms(table))
    return Orderings(bench, table.column(column), [mechanism])


def struck_rows(inputs, column, mechanism, rate, **options):
    """One mask for each repeat."""
    drawn = orderings(inputs, column, mechanism, **options)
    return [drawn.masks(0, rows_at(rate, len(inputs)), repeat)[0] for repeat in range(drawn.repeats)]


def corrupted_frames(inputs, scenario, corrupt=lambda values: np.nan, **options):
    (column,) = scenario.columns
    for mask in struck_rows(inputs, column, scenario.mechanism, scenario.rate, **options):
        yield inputs.assign(**{column: inputs[column].mask(mask, corrupt(inputs[column]))})


def scores(truth, answers):
    if truth.dtype.kind == "f":
        return {
            "r2": metrics.r2_score(truth, answers),
            "mape": metrics.mean_absolute_percentage_error(truth, answers),
            "mae": metrics.mean_absolute_error(truth, answers),
            "rmse": metrics.root_mean_squared_error(truth, answers),
        }
    two_classes = truth.nunique() == 2
    f1 = {"pos_label": truth.value_counts().idxmin()} if two_classes else {"average": "macro"}
    return {
        "mcc": metrics.matthews_corrcoef(truth, answers),
        "f1": metrics.f1_score(truth, answers, **f1),
        "accuracy": metrics.accuracy_score(truth, answers),
    }


def mean_scores(predict, frames, truth):
    """Means over the draws, each scored on the rows that came back."""
    draws = []
    for frame in frames:
        answers = predict(frame)
        answers = answers if isinstance(answers, pd.Series) else pd.Series(answers, index=frame.index)
        draws.append(scores(truth[answers.index], answers) | {"rows": len(answers)})
    return pd.DataFrame(draws).mean().to_dict()
