"""Times a pytest run that does not use dqtest, with the plugin and without it.

    python benchmarks/plugin_overhead.py

The two kinds of run take turns, and the result is the median of the differences. Other plugins are left out
of both, since one of them may import what dqtest does, and so hide its cost.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import entry_points
from pathlib import Path

from quick import sized

PAIRS, TESTS = sized(60, 1), 200


def timed(folder, *flags):
    others = [f"-pno:{each.name}" for each in entry_points(group="pytest11") if each.name != "dqtest"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-m", "pytest", "-q", *others, *flags]
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_unrelated.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(TESTS)))
        timed(folder)
        pairs = [(timed(folder), timed(folder, "-pno:dqtest")) for _ in range(PAIRS)]
    added = statistics.median(loaded - without for loaded, without in pairs)
    usual = statistics.median(without for _, without in pairs)
    cost = f"{1000 * added:.1f} ms ({1 + added / usual:.3f}x)"
    print(f"{TESTS} tests: {1000 * usual:.0f} ms; the plugin adds {cost}")
