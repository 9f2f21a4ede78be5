"""Every command in a fenced block of the docs runs: a page's in its order, in a folder of small files."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
from pages import PAGES, ROOT, blocks_of, name_of
from samples import QUICK, customers

import dqtest

pytestmark = pytest.mark.slow

# What is not run here: a pattern for the page and the command, where it is run instead, and why.
ELSEWHERE = [
    (r": dqtest ui", "tests/test_ui.py", "it serves until it is stopped"),
    (r"models:/", "tests/test_tracking.py", "it needs a registry"),
    (r"--scheduler|: dask ", "tests/test_dask.py", "it needs a cluster"),
    (r"run paper_", "tests/test_benchmarks.py", "it needs the papers' tables"),
    (r"^examples/churn_project/", "tests/test_plugin.py", "it needs the project's files"),
    (r": pip install", ".ci/try-install", "it changes the environment"),
    (r": (make |bash .ci/run)", ".ci/run", "it runs these tests"),
    (r"benchmarks/", "tests/test_benchmarks.py", "it needs --quick"),
]
COMMAND = re.compile(r"(\w+=\S+ )*(dqtest|pytest|python|pip|make|bash|dask|mlflow)( |$)")
# Each is added where the page leaves it to its default.
FEW = {"--repeats": "2", "--mechanisms": "mcar", "--max-rows": "400"}
SMALLER = {
    "audit": FEW | {"--rates": "0.1", "--corruptions": "missing,sentinel"},
    "guard": FEW | {"--rates": "0.1", "--corruptions": "missing,sentinel"},
    "mismatch": {"--splits": "2", "--cleaners": "delete,median"},
    "study": FEW | {"--rates": "0.3", "--column-shares": "0.25", "--treatments": "median"},
    "run": FEW | {"--rates": "0.1"},
}
SCHEMA = "import pandera.pandas as pa\nschema = pa.DataFrameSchema({'income': pa.Column(float)})\n"
SUITE = "checks: {gaps: {audit: {model: model.pkl, data: holdout.csv, corruptions: missing, budget: 50%}}}"
FIXTURES = """
import joblib, pandas, pytest
model = pytest.fixture(lambda: joblib.load("model.pkl"))
frame = pytest.fixture(lambda: pandas.read_csv("holdout.csv"))
"""


def commands_on(page):
    text = "".join(blocks_of(page, "", "sh", "bash", "shell", "console")).replace("\\\n", " ")
    lines = [each.strip().removeprefix("$ ") for each in re.split(r"\n|&&", text)]
    return [each for each in lines if COMMAND.match(each)]


def runs_here(page, command):
    return not any(re.search(pattern, f"{name_of(page)}: {command}") for pattern, _, _ in ELSEWHERE)


TO_RUN = {page: [each for each in commands_on(page) if runs_here(page, each)] for page in PAGES}


@pytest.fixture(scope="module")
def earlier_report(model):
    return dqtest.audit(model, customers(400), **QUICK)


def set_up(page, model, report):
    joblib.dump(model, "model.pkl")
    customers(400).to_csv("holdout.csv", index=False)
    for folder in ("last", "dqtest-report"):
        report.save(folder)
    for folder in ("suites", "docs/json_schemas"):
        Path(folder).mkdir(parents=True)
    tests = [each for each in blocks_of(page, "python") if each.startswith("def test_")]
    suite = [*blocks_of(page, "yaml"), SUITE][0]
    texts = {"schema.py": SCHEMA, "suite.yaml": suite, "dq_model.yaml": suite}
    for name, text in (texts | {"test_shown.py": FIXTURES + "".join(tests)}).items():
        Path(name).write_text(text, "utf-8")
    if "snapshot:" in suite and any("suite.yaml" in each for each in TO_RUN[page]):
        dqtest.run("suite.yaml", update_snapshot=True, repeats=2, mechanisms="mcar", max_rows=400)


def write_training_rows(words):
    """With the labels that the command names: those of the model, or else a price."""
    rows = customers(200, seed=1, target="spend" if "price" in words else "churned")
    for name in ("raw.csv", "train.csv"):
        rows.rename(columns={"spend": "price"}).to_csv(name, index=False)


def smaller(words):
    verb = words[0]
    logs = verb in (*SMALLER, "demo") and "--tag-model" not in words
    added = [f"{flag}={value}" for flag, value in SMALLER.get(verb, {}).items() if flag not in words]
    return [*words, *added, *["--tune=1"] * ("--tune" in words), *["--no-mlflow"] * logs]


@pytest.mark.parametrize("page", [page for page in PAGES if TO_RUN[page]], ids=name_of)
def test_the_commands_on_a_page_run(page, model, earlier_report, dqtest_command, monkeypatch):
    set_up(page, model, earlier_report)
    for command in TO_RUN[page]:
        words = shlex.split(command.partition(" > ")[0], comments=True)
        while "=" in words[0]:
            monkeypatch.setenv(*words.pop(0).split("=", 1))
        program, *words = words
        if program == "dqtest":
            write_training_rows(words)
            code, _, err = dqtest_command(*smaller(words))
            assert code in (0, 1, 3), f"{command}\n{err}"
        else:
            start = [] if program == "python" else ["-m", program]
            done = subprocess.run([sys.executable, *start, *words], capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


def test_the_readme_s_first_command_is_among_them():
    assert TO_RUN[ROOT / "README.md"][0].startswith("dqtest ")


def test_what_is_not_run_names_flags_that_exist(dqtest_command):
    for command in (each for page in PAGES for each in commands_on(page) if each not in TO_RUN[page]):
        program, *words = shlex.split(command, comments=True)
        if program == "dqtest":
            known = re.findall(r"--[a-z-]+", dqtest_command(words[0], "--help")[1])
            assert known and set(re.findall(r" (--[a-z-]+)", " ".join(words))) <= set(known), command
