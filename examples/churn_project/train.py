"""Trains a churn model on a synthetic table, and writes model.pkl and holdout.csv beside this file."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

HERE = Path(__file__).parent


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    tenure, charge = rng.gamma(2, 12, rows).round(), rng.normal(70, 20, rows).round(2)
    plan = rng.choice(["Monthly", "Annual"], rows)
    risk = 0.09 * (charge - 70) - 0.06 * tenure + 1.5 * (plan == "Monthly") + rng.logistic(0, 0.6, rows)
    return pd.DataFrame({"tenure": tenure, "charge": charge, "plan": plan, "churned": risk > 0})


def train():
    numbers = make_pipeline(
        SimpleImputer(strategy="median"),
        StandardScaler(),
    )
    prepare = make_column_transformer(
        (numbers, ["tenure", "charge"]), (OneHotEncoder(handle_unknown="ignore"), ["plan"])
    )
    rows = customers(4000, seed=1)
    return make_pipeline(prepare, LogisticRegression()).fit(rows.drop(columns="churned"), rows["churned"])


if __name__ == "__main__":
    joblib.dump(train(), HERE / "model.pkl")
    customers(4000, seed=2).to_csv(HERE / "holdout.csv", index=False)
