"""The train x test matrix, held to a plain nested loop."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, QUICK, as_csv, customers, fitted, sturdy_pipeline
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import matthews_corrcoef, r2_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import dqtest
from dqtest.cleaning import make_cleaner
from dqtest.metrics.paired import p_values
from dqtest.results.stored import read_report

CLEANERS = ["delete", "mean", "dummy", "mode+iqr_clip", "median+sd_mean=2", "mice", "knn"]


def dirty(rows=500, target="spend", seed=0):
    frame, rng = customers(rows, seed, target), np.random.default_rng(seed)
    frame.loc[rng.random(rows) < 0.04, "income"] *= 1.8
    frame["income"] = frame["income"].mask((frame["income"] > 55) & (rng.random(rows) < 0.4))
    frame["plan"] = frame["plan"].mask(rng.random(rows) < 0.1)
    return frame


def plain(estimator=None, *front, unknown="ignore"):
    levels = OneHotEncoder(handle_unknown=unknown)
    prepare = make_column_transformer((StandardScaler(), INPUTS[:3]), (levels, ["plan"]))
    return make_pipeline(*front, prepare, Ridge() if estimator is None else estimator)


def loop(model, frame, target, cleaners, splits, own=False, answer=lambda model, rows: model.predict(rows)):
    """Each cell's answers in each split."""
    found = {}
    for seed in range(splits):
        strata = frame[target] if target == "churned" else None
        train, test = train_test_split(frame, test_size=0.3, random_state=seed, stratify=strata)
        fits = {name: make_cleaner(name) for name in cleaners}
        trains = {name: each.fit_transform(train[INPUTS]) for name, each in fits.items()}
        tests = {
            name: (clone(it).fit_transform if own else it.transform)(test[INPUTS])
            for name, it in fits.items()
        }
        for first, rows in trains.items():
            trained = clone(model).fit(rows, frame[target][rows.index])
            for second, served in tests.items():
                found.setdefault((first, second), []).append(pd.Series(answer(trained, served), served.index))
    return found


def cells(report):
    return {(each.train, each.test): each for each in report.mismatch.cells}


def centre_on_the_batch(rows):
    return rows.assign(income=rows["income"] - rows["income"].mean())


@pytest.mark.parametrize(
    ("model", "target", "options"),
    [
        (plain(), "spend", {}),
        (plain(), "spend", {"statistics": "own", "jobs": 2}),
        (plain(None, FunctionTransformer(centre_on_the_batch)), "spend", {}),
        (plain(LogisticRegression()), "churned", {}),
        (plain(LogisticRegression()), "churned", {"metric": "roc_auc"}),
    ],
    ids=["regression", "own statistics", "looks across rows", "classification", "ranking"],
)
def test_every_number_is_the_plain_loops(model, target, options):
    frame = dirty(300, target)
    report = dqtest.mismatch(model, frame, target=target, cleaners=CLEANERS, splits=2, **options)
    metric, ranks = report.result.metric, "metric" in options
    function = {"r2": r2_score, "mcc": matthews_corrcoef, "roc_auc": roc_auc_score}[metric]
    answer = {"answer": lambda model, rows: model.predict_proba(rows)[:, 1]} if ranks else {}
    answers = loop(model, frame, target, CLEANERS, 2, "statistics" in options, **answer)

    def scores(cell, among):
        shared = (
            it[it.index.intersection(rows.index)]
            for it, rows in zip(answers[cell], answers[among], strict=True)
        )
        return np.array([function(frame[target][it.index], it) for it in shared])

    for (train, test), cell in cells(report).items():
        if "delete" not in (train, test) and CLEANERS.index(train) % 2:
            continue
        assert cell.metrics[metric] == pytest.approx(scores((train, test), (train, test)).mean())
        assert cell.coverage == pytest.approx(np.mean([len(it) / 90 for it in answers[train, test]]))
        assert cell.like_for_like == pytest.approx(scores((train, test), (train, "delete")).mean())
        matched, served = scores((train, train), (train, test)), scores((train, test), (train, train))
        skill = matched.mean() - (0.5 if ranks else 0)
        assert cell.loss == pytest.approx((matched.mean() - served.mean()) / skill, abs=1e-9)
        reach = stats.t.ppf(0.975, 1) * (matched - served).std(ddof=1) * np.sqrt(1 / 2 + 90 / 210) / skill
        assert cell.interval == pytest.approx([cell.loss - reach, cell.loss + reach], abs=1e-8)


