"""A user's MLflow is left whole, and dqtest's own store survives a move."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path

import pytest
from samples import QUICK, baseline_of, refusal
from stored_stores import INSTALLED, STORED, VERSIONS, is_older, unpack, unpack_usable

import dqtest
from dqtest.mlflow_calls import Origin
from dqtest.outputs.tracking.lineage import tag_version

REPORT = STORED.parent / "reports" / "audit.json"
OTHER_VERSIONS = [version for version in VERSIONS if version != INSTALLED]
AT_ONCE = {"serialization_format": "cloudpickle", "pip_requirements": []}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def query(database, statement):
    with closing(sqlite3.connect(database)) as store, store:
        return store.execute(statement).fetchall()


def log():
    return dqtest.report(REPORT).log_to_mlflow().run_id


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Of the installed MLflow. Copying one is much faster than creating one."""
    from mlflow import MlflowClient

    with chdir(tmp_path_factory.mktemp("empty")):
        database = Path("mlflow.db").absolute()
        MlflowClient(f"sqlite:///{database}")
    return database


def with_a_store(folder, empty_store, database="dqtest-runs/mlflow.db"):
    Path(folder, database).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(empty_store, Path(folder, database))
    return chdir(folder)


@pytest.mark.parametrize("version", OTHER_VERSIONS)
@pytest.mark.parametrize("is_named", [True, False])
def test_a_store_of_another_schema_is_refused_untouched(
    version, is_named, files, dqtest_command, monkeypatch
):
    run_id, _ = unpack(version, "mlruns/mlflow.db")
    if is_named:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlruns/mlflow.db")
    before = files_in("mlruns")
    for command in (
        ["report", run_id],
        ["compare", run_id, REPORT],
        ["report", REPORT, "--out", "out", "--mlflow"],
        ["audit", "models:/churn/1", "data.csv"],
        ["audit", "models:/churn@champion", "data.csv"],
        ["audit", f"runs:/{run_id}/model", "data.csv"],
    ):
        code, _, err = dqtest_command(*command)
        assert code == 2 and ("an older" if is_older(version) else "a newer") in err, command
        assert "mlflow server" in err and ("mlflow db upgrade" in err) == is_older(version)
    with pytest.raises(dqtest.DqtestError, match="left it unchanged"):
        tag_version(Origin(run_id=None, model_id=None, name="churn", version="1"), "pass", run_id)
    with pytest.warns(UserWarning, match="left it unchanged"):
        dqtest.audit(*files, mlflow=True, **QUICK)
    assert files_in("mlruns") == before


@pytest.mark.parametrize("version", OTHER_VERSIONS)
def test_a_registry_of_another_schema_is_refused_untouched(version, frame, empty_store, monkeypatch):
    unpack(version, "registry/models.db")
    shutil.copy(empty_store, "mlflow.db")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "sqlite:///registry/models.db")
    before = files_in("registry")
    assert "models.db was made by" in refusal("models:/churn/1", frame)
    with pytest.raises(dqtest.DqtestError, match=r"models\.db was made by"):
        tag_version(Origin(run_id=None, model_id=None, name="churn", version="1"), "pass", "0" * 32)
    assert files_in("registry") == before


@pytest.mark.parametrize("version", OTHER_VERSIONS)
def test_mlflows_default_database_is_not_opened_in_passing(version, model, frame, empty_store):
    import mlflow.sklearn

    mlflow.sklearn.save_model(model, "model", **AT_ONCE)
    unpack(version, "mlflow.db")
    before = Path("mlflow.db").read_bytes()
    with with_a_store(".", empty_store):
        report = dqtest.audit("model", frame, **QUICK)
        assert dqtest.report(report.log_to_mlflow().run_id).baseline == pytest.approx(report.baseline)
    assert Path("mlflow.db").read_bytes() == before


def test_a_model_in_a_folder_opens_no_store(model, frame, monkeypatch):
    import mlflow.sklearn

    mlflow.sklearn.save_model(model, "model", **AT_ONCE)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('own.db').absolute()}")
    assert baseline_of("model", frame) == baseline_of(model, frame)
    assert [path.name for path in Path().iterdir()] == ["model"]


