"""`dqtest report`, the page as a file, and the command that a report holds."""

import json
import re
import shlex
from pathlib import Path

import pytest
from samples import QUICK, customers, hostile_report

import dqtest
from dqtest.outputs.key_numbers import key_numbers


def test_a_saved_report_gives_the_same_files_and_screen(model, frame, dqtest_command):
    report = dqtest.audit(model, frame, group="plan", out="first", **QUICK)
    code, out, _ = dqtest_command("report", "first", "--out", "second")
    assert code == 0 and out.startswith(str(report))
    assert all(
        each.read_bytes() == Path("second", each.name).read_bytes() for each in Path("first").iterdir()
    )
    Path("first/report.json").rename("march.json")
    assert dqtest_command("report", "march.json")[1].endswith("march.html\n")
    assert Path("march.html").read_text("utf-8") == report.to_html()


def test_a_page_that_dqtest_did_not_write_is_never_replaced(dqtest_command):
    report = hostile_report(out="out")
    Path("out/report.html").write_text("<html>from pytest-html")
    assert "dqtest did not write it" in dqtest_command("report", "out")[2]
    with pytest.raises(dqtest.DqtestError, match="did not write it"):
        report.save("out")
    assert Path("out/report.html").read_text() == "<html>from pytest-html"


@pytest.mark.parametrize(
    "damage",
    [
        lambda it: it["findings"].pop(),
        lambda it: it["scenarios"].clear(),
        lambda it: it["findings"][0].update(scenario="gone"),
        lambda it: it["findings"][0].update(corruption="míssing"),
        lambda it: it["versions"].clear(),
    ],
)
def test_a_report_whose_parts_do_not_fit_is_refused(dqtest_command, damage):
    stored = hostile_report().to_dict()
    damage(stored)
    Path("report.json").write_text(json.dumps(stored))
    code, _, err = dqtest_command("report", "report.json")
    assert code == 2 and "is damaged" in err and not Path("report.html").exists()


def test_the_command_in_a_report_gives_the_same_report(files, dqtest_command):
    options = {
        "corruptions": ["missing", "sentinel=-7"],
        "mechanisms": "mcar",
        "column_budgets": {"age": "20%"},
        "exclude": [{"column": "plan", "reason": "The form requires it, always"}],
        "cleaner": ["median", "iqr_clip"],
        "held_out": True,
        "seed": -3,
    }
    first = dqtest.audit(Path(files[0]).absolute(), files[1], jobs=1, **options)
    assert str(Path.cwd()) not in first.result.command
    dqtest_command(*shlex.split(first.result.command)[1:], "--no-mlflow")
    assert dqtest.report("dqtest-report").to_dict() == first.to_dict()


def test_objects_get_a_python_call_that_holds_no_rows(model, frame):
    first = dqtest.audit(model, frame, train=frame.assign(income=0.5), column_budgets={"age": 0.2}, **QUICK)
    assert first.result.command.startswith("dqtest.audit(model, data, train=train, ")
    names = {"dqtest": dqtest, "model": model, "data": frame, "train": frame.assign(income=0.5)}
    assert eval(first.result.command, names).to_dict() == first.to_dict()


@pytest.mark.parametrize(
    "options",
    [{"at_most": {"nr": 1.05}}, {"mechanisms": "mcar,worst_case", "gate": "worst_case", "budget": 0.15}],
)
def test_a_finding_is_never_said_to_start_above_the_rate_at_which_it_fails(model, options):
    report = dqtest.audit(model, customers(2000), columns="income", **QUICK | {"budget": 0.3} | options)
    lowest = min(each.rate for each in report.scenarios if each.verdict == "fail")
    (finding,), numbers = report.findings, key_numbers(report.result)
    assert (
        float(re.search(r"([\d.]+)%  Gaps in income", str(report))[1])
        <= 100 * lowest
        < 100 * finding.breaking_rate
    )
    assert numbers["lowest_silent_breaking_rate"] == finding.breaking_rate


def test_the_matrix_marks_the_cells_that_lose_rows(model, frame):
    page = dqtest.mismatch(model, frame, cleaners="median,delete", splits=2).to_html()
    assert page.count('<td class="loud">▼</td>') == 1 and "loses rows" in page