def test_the_conclusions_follow_from_the_cells():
    frame, names = dirty(), CLEANERS[:5]
    options = {"target": "spend", "cleaners": names, "splits": 4, "also": [plain(Ridge(60))]}
    report = dqtest.mismatch(plain(), frame, **options)
    table = report.to_frame().set_index(["model", "train", "test"])["r2"]
    for standing in report.mismatch.standings:
        matrix = table[standing.model].unstack()
        squares = ((matrix - matrix.mean(axis=None)) ** 2).sum().sum()
        for side, axis in [("test", 0), ("train", 1)]:
            between = len(names) * ((matrix.mean(axis=axis) - matrix.mean(axis=None)) ** 2).sum()
            assert standing.variation[side] == pytest.approx(between / squares)
        regrets = (1 - matrix / matrix.max()).max(axis=1)
        assert (standing.safest, standing.regret) == (regrets.idxmin(), pytest.approx(regrets.min()))
        best = {each.test: each.best for each in report.mismatch.contests if each.model == standing.model}
        assert best == matrix.idxmax().to_dict()
    leaders = table.unstack("model").idxmax(axis=1)
    flipped = {
        (train, test) for train, test in leaders.index if leaders[train, test] != leaders[train, train]
    }
    assert flipped and flipped == {(it.train, test) for it in report.mismatch.flips for test in it.tests}


def test_the_test_allows_for_overlapping_splits():
    """Two noise columns are worth the same, so any difference that is found is false."""
    rng, naive, corrected = np.random.default_rng(0), [], []
    for _ in range(300):
        errors = rng.normal(size=(2, 200)) ** 2
        tested = np.argsort(rng.random((10, 200)), axis=1)[:, :60]
        differences = (errors[0] - errors[1])[tested].mean(axis=1)
        naive.append(stats.ttest_1samp(differences, 0, alternative="greater").pvalue)
        corrected.append(p_values(differences, 60 / 140))
    assert np.mean(np.array(corrected) < 0.05) < 0.07 < 0.15 < np.mean(np.array(naive) < 0.05)


def test_a_better_training_cleaning_is_found_beyond_chance():
    def spoil(rows):
        return rows.assign(visits=np.where(np.arange(len(rows)) % 2 * (len(rows) > 400), 30, rows["visits"]))

    frame = customers(1000, target="spend").dropna()
    report = dqtest.mismatch(plain(), frame, target="spend", cleaners=["native", spoil, "iqr_clip"], splits=5)
    contests = {each.test: each for each in report.mismatch.contests}
    assert contests["spoil"].p_value < 0.01 and contests["spoil"].interval[0] > 0
    assert contests["native"].p_value > 0.05 and "1 beyond chance" in str(report)


def test_distances_and_groups():
    frame = pd.DataFrame({"c": ["a"] * 500 + ["b"] * 300 + [None] * 200, "g": ["x"] * 700 + ["y"] * 300})
    frame["y"] = (frame["c"] != "a") + np.random.default_rng(0).normal(0, 0.1, 1000)
    model = make_pipeline(make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["c"])), Ridge())
    model.fit(frame[["c"]], frame["y"])
    report = dqtest.mismatch(model, frame, target="y", cleaners="dummy,mode,delete", splits=1, group="g")
    train, test = train_test_split(frame, test_size=0.3, random_state=0)
    shares = [
        it.value_counts().reindex(["a", "b", "-"], fill_value=0)
        for it in (train["c"].fillna("-"), test["c"].fillna("a"))
    ]
    cell, alike = cells(report)["dummy", "mode"], cells(report)["dummy", "dummy"]
    matched = jensenshannon(shares[0], test["c"].fillna("-").value_counts()[["a", "b", "-"]], base=2)
    assert 2 * (cell.distance - alike.distance) == pytest.approx(jensenshannon(*shares, base=2) - matched)
    assert cell.groups["x"] == 0 and cell.loss > 0.5
    _, mode, delete = report.mismatch.cleanings
    share = test["c"][test["g"] == "y"].isna().mean()
    assert mode.groups == {
        "x": {"changed": 0, "dropped": 0},
        "y": {"changed": pytest.approx(share), "dropped": 0},
    }
    assert delete.groups["y"] == {"changed": 0, "dropped": pytest.approx(share)}


