"""Models in the forms in which they are handed over. The right answer is always the model's own score."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import catboost
import cloudpickle
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
import xgboost
from samples import (
    INPUTS,
    QUICK,
    as_csv,
    baseline_of,
    customers,
    fitted,
    inferred,
    refusal,
    scenario,
    sturdy_pipeline,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import matthews_corrcoef, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

import dqtest

SMALL = {"n_estimators": 8}
QUIET = {"iterations": 15, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
STORES_LEVELS = hasattr(xgboost.Booster, "get_categories")


def mcc(truth, answers):
    return pytest.approx(matthews_corrcoef(truth, np.ravel(answers)), abs=1e-9)


def r2(truth, answers):
    return pytest.approx(r2_score(truth, answers), abs=1e-7)


def split(target):
    """Training inputs and labels, then held-out ones. The held-out rows lack the first level."""
    frame = customers(1200, target=target).astype({"plan": "category"}).rename(columns={"age": "age now"})
    train, test = frame[:800], frame[800:].query("plan != 'Basic'")
    return train.drop(columns=target), train[target], test.drop(columns=target), test[target]


def held_out_file(inputs, labels):
    """With its columns in another order, which only a model that goes by name survives."""
    return as_csv(inputs.join(labels).iloc[:, ::-1])


def test_cloudpickle_and_skops(model, frame):
    Path("closure.pkl").write_bytes(cloudpickle.dumps(lambda rows: model.predict(rows)))
    skops.io.dump(model, "model.skops")
    untrusted = skops.io.get_untrusted_types(file="model.skops")
    expected = mcc(frame["churned"], model.predict(frame))
    assert baseline_of("closure.pkl", frame) == expected
    assert baseline_of("model.skops", frame, trust=untrusted) == expected


def test_skops_loads_untrusted_types_only_by_name(frame):
    skops.io.dump(Doubler(), "model.skops")
    assert "--trust test_models.Doubler" in refusal("model.skops", frame)
    assert "Doubler" in refusal("model.skops", frame, trust="other.Type")
    assert baseline_of("model.skops", frame, trust="test_models.Doubler", labels=False) == 1


class Doubler:
    def predict(self, rows):
        return rows["income"] * 2


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: GridSearchCV(model, {"logisticregression__C": [0.1, 1]}, cv=2),
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: TunedThresholdClassifierCV(model, cv=2, thresholds=10),
    ],
)
def test_wrappers_are_called_whole_and_left_as_they_were(frame, wrap):
    model = fitted(wrap(sturdy_pipeline()))
    before = pickle.dumps(model)
    assert baseline_of(model, as_csv(frame)) == mcc(frame["churned"], model.predict(frame[INPUTS]))
    assert pickle.dumps(model) == before


def test_columns_that_a_transformer_drops_are_not_inputs(frame):
    train = customers(500, seed=1).assign(id=range(500))
    model = make_pipeline(make_column_transformer(("passthrough", ["income"])), LogisticRegression())
    model.fit(train, train["churned"])
    data = frame[["income", "churned"]]
    assert baseline_of(model, data) == mcc(frame["churned"], model.predict(data))


def test_a_model_fitted_on_arrays_takes_its_columns_by_position():
    frame = customers(300, target="spend")[["income", "visits", "spend"]]
    model = Ridge().fit(frame.to_numpy()[:, :2], frame["spend"])
    expected = r2(frame["spend"], model.predict(frame.to_numpy()[:, :2]))
    assert baseline_of(model, as_csv(frame, index=True), target="spend") == expected
    assert "takes 2 columns by position, and the data has 3" in refusal(
        model, frame.assign(id=1), target="spend"
    )


@pytest.mark.skipif(not STORES_LEVELS, reason="this XGBoost does not store levels")
@pytest.mark.parametrize("saved_as", ["model.pkl", "model.json", "model.ubj"])
def test_xgboost_estimator_with_categories_codes_and_early_stopping(saved_as):
    x, y, inputs, labels = split("churned")
    model = xgboost.XGBClassifier(enable_categorical=True, learning_rate=1, early_stopping_rounds=8)
    model.fit(x, y == "yes", eval_set=[(inputs, labels == "yes")], verbose=False)
    joblib.dump(model, saved_as) if saved_as.endswith("pkl") else model.save_model(saved_as)
    assert baseline_of(saved_as, held_out_file(inputs, labels)) == mcc(labels == "yes", model.predict(inputs))


@pytest.mark.skipif(STORES_LEVELS, reason="this XGBoost stores levels")
def test_xgboost_that_does_not_store_levels_needs_them_from_the_data():
    x, y, inputs, labels = split("spend")
    model = xgboost.XGBRegressor(enable_categorical=True, **SMALL).fit(x, y)
    assert "which level" in refusal(model, held_out_file(inputs, labels))
    inputs.join(labels).to_parquet("d.parquet")
    assert baseline_of(model, "d.parquet") == r2(labels, model.predict(inputs))


@pytest.mark.parametrize(
    ("target", "objective", "decide"),
    [
        ("churned", "binary:logistic", lambda scores: scores > 0.5),
        ("churned", "binary:logitraw", lambda scores: scores > 0),
        ("churned", "binary:hinge", lambda scores: scores),
        ("tier", "multi:softprob", lambda scores: scores.argmax(axis=1)),
        ("tier", "multi:softmax", lambda scores: scores),
        ("spend", "reg:squarederror", None),
    ],
)
def test_xgboost_boosters(target, objective, decide):
    x, y, inputs, labels = split(target)
    x, inputs = x.drop(columns="plan"), inputs.drop(columns="plan")
    y, truth = (each == "yes" if target == "churned" else each for each in (y, labels))
    settings = {"objective": objective} | ({"num_class": 4} if target == "tier" else {})
    booster = xgboost.train(settings, xgboost.DMatrix(x, y), 8)
    booster.save_model("model.json")
    answers = booster.predict(xgboost.DMatrix(inputs))
    expected = mcc(truth, decide(answers)) if decide else r2(truth, answers)
    assert baseline_of("model.json", held_out_file(inputs, labels)) == expected
    assert baseline_of(booster, inputs.join(labels)) == expected


@pytest.mark.parametrize("target", ["churned", "tier", "spend"])
@pytest.mark.parametrize("ordered", [False, True])
def test_lightgbm(target, ordered):
    x, y, inputs, labels = split(target)
    visits = pd.CategoricalDtype(range(20, -1, -1), ordered=ordered)
    x, inputs = x.astype({"visits": visits}), inputs.astype({"visits": visits})
    kind = lightgbm.LGBMRegressor if target == "spend" else lightgbm.LGBMClassifier
    model = kind(verbose=-1, n_jobs=1, **SMALL).fit(x, y)
    model.booster_.save_model("model.txt")
    expected = (r2 if target == "spend" else mcc)(labels, model.predict(inputs))
    assert baseline_of(model, held_out_file(inputs, labels)) == expected
    assert baseline_of("model.txt", "data.csv") == expected


def test_a_function_around_a_model_that_goes_by_position_gets_its_order():
    x, y, inputs, labels = split("spend")
    x, inputs = x.drop(columns="plan"), inputs.drop(columns="plan")
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1, **SMALL).fit(x, y)
    found = baseline_of(lambda rows: model.predict(rows), held_out_file(inputs, labels), target="spend")
    assert found == r2(labels, model.predict(inputs))


@pytest.mark.parametrize("target", ["churned", "tier", "spend"])
def test_catboost(target):
    x, y, inputs, labels = split(target)
    x, inputs = (each.assign(plan=each["plan"].astype(str).replace("Plus", "NA")) for each in (x, inputs))
    kind = catboost.CatBoostRegressor if target == "spend" else catboost.CatBoostClassifier
    model = kind(cat_features=["plan", "visits"], **QUIET).fit(x, y)
    model.save_model("model.cbm")
    expected = (r2 if target == "spend" else mcc)(labels, model.predict(inputs))
    assert baseline_of(model, held_out_file(inputs, labels)) == expected
    assert baseline_of("model.cbm", "data.csv") == expected


def mlflow_settings(model, inputs):
    from mlflow.models import infer_signature

    signature = infer_signature(inputs, model.predict(inputs))
    return {
        "signature": signature,
        "serialization_format": "cloudpickle",
        "pip_requirements": ["scikit-learn"],
    }


@pytest.mark.filterwarnings("ignore:Hint")
def test_an_mlflow_signature_decides_the_types_and_its_refusals_are_caught(model, frame):
    import mlflow.sklearn

    frame = frame.astype({"visits": "int32", "income": "float32"}).assign(age=frame["age"].fillna(40).round())
    mlflow.sklearn.save_model(model, "model", **mlflow_settings(model, frame[INPUTS]))
    report = dqtest.audit("model", as_csv(frame.astype({"age": int})), **QUICK | {"rates": [0.1]})
    assert report.baseline["mcc"] == mcc(frame["churned"], model.predict(frame))
    refused = scenario(report, "visits|missing|mcar|0.1")
    assert refused.outcome == "caught" and "float64 to int32" in refused.reason
    assert scenario(report, "income|missing|mcar|0.1").loss > 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_mlflow_uris(model, frame):
    joblib.dump(model, "model.pkl")
    log = """
