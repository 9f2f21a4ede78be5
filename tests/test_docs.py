"""The docs name everything that exists, and their examples run."""

import re
import runpy
import textwrap
from dataclasses import fields
from pathlib import Path

import pytest

import dqtest
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.corruptions.mechanisms import ALL_MECHANISMS
from dqtest.results.matrix_records import Cell, Cleaning, Contest, Flip, Mismatch, Standing
from dqtest.results.records import (
    Audit,
    Comparison,
    Finding,
    FindingChange,
    Guard,
    GuardCheck,
    Proof,
    Repair,
    Scenario,
    SchemaGrade,
    Swap,
)
from dqtest.results.routes import Missing, Remedy, Route, Unseen
from dqtest.results.study_records import (
    Advice,
    Bias,
    Sensitivity,
    Studied,
    Study,
    StudyCell,
    Treatment,
    Winners,
)

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md"), *ROOT.glob("examples/*/*.md")])
OPTION_PAGES = [
    "audit.md",
    "models.md",
    "data.md",
    "suites.md",
    "snapshots.md",
    "guard.md",
    "cleaners.md",
    "mismatch.md",
    "study.md",
    "mlflow.md",
]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_every_fault_is_documented():
    assert [name for name in [*CATALOGUE, *ALL_MECHANISMS] if f"`{name}`" not in page("faults.md")] == []


def test_every_field_of_the_report_is_documented():
    names = [
        each.name
        for record in (Audit, Finding, Scenario, SchemaGrade, Guard, GuardCheck, Proof)
        for each in fields(record)
    ]
    assert [name for name in names if f"`{name}`" not in page("report.md")] == []
    names = [
        each.name for record in (Mismatch, Cell, Cleaning, Standing, Contest, Flip) for each in fields(record)
    ]
    assert [name for name in names if f"`{name}`" not in page("mismatch.md")] == []
    parts = (Study, StudyCell, Studied, Advice, Treatment, Winners, Bias, Sensitivity)
    names = [each.name for record in parts for each in fields(record)]
    assert [name for name in names if f"`{name}`" not in page("study.md")] == []
    names = [each.name for record in (Route, Remedy) for each in fields(record)]
    assert [name for name in [*names, *Missing, *Unseen] if f"`{name}`" not in page("routing.md")] == []
    names = [each.name for record in (Repair, Swap) for each in fields(record)]
    assert [name for name in names if f"`{name}`" not in page("cleaners.md")] == []
    names = [each.name for record in (Comparison, FindingChange) for each in fields(record)]
    assert [name for name in names if f"`{name}`" not in page("snapshots.md")] == []


@pytest.mark.parametrize("command", ["audit", "guard", "mismatch", "study", "run"])
def test_every_flag_is_documented(dqtest_command, command):
    flags = set(re.findall(r"(?m)^  (--[a-z-]+)", dqtest_command(command, "--help")[1]))
    assert len(flags) > 20 and flags <= set(re.findall(r"`(--[a-z-]+)", "".join(map(page, OPTION_PAGES))))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere_and_python_blocks_run(path, model, frame):
    text = path.read_text("utf-8")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (path.parent / link).exists(), link
    for block in re.findall(r"(?s)```python\n(.*?)```", text):
        exec(block, {"dqtest": dqtest, "model": model, "frame": frame})


@pytest.mark.parametrize(
    ("example", "shows"), [("compare_imputers.py", "Filling with zero: fail"), ("own_fault.py", "silently")]
)
def test_examples(example, shows, capsys):
    runpy.run_path(str(ROOT / "examples" / example))
    assert shows in capsys.readouterr().out


def test_four_libraries_give_the_four_answers_in_the_docs(capsys):
    runpy.run_path(str(ROOT / "examples" / "one_gap_four_answers.py"))
    rows = [line.split(" | ")[:2] for line in capsys.readouterr().out.splitlines()]
    assert len({rule for _, rule in rows}) == 4 and all(" | ".join(row) in page("routing.md") for row in rows)


@pytest.mark.parametrize("path", ["README.md", "docs/suites.md", "docs/pytest.md", "docs/mismatch.md"])
def test_suites_in_the_docs_run(path, files):
    Path("data.csv").rename("holdout.csv")
    (block,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / path).read_text("utf-8"))
    Path("suite.yaml").write_text(textwrap.dedent(block), "utf-8")
    assert dqtest.run("suite.yaml", update_snapshot=True, mechanisms="mcar").verdict == "pass"