class Recorder:
    """A fit function that keeps what it is trained and tested on."""

    def __init__(self):
        self.trained, self.tested = [], []

    def __call__(self, rows, labels):
        self.trained.append(rows.assign(label=labels))
        slope = np.polyfit(rows["x"], labels, 1)
        return lambda new: self.tested.append(new) or np.polyval(slope, new["x"])


def line(rows=400):
    x = np.random.default_rng(0).standard_t(3, rows)
    return pd.DataFrame({"x": x, "id": np.arange(rows) // 2, "y": 2 * x})


def test_the_target_is_cleaned_only_when_asked():
    for asked in (False, True):
        fit = Recorder()
        dqtest.mismatch(fit, line(), target="y", cleaners="native,iqr_clip", splits=1, clean_target=asked)
        assert fit.trained[0]["label"].equals(fit.trained[1]["label"]) != asked


def test_equal_training_sets_are_fitted_once():
    fit = Recorder()
    report = dqtest.mismatch(fit, line(), target="y", cleaners="14-27,mode", splits=1)
    assert len(fit.trained) == report.mismatch.fits <= 7 and len(report.mismatch.cells) == 15 * 15


def test_splits_by_time_never_train_on_the_future():
    fit, frame = Recorder(), line().sample(frac=1, random_state=0)
    dqtest.mismatch(fit, frame, target="y", cleaners="native,mean", splits=3, time="id")
    assert [each["id"].max() for each in fit.trained] == [139, 159, 179]
    assert [(each["id"].min(), each["id"].max()) for each in fit.tested] == [
        (140, 159),
        (160, 179),
        (180, 199),
    ]


def test_rows_of_one_key_stay_on_one_side():
    fit = Recorder()
    dqtest.mismatch(fit, line(), target="y", cleaners="native,mean", splits=1, key="id")
    assert set(fit.trained[0]["id"]).isdisjoint(fit.tested[0]["id"])
    report = dqtest.mismatch(
        fit, line(), target="y", cleaners="native,dedup_key", splits=1, key="id", drop="id"
    )
    assert report.mismatch.cleanings[1].dropped == 0.5 and "id" not in fit.trained[-1]


def test_the_loaded_model_is_never_refitted():
    model = fitted(sturdy_pipeline())
    before = pickle.dumps(model)
    report = dqtest.mismatch(model, dirty(300, "churned", seed=5), splits=2)
    assert pickle.dumps(model) == before and report.result.target == "churned"
    assert {"native", "delete", "dummy", "mice"} <= {each.name for each in report.mismatch.cleanings}


@pytest.mark.parametrize("target", ["spend", "churned", "tier"])
def test_the_built_in_models_learn(target):
    also = "gradient_boosting(n_estimators=20, max_depth=2),xgboost(n_estimators=20)"
    frame = dirty(400, target).assign(day=pd.date_range("2020-01-01", periods=400).astype(str))
    report = dqtest.mismatch(
        "random_forest(n_estimators=10)", as_csv(frame), target=target, also=also,
        cleaners="median,discard_columns", splits=1,
    )  # fmt: skip
    scores = report.to_frame().set_index(["train", "test", "model"])[report.result.metric].sort_index()
    assert list(scores["median", "median"].index) == ["gradient_boosting", "random_forest", "xgboost"]
    assert scores["median", "median"].min() > 0.2
    assert scores["discard_columns", "median"].equals(scores["discard_columns", "discard_columns"])


def test_labels_reach_a_model_in_its_own_spelling():
    xgboost = pytest.importorskip("xgboost")
    frame, numbers = dirty(400, "churned"), INPUTS[:3]
    options = {"target": "churned", "cleaners": "native,median", "splits": 1, "drop": "plan"}

    def fit(rows, labels):
        return xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(rows, labels == "yes"), 5)

    unfitted = xgboost.XGBClassifier(n_estimators=5)
    models = [unfitted, clone(unfitted).fit(frame[numbers], frame["churned"] == "yes"), fit]
    scores = [dqtest.mismatch(each, frame, **options).baseline["mcc"] for each in models]
    assert scores == pytest.approx([scores[0]] * 3) and scores[0] > 0.3


def test_what_cannot_be_trained_or_served_is_said_and_the_rest_goes_on():
    report = dqtest.mismatch(
        plain(unknown="error"), dirty(), target="spend", cleaners="native,mean,mode,dummy", splits=2
    )
    found = cells(report)
    assert found["native", "mean"].outcome == "not_applicable" and "NaN" in found["native", "mean"].reason
    assert [found["mean", test].outcome for test in ("native", "mean", "dummy")] == [
        "crash",
        "tolerated",
        "crash",
    ]
    assert report.mismatch.standings[0].safest == "dummy" and "Left out" in str(report)


def test_it_gates_only_with_a_budget_and_through_a_suite(dqtest_command):
    Path("project").mkdir()
    Path("project/own.py").write_text(
        "def zero(rows):\n    return rows.fillna({'income': 0, 'age': 0, 'plan': 'Basic'})\n"
    )
    as_csv(dirty(1500), "project/data.csv")
    Path("project/model.pkl").write_bytes(pickle.dumps(plain()))
    Path("project/suite.yaml").write_text(
        "defaults: {model: model.pkl, data: data.csv, target: spend, splits: 5}\n"
        "checks:\n"
        "  measured: {mismatch: {cleaners: [median, 'own.py:zero']}}\n"
        "  harmful: {mismatch: {cleaners: [median, 'own.py:zero'], budget: 5%}}\n"
        "  harmless: {mismatch: {cleaners: [median, mean], budget: 5%}}\n"
        "  lossy: {mismatch: {cleaners: [median, delete], budget: 50%}}\n"
        "  unsure: {mismatch: {cleaners: [median, mean], budget: 5%, splits: 1}}\n"
    )
    code, screen, _ = dqtest_command("run", "project/suite.yaml", "--no-mlflow")
    verdicts = [it["verdict"] for it in json.loads(Path("dqtest-report/summary.json").read_text())["checks"]]
    assert code == 1 and verdicts == ["pass", "fail", "pass", "fail", "inconclusive"]
    assert "MEASURED" in screen and "served under own.py:zero" in screen
    stored = read_report(Path("dqtest-report/harmful/report.json"))
    assert len(stored.mismatch.cells) == len(pd.read_csv("dqtest-report/harmful/mismatch.csv")) == 4
    assert "mismatch" in dqtest_command("compare", *["dqtest-report/harmful"] * 2)[2]


def test_an_audit_adds_a_small_matrix(model):
    frame = dirty(600, "churned", seed=1).assign(shop=["a", "b"] * 300)
    options = QUICK | {"train": as_csv(dirty(600, "churned")), "group": "shop"}
    report = dqtest.audit(model, frame, retrain=True, **options)
    assert report.scenarios == dqtest.audit(model, frame, **options).scenarios
    assert [each.name for each in report.mismatch.cleanings] == ["native", "delete", "median", "dummy"]
    assert report.mismatch.verdict is None and 0.3 < cells(report)["median", "median"].metrics["mcc"] < 0.8
    assert "MCC of Pipeline" in str(report) and (report.save("out").parent / "mismatch.csv").exists()


@pytest.mark.parametrize(
    ("model", "options", "says"),
    [
        ("random_forrest", {}, "Did you mean 'random_forest'"),
        ("random_forest(trees=3)", {}, "no setting of random_forest"),
        ("random_forest(__import__('os'))", {}, "cannot be read"),
        ("random_forest", {"target": None}, "--target"),
        ("random_forest", {"cleaners": "mean"}, "two cleanings"),
        ("random_forest", {"rates": [0.1]}, "not an option of mismatch"),
        (lambda rows: rows["income"], {}, "--fit"),
        (Ridge(), {}, "cannot be trained under any cleaning"),
        (plain(), {"cleaners": ["mean", lambda rows: 1 / 0]}, "ZeroDivisionError"),
        (plain(Ridge(1e12)), {}, "no better than a constant"),
    ],
)
def test_refusals(model, options, says):
    with pytest.raises(dqtest.DqtestError, match=says):
        dqtest.mismatch(
            model, dirty(200), **{"target": "spend", "cleaners": "mean,mode", "splits": 1} | options
        )


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        ([f"0{day}/0{day + 1}/2020" for day in range(1, 9)], "--date-format"),
        ([*range(39), "1O"], "not a number"),
    ],
)
def test_a_column_that_could_be_misread_is_refused(cells, says):
    data = as_csv(dirty(200).assign(extra=np.resize(cells, 200)))
    with pytest.raises(dqtest.DqtestError, match=says):
        dqtest.mismatch("xgboost", data, target="spend")


