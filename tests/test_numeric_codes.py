"""Numbers that the model takes as categories get the category faults, and quantities do not."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from samples import QUICK
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import KNNImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import dqtest

EFFECTS = {1: 0.5, 2: -2.0, 3: 1.0, 4: 2.5, 5: -1.0, 6: 0.0}
OPTIONS = QUICK | {"target": "y", "held_out": True, "corruptions": ["unseen_level", "stale"], "rates": [0.1]}


def sales(rows=600, stores=5):
    rng = np.random.default_rng(stores)
    frame = pd.DataFrame({"store": rng.integers(1, stores + 1, rows), "x": rng.normal(size=rows)})
    return frame.assign(y=frame["store"].map(EFFECTS) + frame["x"] + rng.normal(0, 0.2, rows))


def fitted(model, **settings):
    frame = sales(stores=6)  # the audited rows lack store 6, which must not pass for unseen
    return model.fit(frame[["store", "x"]], frame["y"], **settings)


def encoded(*before, **settings):
    encoder = make_pipeline(*before, OneHotEncoder(**settings))
    return fitted(
        make_pipeline(make_column_transformer((encoder, ["store"]), remainder="passthrough"), Ridge())
    )


def with_a_range_check(rows):
    assert rows["store"].between(0, 9).all()
    return 0.1 * rows["store"] + rows["x"]


MODELS = {
    "strict encoder": (encoded, "crash"),
    "lenient encoder": (lambda: encoded(handle_unknown="ignore"), "silent"),
    "encoder behind an imputer": (lambda: encoded(KNNImputer()), "crash"),
    "dictionary": (lambda: lambda rows: rows["x"] + [EFFECTS[store] for store in rows["store"]], "crash"),
    "map": (lambda: lambda rows: rows["x"] + rows["store"].map(EFFECTS), "crash"),
    "map with a default": (lambda: lambda rows: rows["x"] + rows["store"].map(EFFECTS).fillna(0), "silent"),
    "array": (
        lambda: lambda rows: rows["x"] + np.r_[0, [*EFFECTS.values()]][rows["store"].astype(int)],
        "crash",
    ),
    "lightgbm": (
        lambda: fitted(LGBMRegressor(n_estimators=30, verbose=-1), categorical_feature=[0]),
        "silent",
    ),
    "histogram": (
        lambda: fitted(HistGradientBoostingRegressor(max_iter=30, categorical_features=[0])),
        "silent",
    ),
    "cast": (lambda: lambda rows: rows["x"] + rows["store"].astype(int).map(EFFECTS), "crash"),
    "linear": (lambda: fitted(Ridge()), "not_applicable"),
    "forest": (lambda: fitted(RandomForestRegressor(5, random_state=0)), "not_applicable"),
    "range check": (lambda: with_a_range_check, "not_applicable"),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_unseen_number(name):
    build, outcome = MODELS[name]
    report = dqtest.audit(build(), sales(), columns="store", **OPTIONS)
    assert [each.outcome for each in report.scenarios if each.corruption == "unseen_level"] == [outcome]


def test_it_blocks_by_default():
    options = {"target": "y", "columns": "store", "mechanisms": "mcar", "rates": [0.1], "repeats": 1}
    gates = {each.corruption: each.gate for each in dqtest.audit(encoded(), sales(), **options).scenarios}
    assert (gates["unseen_level"], gates["remapped_level"], gates["noise"]) == ("routine", None, None)


def test_a_guard_stops_it():
    frame = sales(stores=6)
    schema = dqtest.guard(encoded(), frame, **OPTIONS | {"corruptions": ["unseen_level"]}).schema
    schema.validate(frame)
    with pytest.raises(Exception, match="isin"):
        schema.validate(frame.assign(store=frame["store"].mask(frame.index == 0, 7)))