import joblib, mlflow, mlflow.sklearn
mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run() as run:
    mlflow.sklearn.log_model(
        joblib.load("model.pkl"), "model", registered_model_name="churn",
        serialization_format="cloudpickle", pip_requirements=["scikit-learn"],
    )
print(run.info.run_id)
"""
    assert "MLFLOW_TRACKING_URI" in refusal("models:/churn/1", frame) and not Path("mlflow.db").exists()
    run_id = subprocess.run(
        [sys.executable, "-c", log], capture_output=True, text=True, check=True
    ).stdout.split()[-1]
    for uri in (f"runs:/{run_id}/model", "models:/churn/1"):
        assert baseline_of(uri, frame) == mcc(frame["churned"], model.predict(frame))
    assert "Could not load the MLflow model" in refusal("models:/churn/2", frame)
    assert "MLFLOW_TRACKING_URI" not in os.environ


SCRIPT = """
import pickle
import re
import sys

OFFSETS = {"Plus": 0}
OFFSETS["Plus"] = 13.5


class Scorer:
    def predict(self, frame):
        frame["income"] *= 1.125
        return frame["income"] + frame["plan"].map(offset) + 50


def offset(plan):
    return OFFSETS.get(SPACES.sub("", str(plan)), 0)


SPACES = re.compile(" ")
frame = sys.argv[1]
with open("model.pkl", "wb") as file:
    pickle.dump(Scorer(), file)
