"""A model file gives the model that was saved, or a message that names the cause."""

import json
from pathlib import Path

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from samples import baseline_of, customers, refusal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

NUMBERS = ["income", "visits", "age"]


@pytest.fixture
def frame():
    return customers(600, target="spend").drop(columns="plan")


def save_lightgbm(x, y):
    lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(x, y).booster_.save_model("model")


def save_catboost(form):
    model = catboost.CatBoostRegressor(5, verbose=False, allow_writing_files=False)
    return lambda x, y: model.fit(x, y).save_model("model", format=form)


def save_xgboost(form):
    def save(x, y):
        Path("model").write_bytes(xgboost.train({}, xgboost.DMatrix(x, y), 5).save_raw(form))

    return save


SAVERS = {
    "lightgbm": save_lightgbm,
    "catboost": save_catboost("cbm"),
    "catboost json": save_catboost("json"),
    "xgboost": save_xgboost("ubj"),
    "xgboost json": save_xgboost("json"),
    "joblib": lambda x, y: joblib.dump(xgboost.XGBRegressor(n_estimators=5).fit(x, y), "model"),
}


@pytest.mark.parametrize("form", SAVERS)
def test_a_truncated_file_is_refused_wherever_it_ends(frame, form):
    SAVERS[form](frame[NUMBERS], frame["spend"])
    assert baseline_of("model", frame) > 0
    whole = Path("model").read_bytes()
    for end in np.linspace(0, len(whole) - 8, 25, dtype=int):
        Path("model").write_bytes(whole[:end])
        assert "truncated or damaged" in refusal("model", frame)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:1500] + text[1540:],
        lambda text: text[:1500] + "\0" * 40 + text[1540:],
        lambda text: text.replace("num_leaves=", "num_loaves=", 1),
    ],
)
def test_a_damaged_lightgbm_file_ends_with_exit_code_2(frame, spoil, dqtest_command):
    save_lightgbm(frame[NUMBERS], frame["spend"])
    Path("model").write_text(spoil(Path("model").read_text()))
    frame.to_csv("data.csv", index=False)
    code, _, said = dqtest_command("audit", "model", "data.csv", "--no-mlflow")
    assert code == 2 and "damaged" in said


def test_a_lightgbm_file_may_have_windows_line_ends_and_no_pandas_line(frame):
    save_lightgbm(frame[NUMBERS], frame["spend"])
    right = r2_score(frame["spend"], lightgbm.Booster(model_file="model").predict(frame[NUMBERS]))
    Path("model").write_text(Path("model").read_text().partition("pandas_cat")[0], newline="\r\n")
    assert baseline_of("model", frame) == pytest.approx(right)


def test_an_xgboost_file_that_stores_its_missing_value_is_scored_with_it(frame):
    frame = frame.assign(income=frame["income"].mask(frame["income"] > 60, -999))
    model = xgboost.XGBRegressor(n_estimators=8, missing=-999).fit(frame[NUMBERS], frame["spend"])
    right = r2_score(frame["spend"], model.predict(frame[NUMBERS]))
    # As releases before 2.0 saved it.
    model.get_booster().set_attr(scikit_learn=json.dumps({"_estimator_type": "regressor", "missing": -999}))
    model.get_booster().save_model("model.json")
    assert baseline_of("model.json", frame) == pytest.approx(right)


@pytest.mark.slow
@pytest.mark.parametrize("by_column", [True, False])
def test_the_way_forward_from_an_onnx_file_works(by_column, dqtest_command):
    skl2onnx, _ = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    frame = customers(600).dropna().astype({"income": "float32", "age": "float32", "plan": object})
    frame = frame if by_column else frame.drop(columns="plan")
    x = frame.drop(columns="churned") if by_column else frame[NUMBERS].to_numpy("float32")
    model = LogisticRegression(max_iter=500)
    if by_column:
        model = make_pipeline(
            make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough"), model
        )
    model.fit(x, frame["churned"])
    Path("model.onnx").write_bytes(skl2onnx.to_onnx(model, x[:1]).SerializeToString())
    frame.to_csv("data.csv", index=False)

    code, _, said = dqtest_command("audit", "model.onnx", "data.csv", "--no-mlflow")
    assert code == 2 and "is an ONNX model" in said
    Path("onnx_model.py").write_text(said[said.index("import onnxruntime") :])
    code, _, _ = dqtest_command("audit", "onnx_model.py:predict", "data.csv", "--no-mlflow", "--out", "out")
    assert code in (0, 1, 3)
    right = matthews_corrcoef(frame["churned"], model.predict(x))
    assert json.loads(Path("out/report.json").read_text("utf-8"))["baseline"]["mcc"] == pytest.approx(right)


