"""Times dqtest.audit on the census data, against a plain loop and against the model's own time.

    python benchmarks/against_loop.py DATA_DIR/mismatch/uscensus_raw.csv.gz [forest xgboost logistic]

It takes about ten minutes, nearly all of it in the loop. Ratios come from one run on one machine.
"""

import math
import statistics
import time
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from quick import ARGUMENTS, GRID, sized
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import dqtest

MECHANISMS, RATES, REPEATS = ["mcar", "mar", "mnar"], sized([0.05, 0.1, 0.25, 0.5], [0.1]), sized(10, 2)
TREES = sized(100, 3)
RANDOM_CORRUPTIONS = {"stale", "noise", "outliers"}
ESTIMATORS = {
    "forest": RandomForestClassifier(n_estimators=TREES, random_state=0),
    "xgboost": XGBClassifier(n_estimators=TREES, random_state=0),
    "logistic": LogisticRegression(max_iter=1000),
}


def fitted(estimator, train):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    levels = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    )
    prepare = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=levels
    )
    return make_pipeline(prepare, estimator).fit(train.drop(columns="Income"), train["Income"])


def plain_loop(model, test, place):
    """Copy, corrupt, predict, score, for one column: one score per draw, with no intervals and no checks."""
    inputs, labels, rng = test.drop(columns="Income"), test["Income"], np.random.default_rng(0)
    before, own = inputs.iloc[:, [place - 1, place]].rank(pct=True).fillna(0.5).to_numpy().T
    scores, column = [], inputs.columns[place]
    for mechanism, rate in product(MECHANISMS, RATES):
        weights = {"mcar": np.ones(len(inputs)), "mar": before, "mnar": own}[mechanism]
        for _ in range(REPEATS):
            struck = np.zeros(len(inputs), dtype=bool)
            chosen = rng.choice(len(inputs), math.ceil(rate * len(inputs)), False, weights / weights.sum())
            struck[chosen] = True
            corrupted = inputs.copy()
            corrupted[column] = corrupted[column].mask(struck)
            scores.append(matthews_corrcoef(labels, model.predict(corrupted)))
    return scores


def timed(work, times=1):
    """The median time, and the last result."""
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def vectors_scored(report):
    """The prediction vectors that the audit cannot do without: those of the faults that the model accepts."""
    scored = [each for each in report.scenarios if each.loss is not None]
    faults = {(tuple(each.columns), each.corruption, each.severity) for each in scored}
    masked = sum(3 if name in RANDOM_CORRUPTIONS else 1 for _, name, _ in faults if name != "scattered_gaps")
    # A draw of scattered gaps needs only the rows that it touches.
    scattered = sum(
        1 if each.rate == 1 else REPEATS * (1 - (1 - each.rate) ** len(each.columns))
        for each in scored
        if each.corruption == "scattered_gaps"
    )
    return 1 + masked + scattered


def compare_with_loop(name, model, test):
    grid = {"corruptions": ["missing"], "mechanisms": MECHANISMS, "rates": RATES, "repeats": REPEATS}
    audits, loop, scores = [], 0, []
    # They take turns, so that a machine whose speed drifts slows both.
    for place in range(test.shape[1] - 1):
        seconds, report = timed(lambda: dqtest.audit(model, test, cache=False, **grid))
        for_a_column, found = timed(partial(plain_loop, model, test, place))
        audits, loop, scores = [*audits, seconds], loop + for_a_column, scores + found
    audit = statistics.median(audits)
    assert len(scores) == len(report.scenarios) * REPEATS
    print(f"{name:9} loop {loop:6.1f} s   audit {audit:5.2f} s   {loop / audit:4.0f}x", flush=True)


def compare_with_model(name, model, test):
    one_vector, _ = timed(lambda: model.predict(test.drop(columns="Income")), times=15)
    for jobs in (None, 1):
        audit, report = timed(lambda jobs=jobs: dqtest.audit(model, test, cache=False, jobs=jobs, **GRID))
        vectors = vectors_scored(report)
        print(
            f"{name:9} default audit, jobs={jobs or 'auto'}: {audit:.1f} s, "
            f"{audit / (vectors * one_vector):.2f}x the model's time on {vectors:.0f} vectors",
            flush=True,
        )


def census(path):
    rows = pd.read_csv(path)
    rows["Income"] = pd.factorize(rows["Income"], sort=True)[0]
    return train_test_split(rows, test_size=0.3, random_state=0)


def main(path, *names):
    train, test = census(path)
    for name in names or ESTIMATORS:
        model = fitted(ESTIMATORS[name], train)
        compare_with_loop(name, model, test)
        compare_with_model(name, model, test)


if __name__ == "__main__":
    main(*ARGUMENTS)
