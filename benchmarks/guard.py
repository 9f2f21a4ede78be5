"""Sets the guard beside pandera.infer_schema on public data, on rows that neither has seen.

    python benchmarks/guard.py DATA_DIR [census churners california bike]

DATA_DIR is laid out as for the tests' DQTEST_DATA. It takes about fifteen minutes.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pa
from quick import ARGUMENTS, GRID, sized
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import dqtest

BATCH, CLEAN_BATCHES, STRUCK_BATCHES, RATE = sized(1000, 100), sized(500, 2), sized(3, 1), 0.1
TABLES = {
    "census": ("mismatch/uscensus_raw.csv.gz", "Income", "^$"),
    "churners": ("classifiers/BankChurners.csv.gz", "Attrition_Flag", "CLIENTNUM|Naive_Bayes"),
    "california": ("regression/california.csv", "MedianHouseValue", "^$"),
    "bike": ("regression/hour.csv.gz", "cnt", "instant|dteday|casual|registered"),
}


def read(folder, name):
    file, target, unwanted = TABLES[name]
    rows = pd.read_csv(Path(folder, file)).rename(columns={target: "y"})
    if rows["y"].nunique() == 2:
        rows["y"] = pd.factorize(rows["y"], sort=True)[0]
    return rows.drop(columns=rows.filter(regex=unwanted).columns)


def models(train):
    classifies = train["y"].nunique() == 2
    estimators = {
        "linear": LogisticRegression(max_iter=1000) if classifies else Ridge(),
        "XGBoost": XGBClassifier(random_state=0) if classifies else XGBRegressor(random_state=0),
    }
    for name, estimator in estimators.items():
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        prepare = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            remainder=make_pipeline(SimpleImputer(strategy="most_frequent"), encoder),
        )
        yield name, make_pipeline(prepare, estimator).fit(train.drop(columns="y"), train["y"])


def rejects(schema, batch):
    try:
        schema.validate(batch.drop(columns="y"))
    except (pa.errors.SchemaError, pa.errors.SchemaErrors):
        return True
    return False


def caught(model, schema, batches):
    """Of the scenarios that are harmful on a batch, the share of which the schema rejects all ten draws."""
    reports = [
        dqtest.audit(model, batch, target="y", held_out=True, schema=schema, rates=[RATE], gate="all", **GRID)
        for batch in batches
    ]
    scenarios = [each for report in reports for each in report.scenarios if each.rate == RATE]
    scenarios = [each for each in scenarios if each.mechanism != "worst_case"]
    harms = [(each.would_be or each.outcome, bool(each.would_be)) for each in scenarios]
    every = [is_caught for outcome, is_caught in harms if outcome.is_harmful]
    silent = [is_caught for outcome, is_caught in harms if outcome == "silent"]
    return f"{np.mean(every):6.1%} of {len(every):5,} ({np.mean(silent):6.1%} of the silent)"


def shuffled(name, rows, seed=0):
    """The model gets 40% of the rows, the two schemas the next 35%, and the rest is unseen."""
    rows = rows.sample(frac=1, random_state=seed).reset_index(drop=True)
    first, second = int(0.4 * len(rows)), int(0.75 * len(rows))
    train, reference, unseen = rows[:first], rows[first:second], rows[second:]
    batches = [unseen.sample(BATCH, random_state=each) for each in range(CLEAN_BATCHES)]
    inferred = pa.infer_schema(reference.drop(columns="y")).reset_index(drop=True)
    for kind, model in models(train):
        guard = dqtest.guard(model, reference, target="y", batch_rows=BATCH, **GRID).schema
        for label, schema in (("guard", guard), ("infer_schema", inferred)):
            alarms = [rejects(schema, each) for each in batches]
            accepted = [each for each, alarm in zip(batches, alarms, strict=True) if not alarm]
            share = caught(model, schema, accepted[:STRUCK_BATCHES]) if accepted else "-"
            print(
                f"{name:10} {kind:7} {label:12} rejects {np.mean(alarms):6.1%}, catches {share}", flush=True
            )


def seasonal(rows):
    first, second = (rows[rows["yr"] == year].drop(columns="yr") for year in (0, 1))
    windows = [second[start : start + BATCH] for start in range(0, len(second) - BATCH + 1, BATCH)]
    for kind, model in models(first):
        guard = dqtest.guard(model, first, target="y", batch_rows=BATCH, **GRID).schema
        alarms = sum(rejects(guard, each) for each in windows)
        print(f"bike       {kind:7} rejects {alarms} of {len(windows)} windows of the second year")
        for fault, change in {"gaps": np.nan, "sentinel": -999, "x100": 100, "x0.01": 0.01}.items():
            hits = []
            for window, column in (
                (each, name) for each in windows for name in ("hr", "temp", "atemp", "hum")
            ):
                values, struck = window[column], np.random.default_rng(0).random(BATCH) < RATE
                wrong = values * change if fault.startswith("x") else change
                hits.append((column, rejects(guard, window.assign(**{column: values.mask(struck, wrong)}))))
            shares = pd.DataFrame(hits).groupby(0, sort=False)[1].sum().to_dict()
            print(f"{'':18} {fault:8} in 10% of rows, windows rejected: {shares}", flush=True)


if __name__ == "__main__":
    folder, *names = ARGUMENTS
    for name in names or sized(TABLES, ["census", "bike"]):
        seasonal(read(folder, name)) if name == "bike" else shuffled(name, read(folder, name))
