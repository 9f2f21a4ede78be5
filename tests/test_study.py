"""The study, held to a plain loop and to what its protocol promises."""

import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, QUICK, as_csv, customers, sturdy_pipeline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_percentage_error, r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dqtest
from dqtest.results.stored import read_report
from dqtest.results.trials import interval_of, pooled
from dqtest.suite.reading import Suite
from dqtest.system.builtin import FAMILIES, built_in_estimator

SMALL = {"target": "y", "mechanisms": "mcar", "column_shares": [0.25], "rates": [0.3], "repeats": 2}


def linear(rows=300, seed=0):
    """`a` matters most, and `b` nearly repeats it."""
    rng = np.random.default_rng(seed)
    a, c, d = rng.normal(size=(3, rows))
    frame = pd.DataFrame({"d": d, "b": a + rng.normal(0, 0.6, rows), "a": a, "c": c})
    return frame.assign(y=20 + 3 * a + c + rng.normal(0, 0.2, rows))


class Seen:
    """A fit function and a treatment that keep what they are given."""

    def __init__(self):
        self.fitted, self.treated = [], []

    def fit(self, rows, labels):
        self.fitted.append(rows.assign(y=labels))
        return LinearRegression().fit(rows, labels)

    def treatment(self):
        def zero(rows):
            self.treated.append(rows)
            return rows.fillna(0)

        return zero


def test_every_number_is_the_plain_loops():
    frame, seen = linear(), Seen()
    options = SMALL | {"rates": [0.2, 0.5], "mechanisms": "mcar,mnar_centre", "repeats": 3}
    names = [seen.treatment(), "discard_rows", "discard_columns", "naive"]
    report = dqtest.study(LinearRegression(), frame, treatments=names, **options)
    train, test = train_test_split(frame, test_size=0.3, random_state=0)
    labels, truth = train.pop("y").reset_index(drop=True), test.pop("y")

    def scores(rows):
        answers = LinearRegression().fit(rows, labels[rows.index]).predict(test[rows.columns])
        return r2_score(truth, answers), mean_absolute_percentage_error(truth, answers)

    base, expected = scores(train.reset_index(drop=True)), defaultdict(list)
    tables = iter([each for each in seen.treated if len(each) == len(train)][1:])
    for _ in range(3):
        for condition in [(mechanism, rate) for mechanism in ("mcar", "mnar_centre") for rate in (0.2, 0.5)]:
            rows = next(tables)
            assert rows.isna().sum().to_dict() == {"d": 0, "b": 0, "a": math.ceil(condition[1] * 189), "c": 0}
            treated = [rows.fillna(0), rows.dropna(), rows.drop(columns="a"), rows.fillna(rows.mean())]
            for name, each in zip(["zero", *names[1:]], treated, strict=True):
                expected[(*condition, name)].append(scores(each))
    expected = {key: np.array(each).T for key, each in expected.items()}
    assert report.baseline["r2"] == pytest.approx(base[0]) and len(report.study.cells) == len(expected)
    for cell in report.study.cells:
        r2, mape = expected[cell.mechanism, cell.rate, cell.treatment]
        assert (cell.metrics["r2"], cell.metrics["nr"]) == pytest.approx((r2.mean(), mape.mean() / base[1]))
        assert cell.loss == pytest.approx(1 - r2.mean() / base[0])
        assert cell.percentiles["r2"] == pytest.approx(np.percentile(r2, [5, 95]))
        assert cell.intervals["nr"][0] < cell.metrics["nr"] < cell.intervals["nr"][1]
    for bias in report.study.biases:
        errors = [
            [expected[it, rate, bias.treatment][1].mean() for it in ("mcar", "mnar_centre")]
            for rate in (0.2, 0.5)
        ]
        assert bias.pd == pytest.approx(np.mean([abs(random - biased) / random for random, biased in errors]))
    for each in report.study.sensitivities:
        mean = np.mean([expected[each.mechanism, rate, each.treatment][0] for rate in (0.2, 0.5)])
        assert each.s["r2"] == pytest.approx(base[0] - mean)
    table = report.to_frame().set_index(["mechanism", "rate", "treatment"])["r2"].unstack()
    (by_model,) = [each.wins for each in report.study.winners if each.by == "model"]
    assert by_model == table.idxmax(axis=1).value_counts().to_dict()
    assert report.study.advice[0].best == table.mean().idxmax()
    # The safety chunk is the same rows in every draw.
    assert sum(np.all([it["a"].notna() for it in seen.treated if len(it) == len(train)], axis=0)) >= 21


