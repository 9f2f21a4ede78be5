"""What routing adds to an audit; with `h2o`, an H2O audit against H2O's own time.

python benchmarks/routing.py DATA_DIR [h2o]
"""

import os
import time
import warnings
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from quick import ARGUMENTS, GRID, sized
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import dqtest
from dqtest.experiments import audit
from dqtest.scope import new_scope

TARGET, TREES = "Income", sized(100, 3)


class Timed:
    """Takes the place of a function, and adds up its time and the rows that it is given."""

    def __init__(self, owner, name):
        self.function, self.seconds, self.calls = getattr(owner, name), 0, []
        setattr(owner, name, lambda *arguments: self(*arguments))

    def __call__(self, *arguments):
        started = time.perf_counter()
        self.calls.append(arguments[-1].shape[0] if hasattr(arguments[-1], "shape") else 0)
        try:
            return self.function(*arguments)
        finally:
            self.seconds += time.perf_counter() - started


def audited(model, frame, routing):
    routing.seconds, started = 0, time.perf_counter()
    dqtest.audit(model, frame, cache=False, target=TARGET, held_out=True, **GRID)
    seconds = time.perf_counter() - started
    return seconds, f"{routing.seconds / (seconds - routing.seconds):.1%}"


def of_libraries(train, test, routing):
    texts = make_column_selector(dtype_exclude="number")
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), texts), remainder="passthrough", sparse_threshold=0
    )
    inputs, labels = train.drop(columns=TARGET), train[TARGET] == ">50k"
    as_levels = inputs.astype(dict.fromkeys(texts(inputs), "category"))
    models = {
        "Random forest": make_pipeline(encode, RandomForestClassifier(TREES, random_state=0)).fit(
            inputs, labels
        ),
        "XGBoost": make_pipeline(encode, XGBClassifier(n_estimators=TREES)).fit(inputs, labels),
        "LightGBM, bare": LGBMClassifier(n_estimators=TREES, verbose=-1).fit(as_levels, labels),
    }
    print(f"| Model | {len(test):,} rows | 1,000 rows |\n|---|---|---|")
    for name, model in models.items():
        print(
            f"| {name} | {audited(model, test, routing)[1]} | {audited(model, test[:1000], routing)[1]} |",
            flush=True,
        )


def of_h2o(train, test, routing):
    """H2O's own time is that of its client, for as many rows as the audit scored, in batches of 250,000."""
    import h2o

    from dqtest.system.h2o import cluster, models

    with new_scope():
        cluster.connect(None)
        h2o.no_progress()
        model = h2o.estimators.H2OGradientBoostingEstimator(ntrees=TREES, seed=0)
        model.train(y=TARGET, training_frame=h2o.H2OFrame(train, na_strings=["nan"]))
        scored = Timed(models.Remote, "_answers")
        seconds, share = audited(model, test, routing)
        rows, started, scoring = sum(scored.calls), time.perf_counter(), 0
        for first in range(0, rows, 250_000):
            batch = test.drop(columns=TARGET).sample(min(250_000, rows - first), replace=True, random_state=0)
            uploaded = h2o.H2OFrame(batch, na_strings=["nan"])
            scoring -= time.perf_counter()
            answers = model.predict(uploaded)
            scoring += time.perf_counter()
            answers.as_data_frame()
        own = time.perf_counter() - started
        print(f"H2O: {seconds / own:.2f} of its own time ({seconds / scoring:.2f} of predict() alone)")
        print(f"{rows:,} rows in {len(scored.calls):,} calls and {seconds:.0f} s; routing adds {share}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["DO_NOT_TRACK"] = "1"
    census = pd.read_csv(Path(ARGUMENTS[0], "mismatch", "uscensus_raw.csv.gz"))
    run = of_h2o if ARGUMENTS[1:] else of_libraries
    run(*train_test_split(census, test_size=0.3, random_state=0), Timed(audit, "find_routes"))
