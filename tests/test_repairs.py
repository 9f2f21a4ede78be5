"""Cleaners in an audit: in front of the model, and as repairs."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, QUICK, as_csv, customers, refusal, scenario
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import matthews_corrcoef
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import dqtest
from dqtest.cleaning import make_cleaner

TRAIN = customers(1500, seed=99)


@pytest.fixture(scope="module")
def brittle():
    """It raises on any gap."""
    prepare = make_column_transformer((StandardScaler(), INPUTS[:3]), (OneHotEncoder(), ["plan"]))
    whole = TRAIN.dropna()
    return make_pipeline(prepare, LogisticRegression()).fit(whole[INPUTS], whole["churned"])


def twins(rows, seed=0):
    """The label is in `a`, which `b` nearly repeats."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=rows)
    return pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.1, rows), "y": a + rng.normal(0, 0.1, rows)})


@pytest.fixture(scope="module")
def leaning():
    train = twins(1000, seed=9)
    return make_pipeline(SimpleImputer(), LinearRegression()).fit(train[["a", "b"]], train["y"])


@pytest.mark.parametrize("name", ["median+iqr_clip", "knn", "delete", "dedup+mean"])
def test_the_cleaner_is_part_of_the_system(brittle, frame, name):
    cleaner = make_cleaner(name).fit(TRAIN[INPUTS], TRAIN["churned"])

    def system(rows):
        cleaned = cleaner.transform(rows[INPUTS])
        return pd.Series(brittle.predict(cleaned) if len(cleaned) else [], cleaned.index)

    options = QUICK | {"target": "churned", "train": TRAIN, "rates": [0.1, 1]}
    ours = dqtest.audit(brittle, frame.set_axis(["same"] * len(frame)), cleaner=name, **options)
    theirs = dqtest.audit(system, frame, engine="direct", **options)
    assert ours.baseline == pytest.approx(theirs.baseline)
    for each, expected in zip(ours.scenarios, theirs.scenarios, strict=True):
        assert (each.outcome, each.loss, each.coverage) == pytest.approx(
            (expected.outcome, expected.loss, expected.coverage)
        )
    assert f"behind {name}" in str(ours)


def test_a_cleaner_that_remembers_rows_is_never_fitted_on_those_under_test():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, 3)), columns=list("abc")).assign(y=lambda it: it["a"])
    report = dqtest.audit(lambda rows: rows["a"], frame, target="y", cleaner="knn=1", held_out=True, **QUICK)
    # Nothing tells a from b and c, so a neighbour's value doubles the variance. Its own would cost nothing.
    assert scenario(report, "a|missing|mcar|1").loss == pytest.approx(2, abs=0.3)
    assert report.result.rows < 750 and "left out of the audit" in str(report)


def test_statistics_come_from_the_batch_only_when_asked(leaning):
    losses = {
        side: scenario(
            dqtest.audit(
                leaning, twins(1000), cleaner="mean", statistics=side, held_out=True, columns="a",
                rates=[0.5], **QUICK | {"mechanisms": "mnar"},
            ),
            "a|missing|mnar|0.5",
        ).loss
        for side in ("train", "own")
    }  # fmt: skip
    assert losses["own"] > 1.2 * losses["train"]


def test_a_users_cleaner_from_a_file(brittle, frame, dqtest_command):
    Path("cleaning.py").write_text(
        "def clean(rows):\n"
        "    rows = rows.rename(columns={'years': 'age'})\n"
        "    return rows.fillna({'age': 40, 'income': 50, 'visits': 3, 'plan': 'Basic'})\n"
    )
    joblib.dump(brittle, "model.pkl")
    joblib.dump(make_cleaner("mean").fit(TRAIN[INPUTS].assign(age=40)), "cleaner.pkl")
    expected = matthews_corrcoef(frame["churned"], brittle.predict(frame[INPUTS].fillna({"age": 40})))
    for cleaner, data in [
        ("cleaning.py:clean", frame.rename(columns={"age": "years"})),
        ("cleaner.pkl", frame),
    ]:
        report = dqtest.audit("model.pkl", as_csv(data), cleaner=cleaner, held_out=True, **QUICK)
        assert report.baseline["mcc"] == pytest.approx(expected, abs=1e-12)
        assert "crash" not in {each.outcome for each in report.scenarios}
    code, _, error = dqtest_command("audit", "model.pkl", "data.csv", "--no-mlflow")
    assert code == 2 and "--cleaner" in error


