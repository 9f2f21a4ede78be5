"""How often a guard rejects clean batches of new customers, by the rows of each and by the batch's size.

    python benchmarks/false_alarms.py

It takes about five minutes. The budget is 1% of the batches.
"""

import sys
from pathlib import Path

import numpy as np
from quick import sized

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from purchases import false_alarms

GUARDS = sized(8, 1)
BATCHES = sized({100: 100, 1000: 200, 100_000: 5}, {200: 2})  # how many, by their size

if __name__ == "__main__":
    for rows_each in sized([1, 5, 20], [5]):
        found = [false_alarms(rows_each, sized(12_000, 600), BATCHES, seed) for seed in range(GUARDS)]
        for size, count in BATCHES.items():
            shares = [rejected[size] for rejected in found]
            print(
                f"{rows_each:2} rows each, {GUARDS * count:5,} batches of {size:7,}: "
                f"{np.mean(shares):.2%} rejected, {max(shares):.1%} by the worst guard",
                flush=True,
            )
