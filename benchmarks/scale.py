"""How time and memory grow with rows, columns and workers, and what a small audit adds to the imports.

python benchmarks/scale.py [start rows columns workers]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from operator import truediv

import joblib
import tables
from quick import ARGUMENTS, GRID, sized
from sklearn.ensemble import RandomForestClassifier

import dqtest

AUDIT = [sys.executable, "-m", "dqtest", "audit", "model.pkl", "data.csv", "--no-mlflow"]
AUDIT += [f"--{name}={value}" for name, value in GRID.items()]
TREES = sized(100, 3)


def write(rows, numbers, texts=0):
    joblib.dump(tables.model(numbers, texts), "model.pkl")
    tables.table(rows, numbers, texts).to_csv("data.csv", index=False)


def measured(command):
    """Seconds, and the most GiB that the process and its workers held. It needs psutil, on Linux."""
    import psutil

    started, most = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, sum(each.memory_full_info().pss for each in [process, *process.children()]))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    assert process.returncode != 2
    return time.perf_counter() - started, most / 2**30


def seconds_of(command):
    """With the cache as users have it, where so short a run keeps nothing."""
    settings = {name: it for name, it in os.environ.items() if name != "DQTEST_CACHE"}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.DEVNULL, env=settings | {"XDG_CACHE_HOME": folder})
        assert done.returncode != 2
        return time.perf_counter() - started


def start():
    write(1000, 4, 1)
    load = [sys.executable, "-c", "import sklearn, pandas, joblib; joblib.load('model.pkl')"]
    cases = {"default": [], "one core": ["--jobs=1"], "gaps only": ["--corruptions=missing"]}
    commands = [load, *([*AUDIT, *flags] for flags in cases.values())]
    rounds = [list(map(seconds_of, commands)) for _ in range(sized(15, 1))]
    floor, *wholes = map(statistics.median, zip(*rounds, strict=True))
    for name, whole in zip(cases, wholes, strict=True):
        print(f"1,000 x 5, {name}: {whole - floor:.2f} s beyond the {floor:.2f} s of imports and loading")


def rows():
    write(sized(100_000, 100), 20)
    base, memory = measured(AUDIT)
    print(f"100,000 rows: {base:.0f} s, {memory:.1f} GiB", flush=True)
    write(sized(1_000_000, 1000), 20)
    seconds, memory = measured(AUDIT)
    print(f"1,000,000 rows, of which it samples 200,000: {seconds / base:.1f}x, {memory:.1f} GiB", flush=True)


def columns():
    import model_clock

    for count in sized((50, 500), (2, 20)):
        model, data = tables.model(count), tables.table(1000, count)
        model_clock.seconds, started = 0, time.perf_counter()
        dqtest.audit(model, data, jobs=1, out="out", **GRID)
        seconds = time.perf_counter() - started
        print(
            f"{count} columns: {seconds:.0f} s, {1 - model_clock.seconds / seconds:.0%} outside the model",
            flush=True,
        )


def fit_a_forest(rows, labels):
    return RandomForestClassifier(TREES, random_state=0).fit(rows, labels)


def gain_of_two_workers(name, model, pairs, **options):
    data, seconds, studies = tables.table(sized(4000, 200), 8), [], []
    options |= {"target": "y", "treatments": "discard_rows,discard_columns,naive,native"} | sized(
        {}, {"rates": [0.1], "column_shares": [0.25], "repeats": 1}
    )
    for jobs in (1, 2) * sized(pairs, 1):
        started = time.perf_counter()
        studies.append(dqtest.study(model, data, jobs=jobs, **options).study)
        seconds.append(time.perf_counter() - started)
    assert all(each == studies[0] for each in studies)
    gains = ", ".join(f"{it:.2f}x" for it in sorted(map(truediv, seconds[::2], seconds[1::2])))
    print(f"{name}: {statistics.median(seconds[::2]):.0f} s alone; on two workers {gains}", flush=True)


def workers():
    gain_of_two_workers("the built-in forest", f"random_forest(n_jobs=1, n_estimators={TREES})", pairs=3)
    gain_of_two_workers("a function of the user's", fit_a_forest, pairs=3)
    gain_of_two_workers("the same, with 8 repeats", fit_a_forest, pairs=1, repeats=8)


if __name__ == "__main__":
    os.environ["DQTEST_CACHE"] = "off"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in (start, rows, columns, workers):
            if part.__name__ in ARGUMENTS or not ARGUMENTS:
                part()
