"""Cells are read through the model's eyes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import as_csv, baseline_of, inferred, refusal
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

import dqtest
from dqtest.table.cells import numbers


def with_levels(levels, rows=300):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, len(levels), rows)
    inputs = pd.DataFrame({"level": pd.Series(levels).take(codes).tolist(), "x": rng.normal(size=rows)})
    return inputs, pd.Series(codes**2 + inputs["x"] + rng.normal(size=rows), name="y")


def encoded(*steps, columns=("level",)):
    encoder = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    return make_pipeline(make_column_transformer((encoder, list(columns)), remainder="passthrough"), Ridge())


def own_score(model, inputs, truth):
    return pytest.approx(r2_score(truth, getattr(model, "predict", model)(inputs)), abs=1e-9)


LEVELS = {
    "gap words": ["NA", "EU", "None", "null"],
    "codes": ["007", "012", "7", "0400"],
    "digits": ["10", "20", "30"],
    "spaces": [" private", " state", "private "],
    "cases": ["a", "A", "b"],
    "versions": ["1.1", "1.10", "2.0"],
    "flags as text": ["True", "False"],
    "flags": [True, False],
    "integers": [3, 10, 200],
    "fractions": [0.1, 0.25, np.nan],
    "dates as text": ["01/02/2024", "03/04/2024"],
    "empty text": ["", "a", "b"],
    "gaps": ["a", np.nan, "b"],
}


@pytest.mark.parametrize("kind", LEVELS)
def test_levels_are_read_as_the_model_knows_them(kind):
    inputs, truth = with_levels(LEVELS[kind])
    model = encoded().fit(inputs, truth)
    assert baseline_of(model, as_csv(inputs.join(truth))) == own_score(model, inputs, truth)


class Service:
    def __init__(self, model):
        self.parts = {"model": model}

    def predict(self, rows):
        return self.parts["model"].predict(rows)


def unchanged(rows):
    return rows


@pytest.mark.parametrize("kind", ["gap words", "codes"])
@pytest.mark.parametrize(
    "fit",
    [
        lambda *data: encoded(SimpleImputer(strategy="most_frequent")).fit(*data),
        lambda *data: encoded(columns=[0]).fit(*data),
        lambda inputs, truth: encoded(columns=[0]).fit(inputs.to_numpy(), truth),
        lambda *data: GridSearchCV(encoded(), {"ridge__alpha": [1, 2]}, cv=2).fit(*data),
        lambda *data: TransformedTargetRegressor(encoded()).fit(*data),
        lambda *data: VotingRegressor([("a", encoded()), ("b", encoded())]).fit(*data),
        lambda *data: HistGradientBoostingRegressor(max_iter=9, categorical_features=["level"]).fit(*data),
        lambda *data: make_pipeline(FunctionTransformer(unchanged), encoded()).fit(*data),
        lambda *data: Service(encoded().fit(*data)),
        lambda *data: (lambda model: lambda rows: model.predict(rows))(encoded().fit(*data)),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_levels_are_found_inside_any_wrapper(fit, kind):
    inputs, truth = with_levels(LEVELS[kind])
    model = fit(inputs, truth)
    assert baseline_of(model, as_csv(inputs.join(truth)), target="y") == own_score(model, inputs, truth)


@pytest.mark.parametrize(
    ("levels", "respell"),
    [
        (["de", "fr"], str.upper),
        ([" private", " state"], str.strip),
        (["private", "state"], " {} ".format),
        (["007", "012"], int),
    ],
)
@pytest.mark.parametrize("wrap", [unchanged, Service])
def test_a_spelling_that_moves_the_baseline_is_the_users_to_choose(levels, respell, wrap):
    inputs, truth = with_levels(levels)
    model = wrap(encoded().fit(inputs, truth))
    written = inputs.assign(level=inputs["level"].map(respell).astype(str))
    message = refusal(model, as_csv(written.join(truth)), target="y")
    for kind, rows in {"levels": inputs, "text": written}.items():
        assert f"--types level={kind}" in message and f"{r2_score(truth, model.predict(rows)):.3f}" in message
        found = baseline_of(model, "data.csv", target="y", types={"level": kind})
        assert found == own_score(model, rows, truth)


def test_a_spelling_that_barely_matters_is_not_asked_about():
    inputs, truth = with_levels(["de", "fr"], rows=1000)
    model = encoded().fit(inputs, truth)
    written = inputs.assign(level=inputs["level"].where(inputs.index > 2, inputs["level"].str.upper()))
    assert baseline_of(model, as_csv(written.join(truth))) == own_score(model, inputs, truth)
    assert "--types level=levels" in refusal(model, "data.csv", budget=1e-5)


def test_a_spelling_on_which_production_would_raise_is_refused():
    inputs, truth = with_levels(["de", "fr"])
    model = encoded().set_params(columntransformer__pipeline__onehotencoder__handle_unknown="error")
    model.fit(inputs, truth)
    as_csv(inputs.assign(level=inputs["level"].str.upper()).join(truth))
    assert "fails on the data as written" in refusal(model, "data.csv")
    assert baseline_of(model, "data.csv", types="level=levels") == own_score(model, inputs, truth)


def test_spellings_are_not_merged_for_training_unasked():
    inputs, truth = with_levels(["de", "fr"])
    model = encoded().fit(inputs, truth)
    as_csv(inputs.assign(level=inputs["level"].where(inputs.index > 50, "DE")).join(truth))
    with pytest.raises(dqtest.DqtestError, match="second spelling of a category in 51 rows"):
        dqtest.mismatch(model, "data.csv", cleaners=["native", "iqr_clip"], splits=2)


@pytest.mark.parametrize(
    ("levels", "respell"), [([True, False], {True: "Yes", False: "No"}.get), ([1, 2], float)]
)
def test_booleans_and_numbers_that_were_respelled_in_saving(levels, respell):
    inputs, truth = with_levels(levels)
    model = encoded().fit(inputs, truth)
    resaved = inputs.assign(level=inputs["level"].map(respell)).join(truth)
    assert baseline_of(model, as_csv(resaved)) == own_score(model, inputs, truth)


def test_typed_files_follow_the_model_too():
    inputs, truth = with_levels(["10", "20"])
    model = encoded().fit(inputs, truth)
    inputs.astype({"level": int}).join(truth).to_parquet("d.parquet")
    assert baseline_of(model, "d.parquet") == own_score(model, inputs, truth)


def test_a_gap_word_that_is_no_level_is_a_gap():
    inputs, truth = with_levels(["a", "b", np.nan])
    model = encoded(SimpleImputer(strategy="most_frequent")).fit(inputs, truth)
    assert baseline_of(model, as_csv(inputs.join(truth), na_rep="NA")) == own_score(model, inputs, truth)


def test_text_for_a_vectorizer_stays_text():
    inputs, truth = with_levels(["100", "200", "300"])
    model = make_pipeline(make_column_transformer((CountVectorizer(), "level")), Ridge()).fit(inputs, truth)
    assert baseline_of(model, as_csv(inputs.join(truth))) == own_score(model, inputs, truth)


def test_levels_that_are_mostly_unknown_stop_the_audit():
    inputs, truth = with_levels(["north", "south", "east"])
    model = encoded().fit(inputs, 9 * inputs["x"] + truth)
    data = inputs.assign(level=inputs["level"].str[0], y=9 * inputs["x"] + truth)
    message = refusal(model, data)
    assert "100% of the values of level" in message and "'n'" in message and "--allow levels" in message
    assert "does not know" in inferred(model, data, allow="levels")


def test_new_ids_are_expected_and_never_listed():
    inputs, _ = with_levels([f"id{each}" for each in range(5000)])
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    model = make_pipeline(make_column_transformer((encoder, ["level"]), remainder="passthrough"), Ridge())
    model.fit(inputs, inputs["x"])
    said = inferred(model, inputs.assign(level="new-" + inputs["level"], y=inputs["x"]))
    assert "does not know" in said and "new-" not in said


@pytest.mark.parametrize(
    ("levels", "option", "options"),
    [
        (["NA", "EU"], "--types level=text", {"types": "level=text"}),
        (["007", "012"], "--types level=text", {"types": {"level": "text"}}),
        (["NA", "EU"], "--na-values NA", {"na_values": []}),
    ],
)
def test_where_the_system_says_nothing_and_it_matters_the_user_is_asked(levels, option, options):
    inputs, truth = with_levels(levels)

    def system(rows):
        return (rows["level"] != levels[0]) + rows["x"].fillna(0)

    as_csv(inputs.join(truth))
    assert option in refusal(system, "data.csv", target="y")
    assert baseline_of(system, "data.csv", target="y", **options) == own_score(system, inputs, truth)


def test_where_only_one_reading_works_nobody_is_asked():
    inputs, truth = with_levels(["007", "012"])

    def system(rows):
        return rows["level"].str.endswith("2") + rows["x"]

    assert baseline_of(system, as_csv(inputs.join(truth))) == own_score(system, inputs, truth)


@given(st.lists(st.floats(-1e12, 1e12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_are_read_to_the_last_digit(values, marks):
    plain = [f"{each:,.6f}" for each in values]
    texts = pd.Series([each.translate(str.maketrans(",.", marks)) for each in plain], dtype="string[pyarrow]")
    assert numbers.fitting_marks(texts) == marks[1]
    assert numbers.parse(texts, marks[1]).tolist() == [float(each.replace(",", "")) for each in plain]


@pytest.mark.parametrize(("written", "separator", "decimal"), [("{:,}", ",", "."), ("{:_}", ";", ",")])
def test_a_mark_that_may_group_thousands_needs_evidence(written, separator, decimal):
    amounts = pd.DataFrame({"amount": np.arange(900, 1200)})
    model = Ridge().fit(amounts, amounts["amount"] * 2)
    data = amounts.map(lambda each: written.format(each).replace("_", ".")).assign(y=amounts["amount"] * 2)
    assert "--decimal" in refusal(model, as_csv(data, sep=separator))
    assert baseline_of(model, "data.csv", decimal=decimal) == pytest.approx(1)
    assert baseline_of(model, as_csv(data.assign(y=data["y"] + 0.01), sep=separator, decimal=decimal)) > 0.999


def test_in_a_workbook_only_text_can_hide_a_thousand():
    amounts = pd.DataFrame({"amount": np.arange(1001, 1300, 2) / 1000})
    model, data = Ridge(0).fit(amounts, amounts["amount"]), amounts.assign(y=amounts["amount"])
    data.to_excel("numbers.xlsx", index=False)
    data.astype({"amount": str}).to_excel("text.xlsx", index=False)
    assert baseline_of(model, "numbers.xlsx") == pytest.approx(1)
    assert "--decimal" in refusal(model, "text.xlsx")


def dated(days=range(0, 600, 2)):
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(list(days), unit="D")
    return pd.DataFrame({"when": when, "y": when.month + when.day / 10})


DATE_SYSTEMS = {
    "timestamps": lambda rows: rows["when"].dt.month + 0.5,
    "parses for itself": lambda rows: pd.to_datetime(rows["when"], format="ISO8601").dt.month + 0.5,
    "slices text": lambda rows: rows["when"].str[5:7].astype(int) + 0.5,
}


@pytest.mark.parametrize("system", DATE_SYSTEMS)
@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y",
     "%Y%m%d", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%S"],
)  # fmt: skip
def test_date_spellings(system, spelling):
    frame = dated()
    expected = own_score(DATE_SYSTEMS["timestamps"], frame, frame["y"])
    assert baseline_of(DATE_SYSTEMS[system], as_csv(frame, date_format=spelling), target="y") == expected


def test_a_system_that_parses_its_own_spelling_gets_it():
    def system(rows):
        return pd.to_datetime(rows["when"], format="%d/%m/%Y").dt.month + 0.5

    expected = own_score(DATE_SYSTEMS["timestamps"], dated(), dated()["y"])
    assert baseline_of(system, as_csv(dated(), date_format="%d/%m/%Y")) == expected


def test_dates_that_read_both_ways_need_a_format():
    frame, system = dated().query("when.dt.day <= 12"), DATE_SYSTEMS["timestamps"]
    message = refusal(system, as_csv(frame, date_format="%m/%d/%Y"), target="y")
    assert "day first" in message and "--date-format %m/%d/%Y" in message
    assert baseline_of(system, "data.csv", date_format="%m/%d/%Y") == own_score(system, frame, frame["y"])


def test_a_spreadsheets_serial_numbers_are_not_taken_for_nanoseconds():
    frame = dated()
    as_csv(frame.assign(when=(frame["when"] - pd.Timestamp("1899-12-30")).dt.days))

    def system(rows):
        return pd.to_datetime(rows["when"]).dt.month + 0.5

    assert "--types when=date" in refusal(system, "data.csv", target="y")
    assert baseline_of(system, "data.csv", types="when=date") == own_score(system, frame, frame["y"])


def test_dates_in_a_workbook():
    frame, system = dated(np.arange(0, 300, 1.5)), DATE_SYSTEMS["timestamps"]
    frame.to_excel("d.xlsx", index=False)
    assert baseline_of(system, "d.xlsx") == own_score(system, frame, frame["y"])


def test_time_is_ordered_by_date_whatever_its_spelling():
    frame = dated().sample(frac=1, random_state=0).assign(x=lambda rows: rows["y"])
    options = {"time": "when", "mechanisms": "burst", "corruptions": "missing", "held_out": True}
    model = HistGradientBoostingRegressor(max_iter=9).fit(frame[["x"]], frame["y"])
    from_file, from_frame = (
        dqtest.audit(model, each, **options) for each in (as_csv(frame, date_format="%d.%m.%Y"), frame)
    )
    assert from_file.scenarios == from_frame.scenarios


def as_text(rows):
    return rows.astype({"level": str})


@pytest.mark.parametrize(
    ("levels", "step"),
    [(["250.00", "272.40"], as_text), (["101", "102", np.nan], as_text), (["101", "102"], unchanged)],
)
def test_codes_that_look_like_numbers_behind_the_users_own_step(levels, step):
    inputs, truth = with_levels(levels)
    model = make_pipeline(FunctionTransformer(step), encoded()).fit(inputs, truth)
    assert baseline_of(model, as_csv(inputs.join(truth))) == own_score(model, inputs, truth)


def test_integers_that_the_model_turns_into_text_stay_integers():
    inputs, truth = with_levels([1, 2, 3])
    model = make_pipeline(FunctionTransformer(as_text), encoded()).fit(inputs, truth)
    report = dqtest.audit(
        model, as_csv(inputs.join(truth)), corruptions="missing", mechanisms="mcar", repeats=1
    )
    assert report.findings[0].cause == "cast"


@pytest.mark.parametrize("path", ["d.csv", "d.parquet"])
def test_gaps_take_the_form_that_the_encoder_knows(path):
    inputs, truth = with_levels(["a", "b", "c"])
    inputs["level"] = inputs["level"].astype(object).where(inputs["level"] != "c", None)
    model = encoded().fit(inputs, truth)
    (as_csv if path == "d.csv" else pd.DataFrame.to_parquet)(inputs.join(truth), path)
    assert baseline_of(model, path) == own_score(model, inputs, truth)


def test_a_system_that_may_parse_its_own_amounts_is_not_second_guessed():
    frame = pd.DataFrame(
        {"amount": [f"${each:,}.50" for each in range(900, 1200)], "y": np.arange(900.0, 1200)}
    )

    def system(rows):
        return rows["amount"].astype(str).str[1:].str.replace(",", "").astype(float)

    assert "--types amount=text" in refusal(system, as_csv(frame), target="y")
    assert baseline_of(system, "data.csv", types="amount=text") == own_score(system, frame, frame["y"])


def test_times_keep_their_hour_across_summer_time():
    when = pd.date_range("2024-01-01", periods=400, freq="19h", tz="America/New_York")
    frame = pd.DataFrame({"when": when, "y": when.hour + 0.5})
    assert baseline_of(lambda rows: rows["when"].dt.hour + 0.5, as_csv(frame)) == 1


def test_a_model_of_one_column_of_text():
    inputs, truth = with_levels(["good item", "poor item", "so so"])
    model = make_pipeline(CountVectorizer(), Ridge()).fit(inputs["level"], truth)
    assert baseline_of(model, inputs[["level"]].join(truth)) == own_score(model, inputs["level"], truth)
