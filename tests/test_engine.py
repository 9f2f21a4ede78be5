"""The masked path against the direct one, and both against the usual loop."""

import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from reference import corrupted_frames, mean_scores
from samples import INPUTS, QUICK, customers, fitted, scenario, sturdy_pipeline
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
    scale,
)
from xgboost import XGBRegressor

import dqtest
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.system.stock import is_stock
from dqtest.system.system import System


def assert_same(first, second, where="report"):
    """Two reports agree in everything but the engine's name, to 1e-9."""
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first.keys() - {"engine", "command"}:
            assert_same(first[key], second[key], f"{first.get('id', where)}.{key}")
    elif isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_same(*pair, where)
    else:
        assert first == (pytest.approx(second, rel=1e-7, abs=1e-9) if isinstance(first, float) else second), (
            where
        )


def both_ways(system, frame, **options):
    """The default audit, once it has been held to the direct one."""
    fast, direct = (dqtest.audit(system, frame, engine=each, **options) for each in ("auto", "direct"))
    assert {each.engine for each in direct.scenarios} <= {"direct", None}
    assert_same(fast.to_dict(), direct.to_dict())
    return fast


def formula(rows):
    numbers = rows[["income", "visits"]].astype(float).fillna({"income": 50, "visits": 3})
    return (
        100
        + 1.125 * (numbers["income"] - 50)
        + 5.4 * (numbers["visits"] - 3)
        + 13.5 * (rows["plan"] == "Plus")
    )


@pytest.mark.parametrize("corruption", [each for each in CATALOGUE if each != "scattered_gaps"])
def test_masked_equals_direct_for_every_corruption(corruption):
    frame = customers(200, target="spend").assign(since=pd.date_range("2024-01-01", periods=200))

    def system(rows):
        return formula(rows) + pd.to_datetime(rows["since"], errors="coerce").dt.day.fillna(0) / 10

    options = {"target": "spend", "mechanisms": "mnar,worst_case", "rates": [0.1, 1], "repeats": 4}
    report = both_ways(system, frame, corruptions=corruption, **options)
    assert "masked" in {each.engine for each in report.scenarios} or corruption.startswith("column")


@pytest.mark.parametrize(
    ("target", "estimator", "metric"),
    [
        ("churned", RandomForestClassifier(10, random_state=0), "mcc"),
        ("churned", LogisticRegression(), "average_precision"),
        ("tier", LogisticRegression(), "log_loss"),
        ("spend", Ridge(), "mape"),
    ],
)
def test_masked_equals_direct_for_every_mechanism(target, estimator, metric):
    model, frame = fitted(sturdy_pipeline(estimator), target), customers(300, target=target)
    options = {"columns": "visits", "corruptions": "missing,stale", "rates": [0.1, 0.5], "repeats": 3}
    report = both_ways(model, frame, group="plan", metric=metric, **options)
    assert {each.engine for each in report.scenarios} == {"masked"}


def test_crashes_found_on_a_few_rows_are_those_of_the_whole_frame(frame):
    prepare = make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["income", "visits"]))
    model = fitted(make_pipeline(prepare, LogisticRegression()))
    options = {"mechanisms": "mnar,burst", "rates": [0.01, 0.5, 1], "repeats": 2}
    report = both_ways(model, frame, corruptions="missing,empty_string,mojibake,zero_to_missing", **options)
    assert sum(each.outcome == "crash" for each in report.findings) == 8


def test_faults_that_share_a_call_keep_their_own_crashes_and_dtypes():
    """Gaps crash it, and a whole number's reciprocal is not that of the same number as a float."""
    frame = customers(150, target="spend").assign(age=lambda rows: rows["age"].fillna(2).astype(int) % 2 + 1)
    prepare = make_column_transformer(
        (FunctionTransformer(np.reciprocal), ["age"]), ("passthrough", ["income", "visits"])
    )
    inputs = frame[["income", "visits", "age"]]
    frame["spend"] += 20 * frame["age"]
    model = make_pipeline(prepare, Ridge()).fit(inputs, frame["spend"])
    options = {"mechanisms": "mcar,mnar", "rates": [0.1, 1], "repeats": 2, "held_out": True}
    report = both_ways(
        model, frame.drop(columns="plan"), corruptions="missing,unit_scale,shift,swapped,stale", **options
    )
    engines = {(*each.columns, each.corruption, each.severity): each.engine for each in report.scenarios}
    assert engines["age", "unit_scale", "0.01"] == engines["income", "missing", None] == "direct"
    assert engines["age", "unit_scale", "100"] == engines["visits", "unit_scale", "0.01"] == "masked"


