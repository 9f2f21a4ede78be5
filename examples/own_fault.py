"""A fault and a metric of your own, on a system that is a plain function. The loans are synthetic."""

import numpy as np
import pandas as pd

import dqtest

rng = np.random.default_rng(0)
loans = pd.DataFrame({"income": rng.lognormal(10.6, 0.5, 5000), "debt": rng.lognormal(9, 0.8, 5000)})
loans["defaulted"] = loans["debt"] / loans["income"] * rng.lognormal(0, 0.3, 5000) > 0.5


def will_default(rows):
    return rows["debt"] / rows["income"] > 0.5


def monthly_for_yearly(values):
    """Corrupts every row; dqtest chooses which ones are struck. None declines a column."""
    return values / 12 if values.name == "income" else None


def cost_per_loan(y_true, y_pred):
    return np.mean(900 * (y_true & ~y_pred) + 200 * (y_pred & ~y_true))


print(dqtest.audit(will_default, loans, corruptions=[monthly_for_yearly], metric=cost_per_loan))
