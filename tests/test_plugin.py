"""The pytest plugin, as its entry point loads it, and the example project."""

import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import joblib
import pytest
import yaml
from samples import customers

EXAMPLE = Path(__file__).parent.parent / "examples" / "churn_project"
SUITE = """\
defaults: {model: model.pkl, data: data.csv, corruptions: missing, mechanisms: mcar, held_out: true}
quick: {budget: 90%}
checks:
  passes: {audit: {budget: 90%}}
  fails: {audit: {budget: 1%}}
  undecided: {audit: {budget: 0.5%, columns: age, max_rows: 30}}
  cannot: {audit: {model: absent.pkl}}
"""
TESTS = """\
import dqtest, joblib, pandas as pd, pytest
OPTIONS = {"corruptions": "missing", "mechanisms": "mcar", "held_out": True}

@pytest.fixture
def given():
    return joblib.load("model.pkl"), pd.read_csv("data.csv")

def test_passes(dq, given):
    report = dq.audit(*given, budget=0.9, **OPTIONS)
    dq.compare(report, report)

def test_fails(dq, given):
    dq.audit(*given, budget=0.01, **OPTIONS)

def test_cannot(dq, given):
    dq.audit(*given, target="nothing")

def test_expects_red(dq, given):
    assert dq.audit(*given, budget=0.01, check=False, **OPTIONS).verdict == "fail"
    with pytest.raises(dqtest.DqtestError):
        dq.audit(*given, target="nothing")
"""


@pytest.fixture
def project(pytester, model, monkeypatch):
    monkeypatch.chdir(pytester.path)
    joblib.dump(model, "model.pkl")
    customers(600).to_csv("data.csv", index=False)
    return pytester


@pytest.mark.parametrize(
    "workers", [[], pytest.param(["-n", "2"], marks=pytest.mark.slow)], ids=["alone", "xdist"]
)
def test_every_outcome(project, workers):
    project.makefile(".yaml", dq_churn=SUITE)
    project.makepyfile(test_own=TESTS)
    result = project.runpytest_subprocess("--dq-out=out", "--dq-mlflow", "--junitxml=junit.xml", *workers)
    result.assert_outcomes(passed=3, failed=3, errors=2)
    screen = result.stdout.str()
    assert "Gaps in income silently cost" in screen and not re.search(r"dqtest[/\w]*\.py|Traceback", screen)
    assert (
        "  dqtest run dq_churn.yaml --check fails" in screen and "  pytest test_own.py::test_fails" in screen
    )
    assert screen.count("8 checks: 2 error, 2 fail, 1 inconclusive, 3 pass") == 1

    cases = {each.get("name"): each for each in ElementTree.parse("junit.xml").iter("testcase")}
    problems = {name: [each.tag for each in case if each.tag != "properties"] for name, case in cases.items()}
    assert problems == {
        **{name: [] for name in ("passes", "test_passes", "test_expects_red")},
        **{name: ["failure"] for name in ("fails", "undecided", "test_fails")},
        **{name: ["error"] for name in ("cannot", "test_cannot")},
    }
    properties = [(each.get("name"), each.get("value")) for each in cases["fails"].iter("property")]
    saved = json.loads(Path("out/dq_churn/fails/report.json").read_text("utf-8"))
    assert len(properties) == len(dict(properties)) and dict(properties)["dqtest.verdict"] == "fail"
    assert float(dict(properties)["dqtest.baseline.mcc"]) == pytest.approx(saved["baseline"]["mcc"])

    summary = json.loads(Path("out/summary.json").read_text("utf-8"))
    audited = [each for each in summary["checks"] if each["report"]]
    assert len(audited) == 5 and all(Path("out", each["report"]).is_file() for each in audited)
    # Not through MLflow: pytester forgets the modules that a test imports, and SQLAlchemy cannot load twice.
    with closing(sqlite3.connect("dqtest-runs/mlflow.db")) as store:
        runs = dict(store.execute("select name, status from runs"))
        parents = store.execute(
            "select name from tags join runs on value = runs.run_uuid where key like '%parent%'"
        )
        assert list(parents) == [("pytest",)] * len(summary["checks"])
    endings = {
        each["name"]: "FAILED" if each["verdict"] == "error" else "FINISHED" for each in summary["checks"]
    }
    assert runs == endings | {"pytest": "FINISHED"}


