from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import customers, fitted, sturdy_pipeline
from sklearn.linear_model import LogisticRegression, Ridge

import dqtest

ROWS = 12


def mcc(truth, answers):
    covariance = (truth * answers).mean(axis=-1) - truth.mean() * answers.mean(axis=-1)
    spread = truth.std() * answers.std(axis=-1)
    return covariance / np.where(spread, spread, np.inf)


# Each scores many vectors of answers at once, lower being worse.
SCORES = {
    "mcc": mcc,
    "f1": lambda truth, answers: 2 * (truth * answers).sum(axis=-1) / (truth + answers).sum(axis=-1),
    "accuracy": lambda truth, answers: (truth == answers).mean(axis=-1),
    "r2": lambda truth, answers: 1 - ((truth - answers) ** 2).mean(axis=-1) / truth.var(),
    "mape": lambda truth, answers: -np.abs(answers / truth - 1).mean(axis=-1),
    "mae": lambda truth, answers: -np.abs(answers - truth).mean(axis=-1),
}


@pytest.mark.parametrize("metric", SCORES)
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
def test_the_worst_case_equals_brute_force(metric, seed):
    rng = np.random.default_rng(seed)
    if metric in ("mcc", "f1", "accuracy"):
        truth = np.arange(ROWS) % 2
        clean, struck = truth ^ np.isin(range(ROWS), rng.choice(ROWS, 2)), rng.integers(0, 2, ROWS)
    else:
        truth = np.linspace(5, 30, ROWS)
        clean, struck = truth + rng.normal(size=ROWS), truth + 2 * rng.normal(size=ROWS)

    def system(rows):
        return np.where(rows["x"].isna(), struck[rows["row"]], clean[rows["row"]])

    frame = pd.DataFrame({"x": 1.0, "row": range(ROWS), "y": truth})
    options = {"columns": "x", "corruptions": "missing", "mechanisms": "worst_case", "repeats": 1}
    report = dqtest.audit(system, frame, target="y", metric=metric, rates=np.arange(1, 13) / ROWS, **options)
    worst = [each for each in report.scenarios if each.mechanism == "worst_case"]
    assert {each.rows_struck for each in worst} == set(range(1, ROWS + 1))
    for each in worst:
        masks = np.array([np.isin(range(ROWS), rows) for rows in combinations(range(ROWS), each.rows_struck)])
        lowest = SCORES[metric](truth, np.where(masks, struck, clean)).min()
        assert each.metrics[metric] == pytest.approx(
            -lowest if metric in ("mape", "mae") else lowest, abs=1e-9
        )


@pytest.mark.parametrize(("target", "estimator"), [("churned", LogisticRegression()), ("spend", Ridge())])
def test_the_worst_case_bounds_every_mechanism(target, estimator):
    model = fitted(sturdy_pipeline(estimator), target)
    table = dqtest.audit(
        model, customers(300, target=target), corruptions="missing,noise,sentinel"
    ).to_frame()
    table = table.dropna(subset="loss").assign(fault=lambda t: t["id"].str.rsplit("|", n=2).str[0])
    losses = table.pivot(index=["fault", "rate"], columns="mechanism", values="loss")
    assert (losses.max(axis=1) <= losses["worst_case"] + 1e-9 * losses["worst_case"].abs() + 1e-12).all()
