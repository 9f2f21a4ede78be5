"""The docs name everything that exists, and their examples run."""

import json
import re
import runpy
from dataclasses import fields
from pathlib import Path

import pytest
from pages import PAGES, ROOT, blocks_of, name_of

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
from dqtest.results.stored import read_snapshot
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
    "workers.md",
]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def anchors_of(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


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


@pytest.mark.parametrize("path", PAGES, ids=name_of)
def test_links_lead_somewhere_and_python_blocks_run(path, model, frame):
    for link, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / link if link else path
        assert target.exists() and (not heading or heading in anchors_of(target)), (link, heading)
    for block in blocks_of(path, "python"):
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


@pytest.mark.parametrize(
    "block", [pytest.param(block, id=name_of(path)) for path in PAGES for block in blocks_of(path, "yaml")]
)
def test_suites_in_the_docs_run(block, files):
    Path("data.csv").rename("holdout.csv")
    Path("suite.yaml").write_text(block, "utf-8")
    assert dqtest.run("suite.yaml", update_snapshot=True, mechanisms="mcar").verdict == "pass"


def test_the_excerpt_of_a_snapshot_can_be_read():
    (block,) = blocks_of(ROOT / "docs/snapshots.md", "json")
    whole = json.loads((ROOT / "tests/stored/snapshots/accepted.json").read_text("utf-8"))
    Path("snapshot.json").write_text(json.dumps(whole | {"findings": json.loads(f"{{{block}}}")}), "utf-8")
    assert read_snapshot(Path("snapshot.json")).findings["income|missing"].reason == "The form requires it."
