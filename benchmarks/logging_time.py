"""Times logging a default audit of the census data to a local store that exists, beyond MLflow's import.

python benchmarks/logging_time.py DATA_DIR/mismatch/uscensus_raw.csv.gz
"""

import os
import statistics
import subprocess
import sys
import tempfile

from against_loop import ESTIMATORS, census, fitted, timed
from quick import ARGUMENTS, GRID, sized

import dqtest

# A fresh process, as on the command line. With "saved", the report's files have been written already.
LOG_ONCE = """
import sys, time, dqtest, mlflow.store.tracking.sqlalchemy_store
report = dqtest.report("audited", out="again" if sys.argv[1] == "saved" else None)
started = time.perf_counter()
report.log_to_mlflow()
print(time.perf_counter() - started)
"""


def main(path):
    train, test = census(path)
    model = fitted(ESTIMATORS["logistic"], train)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        audit, report = timed(lambda: dqtest.audit(model, test, cache=False, out="audited", **GRID))
        report.log_to_mlflow()
        for state in ("saved", "unsaved"):
            runs = [
                float(subprocess.check_output([sys.executable, "-c", LOG_ONCE, state]))
                for _ in range(sized(5, 1))
            ]
            seconds = statistics.median(runs)
            print(f"{state:8} {seconds:.2f} s, {seconds / audit:.0%} of the audit")


if __name__ == "__main__":
    main(*ARGUMENTS)
