"""Labels that were encoded outside the model, noise, and rows that the model was trained on."""

import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, QUICK, as_csv, baseline_of, customers, fitted, inferred, refusal, sturdy_pipeline
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import matthews_corrcoef

import dqtest


@pytest.fixture(scope="module")
def coded():
    """A model that answers 0 to 3, rows with those codes, and its own MCC."""
    model, frame = fitted(sturdy_pipeline(), "tier"), customers(600, target="tier")
    return model, frame, pytest.approx(matthews_corrcoef(frame["tier"], model.predict(frame)))


def relabelled(frame, labels):
    return as_csv(frame.assign(tier=frame["tier"].map(dict(enumerate(labels)))))


@pytest.mark.parametrize(
    "labels",
    [list("abcd"), [1, 2, 3, 4], [2, 10, 30, 100], ["High", "Low", "None", "Top"], ["<=5", ">5", "a b", "z"]],
)
@pytest.mark.parametrize("form", ["model", "labels", "probabilities"])
def test_codes_stand_for_the_labels_in_sorted_order(coded, labels, form):
    model, frame, expected = coded
    system = {
        "model": model,
        "labels": lambda rows: model.predict(rows),
        "probabilities": lambda rows: model.predict_proba(rows),
    }[form]
    assert baseline_of(system, relabelled(frame, labels)) == expected
    assert f"sorted order: 0={labels[0]}, 1={labels[1]}" in inferred(system, "data.csv")


def test_a_file_of_codes_for_a_model_of_names(model, frame):
    assert baseline_of(model, frame.assign(churned=(frame["churned"] == "yes") + 1)) == baseline_of(
        model, frame
    )


@pytest.mark.parametrize("labels", [["low", "fair", "good", "top"], ["a", "b", "d", "c"], [0, 1, 3, 2]])
def test_another_order_is_never_guessed_nor_scored_wrongly(coded, labels):
    model, frame, expected = coded
    assert "--label-map" in refusal(model, relabelled(frame, labels))
    stated = ",".join(f"{code}={label}" for code, label in enumerate(labels))
    assert baseline_of(model, "data.csv", label_map=stated) == expected
    assert baseline_of(model, "data.csv", label_map=dict(enumerate(labels))) == expected


@pytest.mark.parametrize("labels", [list("abcd"), [1, 2, 3, 4]])
def test_counts_that_disagree_need_a_map(coded, labels):
    model, frame, _ = coded
    rows = frame.query("tier != 3")
    assert "--label-map" in refusal(model, relabelled(rows, labels))
    expected = matthews_corrcoef(rows["tier"], model.predict(rows))
    assert baseline_of(model, "data.csv", label_map=dict(enumerate(labels))) == pytest.approx(expected)


def test_rare_classes_in_another_order_are_noticed():
    frame = pd.DataFrame({"x": np.repeat([0, 1, 2], [920, 50, 30])})
    frame["y"] = frame["x"].map({0: "benign", 1: "suspicious", 2: "fraud"})
    assert "--label-map" in refusal(lambda rows: rows["x"], frame)


def test_two_classes_the_wrong_way_round(frame):
    def system(rows):
        return (rows["income"] > 55).astype(int)

    frame["churned"] = frame["churned"].map({"yes": "left", "no": "stayed"})
    assert "--label-map" in refusal(system, frame, target="churned")
    assert baseline_of(system, frame, target="churned", label_map="1=left,0=stayed") > 0.4


def test_a_map_with_a_slip_is_refused(coded):
    model, frame, _ = coded
    relabelled(frame, list("abcd"))
    assert "ANSWER=LABEL" in refusal(model, "data.csv", label_map="a=0,b=1,c=2,d=3")
    assert "no answer for 'd'" in refusal(model, "data.csv", label_map="0=a,1=b,2=c,3=e")


def test_labels_that_are_gap_words(model, frame):
    gappy = frame.assign(churned=frame["churned"].mask(frame.index < 50))
    assert baseline_of(model, as_csv(gappy, na_rep="NA")) == baseline_of(model, frame[50:])
    named = frame.assign(churned=frame["churned"].replace("no", "None"))
    other = sturdy_pipeline().fit(named[INPUTS], named["churned"])
    assert baseline_of(other, as_csv(named)) == baseline_of(other, named)