print("trained")
"""


def test_classes_from_main_need_code_and_the_script_is_not_run_again(capsys):
    frame = customers(300, target="spend")[["income", "plan", "spend"]]
    Path("train.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "train.py", "rows.csv"], check=True, capture_output=True)
    saved, main = Path("model.pkl").stat().st_mtime_ns, sys.modules["__main__"]
    message = refusal("model.pkl", frame)
    assert "Scorer" in message and "--code" in message

    expected = r2(frame["spend"], frame["income"] * 1.125 + 13.5 * (frame["plan"] == "Plus") + 50)
    assert baseline_of("model.pkl", frame, code="train.py") == expected
    assert Path("model.pkl").stat().st_mtime_ns == saved and not capsys.readouterr().out
    assert sys.modules["__main__"] is main

    Path("other.py").write_text("class Other: pass")
    assert "does not define 'Scorer'" in refusal("model.pkl", frame, code="other.py")


def test_a_pickle_that_needs_a_module_in_another_folder(frame):
    Path("src").mkdir()
    Path("src/far_steps.py").write_text("def high(rows): return rows['income'] > 55")
    Path("model.pkl").write_bytes(b"cfar_steps\nhigh\n.")
    assert "far_steps" in refusal("model.pkl", frame)
    assert baseline_of("model.pkl", frame, code="src/far_steps.py", target="churned") > 0.4


def test_dictionaries(model, frame):
    expected, other = mcc(frame["churned"], model.predict(frame)), Doubler()
    assert baseline_of({"model": model, "features": INPUTS}, frame) == expected
    assert baseline_of((other, model), frame, model_key=1) == expected
    assert "champion and challenger" in refusal({"champion": model, "challenger": other}, frame)
    assert "Did you mean 'champion'" in refusal({"champion": model}, frame, model_key="champ")
    for part in ({"scaler": model[0]}, {"threshold": 0.3}):
        assert f"{next(iter(part))} beside model" in refusal({"model": model} | part, frame)


def test_a_git_lfs_pointer(frame):
    Path("model.pkl").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n")
    assert "Git LFS" in refusal("model.pkl", frame)


def test_another_minor_version_of_scikit_learn_stops_the_audit(model, frame):
    def saved_by(version):
        now = sklearn.__version__.encode()
        Path("model.pkl").write_bytes(pickle.dumps(model, protocol=0).replace(b"V" + now, b"V" + version))
        return "model.pkl"

    assert "pip install scikit-learn==1.2.2" in refusal(saved_by(b"1.2.2"), frame)
    assert "saved by scikit-learn 1.2.2" in inferred("model.pkl", frame, allow="version")
    patch = ".".join([*sklearn.__version__.split(".")[:2], "99"]).encode()
    assert "saved by" not in inferred(saved_by(patch), frame)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_threshold_applies_to_every_form_of_probabilities(model, frame, positive):
    chance = model.predict_proba(frame)[:, list(model.classes_).index(positive)]
    expected = mcc(frame["churned"] == positive, chance > 0.2)
    forms = [
        model,
        model.predict_proba,
        lambda rows: model.predict_proba(rows),
        lambda rows: pd.DataFrame(model.predict_proba(rows)[:, ::-1], columns=["yes", "no"]),
        lambda rows: model.predict_proba(rows)[:, [list(model.classes_).index(positive)]],
    ]
    options = {"threshold": 0.2, "positive_label": positive, "target": "churned"}
    for place, form in enumerate(forms):
        assert baseline_of(form, frame, **options) == expected, place
        ranking = dqtest.audit(form, frame, metric="roc_auc", **options, **QUICK).baseline["roc_auc"]
        assert ranking == pytest.approx(roc_auc_score(frame["churned"] == positive, chance)), place


def test_a_threshold_that_cannot_apply_is_refused(model, frame):
    assert "gives only labels" in refusal(lambda rows: model.predict(rows), frame, threshold=0.3)
    spend, tier = (customers(300, target=each) for each in ("spend", "tier"))
    assert "this is regression" in refusal(fitted(sturdy_pipeline(Ridge()), "spend"), spend, threshold=0.3)
    assert "two classes" in refusal(fitted(sturdy_pipeline(), "tier"), tier, threshold=0.3)


def test_probabilities_must_sum_to_one(model, frame):
    def system(rows):
        return model.predict_proba(rows) * 0.8

    assert "sum to 0.8" in refusal(system, frame)
    assert baseline_of(system, frame, allow="probabilities") == baseline_of(model, frame)


@pytest.mark.parametrize("container", [dict, pd.DataFrame])
def test_one_of_several_outputs(model, frame, container):
    def system(rows):
        return container({"label": model.predict(rows), "chance": model.predict_proba(rows)[:, 1]})

    assert "--output-column" in refusal(system, frame, target="churned")
    assert baseline_of(system, frame, output_column="label") == baseline_of(model, frame)


def test_the_task_comes_from_the_model_before_the_labels():
    frame = customers(300, target="tier")
    model = fitted(sturdy_pipeline(Ridge()), "tier")
    assert baseline_of(model, frame) == r2(frame["tier"], model.predict(frame))
    assert "regression, as the model says" in inferred(model, frame)


def test_a_model_of_the_targets_logarithm_is_refused():
    frame = customers(300, target="spend")
    model = sturdy_pipeline(Ridge()).fit(frame[INPUTS], np.log(frame["spend"]))
    assert "no better than a constant" in refusal(model, frame)


def test_catboost_flags_and_gaps_as_levels():
    x, y, inputs, labels = split("spend")
    x, inputs = (
        each.assign(plan=each["plan"].astype(str).replace("Plus", ""), visits=each["visits"] > 3)
        for each in (x, inputs)
    )
    model = catboost.CatBoostRegressor(cat_features=["plan", "visits"], **QUIET).fit(x, y)
    expected = r2(labels, model.predict(inputs))
    assert baseline_of(model, inputs.join(labels)) == expected
    assert "--types visits=flag" in refusal(model, held_out_file(inputs, labels))
    assert baseline_of(model, "data.csv", types="visits=flag") == expected


def test_a_catboost_file_of_counts_answers_in_counts():
    x, y, inputs, labels = (each.drop(columns="plan", errors="ignore") for each in split("spend"))
    model = catboost.CatBoostRegressor(loss_function="Poisson", **QUIET | {"iterations": 60}).fit(x, y / 100)
    model.save_model("model.cbm")
    assert baseline_of("model.cbm", inputs.join(labels / 100)) == r2(labels / 100, model.predict(inputs))


@pytest.mark.parametrize("wrapper", ["vote", "function"])
def test_a_wrapped_booster_gets_its_categories(wrapper):
    x, y, inputs, labels = split("spend")
    booster = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1, **SMALL)
    x, inputs = (each.drop(columns="age now") for each in (x, inputs))
    model = (VotingRegressor([("trees", booster)]) if wrapper == "vote" else booster).fit(x, y)
    system = model if wrapper == "vote" else lambda rows: model.predict(rows)
    found = baseline_of(system, held_out_file(inputs, labels), target="spend")
    assert found == r2(labels, model.predict(inputs))


def test_a_wrapped_booster_gets_categories_that_are_kept_as_written():
    x, y, inputs, labels = (each.drop(columns="age now", errors="ignore") for each in split("spend"))
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1, **SMALL).fit(x, y)
    inputs["plan"] = inputs["plan"].cat.rename_categories(str.upper)
    path, options = held_out_file(inputs, labels), {"target": "spend", "types": "plan=text"}
    assert baseline_of(lambda rows: model.predict(rows), path, **options) == r2(labels, model.predict(inputs))


def test_an_ordered_category_that_two_columns_could_be():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"rooms": rng.integers(1, 5, 400), "stars": rng.integers(1, 6, 400)})
    labels = (inputs["rooms"] + 2.5 * inputs["stars"]).rename("y")
    inputs["stars"] = pd.Categorical(inputs["stars"], ordered=True)
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1, **SMALL).fit(inputs, labels)
    expected = r2(labels, model.predict(inputs))
    assert baseline_of(model, inputs.join(labels)) == expected
    assert "rooms and stars" in refusal(model, as_csv(inputs.join(labels)))
    assert baseline_of(model, "data.csv", types="stars=category") == expected


@pytest.mark.skipif(not STORES_LEVELS, reason="this XGBoost does not notice new levels")
def test_xgboost_crashes_on_the_unseen_level_as_on_real_ones():
    x, y, _, _ = split("spend")
    x["plan"] = x["plan"].cat.rename_categories(["basic", "plus", "top"])
    model = xgboost.XGBRegressor(enable_categorical=True, **SMALL).fit(x, y)
    assert (
        dqtest.audit(model, x.join(y), **QUICK | {"corruptions": "unseen_level"}).findings[0].outcome
        == "crash"
    )


def test_a_boosters_threshold_when_its_class_1_is_the_common_one():
    x, y, inputs, labels = (each.drop(columns="plan", errors="ignore") for each in split("churned"))
    booster = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(x, y == "no"), 8)
    data = inputs.join(labels.map({"yes": "left", "no": "stayed"})).sort_values("churned")
    data = data[data["churned"].eq("stayed") | (data.index % 3 == 0)]
    assert "--positive-label" in refusal(booster, data, threshold=0.2)
    found = baseline_of(booster, data, threshold=0.2, positive_label="left", label_map="0=left,1=stayed")
    assert found == mcc(
        data["churned"] == "left", 1 - booster.predict(xgboost.DMatrix(data[x.columns])) > 0.2
    )


@pytest.mark.parametrize("scale", [0.1, 100])
def test_scores_that_are_not_probabilities_need_a_threshold(model, frame, scale):
    def system(rows):
        return (model.decision_function(rows) * scale).round(0 if scale > 1 else 9) * 10

    assert scale > 1 or "--threshold" in refusal(system, frame)
    assert baseline_of(system, frame, threshold=0) == mcc(frame["churned"] == "yes", system(frame) > 0)


def test_answers_as_a_list_of_records(model, frame):
    def system(rows):
        return [{"label": each, "version": 3} for each in model.predict(rows)]

    assert "--output-column" in refusal(system, frame, target="churned")
    assert baseline_of(system, frame, output_column="label") == baseline_of(model, frame)


def test_an_input_that_was_saved_as_the_index(model, frame):
    frame.set_index("income").to_parquet("d.parquet")
    assert baseline_of(model, "d.parquet") == baseline_of(model, frame)