def test_copies_stay_on_one_side_unless_rows_repeat_by_nature():
    fit, twice = Recorder(), pd.concat([line(100)] * 3, ignore_index=True)
    report = dqtest.mismatch(fit, twice, target="y", cleaners="native,dedup", splits=2, budget=0.05)
    assert set(fit.trained[0]["x"]).isdisjoint(fit.tested[0]["x"])
    # A copy that is dropped is not a row that is lost.
    assert report.verdict == "pass" and cells(report)["native", "dedup"].returned == 1
    few = pd.DataFrame({"x": np.arange(300) % 5, "y": np.arange(300) % 5 * 2.5})
    assert "both sides" in str(dqtest.mismatch(fit, few, target="y", cleaners="native,dedup", splits=1))


def test_a_cleaning_without_skill_is_not_the_safest():
    def scramble(rows):
        return rows.assign(x=np.sin(1000 * rows["x"]))

    report = dqtest.mismatch(
        Recorder(), line(), target="y", cleaners=[scramble, "native", "iqr_clip"], splits=2
    )
    assert report.mismatch.standings[0].safest != "scramble"


@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "catboost"])
def test_boosters_get_text_as_they_take_it(library):
    frame = customers(300, target="spend")
    if library == "catboost":
        model = pytest.importorskip(library).CatBoostRegressor(
            20, 0.3, silent=True, allow_writing_files=False
        )
        model.fit(frame[INPUTS], frame["spend"], cat_features=["plan"])
    elif library == "lightgbm":
        model = pytest.importorskip(library).LGBMRegressor(n_estimators=20, verbose=-1)
    else:
        model = HistGradientBoostingRegressor(max_iter=20, categorical_features="from_dtype")
        model.fit(frame[INPUTS].astype({"plan": "category"}), frame["spend"])
    report = dqtest.mismatch(model, as_csv(frame), target="spend", cleaners="median,delete", splits=1)
    assert report.baseline["r2"] > 0.5


def test_a_class_that_a_cleaning_removes_does_not_stop_xgboost():
    frame = customers(400, target="tier").drop(columns="plan")
    frame["age"] = frame["age"].mask(frame["tier"] == 1)
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5)
    found = cells(dqtest.mismatch(model, frame, target="tier", cleaners="delete,median", splits=1))
    assert found["delete", "delete"].metrics["mcc"] > 0.4


def test_a_cleaners_error_holds_no_value():
    with pytest.raises(dqtest.DqtestError) as caught:
        dqtest.mismatch(plain(), dirty(), target="spend", cleaners=["mean", lambda rows: rows.astype(float)])
    assert "could not convert" in str(caught.value) and not any(
        it in str(caught.value) for it in ("Basic", "Plus", "lite")
    )
