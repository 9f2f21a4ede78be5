"""The MLflow stores in tests/stored/mlflow, which dqtest 0.1.0 wrote in /home/ann/project/mlruns.

Each is a dump of mlflow.db, under the version of MLflow that made it, and its one run's report.json.
"""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import metadata
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored" / "mlflow"
VERSIONS = sorted(folder.name for folder in STORED.iterdir())
INSTALLED = ".".join(metadata.version("mlflow-skinny").split(".")[:2])


def unpack(version, database):
    """Returns the id of the run, and the path of its report."""
    database = Path(database)
    shutil.copytree(STORED / version / "artifacts", database.parent / "artifacts")
    with closing(sqlite3.connect(database)) as store:
        store.executescript((STORED / version / "mlflow.sql").read_text("utf-8"))
    (report,) = database.parent.glob("artifacts/*/artifacts/report.json")
    return report.parent.parent.name, report


def is_older(version, than=INSTALLED):
    return [int(part) for part in version.split(".")] < [int(part) for part in than.split(".")]


def unpack_usable(version, database):
    """An older one is upgraded, as dqtest's refusal says."""
    if is_older(INSTALLED, than=version):
        pytest.skip(f"MLflow {INSTALLED} cannot open a store of {version}")
    unpacked = unpack(version, database)
    if is_older(version):
        upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", f"sqlite:///{database}"]
        subprocess.run(upgrade, check=True, capture_output=True)
    return unpacked