def test_a_small_audit_shares_its_calls_to_a_stock_model(model, frame, monkeypatch):
    calls, predict = [], System.predict
    monkeypatch.setattr(System, "predict", lambda *given: calls.append(1) or predict(*given))
    report = dqtest.audit(model, frame, corruptions="missing,sentinel,unit_scale,noise,typo", jobs=1)
    faults = {(*each.columns, each.corruption, each.severity) for each in report.scenarios if each.engine}
    assert len(faults) == 20 and len(calls) <= 7
    calls.clear()
    dqtest.audit(model, frame, corruptions="missing,sentinel", jobs=1, timeout=60)
    assert len(calls) >= 10  # a time limit is for one fault's call


def test_a_crash_that_depends_on_the_row_is_not_taken_for_all_rows():
    """The logarithm fails only where a sentinel meets a rare positive value."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 2, 400), "rare": (np.arange(400) % 100 == 0) * 1.0})
    product = make_column_transformer((PolynomialFeatures(), ["x", "rare"]))
    logarithm = make_column_transformer((FunctionTransformer(np.log1p), [4]), ("passthrough", [1]))
    frame["y"] = frame["x"] + rng.normal(0, 0.1, 400)
    model = make_pipeline(product, logarithm, Ridge()).fit(frame[["x", "rare"]], frame["y"])
    options = {"columns": "x", "rates": [0.0025, 0.5], "repeats": 2, "held_out": True}
    report = both_ways(model, frame, corruptions="sentinel=-999", mechanisms="mcar,mnar,mnar_low", **options)
    assert {"crash", "silent"} <= {each.outcome for each in report.scenarios}


def test_a_gap_that_crashes_one_row_is_not_taken_for_all_rows():
    """With the mean in place of its x, the first row has no neighbour."""
    x = np.append(9, np.random.default_rng(0).uniform(-1, 1, 299))
    frame = pd.DataFrame({"x": x, "twin": x, "y": x > 0})
    model = make_pipeline(SimpleImputer(), RadiusNeighborsClassifier(1.2)).fit(
        frame[["x", "twin"]], frame["y"]
    )
    report = both_ways(model, frame, columns="x", rates=[0.01, 1], held_out=True, **QUICK)
    assert [each.outcome == "crash" for each in report.scenarios][::2] == [False, True]


def test_scattered_gaps_that_upset_the_model_are_scored_on_whole_frames(frame):
    prepare = make_column_transformer((SimpleImputer(), ["income", "age"]), ("passthrough", ["visits"]))
    model = fitted(make_pipeline(prepare, LogisticRegression()))
    report = both_ways(model, frame, corruptions="scattered_gaps", mechanisms="mcar,mnar", repeats=2)
    assert "crash" in {each.outcome for each in report.scenarios}


def test_scattered_gaps_on_changed_rows_alone_equal_the_whole_frame(model, frame):
    report = both_ways(
        model, frame, corruptions="scattered_gaps", mechanisms="mcar,mnar", rates=[0.1, 0.5, 1], repeats=3
    )
    assert report.findings[0].outcome == "silent"


@pytest.mark.parametrize(
    "estimator",
    [HistGradientBoostingRegressor(max_iter=15), XGBRegressor(n_estimators=15, enable_categorical=True)],
)
def test_masked_equals_direct_on_native_categories(estimator):
    frame = customers(400, target="spend").astype({"plan": "category"})
    model = estimator.set_params(
        **{"categorical_features": "from_dtype"} if hasattr(estimator, "loss") else {}
    )
    model.fit(frame[INPUTS], frame["spend"])
    options = {"columns": "plan", "mechanisms": "mcar", "rates": [0.1, 1], "repeats": 2}
    report = both_ways(model, frame, corruptions="missing,unseen_level,remapped_level,whitespace", **options)
    assert scenario(report, "plan|remapped_level=commonest|mcar|1").engine == "masked"


def batch_mean(rows):
    return formula(rows.assign(income=rows["income"].fillna(rows["income"].mean())))


def forward_fill(rows):
    return formula(rows.assign(income=rows["income"].ffill(), plan=rows["plan"].ffill()))


def batch_mode(rows):
    modes = rows["plan"].mode()
    return formula(rows.assign(plan=rows["plan"].fillna(modes[0] if len(modes) else "Basic")))


def dummies_per_batch(rows):
    # Basic is the first level, and so the dropped one, only while a batch holds it and nothing before it.
    dummies = pd.get_dummies(rows["plan"].fillna("?"), drop_first=True).to_numpy()
    plus = dummies[:, 0] if dummies.size else False
    return formula(rows.assign(plan=np.where(plus, "Plus", "Basic")))


def integers_as_text(rows):
    return formula(rows.assign(visits=rows["visits"].astype(str).map({str(n): n for n in range(30)})))


def drops_rows(rows):
    return formula(rows.dropna(subset=["income", "plan"]))


def drops_duplicates(rows):
    return formula(rows.drop_duplicates(["income", "visits", "plan"]))


def drops_sparse_columns(rows):
    return formula(rows.assign(income=rows["income"] if rows["income"].isna().mean() < 0.2 else np.nan))


def standardises_per_batch(rows):
    income = rows["income"]
    return formula(rows.assign(income=50 + 12 * (income - income.mean()) / income.std()))


def sorts_its_answers(rows):
    return formula(rows.sort_values("visits"))


def as_labels(system):
    return lambda rows: (system(rows) > 110).map({True: "yes", False: "no"})


@pytest.mark.parametrize("target", ["spend", "churned"])
@pytest.mark.parametrize(
    "system",
    [
        batch_mean,
        forward_fill,
        batch_mode,
        dummies_per_batch,
        integers_as_text,
        drops_rows,
        drops_duplicates,
        drops_sparse_columns,
        standardises_per_batch,
        sorts_its_answers,
    ],
)
def test_systems_that_look_across_rows(system, target):
    frame = customers(900, target=target).drop(columns="age")
    inputs, system = frame.drop(columns=target), system if target == "spend" else as_labels(system)
    options = {"mechanisms": "mcar,mnar", "rates": [0.01, 0.1, 0.5], "repeats": 2}
    report = dqtest.audit(system, frame, target=target, corruptions="missing", **options)
    main = "r2" if target == "spend" else "mcc"
    for each in report.scenarios:
        expected = mean_scores(system, corrupted_frames(inputs, each, repeats=2), frame[target])
        assert each.metrics[main] == pytest.approx(expected[main], abs=1e-9), each.id
        assert each.coverage == pytest.approx(expected["rows"] / 900), each.id


def test_the_cast_is_told_from_the_gaps():
    frame = customers(500, target="spend")
    cast, gaps = (
        dqtest.audit(system, frame, target="spend", columns="visits", **QUICK)
        for system in (integers_as_text, lambda rows: formula(rows.assign(visits=rows["visits"].ffill())))
    )
    assert scenario(cast, "visits|missing|mcar|0.01").cause == "cast"
    assert cast.findings[0].cast_loss > 0.2 and "dtype" in cast.findings[0].summary
    assert gaps.findings[0].cause == "values" and gaps.findings[0].cast_loss == 0


def test_a_crash_with_every_row_struck_says_nothing_about_lower_rates():
    def system(rows):
        if rows["income"].isna().all():
            raise ValueError("empty column")
        return formula(rows)

    report = dqtest.audit(system, customers(300, target="spend"), target="spend", columns="income", **QUICK)
    outcomes = [scenario(report, f"income|missing|mcar|{rate}").outcome for rate in (0.01, 0.5, 1)]
    assert outcomes == ["tolerated", "silent", "crash"]


@pytest.mark.parametrize("lose_index", [np.asarray, lambda answers: answers.reset_index(drop=True)])
def test_dropped_rows_are_matched_by_index_or_not_at_all(lose_index):
    frame = customers(300, target="spend")
    report = dqtest.audit(lambda rows: lose_index(drops_rows(rows)), frame, target="spend", **QUICK)
    struck = scenario(report, "income|missing|mcar|0.1")
    assert (struck.outcome, struck.loss, struck.coverage) == ("rows_lost", None, 0.9)


@pytest.mark.parametrize(
    "index",
    [lambda n: np.arange(n)[::-1], lambda n: np.arange(n) // 3, lambda n: [f"r{i % 50}" for i in range(n)]],
)
def test_the_index_changes_nothing(model, frame, index):
    options = QUICK | {"corruptions": "missing,stale,swapped"}
    reindexed = frame.set_axis(index(len(frame)))
    assert (
        dqtest.audit(model, reindexed, **options).to_dict() == dqtest.audit(model, frame, **options).to_dict()
    )


def test_a_model_that_writes_into_its_input_harms_nothing():
    frame = customers(300, target="spend")
    before = frame.copy()

    def careless(rows):
        answers = formula(rows)
        rows.loc[:, "income"] = 0.0
        rows.drop(columns="plan", inplace=True)
        return answers

    first, second = (dqtest.audit(each, frame, target="spend", **QUICK) for each in (careless, formula))
    assert first.scenarios == second.scenarios
    pd.testing.assert_frame_equal(frame, before)


def test_only_changed_rows_are_predicted():
    frame, sizes = customers(5000, target="spend"), []

    def system(rows):
        sizes.append(len(rows))
        return formula(rows)

    dqtest.audit(system, frame, target="spend", columns="visits", corruptions="zero_to_missing")
    assert sizes.count((frame["visits"] == 0).sum()) == 1
    assert len(sizes) == 8  # the baseline thrice, half of its rows, the changed rows, and three checks


def test_the_breaking_rate_lies_between_the_scored_rates(model, frame):
    (finding,) = dqtest.audit(model, frame, columns="income", **QUICK).findings
    rates = [finding.breaking_rate * 0.97, finding.breaking_rate]
    report = dqtest.audit(model, frame, columns="income", rates=rates, gate_rate=rates[1], **QUICK)
    assert [each.outcome for each in report.scenarios] == ["tolerated", "silent"]
    assert finding.worst_case < finding.breaking_rate / 2


def test_adding_columns_and_scenarios_changes_no_other_number(model, frame):
    few = dqtest.audit(model, frame, columns="visits", corruptions="noise", mechanisms="mar", rates=[0.1])
    many = dqtest.audit(model, frame, corruptions="stale,noise", mechanisms="burst,mar")
    (alone,) = few.to_dict()["scenarios"]
    (among,) = (each for each in many.to_dict()["scenarios"] if each["id"] == alone["id"])
    assert_same(alone | {"verdict": None}, among | {"verdict": None})


@pytest.mark.slow
def test_results_do_not_change_with_jobs_or_the_hash_seed(files, monkeypatch, tmp_path):
    reports = []
    for jobs in ("1", "3"):
        monkeypatch.setenv("PYTHONHASHSEED", jobs)
        options = ["--jobs", jobs, "--out", jobs, "--no-mlflow", "--rates", "0.1", "--repeats", "2"]
        subprocess.run([sys.executable, "-m", "dqtest", "audit", *files, *options], capture_output=True)
        reports.append((tmp_path / jobs / "report.json").read_bytes())
    assert reports[0] == reports[1]


def test_users_code_is_never_called_from_two_threads_at_once():
    busy = threading.Lock()

    def system(rows):
        assert busy.acquire(blocking=False)
        try:
            return formula(rows)
        finally:
            busy.release()

    report = dqtest.audit(system, customers(300, target="spend"), target="spend", jobs=4, **QUICK)
    assert "crash" not in {each.outcome for each in report.scenarios}


class OwnImputer(SimpleImputer):
    pass


@pytest.mark.parametrize(
    ("step", "stock"),
    [
        (SimpleImputer(), True),
        (OneHotEncoder(), True),
        (FunctionTransformer(np.log1p), True),
        (FunctionTransformer(scale), False),
        (FunctionTransformer(lambda rows: rows), False),
        (OwnImputer(), False),
    ],
)
def test_only_library_parts_are_trusted_to_score_rows_alone(step, stock):
    model = fitted(make_pipeline(make_column_transformer((step, ["visits"])), LogisticRegression()))
    assert is_stock(model) is stock


def test_the_noise_of_float32_does_not_order_the_findings():
    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(700, 3)).astype("float32"), columns=list("abc"))
    rows["y"] = 3 * rows["a"] + rows["b"] + np.random.default_rng(2).normal(size=700)
    model = make_pipeline(SimpleImputer(), StandardScaler(), Ridge()).fit(
        rows[:500][list("abc")], rows["y"][:500]
    )
    grid = {"corruptions": "none,missing,numbers_as_text", "mechanisms": "mcar", "repeats": 3}
    fast, direct = (dqtest.audit(model, rows[500:], engine=it, **grid).findings for it in ("auto", "direct"))
    assert [each.scenario for each in fast] == [each.scenario for each in direct]
