"""A snapshot accepts today's findings, and later runs fail only when they get worse."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, customers, refusal, sturdy_pipeline, weakened
from sklearn.ensemble import RandomForestClassifier

import dqtest

GRID = {
    "target": "churned",
    "held_out": True,
    "corruptions": ["missing", "sentinel=-999"],
    "mechanisms": ["mcar", "mnar"],
    "rates": [0.05, 0.1, 1],
    "repeats": 4,
    "snapshot": "snap.json",
}
SNAPSHOT = Path("snap.json")


@pytest.fixture(scope="module")
def rows():
    return customers(3000)


@pytest.fixture
def held(model, rows):
    """Records the model's snapshot, and gives a function that holds a system to it."""

    def held(system=model, data=rows, **options):
        return dqtest.audit(system, data, **GRID | options)

    assert held(snapshot=None).verdict == "fail" and held(update_snapshot=True).verdict == "pass"
    return held


def changes(report):
    return {each.id: each.status for each in report.result.snapshot.changes}


def stored():
    return json.loads(SNAPSHOT.read_text("utf-8"))


def said(report):
    return " ".join(str(report).split())


def test_the_file_is_sorted_has_a_scenario_to_a_line_and_is_the_same_each_time(held):
    text, findings = SNAPSHOT.read_text("utf-8"), stored()["findings"]
    assert (
        stored()["snapshot_version"] == 2
        and list(findings) == sorted(findings)
        and "income|missing" in findings
    )
    assert sum('"outcome"' in line for line in text.splitlines()) == text.count('"outcome"')
    held(update_snapshot=True)
    assert SNAPSHOT.read_text("utf-8") == text


def test_other_seeds_pass_and_leave_the_file_alone(held):
    before = SNAPSHOT.read_bytes()
    assert {held(seed=seed).verdict for seed in range(1, 6)} == {"pass"} and SNAPSHOT.read_bytes() == before


def test_retraining_passes(rows):
    train, verdicts = customers(800, seed=7), []
    for seed in range(6):
        forest = sturdy_pipeline(RandomForestClassifier(20, random_state=seed)).fit(
            train[INPUTS], train["churned"]
        )
        verdicts.append(dqtest.audit(forest, rows, **GRID, update_snapshot=not seed).verdict)
    assert set(verdicts) == {"pass"}


def test_new_samples_of_the_same_population_pass_and_are_pointed_out(held):
    reports = [held(data=customers(3000, seed)) for seed in range(1, 6)]
    assert all(each.verdict == "pass" and "The data has changed, in age" in said(each) for each in reports)


def test_the_same_rows_in_another_format_are_not_a_change(held, rows):
    rows.to_csv("rows.csv", sep=";", decimal=",", index=False, float_format="%.15g")
    assert not held(data="rows.csv").result.snapshot.notes
    assert not held(data=rows.astype({"visits": float, "plan": object})).result.snapshot.notes
    assert "changed, in visits." in said(held(data=rows.assign(visits=rows["visits"].clip(0, 8))))


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [("plan", np.nan, {"plan|missing": "new"}), ("income", np.nan, {"income|missing": "worse"})],
)
def test_a_regression_fails_and_only_it_is_shown(held, model, column, value, expected):
    report = held(weakened(model, column, 0.6, value))
    assert report.verdict == "fail" and changes(report) == expected
    assert [each.columns for each in report.findings if each.verdict == "fail"] == [[column]]
    assert f"Gaps in {column} silently cost" in said(report) and "Sentinels" not in said(report)


def test_exposure_gates_once_it_is_worse(model, rows):
    options = GRID | {"corruptions": None, "columns": ["age"], "mechanisms": ["mcar"]}
    dqtest.audit(model, rows, **options, update_snapshot=True)
    system = weakened(model, "age", 0.6, value=0)
    assert dqtest.audit(system, rows, **options | {"snapshot": None}).verdict == "pass"
    assert changes(dqtest.audit(system, rows, **options)) == {"age|zero": "new"}


def test_an_accepted_loss_does_not_accept_a_crash_nor_the_reverse(held, model):
    def strict(frame):
        return model.predict(frame.astype({"income": int}).assign(income=frame["income"]))

    assert changes(held(strict)) == {"income|missing": "worse"}
    assert held(strict, update_snapshot=True).verdict == held(strict, seed=1).verdict == "pass"
    assert changes(held()) == {"income|missing": "worse"}


def test_losing_more_rows_is_worse(held, model):
    def dropping(share):
        def system(frame):
            kept = frame[frame["visits"].notna() | (frame["income"] * 1e4 % 1 >= share)]
            return pd.Series(model.predict(kept), kept.index) if len(kept) else pd.Series([], dtype=object)

        return system

    assert held(dropping(0.7), columns="visits").verdict == "fail"
    held(dropping(0.7), columns="visits", update_snapshot=True)
    assert [held(dropping(it), columns="visits", seed=1).verdict for it in (0.7, 0.99)] == ["pass", "fail"]


def test_a_finding_that_has_gone_is_mentioned_and_dropped_by_an_update(held, model):
    def repaired(frame):
        return model.predict(frame.assign(age=frame["age"].where(frame["age"] > 0)))

    held(weakened(model, "age", 0.8, value=-999), update_snapshot=True)
    report = held(repaired)
    assert report.verdict == "pass" and changes(report) == {"age|sentinel": "gone"}
    assert "Gone sentinel in age" in said(report)
    held(repaired, update_snapshot=True)
    assert "age|sentinel" not in stored()["findings"]


