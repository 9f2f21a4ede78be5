"""How often the 95% intervals hold the true loss, when both rows and corruptions are redrawn.

    python benchmarks/coverage.py [independent clustered heavy]

It takes about ten minutes.
"""

import sys
from pathlib import Path

from quick import ARGUMENTS, sized

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from simulation import coverage

GRID = {
    "columns": "a,b",  # normal and skewed
    "corruptions": "missing,stale,noise,outliers,shift",
    "mechanisms": "mcar,mnar,burst",
    "rates": [0.01, 0.1, 0.5, 1],
    "budget": 1e9,  # no breaking rates to search for
}
TASKS = ("classification", "regression")
# Entities, the rows of each, and whether a column names them. No run is told: it infers them.
CLUSTERS = sized([(40, 50, True), (200, 20, False), (2000, 5, False)], [(40, 10, True)])
SETTINGS = {
    "independent": [(task, 500, 1000, {}) for task in TASKS],
    "clustered": [
        (task, entities * rows_each, 400, {"rows_each": rows_each, "has_id": has_id})
        for task in TASKS
        for entities, rows_each, has_id in CLUSTERS
    ],
    "heavy": [
        (task, rows, 400, {}) for task in ("lognormal", "a few giants") for rows in sized([500, 5000], [500])
    ],
}

if __name__ == "__main__":
    for name in ARGUMENTS or SETTINGS:
        for task, rows, runs, shape in SETTINGS[name]:
            held = coverage(task, rows, sized(runs, 2), sized(200_000, 1000), **shape, **GRID)
            data = f"{rows:,} rows" + (f" of {rows // shape['rows_each']:,} entities" if shape else "")
            ends = f"highest {held.max():.1%}, lowest {held.min():.1%} ({held.idxmin()})"
            print(f"{task}, {data}: mean {held.mean():.1%}, {ends}", flush=True)
