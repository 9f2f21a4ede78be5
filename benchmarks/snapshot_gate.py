"""Counts the snapshot gate's false alarms and catches, with a random forest and the default grid.

    python benchmarks/snapshot_gate.py DATA_DIR/mismatch/uscensus_raw.csv.gz Income OUT
    python benchmarks/snapshot_gate.py DATA_DIR/classifiers/bank.csv y OUT

It records a snapshot, and holds 20 audit seeds and 20 retrainings to it. On the census data it also plants 20
regressions, each in a retrained model. OUT receives every report. That takes about an hour on two cores.
"""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from against_loop import TREES, fitted
from joblib import Parallel, delayed
from quick import ARGUMENTS, GRID, sized
from scipy.optimize import brentq
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import matthews_corrcoef
from sklearn.model_selection import train_test_split

import dqtest

RUNS, GATE_RATE, RISE = sized(20, 1), 0.1, 2 * 0.05
# Routine faults and exposure, in columns that the snapshot accepts as weak and in ones that it does not.
PLANTS = [
    (column, value)
    for value in (np.nan, -999)
    for column in ("Age", "Capital-gain", "Education-num", "Hours-per-week", "Capital-loss")
]


def planted(model, column, value, share):
    """The model, but with the opposite answer for a share of the rows in which the column holds the value."""

    def system(rows):
        answers = model.predict(rows)
        cells = pd.to_numeric(rows[column], errors="coerce")
        chosen = pd.to_numeric(rows["Fnlwgt"], errors="coerce") % 997 < 997 * share
        struck = (cells.isna() if np.isnan(value) else cells == value) & chosen
        return np.where(struck, 1 - answers, answers)

    return system


def share_for_the_rise(model, test, column, value):
    """Sizes the plant without dqtest: the expected loss at the gate rate, at random, rises by RISE."""
    inputs, labels = test.drop(columns="Income"), test["Income"].to_numpy()
    clean, corrupted = model.predict(inputs), inputs.assign(**{column: value})
    weights = np.repeat([1 - GATE_RATE, GATE_RATE], len(test))

    def score(share):
        answers = np.concatenate([clean, planted(model, column, value, share)(corrupted)])
        return matthews_corrcoef(np.tile(labels, 2), answers, sample_weight=weights)

    wanted = score(0) - RISE * matthews_corrcoef(labels, clean)
    return brentq(lambda share: score(share) - wanted, 0, 1, xtol=1e-3)


def audit(train, test, out, name, training=0, seed=0, plant=None, **options):
    system = fitted(RandomForestClassifier(TREES, random_state=training), train)
    if plant:
        system = planted(system, *plant, share_for_the_rise(system, test, *plant))
    report = dqtest.audit(
        system, test, target="Income", held_out=True, seed=seed, jobs=1,
        snapshot=out / "snapshot.json", out=out / name, **GRID, **options,
    )  # fmt: skip
    print(f"{name:14} MCC {report.baseline['mcc']:.3f}  {report.verdict}  {report.result.reason}", flush=True)
    if plant is None:
        return report.verdict != "pass"
    wanted = f"{plant[0]}|{'missing' if np.isnan(plant[1]) else 'sentinel'}"
    return any(each.id == wanted and each.status.is_regression for each in report.result.snapshot.changes)


def main(path, target, out):
    data = pd.read_csv(path, sep=None, engine="python").rename(columns={target: "Income"})
    data["Income"] = pd.factorize(data["Income"], sort=True)[0]
    setting = (*train_test_split(data, test_size=0.3, random_state=0), Path(out))
    audit(*setting, "recorded", update_snapshot=True)
    numbers = range(1, RUNS + 1)
    trials = {
        "retrainings": [{"training": each} for each in numbers],
        "plants": [
            {"training": RUNS + each, "seed": each, "plant": plant}
            for each, plant in zip(numbers, cycle(PLANTS))
            if "Fnlwgt" in data
        ],
        "seeds": [{"seed": each} for each in numbers],
    }
    for kind, runs in trials.items():
        if not runs:
            continue
        red = Parallel(sized(-1, 1))(
            delayed(audit)(*setting, f"{kind}_{at}", **run) for at, run in enumerate(runs)
        )
        print(f"{kind}: red in {sum(red)} of {len(red)}", flush=True)


if __name__ == "__main__":
    main(*ARGUMENTS)
