"""Small made-up tables, under the names and with the named columns of the public data."""

import numpy as np
import pandas as pd
import yaml
from pages import ROOT

CENSUS = "mismatch/uscensus_raw.csv.gz"
# The inputs that a benchmark or a suite names.
_INPUTS = {
    CENSUS: ["Capital-gain", "Education-num", "Age", "Fnlwgt"],
    "regression/california.csv": ["Latitude", "TotalBedrooms", "HousingMedianAge"],
    "regression/hour.csv.gz": ["hr", "temp", "atemp", "hum", "yr"],
}


def _table(name, target, dropped=()):
    rng, inputs = np.random.default_rng(0), _INPUTS.get(name, ["a", "b", "c"])
    rows = 1000 if name in _INPUTS else 100
    frame = pd.DataFrame(rng.normal(40, 3, (rows, len(inputs))).round(2), columns=inputs)
    amount = (frame.to_numpy() @ 0.7 ** np.arange(len(inputs)) + rng.normal(size=rows)).round(2)
    frame[target] = amount if "regression/" in name else np.where(amount > np.median(amount), ">50k", "<=50k")
    if name == CENSUS:
        frame["Fnlwgt"] = rng.integers(10_000, 500_000, rows)
        frame["Workclass"] = pd.Series(rng.choice(["state", "private"], rows)).mask(rng.random(rows) < 0.05)
    if "yr" in frame:
        frame["yr"] = np.arange(rows) * 2 // rows
    return frame.assign(**dict.fromkeys(dropped, 1))


def write_stand_ins(folder):
    tables = {CENSUS: _table(CENSUS, "Income")}
    for suite in ("paper_regression", "paper_classifiers"):
        for check in yaml.safe_load((ROOT / "suites" / f"{suite}.yaml").read_text("utf-8"))[
            "checks"
        ].values():
            name, target, dropped = map(check["study"].get, ["data", "target", "drop"])
            if "/" in name:
                tables[name] = _table(name, target, dropped or ())
    for name, table in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(folder / name, index=False)
