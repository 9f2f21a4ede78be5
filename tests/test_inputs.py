"""Models, files and options: what is accepted, and what the refusals say."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, QUICK, customers, numbers_of, sturdy_pipeline
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef

import dqtest


def test_every_form_of_a_model_gives_one_result(model, frame, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("model.pkl").write_bytes(pickle.dumps(model))
    joblib.dump(model, "model.joblib", compress=3)
    Path("serving.py").write_text("import joblib\nmodel = joblib.load('model.pkl')\n")
    forms = ["model.pkl", Path("model.joblib"), "serving:model", "serving.py:model", model.predict]
    forms.append(lambda rows: model.predict(rows[INPUTS]).reshape(-1, 1))
    forms.append(lambda rows: model.predict_proba(rows[INPUTS])[:, 1])
    expected = numbers_of(model, frame)
    for form in forms:
        assert numbers_of(form, frame) == expected, form


def test_the_target_is_the_one_column_that_the_model_does_not_use(model, frame):
    assert dqtest.audit(model, frame, **QUICK).to_dict()["target"] == "churned"
    frame["id"] = range(len(frame))
    with pytest.raises(dqtest.DqtestError, match=r"(?s)churned and id.*--target"):
        dqtest.audit(model, frame, **QUICK)
    assert dqtest.audit(model, frame, drop="id", **QUICK).to_dict()["target"] == "churned"


def test_columns_named_by_number(frame):
    inputs = frame[["income", "visits"]].set_axis([0, 1], axis=1)
    model = LogisticRegression().fit(inputs, frame["churned"])
    inputs[2] = frame["churned"]
    report = dqtest.audit(model, inputs, time=0, **QUICK)
    assert report.baseline["mcc"] == pytest.approx(
        matthews_corrcoef(inputs[2], model.predict(inputs[[0, 1]]))
    )


def test_rows_without_a_label_are_left_out_and_counted(model, frame):
    gappy = frame.assign(churned=frame["churned"].mask(frame.index < 50))
    assert numbers_of(model, gappy) == numbers_of(model, frame[50:])
    assert "left out: 50" in str(dqtest.audit(model, gappy, **QUICK))


@pytest.mark.parametrize("spelling", [bool, int, float, str])
def test_labels_match_across_types(spelling):
    frame = pd.DataFrame({"x": range(100)})
    frame["y"] = (frame["x"] > 70).map(spelling)
    assert dqtest.audit(lambda rows: (rows["x"] > 70).astype(int), frame, **QUICK).baseline["mcc"] == 1


def test_the_positive_label_can_be_chosen(model, frame):
    usual, other = (dqtest.audit(model, frame, positive_label=each, **QUICK) for each in (None, "no"))
    assert usual.scenarios[-1].flagged_shift == pytest.approx(-other.scenarios[-1].flagged_shift)
    assert usual.baseline["f1"] < other.baseline["f1"]


def rewrite(change, **to_csv):
    return lambda: change(customers(600)).to_csv("data.csv", index=False, **to_csv)


def replace_model(model):
    return lambda: joblib.dump(model, "model.pkl")


def write(name, text):
    return lambda: Path(name).write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (Path("data.csv").unlink, "no data file"),
        (Path("model.pkl").unlink, "no model file"),
        (write("model.pkl", "a,b\n1,2"), "not a model file"),
        (write("model.pkl", "cnowhere\nStep\n."), "cannot be imported"),
        (replace_model({"model": 1}), "a dict, which cannot predict"),
        (replace_model(sturdy_pipeline()), "not fitted"),
        (
            replace_model(DummyClassifier().fit(customers(50)[INPUTS], ["no"] * 49 + ["yes"])),
            "than a constant",
        ),
        (write("data.csv", ""), "is empty"),
        (write("data.csv", "income,visits,age,plan,churned\n"), "has 0 rows"),
        (rewrite(lambda frame: frame, encoding="cp1252"), "UTF-8"),
        (rewrite(lambda frame: frame.rename(columns={"income": "incomes"})), "'incomes' where the model"),
        (rewrite(lambda frame: frame.drop(columns="age")), "lacks the model's input age"),
        (rewrite(lambda frame: frame.assign(churned="no")), "only one value"),
        (rewrite(lambda frame: frame.assign(churned=frame["churned"] + "pe")), "answers in 'no' and 'yes'"),
        (
            rewrite(lambda frame: frame.assign(churned=frame["churned"].map({"yes": "no", "no": "yes"}))),
            "constant",
        ),
        (rewrite(lambda frame: frame.assign(income="high")), "fails on the data as given"),
        (write("dqtest-report", "a file"), "not a folder"),
    ],
)
def test_bad_input_is_refused_with_cause_and_fix(files, dqtest_command, spoil, message):
    spoil()
    code, out, err = dqtest_command("audit", *files)
    assert (code, out) == (2, "")
    assert message in err and len(err.splitlines()) == 2
    assert not Path("dqtest-report/report.json").exists() and not Path("dqtest-runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target churn", "Did you mean 'churned'?"),
        ("--columns incme", "Did you mean 'income'?"),
        ("--corruptions mising", "Did you mean 'missing'?"),
        ("--corruptions unit_scale=big", "unit_scale=100"),
        ("--corruptions faults.py:nothing", "Could not load"),
        ("--corruptions epoch", "nothing to gate"),
        ("--mechanisms nmar", "Did you mean"),
        ("--metric r2", "regression metric"),
        ("--metric recall_at_k", "recall_at_k=100"),
        ("--rates 10", "such as 0.1 or 10%"),
        ("--rates nan", "--rates cannot be"),
        ("--rates ,", "--rates is empty"),
        ("--repeats 1000000", "from 1 to 1000"),
        ("--budget 0", "above 0"),
        ("--jobs 0", "--jobs cannot be"),
        ("--group income", "1 to 50"),
        ("--time plan", "neither numbers nor dates"),
        ("--positive-label maybe", "no class named"),
        ("--task regression", "not numbers"),
        ("--buget 0.1", "Did you mean --budget?"),
    ],
)
def test_bad_options_are_refused_with_cause_and_fix(files, dqtest_command, arguments, message):
    code, out, err = dqtest_command("audit", *files, *arguments.split())
    assert code == 2 and "Audited" not in out and message in err and len(err.splitlines()) == 2


def test_the_api_refuses_what_it_does_not_know(model, frame):
    with pytest.raises(dqtest.DqtestError, match="Did you mean 'rates'"):
        dqtest.audit(model, frame, rate=0.1)
    with pytest.raises(dqtest.DqtestError, match="pandas, Polars or Arrow"):
        dqtest.audit(model, np.zeros((20, 2)))
    with pytest.raises(dqtest.DqtestError, match="More than one column is named age"):
        dqtest.audit(model, frame[[*frame.columns, "age"]])
