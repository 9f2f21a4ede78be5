"""Pipelines trained on public data, audited from files and held to the usual loop."""

import re

import joblib
import numpy as np
import pandas as pd
import pytest
from reference import corrupted_frames, mean_scores, scores
from samples import baseline_of, refusal
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import dqtest

# File, target, estimator, and the columns that are known to carry the signal.
DATASETS = {
    "census": (
        "mismatch/uscensus_raw.csv.gz", "Income", LogisticRegression(max_iter=1000),
        {"Capital-gain", "Education-num", "Marital-status"},
    ),
    "churners": (
        "classifiers/BankChurners.csv.gz", "Attrition_Flag", RandomForestClassifier(30, random_state=0),
        {"Total_Trans_Ct", "Total_Trans_Amt"},
    ),
    "beans": (
        "classifiers/dry_bean.csv.gz", "Class", LogisticRegression(max_iter=1000),
        {"roundness", "ShapeFactor1", "ShapeFactor2", "ShapeFactor4", "Eccentricity"},
    ),
    "california": (
        "regression/california.csv", "MedianHouseValue", HistGradientBoostingRegressor(random_state=0),
        {"MedianIncome", "Latitude", "Longitude"},
    ),
}  # fmt: skip


def fitted(estimator, train, target):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    prepare = make_column_transformer(
        (numbers, make_column_selector(dtype_include=np.number)), remainder=levels
    )
    return make_pipeline(prepare, estimator).fit(train.drop(columns=target), train[target])


@pytest.mark.parametrize("name", DATASETS)
def test_real_data(real_data, name):
    path, target, estimator, telling = DATASETS[name]
    # The churners' file also has an id, and two columns that give the label away.
    table = pd.read_csv(real_data / path).filter(regex="^(?!CLIENTNUM|Naive_Bayes)")
    if name == "california":
        table = table.astype({target: float})
    train, test = train_test_split(table, test_size=0.3, random_state=0)
    model = fitted(estimator, train, target)
    joblib.dump(model, "model.pkl")
    test.to_csv("test.csv", index=False)

    report = dqtest.audit("model.pkl", "test.csv", corruptions="missing", mechanisms="mar,mnar", repeats=2)

    inputs, truth = test.drop(columns=target), test[target]
    assert report.baseline == pytest.approx(scores(truth, model.predict(inputs)), rel=1e-9)
    assert report.findings[0].columns[0] in telling
    for each in report.scenarios[2::17]:
        expected = mean_scores(model.predict, corrupted_frames(inputs, each, repeats=2), truth)
        for metric in report.baseline:
            assert each.metrics[metric] == pytest.approx(expected[metric], rel=1e-9), each.id


# Each dataset's CSV, with its target and the other files that hold the same rows.
FILES = {
    "regression/abalone.csv": ("rings", "abalone.data"),
    "regression/airfoil.csv": ("sound_pressure_level", "airfoil_self_noise.dat"),
    "regression/hour.csv.gz": ("cnt",),
    "regression/california.csv": ("MedianHouseValue", "california.dat.gz"),
    "regression/compactiv.csv": ("usr", "compactiv.dat"),
    "regression/mortgage.csv": ("30Y-CMortgageRate", "mortgage.dat"),
    "regression/wankara.csv": ("Mean_temperature", "wankara.dat"),
    "regression/winequality-red.csv": ("quality",),
    "classifiers/iris.csv": ("class", "iris.data"),
    "classifiers/car.csv": ("class", "car.data"),
    "classifiers/bank.csv": ("y",),
    "classifiers/BankChurners.csv.gz": ("Attrition_Flag",),
    "classifiers/nursery.csv.gz": ("class", "nursery.data.gz"),
    "classifiers/dry_bean.csv.gz": ("Class", "Dry_Bean_Dataset.arff.gz"),
    "classifiers/dry_bean_decimal_comma.csv.gz": ("Class",),
    "mismatch/uscensus_raw.csv.gz": ("Income",),
}
SEMICOLONS = {"winequality-red.csv": ".", "bank.csv": ".", "dry_bean_decimal_comma.csv.gz": ","}


def read(path):
    settings = {"sep": ";", "decimal": SEMICOLONS[path.name]} if path.name in SEMICOLONS else {}
    return pd.read_csv(path, **settings)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FILES)
def test_every_file_audits_as_it_is(real_data, name):
    path, (target, *others) = real_data / name, FILES[name]
    table = read(path).filter(regex="^(?!CLIENTNUM|Naive_Bayes|instant|casual|registered)")
    amounts = name.startswith("regression")
    model = fitted(
        Ridge() if amounts else LogisticRegression(), table.sample(frac=0.4, random_state=0), target
    )
    truth = table[target].astype(float) if amounts else table[target]
    expected = pytest.approx(next(iter(scores(truth, model.predict(table)).values())), abs=1e-9)
    options = {"target": target, "columns": model.feature_names_in_[-1:]}
    assert baseline_of(model, path, **options) == expected
    for other in map(path.with_name, others):
        if ".data" in other.name or "noise" in other.name:
            message = refusal(model, other)
            assert "has no header" in message
            options |= {"names": re.search(r"--names (\S+)", message)[1], "target": None}
        assert baseline_of(model, other, **options) == expected


def test_a_forest_does_not_pass_on_the_bank_file_that_it_learned_from(real_data):
    path = real_data / "classifiers/bank.csv"
    train, test = train_test_split(read(path), test_size=0.3, random_state=0)
    model = fitted(RandomForestClassifier(random_state=0), train, "y")
    options = {"corruptions": "missing", "mechanisms": "mcar", "columns": "age,balance", "budget": 0.1}
    assert "may have been trained on these rows" in dqtest.audit(model, path, **options).to_dict()["reason"]
    held_out, without = (
        dqtest.audit(model, test, **options),
        dqtest.audit(model, path, train=train, **options),
    )
    assert held_out.verdict == without.verdict == "pass" and held_out.baseline == without.baseline
