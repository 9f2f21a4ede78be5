"""Two audits side by side."""

import json
from pathlib import Path

import pytest
from samples import INPUTS, customers, scenario, weakened

import dqtest

GRID = {
    "target": "churned",
    "held_out": True,
    "corruptions": ["missing"],
    "mechanisms": ["mcar"],
    "repeats": 4,
}


@pytest.fixture(scope="module")
def audit(model):
    rows = customers(3000)
    return lambda system=model, data=rows, **options: dqtest.audit(system, data, **GRID | options)


@pytest.fixture(scope="module")
def sturdy(audit):
    return audit()


@pytest.fixture(scope="module")
def weak(audit, model):
    return audit(weakened(weakened(model, "plan", 0.6), "income", 0.6))


def statuses(comparison):
    return {each.id: each.status for each in comparison.changes if each.gates}


def test_new_and_worse_one_way_are_gone_and_better_the_other(sturdy, weak):
    forward, backward = dqtest.compare(sturdy, weak), dqtest.compare(weak, sturdy)
    assert (forward.verdict, statuses(forward)) == (
        "fail",
        {"plan|missing": "new", "income|missing": "worse"},
    )
    assert (backward.verdict, statuses(backward)) == (
        "pass",
        {"plan|missing": "gone", "income|missing": "better"},
    )
    for change in forward.changes:
        expected = [scenario(each, change.scenario).loss for each in (sturdy, weak)]
        assert [change.before.loss, change.after.loss] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(AssertionError, match="1 new finding and 1 worse finding"):
        forward.assert_passed()


def test_another_seed_changes_nothing(sturdy, audit):
    assert not dqtest.compare(sturdy, audit(seed=1)).changes


def test_the_command_takes_files_and_folders_and_exits_with_1_on_a_regression(sturdy, weak, dqtest_command):
    sturdy.save("old"), weak.save("new")
    code, out, _ = dqtest_command("compare", "old/report.json", "new", "--out", "side")
    assert code == 1 and "new  missing in plan" in out and dqtest_command("compare", "new", "old")[0] == 0
    saved = json.loads(Path("side/comparison.json").read_text("utf-8"))
    assert saved["changes"] == dqtest.compare(sturdy, weak).to_dict()["changes"]
    assert "| new | missing in plan |" in Path("side/comparison.md").read_text("utf-8")


def test_mlflow_runs(sturdy, weak, dqtest_command):
    assert "no MLflow store here" in dqtest_command("compare", "a" * 32, "b" * 32)[2]
    old, new = (each.log_to_mlflow().run_id for each in (sturdy, weak))
    assert dqtest.compare(old, f"runs:/{new}").changes == dqtest.compare(sturdy, weak).changes
    code, _, err = dqtest_command("compare", old, "b" * 32)
    assert code == 2 and "Could not read the run" in err


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"metric": "accuracy"}, "was in MCC"),
        ({"target": None, "labels": False, "drop": "churned"}, "the labels were churned"),
        ({"corruptions": ["zero"]}, "share no gated scenario"),
    ],
)
def test_audits_that_measure_different_things_are_not_comparable(sturdy, audit, options, says):
    with pytest.raises(dqtest.DqtestError, match=f"not comparable: .*{says}"):
        dqtest.compare(sturdy, audit(**options))


def test_what_only_one_audit_scored_is_left_out_and_said(sturdy, audit):
    wider = dqtest.compare(
        sturdy, audit(corruptions=["missing", "sentinel"], data=customers(2500, 4), budget=0.06)
    )
    notes = " ".join(wider.result.notes)
    assert wider.verdict == "pass"
    assert all(
        it in notes
        for it in (
            "from 3,000 rows to 2,500",
            "only the new audit scored",
            "differ in corruptions and budget",
        )
    )


def test_findings_come_and_go_with_their_column(sturdy, audit, model):
    rows = customers(3000).rename(columns={"income": "pay"})
    renamed = audit(lambda frame: model.predict(frame.rename(columns={"pay": "income"})[INPUTS]), rows)
    assert statuses(dqtest.compare(sturdy, renamed)).items() >= {"income|missing": "gone"}.items()


def test_a_saved_report_opens_whole(sturdy):
    from dqtest.results.stored import read_report

    assert read_report(sturdy.save("out")) == sturdy.result


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda text: text[:-200], "not valid JSON"),
        (lambda text: "[]", "not a dqtest report"),
        (
            lambda text: text.replace('"outcome": "silent"', '"outcome": 3'),
            "damaged at findings > 0 > outcome",
        ),
        (lambda text: text.replace('"format_version": 1', '"format_version": 9'), "Upgrade dqtest"),
    ],
)
def test_a_damaged_report_is_refused(sturdy, dqtest_command, damage, says):
    Path("bad.json").write_text(damage(sturdy.save("out").read_text("utf-8")), "utf-8")
    code, _, err = dqtest_command("compare", "out", "bad.json")
    assert code == 2 and says in err