def test_reading_creates_no_store(dqtest_command, monkeypatch):
    query("other.db", "create table orders (id)")
    before = files_in(".")
    for name in ("mistyped/mlflow.db", "other.db"):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{name}")
        code, _, err = dqtest_command("report", "0" * 32)
        assert code == 2 and "There is no MLflow store at" in err
    assert files_in(".") == before and not Path("mistyped").exists()


@pytest.mark.parametrize("database", ["dqtest-runs/mlflow.db", "own.db"])
def test_logging_makes_no_mlruns(database, empty_store, monkeypatch):
    if database == "own.db":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path(database).absolute()}")
    with with_a_store(".", empty_store, database):
        assert dqtest.report(log()).to_dict() == dqtest.report(REPORT).to_dict()
    assert not Path("mlruns").exists()


@pytest.mark.slow
def test_mlflows_default_store_works_before_and_after_an_audit():
    use_it = (
        "import mlflow\nwith mlflow.start_run(): pass\nprint(len(mlflow.MlflowClient().search_runs(['0'])))"
    )
    for runs in "12":
        log()
        done = python(f"{use_it}\nmlflow.search_experiments()")
        assert done.stdout.strip() == runs and "Malformed" not in done.stderr


@pytest.mark.slow
def test_set_tracking_uri_is_followed(empty_store):
    shutil.copy(empty_store, "own.db")
    python(
        "import dqtest, mlflow\nmlflow.set_tracking_uri('sqlite:///own.db')\n"
        f"dqtest.report(dqtest.report({str(REPORT)!r}).log_to_mlflow().run_id)"
    )
    assert query("own.db", "select count(*) from runs") == [(1,)] and not Path("dqtest-runs").exists()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("database", ["dqtest-runs/mlflow.db", "own.db"])
def test_reports_come_along_with_the_folder(carry, database, empty_store, monkeypatch):
    def name_the_store():
        if database == "own.db":
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path(database).absolute()}")

    with with_a_store("first", empty_store, database):
        name_the_store()
        earlier = log()
    carry("first", "second")
    original, carried = files_in("first"), files_in("second")
    with chdir("second"):
        name_the_store()
        assert dqtest.report(earlier).to_dict() == dqtest.report(REPORT).to_dict()
    assert files_in("second") == carried
    with chdir("second"):
        assert dqtest.compare(earlier, log()).verdict == "pass"
        places = [place for (place,) in query(database, "select artifact_uri from runs")]
        assert len(places) == 2 and all(place.startswith(Path.cwd().as_uri()) for place in places)
    assert files_in("first") == original


@pytest.mark.filterwarnings("ignore:.*filesystem")
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_reports_come_along_with_a_file_store(carry, monkeypatch):
    from mlflow import MlflowClient

    def name_the_store(folder):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", Path(folder, "store").absolute().as_uri())

    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    name_the_store("first")
    earlier = log()
    users = MlflowClient().get_experiment(MlflowClient().create_experiment("churn"))
    carry("first", "second 50%")
    original, carried = files_in("first"), files_in("second 50%")
    name_the_store("second 50%")
    assert dqtest.report(earlier).to_dict() == dqtest.report(REPORT).to_dict()
    assert files_in("second 50%") == carried
    for run_id in (log(), earlier):
        (report,) = Path("second 50%/store").absolute().glob(f"*/{run_id}/artifacts/report.json")
        assert MlflowClient().get_run(run_id).info.artifact_uri == report.parent.as_uri()
    assert MlflowClient().get_experiment(users.experiment_id).artifact_location == users.artifact_location
    assert files_in("first") == original


@pytest.mark.parametrize(("project", "stray"), [("a%20b", "a b/mlruns/mlflow.db"), ("what?", "what")])
def test_a_store_that_was_put_beside_the_project_is_named(project, stray, empty_store, dqtest_command):
    with with_a_store(".", empty_store, stray):
        stray = str(Path(stray).absolute())
    with with_a_store(project, empty_store):
        assert stray in dqtest_command("report", "0" * 32)[2]
        shutil.rmtree("dqtest-runs")
        assert stray in dqtest_command("report", "0" * 32)[2]