def with_a_marker(frame, marker):
    """The highest incomes are missing, so that reading the marker as a low number is far off."""
    return frame.assign(income=frame["income"].mask(frame["income"] > 60, marker))


@pytest.mark.parametrize("marker", [-999, -1, 0])
@pytest.mark.parametrize(("trees", "depth", "labels"), [(4, 1, True), (40, 5, True), (40, 5, False)])
def test_an_xgboost_file_that_lost_its_missing_value_is_refused(frame, marker, trees, depth, labels):
    train, data = with_a_marker(customers(1500, 1, "spend"), marker), with_a_marker(frame, marker)
    model = xgboost.XGBRegressor(n_estimators=trees, max_depth=depth, missing=marker)
    model.fit(train[NUMBERS], train["spend"]).save_model("model.json")
    for given in ("model.json", model.get_booster()):
        assert f"missing={marker}" in refusal(given, data, labels=labels)
    assert baseline_of(model, data) == pytest.approx(r2_score(data["spend"], model.predict(data[NUMBERS])))


@pytest.mark.parametrize("marker", [-999, 0, np.nan])
@pytest.mark.parametrize("method", ["hist", "exact"])
def test_an_xgboost_file_that_knows_a_marker_as_a_number_is_scored(frame, marker, method):
    train, data = with_a_marker(customers(1500, 1, "spend"), marker), with_a_marker(frame, marker)
    train.loc[::9, "visits"] = np.nan  # the data has zeros there, and no missing value
    model = xgboost.XGBRegressor(n_estimators=30, tree_method=method).fit(train[NUMBERS], train["spend"])
    model.save_model("model.json")
    right = r2_score(data["spend"], model.predict(data[NUMBERS]))
    assert baseline_of("model.json", data) == pytest.approx(right)


def test_the_user_may_say_that_production_reads_the_marker_as_a_number(frame):
    data = with_a_marker(frame, 999)
    model = xgboost.XGBRegressor(n_estimators=30, missing=999).fit(data[NUMBERS], data["spend"])
    model.save_model("model.json")
    right = r2_score(data["spend"], model.get_booster().inplace_predict(data[NUMBERS]))
    assert "--allow missing" in refusal("model.json", data)
    assert baseline_of("model.json", data, allow="missing") == pytest.approx(right)


def rated(marker):
    """Ratings from 1 to 5, where those who gave none spend the least."""
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"x": rng.normal(size=1500), "rating": rng.integers(1, 6, 1500).astype(float)})
    has_none = rng.random(1500) < 0.15
    truth = inputs["x"] + inputs["rating"].mask(has_none, -1) + rng.normal(0, 0.5, 1500)
    return inputs.assign(rating=inputs["rating"].mask(has_none, marker)), truth.rename("y")


@pytest.mark.parametrize(("marker", "labels"), [(9, True), (9, False), (7, True), (6, True)])
def test_a_lost_marker_just_off_a_rating_scale(marker, labels):
    inputs, truth = rated(marker)
    xgboost.XGBRegressor(n_estimators=30, missing=marker).fit(inputs, truth).save_model("model.json")
    assert f"missing={marker}" in refusal("model.json", inputs.join(truth), labels=labels)


@pytest.mark.parametrize("marker", [9, np.nan])
@pytest.mark.parametrize("trees", [3, 30])
def test_ratings_that_xgboost_knows_as_numbers_are_scored(marker, trees):
    inputs, truth = rated(marker)
    model = xgboost.XGBRegressor(n_estimators=trees).fit(inputs, truth)
    model.save_model("model.json")
    data = inputs.join(truth).dropna()
    right = r2_score(data["y"], model.predict(data[["x", "rating"]]))
    assert baseline_of("model.json", data) == pytest.approx(right)
