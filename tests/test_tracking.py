"""Logging, against real MLflow stores."""

import json
import socket
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import HOSTILE, QUICK, hostile_report, refusal

import dqtest
from dqtest.outputs.tracking.contents import as_key

FLAGS = ["--corruptions", "missing", "--mechanisms", "mcar", "--budget", "0.01"]


def logged(database, experiment="dqtest"):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{Path(database).absolute()}")
    return client, client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


def test_the_command_line_logs_one_run_with_metrics_and_the_report(files, dqtest_command):
    code, out, err = dqtest_command("audit", *files, *FLAGS)
    client, (run,) = logged("dqtest-runs/mlflow.db")
    saved = Path("dqtest-report/report.json").read_bytes()
    assert (code, err, run.info.status) == (1, "", "FINISHED") and run.info.run_id in out
    assert (run.data.tags["dqtest.verdict"], run.data.params["budget"]) == ("fail", "0.01")
    assert run.data.metrics["baseline.mcc"] == json.loads(saved)["baseline"]["mcc"]
    assert {each.name for each in Path().iterdir()} == {*files, "dqtest-report", "dqtest-runs"}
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
    assert len(logged("dqtest-runs/mlflow.db")[1]) == 3


@pytest.mark.parametrize("server", ["refuses", pytest.param("never answers", marks=pytest.mark.slow)])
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
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert dqtest_command(*err.splitlines()[-1].split()[1:])[0] == 0
    client, (run,) = logged("dqtest-runs/mlflow.db")
    assert Path(client.download_artifacts(run.info.run_id, "report.json", ".")).read_bytes() == report


@pytest.mark.slow
def test_a_model_on_a_server_that_is_gone_is_refused_within_seconds(frame, monkeypatch):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port.getsockname()[1]}")
        start = time.monotonic()
        assert "Could not load the MLflow model" in refusal("models:/churn/1", frame)
    assert time.monotonic() - start < 60  # MLflow's own retries take four minutes


@pytest.mark.parametrize("blocker", ["dqtest-runs", "dqtest-runs/mlflow.db"])
def test_a_broken_store_is_a_warning(model, frame, blocker):
    Path(blocker).parent.mkdir(exist_ok=True)
    Path(blocker).write_text("not a store")
    with pytest.warns(UserWarning, match="Could not log") as warned:
        assert dqtest.audit(model, frame, mlflow=True, **QUICK).scenarios
    assert Path(blocker).read_text() == "not a store" and warned[-1].filename == __file__


def history(client, run, key):
    return {each.step: each.value for each in client.get_metric_history(run.info.run_id, key)}


def test_a_run_holds_what_compares_two_models(model, frame):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (
        "init -qb work",
        "commit -q --allow-empty -m x",
        "remote add origin https://a:pw@example.com/r",
    ):
        subprocess.run([*git, *command.split()], check=True)
    report = dqtest.audit(
        model, frame, corruptions="missing,zero", mechanisms="mcar,mnar,worst_case", mlflow=True
    )
    client, (run,) = logged("dqtest-runs/mlflow.db")
    table, metrics, tags = (
        report.to_frame().query("mechanism != 'worst_case'"),
        run.data.metrics,
        run.data.tags,
    )
    assert (metrics["worst_loss"], metrics["worst_nr"]) == (table["loss"].max(), table["nr"].max())
    assert metrics["lowest_breaking_rate"] == report.findings[0].breaking_rate
    assert (metrics["baseline"], run.data.params["corruptions"]) == (report.baseline["mcc"], "missing,zero")
    curve = table[table["id"].str.startswith("income|zero|")].groupby("rate")["loss"].max()
    assert history(client, run, "loss/zero in income") == dict(
        zip([1, 5, 10, 25, 50, 100], curve, strict=True)
    )
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    lineage = [tags[f"mlflow.source.git.{it}"] for it in ("commit", "branch", "repoURL")]
    assert lineage == [commit, "work", "https://example.com/r"]
    assert report.result.reason in tags["mlflow.note.content"] and run.info.end_time
    assert json.loads(run.inputs.dataset_inputs[0].dataset.profile) == {"num_rows": 600}
    artifacts = Path(client.download_artifacts(run.info.run_id, "", "."))
    assert {"report.html", "report.json", "scenarios.csv", "figures"} <= {
        it.name for it in artifacts.iterdir()
    }

    later = dqtest.report(run.info.run_id).log_to_mlflow()
    assert "mlflow.source.git.commit" not in client.get_run(later.run_id).data.tags


def test_any_name_and_any_rate_can_be_logged():
    hostile_report(
        rates=[0.001, 0.004], budget=0.001, metric=lambda truth, answer: 9 - abs(truth - answer).mean()
    ).log_to_mlflow()
    client, (run,) = logged("dqtest-runs/mlflow.db")
    series = [key for key in run.data.metrics if key.startswith("loss_ppm/")]
    assert len(series) == len(HOSTILE) and list(history(client, run, series[0])) == [1000, 4000, 100_000]
    figure = client.download_artifacts(run.info.run_id, "figures/breaking_rates_numbers.svg", ".")
    assert set(HOSTILE) <= set(ElementTree.parse(figure).getroot().itertext())


