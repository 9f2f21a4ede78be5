"""Finds a library's rule for gaps from one-split trees, by prediction alone."""

from itertools import product

import numpy as np
import pandas as pd
from samples import QUICK

import dqtest


def lopsided(low_share, cut, gaps, seed=0, rows=600):
    """`y` steps up where `x` passes `cut`. `gaps` is the side, if any, whose rows lose some of their `x`."""
    rng = np.random.default_rng(seed)
    high = rng.random(rows) > low_share
    x = cut + rng.uniform(0.1, 1, rows) * np.where(high, 1, -1)
    lost = (high == (gaps == "high")) & (rng.random(rows) < 0.2) & (gaps is not None)
    return pd.DataFrame({"x": np.where(lost, np.nan, x), "y": 10.0 * high + rng.normal(0, 0.1, rows)})


def rule_shown(fit, with_gaps):
    """`fit` returns a function that predicts."""
    cases, went_high = list(product([0.25, 0.75], [-5, 5], ["low", "high"] if with_gaps else [None])), []
    for case in cases:
        predict = fit(lopsided(*case))
        try:
            low, high, gap = predict(pd.DataFrame({"x": [case[1] - 0.5, case[1] + 0.5, np.nan]}))
        except ValueError:
            return "error"
        went_high.append(abs(gap - high) < abs(gap - low))
    rules = {
        "learned": [gaps == "high" for *_, gaps in cases] * with_gaps,
        "majority": [low_share < 0.5 for low_share, *_ in cases],
        "zero": [cut < 0 for _, cut, _ in cases],
        "minimum": [False] * len(cases),
        "fixed_side": [True] * len(cases),
    }
    return next((name for name, expected in rules.items() if expected == went_high), went_high)


def rules_of(model, frame, **options):
    report = dqtest.audit(model, frame, held_out=True, **QUICK | {"repeats": 1, "rates": [0.1]} | options)
    return {each.column: each.missing for each in report.routing}
