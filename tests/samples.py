"""Small synthetic tables and models that the tests share."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import dqtest

INPUTS = ["income", "visits", "age", "plan"]
QUICK = {"corruptions": ["missing"], "mechanisms": ["mcar"], "repeats": 3}


def customers(rows, seed=0, target="churned"):
    """`target` is churned (two classes), tier (four) or spend (an amount)."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.normal(50, 12, rows),
            "visits": rng.poisson(3, rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(18, 80, rows)),
            "plan": rng.choice(["Basic", "Plus", "Élite"], rows, p=[0.5, 0.3, 0.2]),
        }
    )
    signal = (frame["income"] - 50) / 8 + 0.6 * (frame["visits"] - 3) + 1.5 * (frame["plan"] == "Plus")
    signal += rng.normal(0, 0.7, rows)
    labels = {
        "churned": np.where(signal > 1.2, "yes", "no"),
        "tier": np.digitize(signal, [-1, 0.5, 2]),
        "spend": 100 + 9 * signal,
    }
    return frame.assign(**{target: labels[target]})


def sturdy_pipeline(estimator=None):
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer((numbers, ["income", "visits", "age"]), (levels, ["plan"]))
    return make_pipeline(prepare, LogisticRegression() if estimator is None else estimator)


def fitted(pipeline, target="churned"):
    train = customers(2000, seed=99, target=target)
    return pipeline.fit(train[INPUTS], train[target])


def every_kind_of_column(rows=120):
    rng = np.random.default_rng(5)
    whole, gaps = rng.integers(0, 900, rows) * (rng.random(rows) < 0.8), rng.random(rows) < 0.15
    words = pd.Series(rng.choice(["Zürich", "Lyon", "Leeds"], rows))
    moments = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, rows), unit="h"))
    return pd.DataFrame(
        {
            "float": whole / 7,
            "float_gaps": np.where(gaps, np.nan, whole / 7),
            "float32": (whole / 7).astype("float32"),
            "int": whole,
            "uint8": (whole % 200).astype("uint8"),
            "nullable_int": pd.Series(whole, dtype="Int64").mask(gaps),
            "nullable_float": pd.Series(whole / 7, dtype="Float64").mask(gaps),
            "arrow_int": pd.Series(whole, dtype="int64[pyarrow]").mask(gaps),
            "text": words,
            "text_gaps": words.mask(gaps),
            "object": words.astype(object).mask(gaps, None),
            "string": words.astype("string").mask(gaps),
            "category": pd.Categorical(words.mask(gaps), categories=["Zürich", "Unused", "Lyon", "Leeds"]),
            "coded": pd.Categorical(whole % 4, ordered=True),
            "flag": whole > 400,
            "nullable_flag": pd.Series(whole > 400, dtype="boolean").mask(gaps),
            "timestamp": moments.mask(gaps),
            "zoned": moments.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"),
            "date": moments.dt.date,
            "date_text": moments.dt.strftime("%Y-%m-%d %H:%M:%S").mask(gaps),
            "duration": moments - moments.min(),
            "arrow_timestamp": moments.astype("timestamp[ns][pyarrow]").mask(gaps),
            "arrow_date": moments.dt.date.astype("date32[pyarrow]"),
            "arrow_decimal": pd.Series(
                [Decimal(f"{it}.25") for it in whole], dtype=pd.ArrowDtype(pa.decimal128(8, 2))
            ),
            "arrow_levels": pd.arrays.ArrowExtensionArray(pa.array(words.tolist()).dictionary_encode()),
            "sparse_float": pd.arrays.SparseArray(whole / 7, fill_value=0),
            "sparse_int": pd.arrays.SparseArray(whole),
            "sparse_flag": pd.arrays.SparseArray(whole > 400),
            "lists": [[each] for each in whole],
        }
    )


def scenario(report, id):
    return next(each for each in report.scenarios if each.id == id)


def numbers_of(model, data, **options):
    """What a small audit measures."""
    report = dqtest.audit(model, data, **QUICK | {"held_out": True} | options)
    return report.baseline, report.scenarios


def baseline_of(model, data, **options):
    """The main score, MCC or R²."""
    return next(iter(numbers_of(model, data, rates=[0.1], repeats=1, **options)[0].values()))


def inferred(model, data, **options):
    report = dqtest.audit(model, data, **QUICK | {"rates": [0.1], "repeats": 1} | options)
    return " ".join(f"{each['says']} ({each['override']})" for each in report.to_dict()["preflight"])


def refusal(model, data, **options):
    with pytest.raises(dqtest.DqtestError) as caught:
        dqtest.audit(model, data, **QUICK | options)
    return str(caught.value)


def as_csv(frame, path="data.csv", **settings):
    frame.to_csv(path, **{"index": False} | settings)
    return path


def weakened(model, column, share, value=np.nan):
    """The model, but wrong in a share of the rows in which the column holds the value."""

    def system(rows):
        answers, cells = getattr(model, "predict", model)(rows), rows[column]
        chosen = pd.to_numeric(rows["income" if column != "income" else "age"]).fillna(0) * 1e4 % 1 < share
        struck = (cells.isna() if value is np.nan else cells == value) & chosen
        return np.where(struck, np.where(answers == "yes", "no", "yes"), answers)

    return system


HOSTILE = ["<img src=x onerror=alert(1)>", "</script>", '"><b>{{ 1 }}&amp;', "../a//b [%] **größe**"]


def hostile_report(**options):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, len(HOSTILE))), columns=HOSTILE)
    return dqtest.audit(lambda rows: rows.fillna(0).sum(axis=1), frame, labels=False, **QUICK | options)
