import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from samples import INPUTS, QUICK, customers, fitted, scenario
from simulation import audit_sample, true_losses
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import dqtest


def redundant(rows, seed):
    """Four readings of one quantity, so that a good model can do without any one of them."""
    rng = np.random.default_rng(seed)
    level = rng.normal(50, 10, rows)
    readings = pd.DataFrame({name: level + rng.normal(0, 4, rows) for name in "abcd"})
    return readings, pd.Series(level > 52, name="y")


def on_redundant(model, **options):
    model.fit(*redundant(3000, seed=1))
    return dqtest.audit(model, pd.concat(redundant(3000, seed=2), axis=1), **options)


def test_a_sturdy_pipeline_passes_the_default_audit():
    report = on_redundant(make_pipeline(SimpleImputer(), LogisticRegression()))
    assert report.verdict == "pass"
    report.assert_passed()
    # Every model can be hurt by something: that is exposure.
    assert "unit_scale" in {each.corruption for each in report.findings if each.outcome == "silent"}


def test_a_fragile_pipeline_fails_the_default_audit():
    report = on_redundant(
        make_pipeline(SimpleImputer(strategy="constant", fill_value=0), LogisticRegression())
    )
    assert report.verdict == "fail"
    with pytest.raises(AssertionError, match="silently cost"):
        report.assert_passed()


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"gate": "all"}, "fail"),
        ({"corruptions": "sentinel"}, "fail"),
        ({"corruptions": "sentinel", "gate_rate": 0.005}, "pass"),
        ({"corruptions": "sentinel", "budget": 0.5}, "pass"),
        ({"corruptions": "missing", "mechanisms": "worst_case"}, "pass"),
        ({"corruptions": "missing", "mechanisms": "worst_case", "gate": "worst_case"}, "fail"),
    ],
)
def test_what_gates(options, verdict):
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    assert on_redundant(model, **{"mechanisms": "mcar"} | options).verdict == verdict


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.slow
def test_faults_under_half_the_budget_rarely_fail_on_500_rows(task):
    options = {"corruptions": "missing,stale,noise", "columns": "b", "driver": "c", "rates": [0.05, 0.1]}
    options["mechanisms"] = "mcar,mar,mnar,mnar_tails,burst"
    budget = 2.01 * true_losses(task, **options).max()
    verdicts = [audit_sample(task, 500, seed, budget=budget, **options).verdict for seed in range(100)]
    assert verdicts.count("fail") <= 5


def test_faults_at_twice_the_budget_mostly_fail_on_500_rows():
    options = {"corruptions": "missing", "columns": "a", "mechanisms": "mcar,mnar", "rates": [0.1]}
    budget = true_losses("classification", **options).max() / 2
    verdicts = [
        audit_sample("classification", 500, seed, budget=budget, **options).verdict for seed in range(40)
    ]
    assert verdicts.count("fail") >= 36 and "pass" not in verdicts


def test_an_unlabelled_rare_positive_model_that_stops_flagging_fails():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"amount": rng.lognormal(size=3000), "hour": rng.integers(0, 24, 3000)})
    model = make_pipeline(SimpleImputer(), HistGradientBoostingClassifier(max_iter=30))
    model.fit(inputs, inputs["amount"] > inputs["amount"].quantile(0.98))
    report = dqtest.audit(model, inputs, mechanisms="mcar", rates=[1])
    outage = scenario(report, "amount|missing|mcar|1")
    assert (report.verdict, outage.verdict, outage.loss) == ("fail", "fail", 1)
    assert outage.flip_rate == pytest.approx(-outage.flagged_shift) == pytest.approx(0.02, abs=0.004)


def test_too_few_rows_are_inconclusive_and_the_rows_it_asks_for_decide():
    options = {"corruptions": "missing", "columns": "b", "mechanisms": "mcar", "rates": [0.1], "budget": 0.02}
    small = audit_sample("classification", 60, 0, **options)
    needed = small.to_dict()["rows_needed"]
    assert small.verdict == "inconclusive" and f"About {needed:,} rows" in str(small)
    assert audit_sample("classification", 3 * needed, 0, **options).verdict != "inconclusive"


def test_a_crash_on_an_unseen_level_fails(frame):
    prepare = make_column_transformer((OneHotEncoder(), ["plan"]), (SimpleImputer(), ["income", "visits"]))
    model = fitted(make_pipeline(prepare, LogisticRegression()))
    report = dqtest.audit(model, frame, columns="plan", mechanisms="mcar")
    struck = scenario(report, "plan|unseen_level|mcar|0.01")
    assert (struck.outcome, struck.verdict, struck.loss) == ("crash", "fail", None)
    assert struck.reason.startswith("ValueError: Found unknown categories")


def test_nan_predictions_are_a_crash():
    report = dqtest.audit(lambda rows: rows["income"] * 2, customers(100)[["income"]], **QUICK)
    assert {each.outcome for each in report.scenarios} == {"crash"} and report.verdict == "fail"


@pytest.mark.parametrize(("least", "outcome"), [(0.95, "rows_lost"), (0.9, "tolerated")])
def test_dropping_rows_is_held_to_the_coverage(model, frame, least, outcome):
    def system(rows):
        rows = rows.dropna(subset="income")
        return pd.Series(model.predict(rows) if len(rows) else [], index=rows.index)

    report = dqtest.audit(system, frame, target="churned", columns="income", min_coverage=least, **QUICK)
    assert scenario(report, "income|missing|mcar|0.1").outcome == outcome
    assert scenario(report, "income|missing|mcar|1").outcome == "rows_lost"
    assert (report.verdict == "fail") is (outcome == "rows_lost")


class BadBatch(ValueError):
    pass


def refuse_gaps(rows):
    if rows["income"].isna().any():
        raise BadBatch
    return rows


@pytest.mark.parametrize(
    ("check", "expected_errors", "outcome"),
    [
        (pa.DataFrameSchema({"income": pa.Column(float)}).validate, [], "caught"),
        (refuse_gaps, [BadBatch], "caught"),
        (refuse_gaps, "BadBatch", "caught"),
        (refuse_gaps, "KeyError", "crash"),
    ],
)
def test_a_refusal_on_purpose_is_caught(model, frame, check, expected_errors, outcome):
    options = {"target": "churned", "columns": "income", "expected_errors": expected_errors}
    report = dqtest.audit(lambda rows: model.predict(check(rows)), frame, **options, **QUICK)
    assert {each.outcome for each in report.scenarios} == {outcome}
    assert report.verdict == ("pass" if outcome == "caught" else "fail")


def test_a_validator_that_lets_some_draws_through_has_not_caught_the_fault(model, frame):
    def system(rows):
        if pd.isna(rows["income"].iloc[0]):
            raise BadBatch
        return model.predict(rows)

    options = QUICK | {"repeats": 10, "columns": "income", "expected_errors": "BadBatch"}
    struck = scenario(dqtest.audit(system, frame, target="churned", **options), "income|missing|mcar|0.5")
    assert struck.outcome == "silent" and 0 < struck.refused < 1


def test_a_system_that_takes_columns_by_position_fails_on_reordering(frame):
    numbers = INPUTS[:2]
    model = LogisticRegression().fit(frame[numbers].to_numpy(), frame["churned"])
    report = dqtest.audit(model, frame[[*numbers, "churned"]], corruptions="columns_reordered")
    assert (report.findings[0].outcome, report.verdict) == ("silent", "fail")
