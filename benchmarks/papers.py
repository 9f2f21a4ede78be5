"""The tables of docs/papers.md, from the reports of the two suites.

python benchmarks/papers.py REGRESSION_OUT CLASSIFIERS_OUT [CLASSIFIERS_OUT_OF_ANOTHER_SEED ...]
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from quick import ARGUMENTS

REAL = ["abalone", "airfoil", "bike", "california", "compactiv", "mortgage", "wankara", "wine"]
TREATMENTS = ["mice=100", "discard_rows", "knn_complete", "naive", "softimpute"]
# Mean PD in %, from Table 2 of the regression paper.
PUBLISHED_PD = {
    "all": [2.87, 1.94, 3.08, 3.61, 3.30],
    "abalone": [0.22, 0.55, 0.27, 0.67, 0.31],
    "airfoil": [1.34, 2.89, 1.69, 2.46, 2.61],
    "bike": [1.54, 1.21, 3.07, 2.87, 1.92],
    "california": [1.95, 1.27, 1.41, 1.86, 1.73],
    "compactiv": [2.80, 3.08, 11.25, 11.54, 12.00],
    "mortgage": [2.11, 3.42, 1.65, 3.48, 4.06],
    "wankara": [2.20, 2.12, 4.57, 5.38, 3.01],
    "wine": [0.77, 0.99, 0.69, 0.64, 0.76],
}
# MAPE in % with neighbours and naive, from its Table 3, by columns and then rows.
PUBLISHED_MAPE = [(59, 24), (51, 16), (33, 14), (65, 22), (58, 15), (65, 15), (82, 27), (71, 20), (70, 20)]
CLASSIFIERS = ["decision_tree", "svm", "naive_bayes", "lda", "random_forest"]
# MCC in %, from Table 2 of the classifier paper.
PUBLISHED_MCC = {
    "iris": [96.73, 93.61, 96.73, 93.32, 93.61],
    "dry_beans": [89.51, 91.00, 87.45, 87.86, 90.72],
    "bank": [30.92, 33.53, 31.32, 45.04, 35.91],
    "churners": [74.99, 64.34, 52.33, 60.17, 83.33],
    "car": [83.68, 90.90, 12.62, 79.86, 88.27],
    "nursery": [95.89, 99.96, 26.95, 92.72, 97.39],
}


def part(folder, checks, name):
    """One list of each check's study, as a frame."""
    studies = {it: json.loads((folder / it / "report.json").read_text("utf-8"))["study"] for it in checks}
    return pd.concat(
        [pd.json_normalize(each[name]).assign(check=it) for it, each in studies.items()], ignore_index=True
    )


def show(title, table):
    rows = [[str(name), *map(str, row)] for name, row in table.iterrows()]
    header = ["", *map(str, table.columns)]
    print(
        f"\n{title}\n",
        *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]),
        sep="\n",
    )


def beside(ours, published, digits):
    return ours.map(lambda it: f"{it:.{digits}f} (") + published.map(lambda it: f"{it:.{digits}f})")


def regression(folder):
    biases = part(folder, REAL, "biases")
    means = 100 * biases.pivot_table("pd", "check", "treatment", margins=True, margins_name="all")[TREATMENTS]
    table = beside(means, pd.DataFrame(PUBLISHED_PD, TREATMENTS).T, 1)
    chance = biases[biases["treatment"].isin(TREATMENTS)]
    chance = chance.pivot_table("by_chance", "check", margins=True, margins_name="all")["by_chance"]
    show("PD in %", table.assign(by_chance=(100 * chance).round(1)).loc[list(PUBLISHED_PD)])

    winners = part(folder, REAL, "winners").fillna(0).rename(columns=lambda it: it.removeprefix("wins."))
    winners.loc[winners["by"] == "dataset", "value"] = winners["check"]
    wins = winners.astype({"value": str}).groupby(["by", "value"]).sum(numeric_only=True)
    wins = wins.reindex(columns=[*TREATMENTS, "discard_columns"], fill_value=0)
    wins.loc[("all", ""), :] = wins.loc["model"].sum()
    show("Wins in %", (100 * wins.div(wins.sum(axis=1), axis=0)).round().astype(int))

    cells = part(folder, ["discrete"], "cells").pivot_table(
        "metrics.mape", ["model", "dataset"], "treatment", sort=False
    )
    show("MAPE in %", (100 * cells).round(1).assign(published=PUBLISHED_MAPE * 2))
    cells = part(folder, ["more_columns"], "cells")
    show("NR by columns", cells.pivot_table("metrics.nr", "dataset", "treatment", sort=False).round(2))
    for checks in (["importance"], REAL):
        ratios = part(folder, checks, "studied").set_index(["dataset", "model"])["importance_ratio"]
        nr = part(folder, checks, "cells").pivot_table("metrics.nr", ["dataset", "model"], "treatment")
        show(
            f"Correlation of NR with the Importance Ratio: {checks}",
            nr.corrwith(ratios).round(2).to_frame().T,
        )
    cells = part(folder, REAL, "cells")
    show(
        "Median NR by share", cells.pivot_table("metrics.nr", "column_share", "treatment", "median").round(3)
    )


def classifiers(folder, *other_splits):
    published = pd.DataFrame(PUBLISHED_MCC, CLASSIFIERS).T
    studied = pd.concat([part(each, PUBLISHED_MCC, "studied") for each in (folder, *other_splits)])
    ours = 100 * studied.pivot_table("metrics.mcc", "check", "model").loc[published.index, CLASSIFIERS]
    show(f"MCC in %: {np.sum((ours - published).abs().to_numpy() <= 5)} within 5", beside(ours, published, 1))

    cells = part(folder, PUBLISHED_MCC, "cells")
    by_rate = cells.pivot_table("metrics.mcc", ["check", "model", "mechanism", "treatment"], "rate")
    falls = (by_rate.diff(axis=1).iloc[:, 1:] < 0).to_numpy()
    show(f"MCC falls in {falls.sum()} of {falls.size} steps", (100 * by_rate.mean()).round(1).to_frame().T)
    drops = part(folder, PUBLISHED_MCC, "sensitivities")
    for by in ("check", "model"):
        table = drops.pivot_table("s.mcc", by, ["mechanism", "treatment"], margins=True)
        show("S of MCC in points", (100 * table).round(1))
    show("S by metric", (100 * drops.groupby("check")[["s.mcc", "s.f1", "s.accuracy"]].mean()).round(1))
    for rival, (first, second) in [("mechanism", ("mnar", "mcar")), ("treatment", ("knn=5", "mean"))]:
        others = [it for it in ("check", "model", "mechanism", "treatment") if it != rival]
        pairs = drops.pivot_table("s.mcc", others, rival)
        higher = (pairs[first] > pairs[second]).groupby(others[-1]).agg(["sum", "count"])
        show(f"S is higher with {first} than with {second}", higher)


if __name__ == "__main__":
    regression(Path(ARGUMENTS[0]))
    classifiers(*map(Path, ARGUMENTS[1:]))
