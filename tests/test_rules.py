"""Budgets per column and corruption, limits, the outcomes that fail, and exclusions."""

import json
from pathlib import Path

import pytest
from samples import INPUTS, QUICK, customers, refusal, scenario
from sklearn.metrics import accuracy_score, matthews_corrcoef

import dqtest

OPTIONS = QUICK | {"rates": [0.1], "held_out": True}
INCOME = "income|missing|mcar|0.1"


@pytest.fixture(scope="module")
def rows():
    return customers(4000)


def audit(model, rows, **options):
    return dqtest.audit(model, rows, **OPTIONS | options)


def test_a_column_s_budget_decides_its_outcome_and_breaking_rate_as_the_common_one_would(model, rows):
    def about_income(report):
        finding = next(each for each in report.findings if each.columns == ["income"])
        return scenario(report, INCOME).outcome, finding.breaking_rate

    own, usual = (
        audit(model, rows, column_budgets={"INCOME": "1%"}, budget=0.5),
        audit(model, rows, budget=0.01),
    )
    assert about_income(own) == about_income(usual) and own.verdict == "fail"
    assert [each.columns for each in own.findings if each.outcome == "silent"] == [["income"]]


def test_which_budget_applies(model, rows):
    report = audit(
        model,
        rows,
        corruptions=["missing", "unit_scale", "swapped"],
        column_budgets={"income": 0.3},
        corruption_budgets={"unit_scale": 0.2, "unit_scale=1e2": 0.25},
    )
    budgets = {each.id.removesuffix("|mcar|0.1"): each.budget for each in report.scenarios}
    assert (
        budgets.items()
        >= {
            "age|missing": 0.05,
            "age|unit_scale=0.01": 0.2,
            "age|unit_scale=100": 0.25,
            "income|unit_scale=100": 0.3,
            "income+visits|swapped": 0.3,
        }.items()
    )


def test_limits_hold_the_numbers_that_scikit_learn_gives(model, rows):
    clean, blank = (model.predict(each[INPUTS]) for each in (rows, rows.assign(income=float("nan"))))
    mcc = matthews_corrcoef(rows["churned"], blank)
    nr = (1 - accuracy_score(rows["churned"], blank)) / (1 - accuracy_score(rows["churned"], clean))

    def verdict(**limits):
        return audit(model, rows, columns="income", gate_rate=1, budget=10, **limits).verdict

    assert [verdict(at_least={"mcc": mcc + step}) for step in (-1e-6, 1e-6)] == ["pass", "fail"]
    assert [verdict(at_most={"NR": nr + step}) for step in (1e-6, -1e-6)] == ["pass", "fail"]


def test_a_broken_limit_is_shown_though_the_loss_is_within_the_budget(model, rows):
    report = audit(model, rows, budget=0.5, at_most={"nr": 1.1})
    assert report.verdict == "fail" and scenario(report, INCOME).outcome == "tolerated"
    assert "and must be at most 1.1" in " ".join(str(report).split())


def test_a_limit_that_the_baseline_breaks_is_not_blamed_on_the_faults(model, rows):
    report = audit(model, rows, budget=0.5, at_least={"mcc": 0.99})
    assert report.verdict == "fail" and report.result.reason.startswith("At the baseline, MCC is 0.")
    assert not any(each.breach for each in report.scenarios)


@pytest.mark.parametrize(
    ("fail_on", "verdict"), [(["crash"], "fail"), (["silent", "rows_lost"], "pass"), (None, "fail")]
)
def test_only_the_chosen_outcomes_fail(model, rows, fail_on, verdict):
    def strict(frame):
        return model.predict(frame.astype({"visits": int}))

    assert audit(strict, rows, target="churned", columns="visits", fail_on=fail_on).verdict == verdict


def test_an_excluded_fault_is_reported_with_its_reason_and_does_not_gate(model, rows, files, dqtest_command):
    rows.to_csv("data.csv", index=False)
    flags = [
        "audit",
        *files,
        "--corruptions=missing",
        "--columns=income,visits,age",
        "--held-out",
        "--no-mlflow",
    ]
    assert dqtest_command(*flags)[0] == 1
    rules = [
        "--exclude",
        "column=Income,reason=Required, and checked",
        "--exclude",
        "column=visits,reason=Ditto",
    ]
    code, out, _ = dqtest_command(*flags, *rules)
    saved = json.loads(Path("dqtest-report/report.json").read_text("utf-8"))
    income = [each for each in saved["scenarios"] if each["columns"] == ["income"]]
    assert (
        code == 0 and "Required, and checked" in out and any(each["outcome"] == "silent" for each in income)
    )
    assert {(each["gate"], each["excluded"]) for each in income} == {(None, "Required, and checked")}


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"column_budgets": {"incme": 0.1}}, "Did you mean 'income'"),
        ({"column_budgets": {"income": 0}}, "share above 0"),
        ({"corruption_budgets": {"mising": 0.1}}, "Did you mean 'missing'"),
        ({"at_least": {"mmc": 0.1}}, "Did you mean 'mcc'"),
        ({"at_least": {"roc_auc": 0.5}}, "--metric roc_auc"),
        ({"at_most": {"nr": 2}, "labels": False, "drop": "churned"}, "NR, which is undefined"),
        ({"exclude": {"column": "age"}}, "and a reason"),
        ({"exclude": {"reason": "all of it"}}, "Give one column"),
        ({"exclude": {"colum": "age", "reason": "x"}}, "Did you mean 'column'"),
        ({"exclude": {"mechanism": "mcr", "reason": "x"}}, "Did you mean 'mcar'"),
        ({"exclude": {"corruption": "missing", "reason": "x"}}, "nothing to gate"),
        ({"fail_on": []}, "--fail-on is empty"),
    ],
)
def test_a_rule_that_could_never_apply_is_refused(model, frame, options, says):
    assert says in refusal(model, frame, **options)


def test_scattered_gaps_spare_an_excluded_column_and_still_gate(model, rows):
    report = audit(model, rows, corruptions="scattered_gaps", exclude={"column": "age", "reason": "Required"})
    assert report.verdict == "fail" and not any("age" in each.columns for each in report.scenarios)