def test_reasons_survive_every_kind_of_update(held, model):
    edited = stored()
    edited["findings"]["income|missing"]["reason"] = "Café’s form requires it"  # noqa: RUF001
    SNAPSHOT.write_bytes(json.dumps(edited, indent=4).replace("\n", "\r\n").encode("utf-8-sig"))
    assert "form requires it" in said(held(weakened(model, "income", 0.6)))
    for options in ({"seed": 3}, {"columns": "age"}, {"mechanisms": "mcar"}, {"metric": "f1"}, {}):
        held(update_snapshot=True, **options)
        assert stored()["findings"]["income|missing"]["reason"].endswith("form requires it"), options


def test_a_narrower_run_neither_calls_the_rest_gone_nor_drops_it(held):
    before = stored()
    report = held(columns="age")
    assert report.verdict == "pass" and not changes(report) and "did not score the accepted" in said(report)
    held(columns="age", update_snapshot=True)
    assert stored() == before


def test_an_update_says_what_it_accepts_and_which_reason_it_drops(held, model):
    text = said(held(weakened(model, "plan", 0.6), update_snapshot=True))
    assert "They are plan|missing (new)." in text and "as before" not in text
    SNAPSHOT.write_text(SNAPSHOT.read_text("utf-8").replace('"reason": null', '"reason": "Rare"'), "utf-8")
    assert 'drops plan|missing. Note The reason for plan|missing was "Rare"' in said(
        held(update_snapshot=True)
    )


def test_a_failure_that_other_options_may_explain_names_them(held):
    assert "The audits differ in budget" in said(held(budget=0.001))


def test_a_system_that_starts_to_drop_clean_rows_fails(held, model):
    def choosy(frame):
        kept = frame[~(frame["age"] < 40)]
        return pd.Series(model.predict(kept), kept.index) if len(kept) else pd.Series([], dtype=object)

    report = held(choosy, columns="income")
    assert report.verdict == "fail" and "of the clean rows, and did for 100%" in said(report)
    held(choosy, columns="income", update_snapshot=True)
    assert held(choosy, customers(3000, 8), columns="income").verdict == "pass"


def test_the_baseline_has_a_tolerance_of_its_own(held, model):
    def blunted(share):
        return lambda frame: np.where(
            frame["age"].fillna(0) * 1e4 % 1 > 1 - share, "no", model.predict(frame)
        )

    assert held(blunted(0.03)).verdict == held(blunted(0.3), baseline_tolerance="40%").verdict == "pass"
    for report in (held(blunted(0.3)), held(blunted(0.03), baseline_tolerance=0)):
        assert report.verdict == "fail" and "The baseline MCC went from" in said(report)
    assert held(baseline_tolerance=0).verdict == "pass"


def test_a_baseline_error_that_falls_is_no_regression():
    frame = pd.DataFrame({"x": np.arange(1.0, 501), "y": np.arange(1.0, 501)})
    options = GRID | {"target": "y", "metric": "mae", "corruptions": ["sentinel=-999"], "budget": 1e6}
    dqtest.audit(lambda rows: rows["x"] + 2, frame, **options, update_snapshot=True)
    verdicts = [dqtest.audit(lambda rows, by=by: rows["x"] + by, frame, **options).verdict for by in (1, 3)]
    assert verdicts == ["pass", "fail"]


def test_too_few_rows_to_see_a_regression_are_not_a_pass(held, rows):
    assert held(data=rows[:40]).verdict == "inconclusive"


def test_a_snapshot_does_not_waive_a_limit(held):
    assert held(at_most={"nr": 1.01}).verdict == "fail"


def test_an_absent_snapshot_is_red_and_is_not_created(files, dqtest_command):
    code, _, err = dqtest_command("audit", *files, "--snapshot", "snap.json")
    assert code == 2 and "--update-snapshot" in err and not SNAPSHOT.exists()
    assert "Name its file" in dqtest_command("audit", *files, "--update-snapshot")[2]


@pytest.mark.parametrize(
    ("options", "says"),
    [({"metric": "f1"}, "was in MCC, and is in F1"), ({"gate_rate": 0.05}, "gate rate was 10%")],
)
def test_an_audit_that_measures_something_else_is_refused(held, model, rows, options, says):
    assert says in refusal(model, rows, **GRID | options)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"reason"', '"reasons"', "damaged at findings"),
        ('"loss": ', '"loss": NaN, "x": ', "NaN is not a number"),
        ('"rows"', '<<<<<<< HEAD\n"rows"', "line 11"),
        ('"rows"', '"rows": 1, "rows"', "'rows' is there twice"),
        ('"snapshot_version": 2', '"snapshot_version": 3', "Upgrade dqtest"),
        ('"snapshot_version"', '"format_version"', "not a dqtest snapshot"),
        ("|mcar|0.1", "|mcar|x", "not a scenario's id"),
    ],
)
def test_a_damaged_snapshot_is_refused_and_never_overwritten(held, model, rows, old, new, says):
    SNAPSHOT.write_text(damaged := SNAPSHOT.read_text("utf-8").replace(old, new), "utf-8")
    assert says in refusal(model, rows, **GRID, update_snapshot=True)
    assert SNAPSHOT.read_text("utf-8") == damaged
