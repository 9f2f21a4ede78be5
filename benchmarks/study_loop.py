"""A study against a plain loop over scikit-learn's imputers: python benchmarks/study_loop.py DATA_DIR

The loop is given dqtest's ranking of the columns for nothing, treats a table once for all the models that
share it, and computes no intervals. It draws other gaps, so the mean NR of each treatment is shown too.
"""

import math
import time
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from quick import ARGUMENTS, sized
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.metrics import mean_absolute_percentage_error
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import dqtest

TARGET = "MedianHouseValue"
MODELS = {
    "decision_tree": DecisionTreeRegressor(),
    "knn": KNeighborsRegressor(),
    "hist_gradient_boosting": HistGradientBoostingRegressor(),
}
SHARES, RATES, REPEATS = sized(((0.25, 0.75), (0.1, 0.4), 2), ((0.25,), (0.1,), 1))


def soft_impute(table):
    """scikit-learn has none."""
    gaps, cells = table.isna().to_numpy(), table.fillna(0).to_numpy(copy=True)
    cut = np.linalg.norm(cells, 2) / 50
    for _ in range(100):
        left, values, right = np.linalg.svd(cells, full_matrices=False)
        before, cells[gaps] = cells[gaps], ((left * np.maximum(values - cut, 0)) @ right)[gaps]
        if np.linalg.norm(cells[gaps] - before) < 0.001 * np.linalg.norm(before):
            break
    return cells


TREATMENTS = {
    "discard_rows": lambda table: table.dropna(),
    "discard_columns": lambda table: table.dropna(axis=1),
    "naive": SimpleImputer().fit_transform,
    "knn": KNNImputer(n_neighbors=10).fit_transform,
    "mice": IterativeImputer().fit_transform,
    "softimpute": soft_impute,
}


def plain_loop(frame, rankings):
    train, test = train_test_split(frame, test_size=0.3, random_state=0)
    labels, truth = train.pop(TARGET), test.pop(TARGET)
    train, test = ((each - train.mean()) / train.std() for each in (train, test))

    def error(name, rows):
        fitted = clone(MODELS[name]).fit(rows, labels[rows.index])
        return mean_absolute_percentage_error(truth, fitted.predict(test[rows.columns]))

    reference, ratios = {name: error(name, train) for name in MODELS}, defaultdict(list)
    rng, open_rows = np.random.default_rng(0), np.arange(len(train) // 10, len(train))
    for share, rate, _ in product(SHARES, RATES, range(REPEATS)):
        users = defaultdict(list)
        for name, ranked in rankings.items():
            users[frozenset(ranked[: math.ceil(share * len(ranked))])].append(name)
        for columns, names in users.items():
            table = train.copy()
            for column in sorted(columns):
                rows = rng.choice(open_rows, math.ceil(rate * len(open_rows)), replace=False)
                table.iloc[rows, table.columns.get_loc(column)] = np.nan
            for treatment, treat in TREATMENTS.items():
                rows = treat(table)
                rows = (
                    rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, table.index, table.columns)
                )
                ratios[treatment] += [error(name, rows) / reference[name] for name in names]
    return {name: np.mean(each) for name, each in ratios.items()}


def main(folder):
    frame, (first, *others) = pd.read_csv(folder / "regression" / "california.csv"), MODELS
    grid = {"mechanisms": "mcar", "column_shares": SHARES, "rates": RATES, "repeats": REPEATS}
    seconds = {}
    for jobs in (1, None):
        started = time.perf_counter()
        study = dqtest.study(
            first,
            frame,
            cache=False,
            target=TARGET,
            also=others,
            treatments=list(TREATMENTS),
            jobs=jobs,
            **grid,
        ).study
        seconds[jobs] = time.perf_counter() - started
    started = time.perf_counter()
    theirs = plain_loop(frame, {each.model: list(each.importance) for each in study.studied})
    loop = time.perf_counter() - started
    print(f"{loop / seconds[None]:.1f}x, and {loop / seconds[1]:.1f}x with --jobs 1")
    for each in study.advice[0].treatments:
        print(f"{each.name}: NR {each.nr:.3f}, and {theirs[each.name]:.3f} in the loop")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(ARGUMENTS[0]))