def test_no_cleaner_is_fitted_on_corrupted_or_measuring_rows(leaning):
    fitted_on = []

    class Spy(BaseEstimator):
        def fit(self, rows, labels=None):
            fitted_on.append(rows)
            self.means_ = rows.mean()
            return self

        def transform(self, rows):
            return rows.fillna(self.means_)

    dqtest.audit(leaning, twins(400), cleaners=[Spy(), "mice"], **QUICK)
    assert len(fitted_on) == 2 and not any(each.isna().any(axis=None) for each in fitted_on)
    assert set(fitted_on[0]["a"]).isdisjoint(fitted_on[1]["a"])


def test_the_best_repair_is_named_with_the_loss_that_it_leaves(leaning):
    report = dqtest.audit(
        leaning, twins(4000), cleaners="mean,mice,delete,iqr_clip=0.5", columns="a", **QUICK
    )
    (repair,) = [each.repair for each in report.findings]
    assert (repair.cleaner, repair.outcome, repair.rows) == ("mice", "tolerated", 2000)
    # b leaves 0.1² of a's variance unexplained, in that share of the rows.
    assert repair.interval[0] < 0.01 * repair.rate < repair.interval[1] < 0.01
    assert repair.loss_before == pytest.approx(repair.rate, rel=0.25)
    swaps = {each.name: each for each in report.result.cleaners}
    assert swaps["mean"].loss == 0 and swaps["iqr_clip=0.5"].loss > 0.01
    assert "Clean with mice" in str(report)


def test_what_a_cleaner_costs_on_clean_rows_counts_against_it(leaning):
    options = QUICK | {"corruptions": "outliers", "columns": "a"}
    report = dqtest.audit(leaning, twins(2000), cleaners="iqr_clip=0.1", **options)
    assert report.findings[0].repair.loss > report.result.cleaners[0].loss > 0.05


def test_the_bare_audit_repairs_gaps_by_itself(brittle, frame):
    report = dqtest.audit(
        brittle, frame.dropna(), mechanisms="mcar", repeats=2, rates=[0.1], columns="plan,age"
    )
    repairs = {(each.corruption, *each.columns): each.repair for each in report.findings if each.repair}
    assert set(repairs) == {("missing", "plan"), ("missing", "age")}
    assert repairs["missing", "plan"].cleaner != "dummy" and repairs["missing", "age"].outcome == "tolerated"
    assert not any(each.repair for each in dqtest.audit(brittle, frame.dropna(), **QUICK).findings)


def test_a_repair_that_nothing_gives_is_not_named():
    frame = twins(1000).drop(columns="b")
    model = make_pipeline(SimpleImputer(), LinearRegression()).fit(frame[["a"]], frame["y"])
    report = dqtest.audit(model, frame, cleaners="mean,median,knn", **QUICK)
    assert report.findings[0].repair.cleaner is None and "No cleaner that was tried" in str(report)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"cleaner": "meen"}, "Did you mean 'mean'"),
        ({"cleaner": "gone.pkl"}, "no cleaner's file"),
        ({"cleaners": [lambda rows: 1 / 0, "mean"], "statistics": "train", "retrain": True}, "--train"),
        ({"cleaner": lambda rows: None, "target": "churned"}, "returned a NoneType"),
    ],
)
def test_refusals(model, frame, options, says):
    assert says in refusal(model, frame, **options)


class Medians:
    def __init__(self):
        self.medians = {}

    def fit(self, rows):
        self.medians = rows.median().to_dict()

    def transform(self, rows):
        return rows.fillna(self.medians)


def test_a_transformer_is_fitted_unless_it_is_already():
    train, ready = twins(500, seed=9), Medians()
    model = LinearRegression().fit(train[["a", "b"]], train["y"])
    ready.fit(train[["a", "b"]])
    options = QUICK | {"target": "y", "train": train}
    fitted_here, as_given = (
        dqtest.audit(model, twins(300), cleaner=it, **options) for it in (Medians(), ready)
    )
    assert fitted_here.scenarios == as_given.scenarios
    assert "fitted already" in str(as_given) and "fitted already" not in str(fitted_here)


def test_retraining_behind_a_cleaner_that_makes_the_inputs(leaning):
    def features(rows):
        return rows.assign(a=rows["raw"] / 10)

    train, data = (twins(300, seed).eval("raw = 10 * a").drop(columns="a") for seed in (1, 2))
    report = dqtest.audit(
        leaning, data, target="y", cleaner=features, train=train, retrain=True, splits=2, **QUICK
    )
    assert report.mismatch.cells[0].metrics["r2"] > 0.95 and report.study.studied[0].metrics["r2"] > 0.95
