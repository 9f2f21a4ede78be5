"""Four libraries learn the same rows, without gaps. Each makes something else of a missing temperature."""

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from xgboost import XGBRegressor

import dqtest

rng = np.random.default_rng(0)
days = pd.DataFrame({"celsius": rng.normal(12, 8, 4000), "hours_open": rng.integers(6, 13, 4000)})
days["ice_creams"] = 200 + 8 * days["celsius"] + 10 * days["hours_open"] + rng.normal(0, 10, 4000)
train, test = days[:3000], days[3000:]

models = {
    "scikit-learn": HistGradientBoostingRegressor(),
    "XGBoost": XGBRegressor(),
    "LightGBM": LGBMRegressor(verbose=-1),
    "CatBoost": CatBoostRegressor(200, silent=True, allow_writing_files=False),
}
for name, model in models.items():
    model.fit(train[["celsius", "hours_open"]], train["ice_creams"])
    report = dqtest.audit(
        model, test, columns=["celsius"], corruptions=["missing"], mechanisms=["mcar"], held_out=True
    )
    (route,) = report.routing
    (loss,) = [each.loss for each in report.scenarios if each.rate == 0.1]
    print(f"| {name} | `{route.missing}` | {route.like} °C | {loss:.0%} |")
