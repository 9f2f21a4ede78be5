"""Logging, against real MLflow stores."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from samples import QUICK

import dqtest

FLAGS = ["--corruptions", "missing", "--mechanisms", "mcar", "--budget", "0.01"]


def logged(database, experiment="dqtest"):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{Path(database).absolute()}")
    return client, client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


def test_the_command_line_logs_one_run_with_metrics_and_the_report(files, dqtest_command):
    code, out, err = dqtest_command("audit", *files, *FLAGS)
    client, (run,) = logged("mlruns/mlflow.db")
    saved = Path("dqtest-report/report.json").read_bytes()
    assert (code, err, run.info.status) == (1, "", "FINISHED") and run.info.run_id in out
    assert (run.data.tags["dqtest.verdict"], run.data.params["budget"]) == ("fail", "0.01")
    assert run.data.metrics["baseline.mcc"] == json.loads(saved)["baseline"]["mcc"]
    assert {each.name for each in Path().iterdir()} == {*files, "dqtest-report", "mlruns"}
    assert Path(client.download_artifacts(run.info.run_id, "report.json", ".")).read_bytes() == saved


def test_the_api_logs_when_asked_to_the_store_that_is_named(model, frame, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team/runs.db")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "nightly")
    dqtest.audit(model, frame, mlflow=True, **QUICK)
    assert len(logged("team/runs.db", "nightly")[1]) == 1


@pytest.mark.slow
def test_audits_that_create_the_store_together_are_all_logged(files):
    command = [sys.executable, "-m", "dqtest", "audit", *files, *FLAGS]
    audits = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [each.wait() for each in audits] == [1, 1, 1]
    assert len(logged("mlruns/mlflow.db")[1]) == 3


@pytest.mark.parametrize("server", ["refuses", "never answers"])
def test_a_dead_server_is_a_warning_that_changes_nothing(files, dqtest_command, monkeypatch, server):
    expected = dqtest_command("audit", *files, *FLAGS, "--no-mlflow")
    report = Path("dqtest-report/report.json").read_bytes()
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if server == "never answers":
            port.listen()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@127.0.0.1:{port.getsockname()[1]}")
        code, out, err = dqtest_command("audit", *files, *FLAGS)
    assert (code, out) == expected[:2] and Path("dqtest-report/report.json").read_bytes() == report
    assert "warning: Could not log to MLflow" in err and "hunter2" not in err


@pytest.mark.parametrize("blocker", ["mlruns", "mlruns/mlflow.db"])
def test_a_broken_store_is_a_warning(model, frame, blocker):
    Path(blocker).parent.mkdir(exist_ok=True)
    Path(blocker).write_text("not a store")
    with pytest.warns(UserWarning, match="Could not log"):
        assert dqtest.audit(model, frame, mlflow=True, **QUICK).scenarios
    assert Path(blocker).read_text() == "not a store"