def test_a_copy_of_the_database_alone_keeps_its_reports_and_writes_beside_itself(empty_store):
    with with_a_store("first", empty_store):
        earlier = log()
    original = files_in("first")
    with with_a_store("second", "first/dqtest-runs/mlflow.db"):
        assert dqtest.compare(log(), earlier).verdict == "pass"
    assert files_in("first") == original


def test_the_users_own_experiments_and_runs_are_not_relocated(empty_store, monkeypatch):
    from mlflow import MlflowClient

    with with_a_store("first", empty_store, "own.db"):
        client = MlflowClient(f"sqlite:///{Path('own.db').absolute()}")
        run = client.create_run(client.create_experiment("churn", Path("artifacts").absolute().as_uri()))
        client.log_text(run.info.run_id, "notes", "notes.txt")
    shutil.copytree("first", "second")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('second/own.db').absolute()}")
    log()
    for table in ("experiments", "runs"):
        assert set(query("first/own.db", f"select * from {table}")) < set(
            query("second/own.db", f"select * from {table}")
        )


@pytest.mark.parametrize(
    "version", [pytest.param(v, marks=pytest.mark.slow) if is_older(v) else v for v in VERSIONS]
)
@pytest.mark.parametrize("folder", ["mlruns", "dqtest-runs"])
def test_a_released_store_opens_whole_after_a_move(version, folder, dqtest_command):
    run_id, report = unpack_usable(version, f"{folder}/mlflow.db")
    assert dqtest_command("report", run_id, "--out", "out")[0] == 0
    assert json.loads(Path("out/report.json").read_text("utf-8")) == json.loads(
        dqtest.report(report).save("direct").read_text("utf-8")
    )
    later = dqtest.report(run_id).log_to_mlflow().run_id
    assert dqtest_command("compare", run_id, later, "--out", "out")[0] == 0
    assert dict(query(f"{folder}/mlflow.db", "select run_uuid, artifact_uri from runs")) == {
        run: Path(folder, "artifacts", run, "artifacts").absolute().as_uri() for run in (run_id, later)
    }


ODD_NAMES = ["a%20b", "what?", "a#b", "größe 1", "50% a?b=c&d#e%3F'"]


@pytest.mark.parametrize("name", [*ODD_NAMES[:-1], pytest.param(ODD_NAMES[-1], marks=pytest.mark.slow)])
def test_any_folder_can_hold_the_store_and_a_model(name, model, frame, empty_store, monkeypatch):
    import mlflow.sklearn

    mlflow.sklearn.save_model(model, "model", **AT_ONCE)
    shutil.move("model", Path(name, "model"))
    # The last name also has its store created.
    with chdir(name) if name == ODD_NAMES[-1] else with_a_store(name, empty_store):
        logged = dqtest.report(REPORT).log_to_mlflow()
        assert query("dqtest-runs/mlflow.db", "select run_uuid from runs") == [(logged.run_id,)]
        assert Path("dqtest-runs/artifacts", logged.run_id, "artifacts/report.json").is_file()
        assert baseline_of("model", frame) == baseline_of(model, frame)
        assert {path.name for path in Path().iterdir()} == {"dqtest-runs", "model"}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", logged.store)
    assert dqtest.report(logged.run_id).to_dict() == dqtest.report(REPORT).to_dict()
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.filterwarnings("ignore:.*type hints")
def test_the_users_code_sees_no_limits_of_dqtests(frame):
    import mlflow.pyfunc

    class Model(mlflow.pyfunc.PythonModel):
        def load_context(self, context):
            Path("seen.json").write_text(json.dumps(sorted(os.environ)))

        def predict(self, context, model_input):
            return model_input["income"] > 50

    mlflow.pyfunc.save_model("model", python_model=Model(), pip_requirements=[])
    dqtest.audit("model", frame, target="churned", **QUICK)
    added = set(json.loads(Path("seen.json").read_text())) - set(os.environ)
    assert not any("HTTP" in name for name in added)
