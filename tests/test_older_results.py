"""Snapshots and reports of release 0.1.0, which measured and tried other things, still compare correctly."""

import json
import shutil
from pathlib import Path

import pytest
from older_models import setting

import dqtest

STORED = Path(__file__).parent / "stored" / "0.1.0"
NAMES = ["roc_auc", "mae", "heavy", "customers", "codes"]


def audit(name, is_worse=False, **more):
    model, frame, options = setting(name, is_worse)
    return dqtest.audit(model, frame, **options | more)


def against_its_snapshot(name, is_worse=False, **more):
    if not Path("snapshot.json").exists():
        shutil.copy(STORED / f"{name}.snapshot.json", "snapshot.json")
    return audit(name, is_worse, snapshot="snapshot.json", **more)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_model_passes_and_a_worse_one_fails(name):
    same = against_its_snapshot(name)
    assert same.verdict == "pass" and not [it for it in same.result.snapshot.changes if it.status == "better"]
    worse = against_its_snapshot(name, is_worse=True).verdict
    assert worse == ("inconclusive" if name == "heavy" else "fail")  # as that release says too


@pytest.mark.parametrize("name", NAMES)
def test_an_update_makes_it_current(name):
    against_its_snapshot(name, update_snapshot=True)
    report = against_its_snapshot(name)
    assert json.loads(Path("snapshot.json").read_text("utf-8"))["snapshot_version"] == 2
    assert report.verdict == "pass" and report.result.snapshot.notes == []
    assert (report.result.metric == "robust_r2") is (name == "heavy")


def test_a_fault_that_was_never_tried_fails_only_if_it_blocks():
    report = against_its_snapshot("codes")
    harmful = {each.corruption for each in report.findings if each.outcome.is_harmful}
    assert "remapped_level" in harmful and report.verdict == "pass"
    assert "never tried store|remapped_level" in report.result.snapshot.notes[0]
    changes = against_its_snapshot("codes", is_worse=True).result.snapshot.changes
    assert ("unseen_level", "new") in [(each.corruption, each.status) for each in changes]


@pytest.mark.parametrize("name", ["roc_auc", "mae"])
def test_a_report_s_losses_are_converted(name):
    old, today = STORED / f"{name}.report.json", audit(name)
    for pair in ((old, today), (today, old)):
        comparison = dqtest.compare(*pair)
        assert (comparison.verdict, comparison.changes) == ("pass", [])
    (change,) = dqtest.compare(old, audit(name, is_worse=True)).changes
    unchanged = next(each for each in today.scenarios if each.id == change.scenario)
    assert change.status.is_regression and change.before.loss == pytest.approx(unchanged.loss, abs=4e-4)


def test_a_report_in_r2_compares_with_one_in_robust_r2():
    old = STORED / "heavy.report.json"
    assert [dqtest.compare(old, audit("heavy", is_worse)).verdict for is_worse in (False, True)] == [
        "pass",
        "fail",
    ]


def test_a_loss_that_the_snapshot_could_not_list_is_in_doubt_once_the_model_changes():
    model, frame, options = setting("roc_auc")

    def changed(rows):
        return model(rows.assign(z=1.5 * rows["z"].fillna(3.5)))

    report = dqtest.audit(changed, frame, snapshot=STORED / "roc_auc.snapshot.json", **options)
    assert report.verdict == "inconclusive" and "z|missing" in report.result.reason
