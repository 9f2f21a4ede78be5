"""Pipelines trained on public data, audited from files and held to the usual loop."""

import joblib
import numpy as np
import pandas as pd
import pytest
from reference import corrupted_frames, mean_scores, scores
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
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


@pytest.mark.parametrize("name", DATASETS)
def test_real_data(real_data, name):
    path, target, estimator, telling = DATASETS[name]
    # The churners' file also has an id, and two columns that give the label away.
    table = pd.read_csv(real_data / path).filter(regex="^(?!CLIENTNUM|Naive_Bayes)")
    if name == "california":
        table = table.astype({target: float})
    train, test = train_test_split(table, test_size=0.3, random_state=0)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    prepare = make_column_transformer(
        (numbers, make_column_selector(dtype_include=np.number)), remainder=levels
    )
    model = make_pipeline(prepare, estimator).fit(train.drop(columns=target), train[target])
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