def noisy(size):
    rng = np.random.default_rng(0)
    return lambda rows: 50 + rows["income"].fillna(50) + rng.normal(0, size, len(rows))


def test_noise_is_measured_and_stops_the_audit_when_it_would_pass_for_harm():
    frame = customers(400, target="spend")[["income"]]
    report = dqtest.audit(noisy(0.5), frame, labels=False, **QUICK)
    # Two calls differ by twice the noise's variance.
    assert f"R² moves by {2 * 0.25 / frame['income'].var():.1%}"[:-1] in inferred(
        noisy(0.5), frame, labels=False
    )
    assert {each.engine for each in report.scenarios} == {"direct"}
    assert "over half the budget" in refusal(noisy(4), frame, labels=False)
    assert "do not repeat" in inferred(noisy(4), frame, labels=False, allow="noise")


def test_noise_hides_the_target():
    assert "--target" in refusal(noisy(0.5), customers(100, target="spend"))


def test_a_steady_system_is_not_called_noisy(model, frame):
    assert "repeat" not in inferred(model, frame) + inferred(lambda rows: model.predict(rows), frame)


@pytest.fixture(scope="module", params=["churned", "tier", "spend"])
def forest(request):
    """A forest, its training rows and held-out ones."""
    target, frame = request.param, customers(2000, target=request.param)
    kind = RandomForestRegressor if target == "spend" else RandomForestClassifier
    train, test = frame[:1400], frame[1400:]
    return sturdy_pipeline(kind(30, random_state=0)).fit(train[INPUTS], train[target]), train, test


HARMLESS = QUICK | {"columns": "age", "budget": 0.2, "rates": [0.1]}


def test_a_forest_on_its_own_training_rows_does_not_pass(forest):
    model, train, test = forest
    whole = pd.concat([train, test])
    suspected = dqtest.audit(model, whole, **HARMLESS)
    assert suspected.verdict == "inconclusive" and "--train" in suspected.to_dict()["reason"]
    assert dqtest.audit(model, whole, held_out=True, **HARMLESS).verdict == "pass"
    assert dqtest.audit(model, test, **HARMLESS).verdict == "pass"


@pytest.mark.parametrize(
    "save",
    [
        lambda train: train,
        lambda train: as_csv(train.iloc[::-1, ::-1].rename(columns=str.upper), "t.csv", sep=";", decimal=","),
        lambda train: (
            train[INPUTS].astype({"income": "float32", "plan": "category"}).to_parquet("t.pq") or "t.pq"
        ),
    ],
)
def test_training_rows_are_left_out_and_counted(forest, save):
    model, train, test = forest
    report = dqtest.audit(model, as_csv(pd.concat([train, test])), train=save(train), **HARMLESS)
    assert report.scenarios == dqtest.audit(model, test, **HARMLESS).scenarios and report.verdict == "pass"
    assert "also in --train are left out: 1,400" in str(report)
    assert len(str(report.to_dict()["options"]["train"])) < 20


def test_the_training_file_itself_leaves_nothing(forest):
    model, train, _ = forest
    assert "1,400 of the 1,400 rows are in --train" in refusal(model, train, train=train)
    assert "lacks the model's input age" in refusal(model, train, train=train.drop(columns="age"))


def test_rows_that_repeat_by_nature_are_left_out_once_for_each_training_row():
    frame = pd.DataFrame({"x": np.arange(1000) % 4}).eval("y = x > 1")
    report = dqtest.audit(lambda rows: rows["x"] > 1, frame, train=frame[:700], **QUICK)
    assert report.to_dict()["rows"] == 300


@pytest.mark.parametrize("digits", ["%.2f", "%.4g"])
@pytest.mark.parametrize("rounded", ["data.csv", "train.csv"])
def test_training_rows_match_though_one_file_has_fewer_digits(model, frame, digits, rounded):
    frame = frame.assign(income=frame["income"] + np.sin(np.arange(len(frame))) / 7)
    for name, rows in {"data.csv": frame, "train.csv": frame[:250]}.items():
        rows.to_csv(name, index=False, float_format=digits if name == rounded else None)
    assert dqtest.audit(model, "data.csv", train="train.csv", **QUICK).result.rows == len(frame) - 250
