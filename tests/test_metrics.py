"""Every number against scikit-learn's, through the usual loop."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import corrupted_frames, mean_scores, scores
from samples import INPUTS, QUICK, customers, fitted, scenario, sturdy_pipeline
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import dqtest
from dqtest.metrics import ranking

ESTIMATORS = {"churned": LogisticRegression, "tier": LogisticRegression, "spend": Ridge}
QUANTILES = [0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 0.99]


def exactly(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9)


def setting(target, rows=500):
    frame = customers(rows, target=target)
    return fitted(sturdy_pipeline(ESTIMATORS[target]()), target), frame, frame[INPUTS], frame[target]


@pytest.mark.parametrize("target", ESTIMATORS)
def test_scores_loss_nr_and_flip_rate(target):
    model, frame, inputs, truth = setting(target)
    options = {
        "columns": "income,plan",
        "mechanisms": "mcar,mnar,burst",
        "rates": [0.1, 0.5, 1],
        "repeats": 2,
    }
    report = dqtest.audit(model, frame, corruptions="missing", **options)
    clean = model.predict(inputs)
    baseline, main = scores(truth, clean), "r2" if target == "spend" else "mcc"
    assert report.baseline == exactly(baseline)
    assert len(report.scenarios) == 18
    for each in report.scenarios:
        answers = [model.predict(one) for one in corrupted_frames(inputs, each, repeats=2)]
        expected = pd.DataFrame([scores(truth, one) for one in answers]).mean().to_dict()
        if target == "spend":
            nr, flipped = expected["mape"] / baseline["mape"], np.abs(answers - clean) > 0.1 * clean.std()
        else:
            nr, flipped = (1 - expected["accuracy"]) / (1 - baseline["accuracy"]), np.array(answers) != clean
        assert each.metrics == exactly(expected | {"nr": nr})
        assert each.loss == exactly(1 - expected[main] / baseline[main])
        assert (each.flip_rate, each.coverage) == exactly((flipped.mean(), 1))
        if target == "churned":
            assert each.flagged_shift == exactly(
                np.mean(np.array(answers) == "yes") - np.mean(clean == "yes")
            )


def f2(y_true, y_pred):
    return metrics.fbeta_score(y_true, y_pred, beta=2, pos_label="yes")


def brier(y_true, y_prob):
    return np.mean((y_true - y_prob) ** 2)


def top_50(truth, proba):
    return (truth == "yes").iloc[np.argsort(-proba[:, 1])[:50]].sum() / (truth == "yes").sum()


@pytest.mark.parametrize(
    ("target", "metric", "sign", "score"),
    [
        ("churned", "roc_auc", 1, lambda y, p: metrics.roc_auc_score(y, p[:, 1])),
        (
            "churned",
            "average_precision",
            1,
            lambda y, p: metrics.average_precision_score(y == "yes", p[:, 1]),
        ),
        ("churned", "log_loss", -1, metrics.log_loss),
        ("churned", "recall_at_k=50", 1, top_50),
        ("churned", "recall_at_k=10%", 1, top_50),
        ("churned", brier, -1, lambda y, p: metrics.brier_score_loss(y == "yes", p[:, 1])),
        ("churned", f2, 1, lambda y, p: f2(y, np.where(p[:, 1] > 0.5, "yes", "no"))),
        ("tier", "roc_auc", 1, lambda y, p: metrics.roc_auc_score(y, p, multi_class="ovr")),
        ("tier", "average_precision", 1, metrics.average_precision_score),
        ("tier", "log_loss", -1, metrics.log_loss),
        ("tier", "f1", 1, lambda y, p: metrics.f1_score(y, p.argmax(axis=1), average="macro")),
        ("spend", "mae", -1, metrics.mean_absolute_error),
        ("spend", "rmse", -1, metrics.root_mean_squared_error),
        ("spend", metrics.median_absolute_error, -1, metrics.median_absolute_error),
    ],
)
def test_the_chosen_metric_drives_the_loss(target, metric, sign, score):
    model, frame, inputs, truth = setting(target)
    answer = getattr(model, "predict_proba", model.predict)
    report = dqtest.audit(model, frame, metric=metric, columns="income", rates=[0.25], **QUICK)
    struck, baseline = scenario(report, "income|missing|mcar|0.25"), score(truth, answer(inputs))
    expected = np.mean([score(truth, answer(each)) for each in corrupted_frames(inputs, struck, repeats=3)])
    assert report.baseline[report.result.metric] == exactly(baseline)
    assert struck.metrics[report.result.metric] == exactly(expected)
    if target == "spend":
        constants = [np.full(len(truth), value) for value in (truth.mean(), *truth.quantile(QUANTILES))]
    else:  # the classes' shares, or one class for certain
        shares = truth.value_counts(normalize=True).sort_index().to_numpy()
        rows = [shares] if metric not in (f2, "f1") else np.eye(len(shares))
        constants = [np.tile(row, (len(truth), 1)) for row in rows]
    constant = sign * max(sign * score(truth, each) for each in constants)
    constant = 0.1 if str(metric).startswith("recall_at_k") else constant
    assert report.result.constant == exactly(constant)
    assert struck.loss == exactly((baseline - expected) / (baseline - constant))
    assert struck.interval[0] < struck.loss < struck.interval[1]


def test_margins_serve_where_there_are_no_probabilities(frame):
    model = fitted(sturdy_pipeline(LinearSVC()))
    report = dqtest.audit(model, frame, metric="roc_auc", **QUICK)
    expected = metrics.roc_auc_score(frame["churned"], model.decision_function(frame[INPUTS]))
    assert report.baseline["roc_auc"] == exactly(expected)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_rankings_with_ties(rows):
    positive, ranked = map(np.array, zip((True, 2), (False, 3), *rows, strict=True))
    assert ranking.roc_auc(positive, ranked) == exactly(metrics.roc_auc_score(positive, ranked))
    assert ranking.average_precision(positive, ranked) == exactly(
        metrics.average_precision_score(positive, ranked)
    )


def test_many_classes():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"x": rng.integers(0, 60, 900)})
    truth = pd.Series(np.where(rng.random(900) < 0.2, rng.integers(0, 60, 900), inputs["x"])).map(
        "c{}".format
    )

    def system(rows):
        return rows["x"].fillna(99).astype(int).map("c{}".format)

    report = dqtest.audit(system, inputs.assign(y=truth), **QUICK | {"mechanisms": "mcar,worst_case"})
    struck = scenario(report, "x|missing|mcar|0.25")
    expected = mean_scores(system, corrupted_frames(inputs, struck, repeats=3), truth)
    assert [struck.metrics[name] for name in ("mcc", "f1")] == exactly([expected["mcc"], expected["f1"]])


def test_r2_is_exact_for_targets_far_from_zero():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300)}).eval("y = 1e9 + x + @rng.normal(size=300)")
    report = dqtest.audit(lambda rows: 1e9 + rows["x"].fillna(0), frame, **QUICK)
    assert report.baseline["r2"] == exactly(metrics.r2_score(frame["y"], 1e9 + frame["x"]))


def test_nr_uses_mae_where_a_target_is_zero():
    model, frame, _, _ = setting("spend")
    frame.loc[0, "spend"] = 0
    report = dqtest.audit(model, frame, **QUICK)
    struck = scenario(report, "income|missing|mcar|0.5")
    assert (report.to_dict()["nr_error"], report.baseline["mape"]) == ("mae", None)
    assert struck.metrics["nr"] == exactly(struck.metrics["mae"] / report.baseline["mae"])


def test_without_labels_the_clean_predictions_stand_in(model, frame):
    inputs = frame[INPUTS]
    report = dqtest.audit(model, inputs, **QUICK)
    struck = scenario(report, "income|missing|mcar|0.5")
    clean = pd.Series(model.predict(inputs))
    expected = mean_scores(model.predict, corrupted_frames(inputs, struck, repeats=3), clean)
    assert (report.baseline["mcc"], struck.metrics["nr"]) == (1, None)
    assert struck.loss == exactly(1 - expected["mcc"])


@pytest.mark.parametrize("metric", ["mcc", f2])
def test_loss_per_group(model, frame, metric):
    frame["shop"] = np.resize(["east", "west", None], len(frame))
    report = dqtest.audit(model, frame, group="shop", metric=metric, columns="income", rates=[0.5], **QUICK)
    struck, score = (
        scenario(report, "income|missing|mcar|0.5"),
        f2 if metric is f2 else metrics.matthews_corrcoef,
    )
    frames = [frame[INPUTS], *corrupted_frames(frame[INPUTS], struck, repeats=3)]
    assert set(struck.groups) == {"east", "west", "(missing)"}
    for name, rows in frame.groupby(frame["shop"].fillna("(missing)")).indices.items():
        clean, *draws = (score(frame["churned"][rows], model.predict(each)[rows]) for each in frames)
        constant = score(frame["churned"][rows], ["yes"] * len(rows))
        assert struck.groups[name] == exactly((clean - np.mean(draws)) / (clean - constant))


def test_collapsing_to_one_class_is_a_loss_of_one():
    frame = pd.DataFrame({"x": range(200)}).eval("y = x > 120")
    struck = scenario(dqtest.audit(lambda rows: rows["x"] > 120, frame, **QUICK), "x|missing|mcar|1")
    assert (struck.metrics["mcc"], struck.loss, struck.outcome) == (0, 1, "silent")


def test_rare_positives_bring_advice():
    frame = pd.DataFrame({"x": range(500)}).eval("y = x > 480")
    assert "--metric average_precision" in str(dqtest.audit(lambda rows: rows["x"] > 480, frame, **QUICK))
