"""The 98 x 98 grid against a plain nested loop: python benchmarks/mismatch_grid.py DATA_DIR [TABLE]

Both sides clean with the same cleaners, fit the same model on one thread and one split, and must agree on
every score. The loop cleans each side once for each pipeline, and then fits and predicts cell by cell.
"""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from quick import ARGUMENTS, sized
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import dqtest
from dqtest.cleaning import make_cleaner
from dqtest.retraining import grid, scoring

ROWS, CLEANERS = sized(12_000, 300), range(0, 98, sized(1, 33))


def census(folder):
    """Its own gaps and outliers."""
    frame = pd.read_csv(folder / "mismatch" / "uscensus_raw.csv.gz").drop(columns="Education-num")
    return frame[:ROWS], "Age"


def housing(folder):
    """Its own outliers, with gaps added to two numbers and a category, and 2% of the rows repeated."""
    frame, rng = pd.read_csv(folder / "regression" / "california.csv"), np.random.default_rng(0)
    frame["Band"] = "band " + frame["Latitude"].round().astype(str)
    for name in ["TotalBedrooms", "HousingMedianAge", "Band"]:
        frame[name] = frame[name].mask(rng.random(len(frame)) < 0.1)
    frame = frame.sample(ROWS, random_state=0)
    return pd.concat([frame, frame[: ROWS // 50]], ignore_index=True), "MedianHouseValue"


def model():
    levels = (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number"))
    prepare = make_column_transformer(levels, remainder="passthrough", sparse_threshold=0)
    return make_pipeline(prepare, RandomForestRegressor(20, min_samples_split=70, random_state=5))


def plain_loop(frame, target):
    labels, inputs = frame[target], frame.drop(columns=target)
    train, test = train_test_split(inputs, test_size=0.3, random_state=0)
    # As in dqtest, a repeated row goes where its first copy went.
    firsts = frame.index.to_series().groupby([frame[it] for it in frame], dropna=False).transform("first")
    order = train.index.append(test.index)
    train, test = (inputs.loc[order[firsts[order].isin(side.index)]] for side in (train, test))
    cleaners = [make_cleaner(number) for number in CLEANERS]
    trains = [each.fit_transform(train, labels[train.index]) for each in cleaners]
    tests = [each.transform(test) for each in cleaners]
    scores, seconds = [], 0
    for rows in trains:
        fitted = clone(model()).fit(rows, labels[rows.index])
        started = time.perf_counter()
        scores += [r2_score(labels[each.index], fitted.predict(each)) for each in tests]
        seconds += time.perf_counter() - started
    return scores, seconds


def with_dqtest(frame, target):
    """Scoring is finding the distinct rows, predicting them, and every metric and comparison."""
    seconds = [0]

    def timed(function):
        def call(*arguments, **settings):
            started = time.perf_counter()
            result = function(*arguments, **settings)
            seconds[0] += time.perf_counter() - started
            return result

        return call

    parts = [
        (grid, "Served"),
        (grid.Cleaned, "score"),
        (scoring.Scoring, "on_their_own"),
        (scoring.Scoring, "against"),
    ]
    originals = [getattr(*each) for each in parts]
    for (owner, name), original in zip(parts, originals, strict=True):
        setattr(owner, name, timed(original))
    cleaners = list(map(str, CLEANERS))
    report = dqtest.mismatch(model(), frame, cache=False, target=target, cleaners=cleaners, splits=1, jobs=1)
    for (owner, name), original in zip(parts, originals, strict=True):
        setattr(owner, name, original)
    return [each.metrics["r2"] for each in report.mismatch.cells], seconds[0], report.mismatch.fits


def main(folder, names):
    print("| Table | Fits | Scoring | Whole | Largest difference in R² |\n|---|---|---|---|---|")
    for table in (each for each in (census, housing) if each.__name__ in names or not names):
        frame, target = table(folder)
        started = time.perf_counter()
        ours, our_scoring, fits = with_dqtest(frame, target)
        middle = time.perf_counter()
        theirs, their_scoring = plain_loop(frame, target)
        whole, apart = (
            (time.perf_counter() - middle) / (middle - started),
            np.abs(np.subtract(ours, theirs)).max(),
        )
        speeds = f"{their_scoring / our_scoring:.0f}x | {whole:.1f}x"
        print(f"| {table.__name__} | {fits} | {speeds} | {apart:.0e} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(Path(ARGUMENTS[0]), ARGUMENTS[1:])
