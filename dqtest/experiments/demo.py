"""A synthetic churn table, and a real pipeline trained on it."""

from __future__ import annotations

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from dqtest.errors import DqtestError

TARGET = "churned"
TRAINING_ROWS = HELD_OUT_ROWS = 6000


def synthetic_churn(rows: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    contract = rng.choice(["Monthly", "Annual", "Two-year"], rows, p=[0.5, 0.3, 0.2])
    tenure = rng.gamma(2.0, np.where(contract == "Monthly", 9, 16)).round().astype(int) + 1
    charge = rng.normal(70, 22, rows).clip(15).round(2)
    calls = rng.poisson(1.3, rows)
    autopay = rng.random(rows) < 0.45
    risk = 1.5 * (contract == "Monthly") - 0.05 * tenure + 0.04 * (charge - 70) + 1.3 * calls - 0.7 * autopay
    return pd.DataFrame(
        {
            "tenure_months": tenure,
            "monthly_charge": charge,
            "support_calls": calls,
            "age": np.where(rng.random(rows) < 0.04, np.nan, rng.integers(18, 80, rows)),
            "contract": contract,
            "city": rng.choice(["Zürich", "Málaga", "Lyon", "Leeds"], rows),
            "autopay": autopay,
            TARGET: np.where(risk + 0.7 * rng.logistic(size=rows) > 2.2, "yes", "no"),
        }
    )


def churn_pipeline() -> Pipeline:
    """An ordinary first pipeline, with an ordinary slip: one encoder refuses values that it has not seen."""
    numbers = ["tenure_months", "monthly_charge", "support_calls", "age", "autopay"]
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), ["contract"]),
        (OneHotEncoder(), ["city"]),
    )
    return make_pipeline(prepare, LogisticRegression())


def write_demo(folder: Path) -> tuple[Path, Path]:
    """Trains the pipeline, and returns the paths of the model and of its held-out rows."""
    training = synthetic_churn(TRAINING_ROWS, seed=1)
    model = churn_pipeline().fit(training.drop(columns=TARGET), training[TARGET])
    model_path, data_path = folder / "synthetic_churn.pkl", folder / "synthetic_churn.csv"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        joblib.dump(model, model_path)
        synthetic_churn(HELD_OUT_ROWS, seed=2).to_csv(data_path, index=False)
    except OSError as error:
        raise DqtestError(
            f"Could not write to {folder} ({error.strerror}).", "Choose another --out."
        ) from error
    return model_path, data_path
