"""The loss is the share of the skill that is lost, on a scale that a few rows cannot dominate."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import QUICK, refusal, scenario
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import dqtest
from dqtest.metrics.heavy_tails import RobustScale, dominant_tail

OPTIONS = QUICK | {"target": "y", "held_out": True}


def weak_scores(rows):
    return 1 / (1 + np.exp(-0.5 * rows["x"].fillna(0) + 0.01))


@pytest.mark.parametrize(
    "metric", ["roc_auc", "average_precision", "recall_at_k=10%", "log_loss", "accuracy"]
)
def test_a_fall_to_chance_loses_all_the_skill(metric):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=8000)})
    frame["y"] = (rng.random(8000) < weak_scores(frame)).astype(int)
    report = dqtest.audit(weak_scores, frame, metric=metric, rates=[1], **OPTIONS)
    assert scenario(report, "x|missing|mcar|1").loss == pytest.approx(1, abs=0.07)
    assert report.verdict == "fail" and report.to_dict()["format_version"] == 2
    assert "of the skill in" in str(report)


def linear(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.normal(size=rows)})
    return frame.assign(y=frame["x"] + frame["z"] + rng.normal(0, 0.5, rows))


def added(rows):
    return rows["x"].fillna(0) + rows["z"].fillna(0)


def rank_correlation(y_true, y_pred):
    return spearmanr(y_true, y_pred).statistic


def strict_correlation(y_true, y_pred):
    if not np.ptp(y_pred):
        raise ValueError("constant")
    return np.corrcoef(y_true, y_pred)[0, 1]


@pytest.mark.parametrize("metric", [rank_correlation, strict_correlation])
def test_a_metric_that_is_undefined_for_a_constant(metric):
    frame = linear()
    report = dqtest.audit(added, frame, metric=metric, columns="x", rates=[1], **OPTIONS)
    clean, without = metric(frame["y"], added(frame)), metric(frame["y"], frame["z"])
    assert report.result.higher_is_better and abs(report.result.constant) < 0.02
    assert scenario(report, "x|missing|mcar|1").loss == pytest.approx(1 - without / clean, abs=0.01)


def test_a_fault_that_makes_a_correlation_undefined_loses_everything():
    report = dqtest.audit(
        lambda rows: rows["x"].fillna(0), linear(), metric=rank_correlation, columns="x", **OPTIONS
    )
    assert scenario(report, "x|missing|mcar|1").loss == 1 and report.verdict == "fail"


def test_your_own_f1_and_recall_get_the_right_constant():
    frame = linear().assign(y=lambda rows: (rows["y"] > 0).astype(int))
    own, built_in, recall = (
        dqtest.audit(lambda rows: (added(rows) > 0).astype(int), frame, metric=metric, rates=[0.1], **OPTIONS)
        for metric in (
            lambda y, called: metrics.f1_score(y, called),
            "f1",
            lambda y, called: called[y == 1].mean(),
        )
    )
    assert own.scenarios[0].loss == pytest.approx(built_in.scenarios[0].loss)
    assert recall.result.constant == 0


def bills(share, size, rows=6000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"usage": rng.lognormal(4, 0.7, rows), "seats": 500.0 * (rng.random(rows) < share)})

    def model(rows):
        return rows["usage"].fillna(70) + size * (rows["seats"] > 100)

    return model, frame.assign(y=model(frame) * rng.lognormal(0, 0.05, rows))


@pytest.mark.parametrize(("share", "size"), [(0.01, 1e7), (0.02, 2e4), (0.1, 1e9), (0.35, 2e4)])
@pytest.mark.parametrize("column", ["usage", "seats"])
def test_harm_to_the_many_and_to_the_few_both_fail(share, size, column):
    model, frame = bills(share, size)
    report = dqtest.audit(model, frame, columns=column, **OPTIONS)
    assert (report.verdict, report.result.metric) == ("fail", "robust_r2")
    assert report.baseline["r2"] == pytest.approx(metrics.r2_score(frame["y"], model(frame)))
    assert any("robust R²" in each.says for each in report.result.preflight)


@pytest.mark.parametrize("factor", [0.2, 100])
def test_large_bills_that_stay_large_but_are_far_off_fail(factor):
    model, frame = bills(0.02, 2e4)

    def fragile(rows):
        return model(rows) * np.where(rows["rate"].isna() & (rows["seats"] > 100), factor, 1)

    report = dqtest.audit(fragile, frame.assign(rate=1.0), columns="rate", **OPTIONS)
    assert report.verdict == "fail"


def test_ordinary_bills_count_among_zeros_and_large_ones():
    model, frame = bills(0.05, 2e4)
    frame["usage"] *= np.random.default_rng(1).random(len(frame)) < 0.05

    def zero_if_missing(rows):
        return model(rows.fillna({"usage": 0}))

    assert (
        dqtest.audit(zero_if_missing, frame.assign(y=model(frame)), columns="usage", **OPTIONS).verdict
        == "fail"
    )


def test_r2_can_still_be_asked_for():
    model, frame = bills(0.02, 2e4)
    assert dqtest.audit(model, frame, columns="usage", metric="r2", **OPTIONS).verdict == "pass"


def test_robust_r2_is_r2_on_its_scale():
    frame = linear().assign(y=lambda rows: np.exp(rows["y"]))
    report = dqtest.audit(lambda rows: np.exp(added(rows)), frame, columns="x", rates=[1], **OPTIONS)
    centre, cap = frame["y"].median(), RobustScale.of(frame["y"].to_numpy()).cap

    def scaled(values):
        return np.arcsinh((values - centre) / (frame["y"] - centre).abs().median()).to_numpy()[:, None]

    truth = scaled(frame["y"]).clip(-cap, cap)
    line = LinearRegression().fit(scaled(np.exp(added(frame))).clip(-cap, cap), truth)
    predicted = line.predict(scaled(np.exp(frame["z"])))
    distances = ((frame["y"] - centre) / (frame["y"] - centre).abs().median()).to_numpy()[:, None]
    relative = np.arcsinh(np.sinh(predicted) / distances - 1) / np.arcsinh(1)
    expected = metrics.r2_score(
        truth, np.where(distances > 10, truth + (truth - truth.mean()) * relative, predicted)
    )
    assert scenario(report, "x|missing|mcar|1").metrics["robust_r2"] == pytest.approx(expected)


def test_a_model_of_the_mean_claim_is_not_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=20_000)})

    def expected_claim(rows):
        return 150 * np.exp(0.8 * rows["x"].fillna(0))

    frame["y"] = (rng.random(20_000) < expected_claim(frame) / 3000) * rng.lognormal(6.9, 1.5, 20_000)
    report = dqtest.audit(expected_claim, frame, **OPTIONS)
    assert (report.result.metric, report.verdict) == ("robust_r2", "fail")


def test_robust_r2_does_not_accept_the_wrong_units():
    model, frame = bills(0.02, 2e4)
    assert "no better than a constant" in refusal(lambda rows: model(rows) * 30, frame, **OPTIONS)


def test_a_mismatch_is_judged_on_the_same_scale():
    frame = bills(0.02, 2e4, rows=1500)[1]
    frame["usage"] = frame["usage"].mask(np.arange(1500) % 3 == 0)
    report = dqtest.mismatch("decision_tree", frame, target="y", cleaners=["delete", "median"], splits=2)
    assert report.result.metric == "robust_r2" and report.baseline["robust_r2"] > 0.9


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e3), st.sampled_from([-1, 1]), st.integers(0, 20))
def test_the_scale_does_not_depend_on_the_units(shift, factor, sign, seed):
    target = np.random.default_rng(seed).lognormal(0, 1.5, 300)
    other = shift + sign * factor * target
    assert dominant_tail(other).rows == dominant_tail(target).rows
    scaled = [RobustScale.of(values).of_target(values) for values in (target, other)]
    assert np.allclose(scaled[0], sign * scaled[1], atol=1e-4)


@pytest.mark.parametrize("draw", ["normal", "exponential", "poisson", "uniform"])
def test_ordinary_targets_keep_r2(draw):
    assert dominant_tail(getattr(np.random.default_rng(0), draw)(size=2000).astype(float)) is None


def test_absurd_losses_read_plainly_and_leave_room():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 7))).add_prefix("x").assign(z=rng.normal(size=3000))

    def model(rows):
        return np.exp(rows.drop(columns="z").fillna(0).sum(axis=1) / 10) + rows["z"].fillna(0).clip(-3, 3)

    frame["y"] = model(frame) + rng.normal(0, 0.1, 3000)
    options = OPTIONS | {"corruptions": ["missing", "sentinel=999"], "rates": [0.1]}
    report = dqtest.audit(model, frame, **options)
    screen = " ".join(str(report).split())
    assert max(each.loss for each in report.scenarios) > 1e60
    assert screen.count("worse than a constant") == 1 and "e+" not in screen
    assert "in z silently cost" in screen
