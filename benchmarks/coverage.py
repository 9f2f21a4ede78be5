"""How often the 95% intervals hold the true loss, when both rows and corruptions are redrawn.

python benchmarks/coverage.py
"""

import sys
from pathlib import Path

from quick import sized

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from simulation import coverage

GRID = {
    "columns": "a,b",  # normal and skewed
    "corruptions": "missing,stale,noise,outliers,shift",
    "mechanisms": "mcar,mnar,burst",
    "rates": [0.01, 0.1, 0.5, 1],
    "budget": 1e9,  # no breaking rates to search for
}

if __name__ == "__main__":
    for task in ("classification", "regression"):
        held = coverage(task, rows=500, runs=sized(1000, 2), true_rows=sized(200_000, 1000), **GRID)
        ends = f"highest {held.max():.1%}, lowest {held.min():.1%} ({held.idxmin()})"
        print(f"{task}: mean {held.mean():.1%}, {ends}")
