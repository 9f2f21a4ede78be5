"""Adds up what dqtest foresees for the regression paper's full grid, from a few fits on each dataset.

python benchmarks/full_study.py DATA_DIR
"""

import re

from quick import ARGUMENTS, sized

from dqtest.api import perform
from dqtest.suite.running import SuiteRun

SECONDS = {"second": 1, "minute": 60, "hour": 3600}


class Foreseen(Exception):
    pass


def stop(inferences):
    raise Foreseen(inferences[-1].says.replace(",", ""))


def main(data_dir):
    fits = seconds = 0
    options = {"jobs": 1, "cache": False} | sized({}, {"also": "knn", "tune": 0})
    for check in SuiteRun(
        "paper_regression", sized((), ("abalone", "bike")), False, data_dir, options
    ).checks:
        try:
            perform(check.verb, check.model, check.data, check.options, stop)
        except Foreseen as said:
            own, amount, unit = re.search(
                r"(\d+) fits and about (\d+) (second|minute|hour)", str(said)
            ).groups()
            fits, seconds = fits + int(own), seconds + int(amount) * SECONDS[unit]
            print(f"{check.name}: {said}", flush=True)
    print(f"{fits:,} fits, and {seconds / 3600:.0f} hours of one core")


if __name__ == "__main__":
    main(*ARGUMENTS)