class Spy(TransformerMixin, BaseEstimator):
    learned_from, answered_for = [], []

    def fit(self, rows, labels=None):
        self.learned_from.append(set(rows["c"]))
        self.means_ = rows.mean()
        return self

    def transform(self, rows):
        self.answered_for.append(set(rows["c"]))
        return rows.fillna(self.means_)


@pytest.mark.parametrize("ranking", ["leave_out", "permutation"])
def test_nothing_from_the_test_fold_reaches_tuning_ranking_or_imputation(ranking):
    frame = linear(120)
    frame.loc[::7, "d"] = np.nan
    test = train_test_split(frame, test_size=0.3, random_state=0)[1]
    model = make_pipeline(Spy(), DecisionTreeRegressor())
    options = SMALL | {"tune": 2, "ranking": ranking, "treatments": [Spy(), "knn", "mice"], "strike": "both"}
    Spy.learned_from.clear()
    first = dqtest.study(model, frame, **options).study.studied[0]
    assert len(Spy.learned_from) > 20 and set(test["c"]).isdisjoint(set().union(*Spy.learned_from))

    # Whatever the test rows hold, the same is learned from the others.
    def trained_on(frame):
        seen = Seen()
        dqtest.study(seen.fit, frame, **options | {"tune": 0, "treatments": "naive,knn,mice,softimpute"})
        return seen.fitted

    spoilt = frame.copy()
    spoilt.loc[test.index] = test.sample(frac=1, random_state=0).to_numpy() * [9, 0.8, 1.1, 1.5, 1.01]
    second = dqtest.study(model, spoilt, **options).study.studied[0]
    assert (first.settings, first.importance) == (second.settings, second.importance)
    assert all(one.equals(other) for one, other in zip(trained_on(frame), trained_on(spoilt), strict=True))


def test_columns_are_ranked_by_the_error_without_each():
    studied = dqtest.study(LinearRegression(), linear(3000), treatments="naive", **SMALL).study.studied[0]
    assert list(studied.importance)[:2] == ["a", "c"]
    # Without a, b leaves 0.36 / 1.36 of its variance.
    assert studied.importance_ratio == pytest.approx(np.sqrt(9 * 0.36 / 1.36 + 0.04) / 0.2, rel=0.15)


def test_each_table_is_treated_once_and_equal_fits_are_skipped():
    seen, options = Seen(), SMALL | {"rates": [0.2, 0.4], "ranking": "permutation"}
    dqtest.study(
        LinearRegression(), linear(), also=[Ridge(), Ridge(2)], treatments=[seen.treatment()], **options
    )
    assert sum(len(each) == 210 for each in seen.treated) == 1 + 4  # one of them times the treatment
    for strike, treatments, fits in [
        ("train", "discard_columns,naive,mean", 1 + 1 + 2),
        ("test", "naive,knn", 1),
    ]:
        seen = Seen()
        dqtest.study(seen.fit, linear(), strike=strike, treatments=treatments, **options)
        assert sum(len(each.dropna()) == 210 for each in seen.fitted) == 2 * fits


def test_the_recommendation_names_the_best_and_its_equals():
    report = dqtest.study(
        LinearRegression(), linear(1500), treatments="discard_columns,naive,mice,mice=5", strike="both",
        **SMALL | {"repeats": 4},
    )  # fmt: skip
    (advice,) = report.study.advice
    assert {advice.best, *advice.ties} == {"mice", "mice=5"}
    assert report.result.reason.startswith("Use mice") and "cannot be told apart from mice" in str(report)


def test_intervals_cover_new_rows_and_new_draws():
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        parts = []
        for blocks in (20, 8):
            of_blocks, of_draws = rng.normal(size=blocks), rng.normal(0, 0.4, (4, 1))
            left_out = (of_blocks.sum() - of_blocks) / (blocks - 1)
            parts.append(np.append(of_blocks.mean(), left_out) + of_draws)
        low, high = interval_of(pooled(parts))
        covered.append(low < 0 < high)
    assert 0.92 < np.mean(covered) < 0.98


def test_a_treatment_that_leaves_too_little_is_reported_and_the_rest_go_on():
    options = SMALL | {"column_shares": [1], "rates": [0.1, 0.9], "safety": 0}
    report = dqtest.study(
        "decision_tree", linear(), treatments="discard_rows,discard_columns,naive", **options
    )
    reasons = {(each.treatment, each.rate): each.reason for each in report.study.cells}
    assert "fewer than 10 rows" in reasons["discard_rows", 0.9] and reasons["discard_rows", 0.1] is None
    assert "no column to train on" in reasons["discard_columns", 0.1]
    assert report.study.advice[0].best == "naive" and "Unscored" in str(report)