@given(st.text(max_size=400) | st.text("./ a"), st.text())
def test_keys_are_valid_and_stay_apart(name, other):
    from mlflow.utils.validation import _validate_length_limit, _validate_metric_name

    key = f"loss/{as_key('missing in ' + name)}"
    _validate_metric_name(key)
    _validate_length_limit("key", 250, key)
    assert (as_key(name) == as_key(other)) == (name == other)


USERS_SESSION = """
import joblib, mlflow, mlflow.sklearn, pandas as pd, dqtest
mlflow.set_tracking_uri("sqlite:///own.db")
experiment = mlflow.set_experiment("churn").experiment_id
mlflow.sklearn.autolog(log_models=False, log_datasets=False)
client, model, frame = mlflow.MlflowClient(), joblib.load("model.pkl"), pd.read_csv("data.csv")
small = dict(repeats=1, rates=0.2, mechanisms="mcar", treatments="naive", column_shares=0.25, mlflow=True)

dqtest.study(model, frame, **small)
assert len(client.search_runs([experiment])) == 1 and mlflow.active_run() is None
with mlflow.start_run() as own:
    dqtest.study(model, frame, **small)
    assert mlflow.active_run().info.run_id == own.info.run_id
    seen = client.get_run(own.info.run_id)
    assert (seen.info.status, seen.data.params, seen.data.metrics) == ("RUNNING", {}, {})
    model.fit(frame.drop(columns="churned"), frame["churned"])
    assert client.get_run(own.info.run_id).data.params
parents = [each.data.tags.get("mlflow.parentRunId") for each in client.search_runs([experiment])]
assert parents == [own.info.run_id, None, None] and client.get_experiment_by_name("dqtest") is None
"""


@pytest.mark.slow
def test_a_users_run_experiment_and_autologging_stay_as_they_were(files):
    done = subprocess.run([sys.executable, "-c", USERS_SESSION], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


REGISTERING = """
import inspect, joblib, mlflow, mlflow.sklearn
mlflow.set_tracking_uri("sqlite:///own.db")
for _ in range(2):
    with mlflow.start_run():
        mlflow.sklearn.log_model(
            joblib.load("model.pkl"), "model", registered_model_name="churn", pip_requirements=[],
            serialization_format="cloudpickle",
        )
"""


@pytest.mark.slow
def test_the_version_that_was_audited_is_linked_and_tagged(files, dqtest_command, monkeypatch):
    from mlflow import MlflowClient

    subprocess.run([sys.executable, "-c", REGISTERING], check=True, capture_output=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('own.db').absolute()}")
    registry = MlflowClient()
    registry.set_registered_model_alias("churn", "champion", "1")
    assert dqtest_command("audit", "models:/churn@champion", "data.csv", *FLAGS)[0] == 1
    client, (run,) = logged("own.db")
    first, tags = registry.get_model_version("churn", "1"), run.data.tags
    assert (tags["dqtest.model.version"], tags["dqtest.model.run_id"], first.tags) == ("1", first.run_id, {})
    assert "(#/models/churn/versions/1)" in tags["mlflow.note.content"]
    if "dqtest.model.model_id" in tags:
        assert (
            client.get_run(run.info.run_id).inputs.model_inputs[0].model_id == tags["dqtest.model.model_id"]
        )

    registry.set_registered_model_alias("churn", "champion", "2")
    assert dqtest_command("report", "dqtest-report", "--tag-model")[0] == 0
    assert [registry.get_model_version("churn", it).tags.get("dqtest.verdict") for it in "12"] == [
        "fail",
        None,
    ]

    Path("s.yaml").write_text("checks:\n  strict: {audit: {budget: 0.001}}\n  lax: {audit: {budget: 0.9}}\n")
    dqtest.run(
        "s.yaml", model="models:/churn/latest", data="data.csv", held_out=True, tag_model=True, **QUICK
    )
    tags = registry.get_model_version("churn", "2").tags
    assert (tags["dqtest.verdict"], client.get_run(tags["dqtest.run_id"]).info.run_name) == ("fail", "strict")


@pytest.mark.parametrize(("flags", "says"), [([], "no registered model"), (["--no-mlflow"], "Leave one")])
def test_a_tag_that_cannot_be_set_is_refused_before_the_work(files, dqtest_command, flags, says):
    code, out, err = dqtest_command("audit", *files, "--tag-model", *flags)
    assert (code, out) == (2, "") and says in err


@pytest.mark.skipif(any(metadata.distributions(name="mlflow")), reason="the ui extra is installed")
def test_without_the_extra_the_ui_prints_the_install_command(dqtest_command):
    code, _, err = dqtest_command("ui")
    assert code == 2 and f"pip install mlflow=={metadata.version('mlflow-skinny')}" in err
