import gc
import os
import shutil
from pathlib import Path

import joblib
import pytest
from hypothesis import settings
from samples import customers, fitted, sturdy_pipeline

from dqtest.cli import main

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "GX_ANALYTICS_ENABLED": "false", "DQTEST_CACHE": "off"}
gc.set_threshold(50_000)  # the libraries have a million objects, and the tests only small tables
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID", "MLFLOW_RUN_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def model():
    return fitted(sturdy_pipeline())


@pytest.fixture
def frame():
    return customers(600)


@pytest.fixture
def files(model, frame):
    """model.pkl and data.csv, in the working directory."""
    joblib.dump(model, "model.pkl")
    frame.to_csv("data.csv", index=False)
    return "model.pkl", "data.csv"


@pytest.fixture
def dqtest_command(capsys):
    """Runs the command line in this process, and returns its exit code, stdout and stderr."""

    def run(*arguments):
        try:
            code = main([str(each) for each in arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "Put chromium on PATH, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


DATA = os.environ.get("DQTEST_DATA") and Path(os.environ["DQTEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_data():
    if not DATA:
        pytest.skip("DQTEST_DATA is not set")
    return DATA