def test_data_with_gaps_of_its_own_and_native_only_where_the_model_takes_gaps():
    frame = customers(300, target="spend")
    models = {"also": ["knn"], "target": "spend", "repeats": 1}
    report = dqtest.study(sturdy_pipeline(Ridge()), frame, **SMALL | models)
    assert [each.reason for each in report.study.cells if each.reason] == []
    assert [each.model for each in report.study.cells if each.treatment == "native"] == ["Pipeline"]
    assert len(report.study.cells) == 13 and "reference of knn gets the naive" in str(report)


@pytest.mark.parametrize("target", ["spend", "tier"])
def test_other_faults_in_training(target):
    seen, frame = Seen(), customers(300, target=target)[[*INPUTS[:2], target]]

    def fit(rows, labels):
        seen.fitted.append(rows.assign(y=labels))
        tree = DecisionTreeRegressor if target == "spend" else DecisionTreeClassifier
        return tree(max_depth=3, random_state=0).fit(rows, labels)

    faults = "label_noise,duplicated_rows,sentinel=-999,swapped"
    report = dqtest.study(fit, frame, corruptions=faults, **SMALL | {"target": target, "repeats": 1})
    clean = train_test_split(
        frame, test_size=0.3, random_state=0, stratify=frame[target] if target == "tier" else None
    )[0]
    wrong = [np.sum(each["y"] != clean[target].to_numpy()) for each in seen.fitted[1:] if len(each) == 210]
    assert max(wrong) in (56, 57) and 210 + 57 in map(len, seen.fitted)
    losses = report.to_frame().set_index(["corruption", "treatment"])["loss"]
    assert losses["duplicated_rows", "dedup"] == 0
    assert {"sentinel=-999", "swapped"} < set(losses.dropna().index.get_level_values(0))


@pytest.mark.parametrize(
    ("name", "target"),
    [
        (name, it)
        for name, each in FAMILIES.items()
        for it, kind in [("spend", each.regressor), ("churned", each.classifier)]
        if kind
    ],
)
def test_every_built_in_model_learns_whatever_the_units_and_can_be_tuned(name, target):
    task = "regression" if target == "spend" else "classification"
    estimator = built_in_estimator(name, task)
    assert set(FAMILIES[name].space) <= set(estimator.get_params())
    sizes = {
        it: 30 for it in ("n_estimators", "max_iter") if it in estimator.get_params() and "sv" not in name
    }
    model = f"{name}({', '.join(f'{it}={size}' for it, size in sizes.items())})"
    frame = customers(500, target=target).assign(income=lambda it: it["income"] * 1e6)
    report = dqtest.mismatch(model, frame, target=target, cleaners="median,mean", splits=1)
    assert report.baseline[report.result.metric] > 0.35


def test_tuning_helps_and_threads_change_nothing():
    frame = linear(400).assign(y=lambda it: it["y"] + np.random.default_rng(1).normal(0, 2, 400))
    options = SMALL | {"treatments": "naive,knn", "also": "linear_svr", "ranking": "permutation"}
    plain, tuned = (dqtest.study("decision_tree", frame, tune=tune, **options) for tune in (0, 4))
    assert tuned.baseline["r2"] > plain.baseline["r2"] + 0.05 and tuned.study.studied[0].settings
    assert dqtest.study("decision_tree", frame, jobs=2, **options).study == plain.study


def test_the_command_on_several_datasets(dqtest_command):
    as_csv(linear(200))
    code, screen, _ = dqtest_command(
        "study", "knn", "synthetic(rows=200, first=2)",
        "--also-data", "synthetic(rows=200, first=9),data.csv",
        "--target", "y", "--repeats", 2, "--rates", "20%", "--column-shares", "25%", "--treatments",
        "naive,discard_columns", "--no-mlflow",
    )  # fmt: skip
    assert code == 0 and "fits, and about" in screen and "By data" in screen
    stored = json.loads(Path("dqtest-study/report.json").read_text("utf-8"))
    assert "and about" not in json.dumps(stored["preflight"])
    low, high, _ = (each["importance_ratio"] for each in stored["study"]["studied"])
    assert high > 2 * low
    cells = read_report(Path("dqtest-study/report.json")).study.cells
    assert len(cells) == len(pd.read_csv("dqtest-study/study.csv")) == 3 * 2 * 2


