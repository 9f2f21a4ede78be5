"""No output holds a personal value. All those here are made up."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import QUICK, refusal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor

import dqtest
from dqtest.privacy import error_text

OPTIONS = QUICK | {"target": "y", "held_out": True, "rates": [0.1]}
NAMES = np.array(
    [f"Zyx{first}{second} Qwv" for first in "abcdefghijklmnopqrst" for second in "abcdefghijklmnopqrst"]
)
SECRET = re.compile(r"(?i)zyx|qwv|8675309")


def people(rows=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "contact": rng.choice(["phone", "post"], rows)})
    return frame.assign(y=frame["x"] + 0.7 * (frame["contact"] == "post") + rng.normal(0, 0.2, rows))


def everything_written(report):
    report.save("out")
    return str(report) + "".join(path.read_text("utf-8") for path in Path("out").iterdir())


def encoded(encoder, model, frame):
    steps = make_column_transformer((encoder, ["contact"]), remainder=SimpleImputer())
    return make_pipeline(steps, model).fit(frame[["x", "contact"]], frame["y"])


def from_a_table_in_the_function(name):
    table = {0: "Zyxaa Qwv"}
    raise ValueError(f"No income for {table[0]}")


def raising(error):
    raise error


RAISERS = {
    "lookup": (lambda name: raising(ValueError(f"No income for {name}")), "ValueError: No income for …"),
    "table": (from_a_table_in_the_function, "ValueError: No income for …"),
    "key": (lambda name: {}[name], "KeyError: …"),
    "float": (float, "ValueError: could not convert string to float: …"),
    "lower case": (lambda name: raising(OSError(name.lower())), "OSError: …"),
    "number": (lambda _: raising(ValueError(8675308 + len("a"))), "ValueError: …"),
    "index": (lambda name: pd.Series([1]).loc[[name]], None),
}


@pytest.mark.parametrize("name", RAISERS)
def test_an_error_keeps_only_what_is_code(name):
    raiser, reason = RAISERS[name]

    def model(rows):
        if rows["x"].hasnans:
            raiser(str(rows.index[0]))
        return rows["x"]

    report = dqtest.audit(model, people().set_index(pd.Index(NAMES)), columns="x", **OPTIONS)
    assert report.scenarios[0].outcome == "crash" and reason in (None, report.scenarios[0].reason)
    assert not SECRET.search(everything_written(report))


@given(st.text(min_size=0, max_size=20), st.text(min_size=0, max_size=20))
def test_nothing_around_a_name_lets_it_through(before, after):
    assert not SECRET.search(error_text(ValueError(before + NAMES[0] + after), ["x"]))


def test_a_column_that_the_code_asks_for_is_named():
    assert "KeyError: 'salary'" in refusal(lambda rows: rows["salary"], people(), **OPTIONS)


def test_debug_shows_the_rest_on_the_screen_alone(dqtest_command):
    frame = people()
    joblib.dump(encoded(OneHotEncoder(), Ridge(), frame), "model.pkl")
    frame.assign(contact=frame["contact"].mask(frame.index == 3, NAMES[7])).to_csv("data.csv", index=False)
    hidden, shown = (dqtest_command("audit", "model.pkl", "data.csv", *flag) for flag in ([], ["--debug"]))
    assert hidden[0] == 2 and not SECRET.search(hidden[1] + hidden[2])
    assert f"debug: ValueError: Found unknown categories ['{NAMES[7]}']" in shown[2]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.assign(x=rows["x"].astype(object).mask(rows.index == 5, NAMES[0])),
        lambda rows: rows.assign(y=rows["y"].astype(object).mask(rows.index == 5, NAMES[0])),
        lambda rows: rows.assign(y=NAMES),
        lambda rows: rows.assign(contact=NAMES),
    ],
)
def test_a_refusal_quotes_no_person(spoil):
    spoil(people()).to_csv("data.csv", index=False)
    said = refusal(encoded(OneHotEncoder(handle_unknown="ignore"), Ridge(), people()), "data.csv", **OPTIONS)
    assert not SECRET.search(said)


def test_a_schema_s_error_quotes_no_person():
    schema = pa.DataFrameSchema({"who": pa.Column(checks=pa.Check(lambda values: values.astype(float) > 0))})
    said = refusal(lambda rows: rows["x"], people().assign(who=NAMES), schema=schema, **OPTIONS)
    assert "ValueError" in said and not SECRET.search(said)


def test_a_guard_leaves_out_a_stray_category_and_still_stops_new_ones():
    frame = people(1200)
    training = frame.assign(contact=frame["contact"].mask(frame.index == 0, NAMES[0]))
    report = dqtest.guard(
        encoded(OneHotEncoder(), Ridge(), training), training, **OPTIONS | {"corruptions": "unseen_level"}
    )
    assert not SECRET.search(everything_written(report))
    with pytest.raises(pa.errors.SchemaError, match="unknown_level"):
        report.schema.validate(frame.assign(contact=frame["contact"].mask(frame.index % 10 == 0, "fax")))


@pytest.mark.parametrize(
    "values", [[f"zyx.{each}@example.com" for each in range(8)], 86753090 + np.arange(8), NAMES[:8]]
)
def test_routing_and_groups_name_no_person(values):
    frame, owner = people(), np.arange(400) % 8
    frame = frame.assign(contact=np.array(values)[owner], y=frame["x"] + owner)
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    model = encoded(encoder, DecisionTreeRegressor(max_depth=5), frame)
    report = dqtest.audit(model, frame, group="contact", **OPTIONS)
    assert "(group 8)" in report.result.groups and not SECRET.search(everything_written(report))


def test_a_frequent_category_is_named():
    frame = people()
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    report = dqtest.audit(
        encoded(encoder, DecisionTreeRegressor(max_depth=4), frame), frame, group="contact", **OPTIONS
    )
    assert list(report.result.groups) == ["phone", "post"] and report.routing[1].like == "phone"


def test_what_the_model_prints_is_shown_only_with_debug(dqtest_command):
    code = f"import logging, sys\ndef predict(rows):\n    print({str(NAMES[0])!r}, file=sys.stderr)\n"
    Path("chatty.py").write_text(
        code + f"    logging.error({str(NAMES[1])!r})\n    return rows['x'].fillna(0)\n"
    )
    people().to_csv("data.csv", index=False)
    command = [
        "audit",
        "chatty.py:predict",
        "data.csv",
        "--target",
        "y",
        "--corruptions",
        "zero",
        "--no-mlflow",
    ]
    hidden, shown = ("".join(dqtest_command(*command, *flag)[1:]) for flag in ([], ["--debug"]))
    assert "Baseline" in hidden and not SECRET.search(hidden) and NAMES[0] in shown