@pytest.mark.parametrize(
    "workers", [[], pytest.param(["-n", "2"], marks=pytest.mark.slow)], ids=["alone", "xdist"]
)
def test_one_flag_records_the_snapshots_of_suites_and_of_tests(project, workers):
    project.makefile(
        ".yaml", dq_churn=SUITE.replace("held_out: true", "held_out: true, snapshot: 's/{check}.json'")
    )
    project.makepyfile(test_own=TESTS.replace('"held_out": True', '"held_out": True, "snapshot": "own.json"'))
    chosen = ["dq_churn.yaml::fails", "test_own.py::test_fails"]
    project.runpytest_subprocess(*chosen, "--dq-update-snapshot", *workers).assert_outcomes(passed=2)
    assert Path("own.json").read_bytes() == Path("s/fails.json").read_bytes()
    if not workers:
        project.runpytest_subprocess(*chosen, "dq_churn.yaml::passes").assert_outcomes(passed=2, errors=1)


def test_two_tests_that_record_one_snapshot_are_an_error(project):
    project.makefile(
        ".yaml", **dict.fromkeys(["dq_a", "dq_b"], SUITE.replace("90%}}", "90%, snapshot: s.json}}"))
    )
    result = project.runpytest_subprocess("-k", "passes", "--dq-update-snapshot")
    assert result.ret == pytest.ExitCode.USAGE_ERROR and "both recorded" in result.stdout.str()


def test_a_run_that_does_not_use_it_imports_nothing_heavy_and_says_nothing(project):
    project.makefile(".yaml", dq_churn=SUITE, other="not: a suite")
    project.makepyfile(
        "import sys\ndef test_light():\n"
        "    assert not {'pandas', 'sklearn', 'numpy', 'rich'} & set(sys.modules)\n"
        "def test_marked(dq): pass"
    )
    result = project.runpytest_subprocess(
        "-m", "not dq", "--strict-markers", "-q", "-p", "no:hypothesispytest"
    )
    result.assert_outcomes(passed=1, deselected=5)
    assert "dqtest" not in result.stdout.str()


def test_ids_are_stable_and_collection_opens_no_model(project):
    project.makefile(".yml", dq_churn=SUITE)
    Path("model.pkl").unlink()
    listed = project.runpytest_subprocess("--collect-only", "-q").outlines
    assert listed[:4] == [f"dq_churn.yml::{name}" for name in ("passes", "fails", "undecided", "cannot")]


def test_a_mistyped_key_is_a_collection_error_with_its_line(project):
    project.makefile(".yaml", dq_churn=SUITE.replace("budget: 1%", "budgte: 1%"))
    result = project.runpytest_subprocess()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(
        ["dq_churn.yaml:5: There is no option named 'budgte'.", "Did you mean 'budget'?"]
    )


def test_the_quick_profile_applies_from_another_folder(project, monkeypatch):
    project.makefile(".yaml", dq_churn=SUITE)
    monkeypatch.chdir(project.mkdir("inner"))
    project.runpytest_subprocess("../dq_churn.yaml::fails", "--dq-quick").assert_outcomes(passed=1)


@pytest.mark.slow
def test_the_example_s_workflow_is_green_and_goes_red_without_the_imputer(monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, "project"))
    steps = yaml.safe_load(Path(".github/workflows/robustness.yml").read_text("utf-8"))["jobs"]["robustness"][
        "steps"
    ]
    commands = {step.get("name"): step.get("run") for step in steps}

    def workflow():
        subprocess.run([sys.executable, *shlex.split(commands["Train"])[1:]], check=True)
        done = subprocess.run(
            [sys.executable, "-m", *shlex.split(commands["Check"])], capture_output=True, text=True
        )
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", "shown.md")
        subprocess.run(commands["Summarise"], shell=True, check=True)
        return done.returncode, " ".join(done.stdout.split())

    code, screen = workflow()
    assert code == 0 and "3 passed" in screen and "changed" not in screen and "Gone" not in screen
    script = Path("train.py")
    script.write_text(re.sub(r" *SimpleImputer\(.*\n", "", script.read_text("utf-8")), "utf-8")
    code, screen = workflow()
    for text in (screen, Path("shown.md").read_text("utf-8")):
        assert code == 1 and "crash the system at 1% of rows (ValueError: Input X contains NaN.)" in text
        assert "Impute the gaps." in text