def test_an_audit_adds_a_small_study(model, frame):
    report = dqtest.audit(model, frame, train=customers(500, seed=3), retrain=True, splits=2, **QUICK)
    (studied,) = report.study.studied
    assert (studied.training_rows, studied.test_rows) == (500, 600) and len(report.study.cells) == 7
    assert "Treatments for missing in the training rows" in str(report)


@pytest.mark.parametrize(("name", "checks"), [("paper_regression", 11), ("paper_classifiers", 6)])
def test_the_papers_suites(real_data, name, checks):
    assert len(Suite(name, real_data).checks(False, {})) == checks
    assert all(
        isinstance(it.data, str) or it.data.is_file() for it in Suite(name, real_data).checks(True, {})
    )
    check = {"paper_regression": "wankara", "paper_classifiers": "iris"}[name]
    smaller = {
        "model": "decision_tree",
        "also": "knn",
        "rates": [0.5],
        "column_shares": [0.25],
        "max_rows": 300,
    }
    report = dqtest.run(name, checks=check, quick=True, data_dir=real_data, **smaller)
    assert report.verdict == "pass" and report.reports[check].study.advice[0].best


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"corruptions": "column_dropped"}, "whole frame"),
        ({"corruptions": "label_noise", "strike": "test"}, "only strike training"),
        ({"corruptions": "typo"}, "fits no column"),
        ({"mechanisms": "worst_case"}, "mechanism of a study"),
        ({"tune": 3}, "no search space"),
        ({"repeats": 1000, "rates": np.linspace(0.01, 1, 100).tolist(), "column_shares": [0.2, 1]}, "limit"),
        ({"also": "lda"}, "do not agree"),
        ({"also_data": "synthetic(row=3)"}, "Did you mean 'rows'"),
        ({"budget": 0.1}, "not an option of study"),
    ],
)
def test_refusals(options, says):
    with pytest.raises(dqtest.DqtestError, match=says):
        dqtest.study(LinearRegression(), linear(100), **SMALL | options)


def test_copies_of_a_row_are_not_tested_on():
    frame = pd.concat([linear(200).assign(y=lambda it: it["y"] + np.sin(999 * it["a"]) * 1.5)] * 3)
    scores = [
        dqtest.study("decision_tree", frame, treatments="naive", plain_splits=it, **SMALL).baseline["r2"]
        for it in (False, True)
    ]
    assert scores[0] < 0.8 < 0.9 < scores[1]


def test_a_model_without_skill_does_not_decide():
    options = SMALL | {"treatments": "naive,mice"}
    alone = dqtest.study(LinearRegression(), linear(), **options)
    beside = dqtest.study(LinearRegression(), linear(), also=[Ridge(1e5)], **options)
    assert beside.study.advice[0] == alone.study.advice[0] and "left out" in str(beside)


def test_only_the_struck_columns_are_discarded():
    frame = linear()
    frame.loc[::50, ["a", "b"]] = np.nan
    report = dqtest.study(LinearRegression(), frame, columns="d", treatments="discard_columns", **SMALL)
    assert abs(report.study.cells[0].loss) < 0.01


def test_one_zero_in_the_target_makes_every_error_mae():
    frame = linear().assign(y=lambda it: 100 * it["y"].mask(it.index == 0, 0))
    report = dqtest.study(LinearRegression(), frame, treatments="naive", **SMALL)
    (cell,) = report.study.cells
    assert cell.metrics["nr"] == pytest.approx(cell.metrics["mae"] / report.baseline["mae"])
    assert report.result.nr_error == "mae" and min(report.study.studied[0].importance.values()) > 10


def test_each_fault_gets_its_own_advice_under_any_mechanism():
    frame = linear().assign(shop=["x", "y", "z"] * 100)
    options = SMALL | {
        "mechanisms": "mar,segment,burst",
        "corruptions": "noise,missing,label_noise",
        "repeats": 1,
    }
    report = dqtest.study("knn", frame, treatments="naive", **options)
    assert not any(each.reason for each in report.study.cells)
    assert report.result.reason.startswith("For noise=") and "For label_noise," in str(report)


def test_the_imputer_that_a_pipeline_ships_can_be_compared():
    prepare = make_column_transformer((SimpleImputer(), ["a"]), remainder="passthrough")
    options = SMALL | {"treatments": "native,naive", "column_shares": [0.25, 0.5], "ranking": "permutation"}
    native, naive, refused, _ = dqtest.study(make_pipeline(prepare, Ridge()), linear(), **options).study.cells
    assert native.loss == pytest.approx(naive.loss) and "takes no gaps" in refused.reason
