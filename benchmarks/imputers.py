"""dqtest's imputers against scikit-learn's and fancyimpute's: python benchmarks/imputers.py DATA_DIR [NAME]

Cells are removed at random, and each side fills the same table. The error is the RMSE of the filled
cells, in standard deviations. The others get standardised columns, as dqtest's make for themselves.
"""

import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from quick import ARGUMENTS, sized
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from threadpoolctl import threadpool_limits

from dqtest.cleaning import Mice, Neighbours, SoftImpute

TABLES = {"california": "MedianHouseValue", "compactiv": "usr"}
RATES = (0.1, 0.3)


def pairs():
    yield "k-NN, k = 10", Neighbours(10), KNNImputer(n_neighbors=10)
    yield "MICE, 10 rounds", Mice(10), IterativeImputer(max_iter=10, tol=0)
    try:
        import fancyimpute

        fancyimpute.SoftImpute(verbose=False).fit_transform(np.array([[1, 2], [np.nan, 3], [2, 5]]))
    except (ImportError, TypeError):
        return
    yield "SoftImpute", SoftImpute(), fancyimpute.SoftImpute(verbose=False)


def timed(fill, table):
    """The best of three, or of one if that takes seconds."""
    times = []
    while len(times) < sized(3, 1) and sum(times) < 3:
        started = time.perf_counter()
        filled = fill(table)
        times.append(time.perf_counter() - started)
    return min(times), np.asarray(filled, dtype=float)


def peak_memory(table):
    tracemalloc.start()
    Neighbours().fit_transform(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main(folder, only=""):
    print("| Data | Gaps | Imputer | Speed | Error |\n|---|---|---|---|---|")
    for name, target in TABLES.items():
        whole = pd.read_csv(folder / "regression" / f"{name}.csv").drop(columns=target)
        for rate in RATES:
            gaps = np.random.default_rng(0).random(whole.shape) < rate
            table = whole.mask(gaps)
            mean, deviation = table.mean().to_numpy(), table.std(ddof=0).to_numpy()
            truth = ((whole.to_numpy() - mean) / deviation)[gaps]
            for title, ours, theirs in (each for each in pairs() if each[0].startswith(only)):
                our_time, our_cells = timed(ours.fit_transform, table)
                their_time, their_cells = timed(theirs.fit_transform, (table.to_numpy() - mean) / deviation)
                our_error, their_error = (
                    np.sqrt(np.mean((cells[gaps] - truth) ** 2))
                    for cells in ((our_cells - mean) / deviation, their_cells)
                )
                change = f"{our_error / their_error - 1:+.1%}"
                print(
                    f"| {name} | {rate:.0%} | {title} | {their_time / our_time:.1f}x | {change} |", flush=True
                )
        small, large = (peak_memory(table[: len(table) // part]) for part in (4, 1))
        print(f"| {name} | | k-NN's memory on 4 times the rows | {large / small:.1f}x | |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(Path(ARGUMENTS[0]), *ARGUMENTS[1:])
