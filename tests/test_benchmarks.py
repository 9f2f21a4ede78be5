"""The docs' benchmarks and reruns of papers go through every step, on little data. None is timed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pages import PAGES, ROOT
from stand_ins import write_stand_ins

DOCS = "".join(page.read_text("utf-8") for page in PAGES)
COMMANDS = sorted(set(re.findall(r"(?:\w+=\S+ )?python benchmarks/\w+\.py[^`\n]*", DOCS)))
# What each prints last.
ENDINGS = {
    "against_loop": r"logistic +default audit, jobs=1: .* vectors",
    "corruption_alone": r"mojibake, mcar .*x \|",
    "coverage": r"a few giants, 500 rows: mean \d+.*",
    "everything": r"report \| api .*% \|",
    "false_alarms": r" 5 rows each, .* by the worst guard",
    "full_study": r"[1-9][\d,]+ fits, and \d+ hours of one core",
    "guard": r"x0.01 .* windows rejected: .*",
    "imputers": r"compactiv .* memory .*",
    "logging_time": r"unsaved .* of the audit",
    "mismatch_grid": r"housing .* \| (0e\+00|\de-1\d) \|",  # the loop's scores are dqtest's
    "papers": r"\| mnar \| \d+ \| 30 \|",
    "plugin_overhead": r"the plugin adds .*",
    "routing": r"LightGBM, bare .*|routing adds .*",
    "scale": r"with 8 repeats: .* on two workers .*x",
    "snapshot_gate": r"seeds: red in 0 of 1",
    "study_loop": r"NR [\d.]+, and [\d.]+ in the loop",
    "with_a_schema": r"Great Expectations, .* caught [1-9]\d*",
}
FEW = "--quick --max-rows 100 --rates 0.5 --column-shares 0.25 --tune 0 --no-mlflow"
SMALLER = {
    "paper_mismatch": "--quick --max-rows 300 --splits 2 --no-mlflow",
    "paper_regression": f"{FEW} --repeats 2 --also linear_svr --ranking permutation --out REGRESSION_OUT",
    "paper_classifiers": f"{FEW} --repeats 1 --rates 0.1,0.5 --out CLASSIFIERS_OUT",
}


def script_of(command):
    return re.search(r"benchmarks/(\w+)", command)[1]


@pytest.fixture(autouse=True)
def with_stand_ins(in_a_folder_of_its_own):
    write_stand_ins(Path("DATA_DIR"))


def run_quickly(command):
    before, _, arguments = command.partition("python ")
    settings = {name: str(ROOT / path) for name, path in re.findall(r"(\w+)=(\S+)", before)}
    script, *words = shlex.split(arguments)
    done = subprocess.run(
        [sys.executable, ROOT / script, *words, "--quick"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(f"({ENDINGS[script_of(command)]})$", done.stdout), done.stdout


def rerun(suite, dqtest_command):
    """As the docs first give it, but that later flags make its grid smaller."""
    command = re.search(rf"(?m)^dqtest (run {suite} .*)", DOCS)[1].replace(" DIR", " DATA_DIR")
    code, out, err = dqtest_command(*shlex.split(command, comments=True), *SMALLER[suite].split())
    assert code == 0, err
    return out


def test_the_docs_give_a_command_for_every_benchmark():
    scripts = [each for each in (ROOT / "benchmarks").glob("*.py") if "__main__" in each.read_text("utf-8")]
    assert {each.stem for each in scripts} == set(map(script_of, COMMANDS)) == set(ENDINGS)


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(it, id=script_of(it), marks=pytest.mark.h2o if it.endswith("h2o") else pytest.mark.slow)
        for it in COMMANDS
        if script_of(it) != "papers"
    ],
)
def test_a_benchmark_runs_to_its_end(command):
    run_quickly(command)


@pytest.mark.slow
def test_the_mismatch_paper_s_suite(dqtest_command):
    assert "uscensus" in rerun("paper_mismatch", dqtest_command)


@pytest.mark.slow
def test_the_other_two_suites_give_the_tables(dqtest_command):
    assert "discrete" in rerun("paper_regression", dqtest_command)
    assert "churners" in rerun("paper_classifiers", dqtest_command)
    run_quickly(next(each for each in COMMANDS if script_of(each) == "papers"))
