"""The audits whose snapshots and reports, as release 0.1.0 wrote them, are in tests/stored/0.1.0."""

import numpy as np
import pandas as pd

GRID = {"target": "y", "held_out": True, "mechanisms": ["mcar"], "rates": [0.1], "repeats": 3}
EFFECTS = {1: -1.0, 2: 2.0, 3: -2.0, 4: 1.0}


def setting(name, is_worse=False):
    """A model, its data and its options. The worse model fills missing values of z badly."""
    rng, rows = np.random.default_rng(0), 4000
    frame = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.normal(size=rows)})
    options, noise = GRID | {"corruptions": ["missing"]}, rng.normal(size=rows)

    def signal(rows):
        return rows["x"].fillna(0) + 0.3 * rows["z"].fillna(20 * is_worse)

    if name == "roc_auc":
        frame["y"] = (signal(frame) + noise / 2 > 0).astype(int)
        return lambda rows: 1 / (1 + np.exp(-signal(rows))), frame, options | {"metric": name}
    if name == "mae":
        return signal, frame.assign(y=signal(frame) + noise / 2), options | {"metric": name}
    if name == "heavy":
        return (
            lambda rows: np.exp(1.5 * signal(rows)),
            frame.assign(y=np.exp(1.5 * signal(frame) + noise / 5)),
            options,
        )
    if name == "customers":
        frame = frame.assign(y=signal(frame) + noise).take(np.arange(rows) % 100).reset_index(drop=True)
        return signal, frame.assign(customer=np.arange(rows) % 100), options | {"columns": ["x", "z"]}
    frame["store"] = rng.choice(list(EFFECTS), rows)

    def by_store(rows):
        """Unknown stores get the typical effect, or with the worse model an error."""
        stores = pd.to_numeric(rows["store"], errors="coerce")
        if is_worse and (stores > 4).any():
            raise KeyError("store")
        return 4 * rows["x"] + stores.map(EFFECTS).fillna(0)

    return (
        by_store,
        frame.assign(y=by_store(frame) + noise / 2),
        GRID | {"columns": ["store"], "budget": 0.015},
    )
