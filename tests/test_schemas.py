"""audit --schema, with the real pandera and Great Expectations."""

import json
from pathlib import Path

import great_expectations as gx
import pandas as pd
import pandera.pandas as pa
import pytest
from samples import INPUTS, customers, every_kind_of_column, refusal, scenario

import dqtest
from dqtest.engine.screening import _distinct
from dqtest.schemas.profile import range_with_room
from dqtest.table.column import Column

GRID = {"held_out": True, "mechanisms": ["mcar", "mnar"], "rates": [0.02, 0.1, 0.5], "repeats": 3}
INCOME = {"columns": ["income"], "corruptions": ["missing", "sentinel=-999", "stale"]}
PLANS = ["Basic", "Plus", "Élite"]
SOURCE = """\
import pandera.pandas as pa
schema = pa.DataFrameSchema({"income": pa.Column(float, pa.Check.in_range(0, 200))})
class Model(pa.DataFrameModel):
    income: float = pa.Field(in_range={"min_value": 0, "max_value": 200})
"""


def expect(kind, column=None, **kwargs):
    return {"type": f"expect_{kind}", "kwargs": kwargs | ({"column": column} if column else {})}


def suite(*expectations):
    return {"name": "s", "expectations": list(expectations)}


SIMPLE = suite(
    expect("column_values_to_not_be_null", "income"),
    expect("column_values_to_be_between", "income", min_value=0, max_value=200),
)


@pytest.fixture(scope="module")
def rows():
    return customers(1500)


def audit(model, rows, schema, **options):
    return dqtest.audit(model, rows, schema=schema, **GRID | INCOME | options)


def outcomes(report):
    return {each.corruption: each.outcome for each in report.findings}


def given_as(form):
    defined = {}
    exec(SOURCE, defined)
    Path("own.py").write_text(SOURCE)
    if form in ("s.yaml", "s.json"):
        pytest.importorskip("pandera.io.pandas_io", exc_type=ImportError)
        (defined["schema"].to_yaml if form == "s.yaml" else defined["schema"].to_json)(Path(form))
    old = [
        {"expectation_type": it["type"], "kwargs": it["kwargs"] | {"auto": False}}
        for it in SIMPLE["expectations"]
    ]
    Path("old.json").write_text(json.dumps({"expectation_suite_name": "s", "expectations": old}))
    built = gx.ExpectationSuite(**SIMPLE)
    Path("new.json").write_text(json.dumps(built.to_json_dict()), "utf-8-sig")
    return (defined | {"suite": built}).get(form, form)


@pytest.mark.parametrize(
    "form", ["schema", "Model", "own.py", "own.py:Model", "s.yaml", "s.json", "suite", "new.json", "old.json"]
)
def test_every_form_catches_the_same_and_leaves_the_losses_alone(model, rows, form):
    report, bare = audit(model, rows, given_as(form)), audit(model, rows, None)
    assert outcomes(report) == {"missing": "caught", "sentinel": "caught", "stale": "silent"}
    assert [each.loss for each in report.scenarios] == [each.loss for each in bare.scenarios]
    assert [it.would_be or it.outcome for it in report.scenarios] == [it.outcome for it in bare.scenarios]
    check = scenario(report, "income|sentinel=-999|mcar|0.5").rejected_by
    assert check in ("income: in_range", "income: expect_column_values_to_be_between")


def pandera_of_every_kind():
    return pa.DataFrameSchema(
        {
            "income": pa.Column(
                float,
                [
                    pa.Check.ge(0),
                    pa.Check(lambda s: 48 < s.mean() < 52),
                    pa.Check(lambda s: s < 9 * s.median()),
                ],
            ),
            "^vis": pa.Column(
                int, pa.Check(lambda each: each < 20, element_wise=True), regex=True, coerce=True
            ),
            "age": pa.Column(float, pa.Check.le(-5, raise_warning=True), nullable=True),
            "plan": pa.Column(str, pa.Check.isin(PLANS), nullable=True),
            "churned": pa.Column(str),
        },
        checks=pa.Check(lambda frame: frame["age"].isna().mean() < 0.3),
        strict=True,
    )


EXPECTATIONS_OF_EVERY_KIND = suite(
    expect("column_to_exist", "income"),
    expect("table_column_count_to_equal", value=5),
    expect("column_values_to_be_between", "income", min_value=25, max_value=75, mostly=0.87),
    expect("column_values_to_be_between", "income", min_value=-100),
    expect("column_values_to_not_be_null", "age", mostly=0.81),
    expect("column_values_to_be_of_type", "visits", type_="int64"),
    expect("column_mean_to_be_between", "age", min_value=46, max_value=52),
    expect("column_values_to_be_in_set", "plan", value_set=PLANS, mostly=0.95),
)


@pytest.mark.parametrize(
    "schema",
    [pandera_of_every_kind(), pytest.param(EXPECTATIONS_OF_EVERY_KIND, marks=pytest.mark.slow)],
    ids=["pandera", "gx"],
)
def test_the_shortcuts_agree_with_validating_every_draw_whole(model, schema):
    corruptions = ["missing", "none", "unit_scale=100", "shift", "letter_case=upper", "column_dropped"]
    options = GRID | {"corruptions": corruptions, "mechanisms": ["mnar"], "repeats": 2, "budget": 0.01}
    options |= {"rates": [0.1, 0.5], "columns": INPUTS}
    quick, literal = (
        dqtest.audit(model, customers(400), schema=schema, engine=each, **options)
        for each in ("auto", "direct")
    )
    assert [each.outcome for each in quick.scenarios] == [each.outcome for each in literal.scenarios]
    assert 0 < literal.result.schema.caught < literal.result.schema.caught + literal.result.schema.blind_spots
    differing = [
        ours.id
        for ours, theirs in zip(quick.scenarios, literal.scenarios, strict=True)
        if theirs.rejected_by and not ours.rejected_by
    ]
    assert differing == []


@pytest.mark.parametrize(
    "schema",
    [
        pa.DataFrameSchema(
            {
                "income": pa.Column(
                    checks=pa.Check(lambda s: s.isna().mean() <= 0.3, ignore_na=False), nullable=True
                )
            }
        ),
        suite(expect("column_values_to_not_be_null", "income", mostly=0.7)),
    ],
    ids=["pandera", "gx"],
)
def test_a_schema_that_fires_too_late_leaves_a_blind_spot(model, rows, schema):
    report = audit(model, rows, schema, corruptions=["missing"], budget=0.02)
    (finding,) = report.findings
    assert (report.verdict, finding.outcome) == ("fail", "silent")
    assert finding.breaking_rate < 0.1 and 0.3 < finding.fires_at <= 0.34
    assert "The schema fires only from 3" in " ".join(str(report).split())


def test_needless_alarms_are_named(model, rows):
    schema = pa.DataFrameSchema({"age": pa.Column(checks=pa.Check.le(100), nullable=True)})
    report = audit(model, rows, schema, columns=["age"], corruptions=["sentinel=101"], budget=0.2)
    assert report.result.schema.needless_alarms == len(report.scenarios) == 6
    assert "hurt at no rate: sentinel in age" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("schema", "fault"),
    [
        (pa.DataFrameSchema({"income": pa.Column(checks=pa.Check.ge(0))}), "empty_string"),
        (SIMPLE, "empty_string"),
        (SIMPLE, "column_dropped"),
    ],
)
def test_a_check_that_raises_catches_nothing(model, rows, schema, fault):
    report = audit(model, rows, schema, corruptions=[fault])
    assert outcomes(report) == {fault: "crash"} and report.result.schema.not_evaluated


@pytest.mark.parametrize(
    ("schema", "says"),
    [
        (
            pa.DataFrameSchema({"income": pa.Column(checks=pa.Check.le(60))}),
            "rejects the clean data: income: less",
        ),
        (pa.DataFrameSchema({"absent": pa.Column()}), "rejects the clean data: absent"),
        (
            pa.DataFrameSchema(checks=pa.Check(lambda frame: frame["absent"] > 0)),
            "could not evaluate check 1",
        ),
        (pa.DataFrameSchema({"age": pa.Column()}, drop_invalid_rows=True), "is a cleaner"),
        (suite(expect("column_values_to_not_be_null", "age")), "rejects the clean data: age"),
        (suite(expect("column_values_to_not_be_null", "absent")), "could not evaluate absent"),
        (
            suite(expect("column_to_be_lovely", "age")),
            "Expectation 1 (expect_column_to_be_lovely) could not be",
        ),
        (suite(expect("column_values_to_be_between", "age", minimum=0)), "could not be loaded"),
        (pd.DataFrame(), "Give a pandera schema"),
        ("absent.yaml", "There is no schema at"),
        ("absent.py", "Could not load absent.py:schema"),
    ],
)
def test_a_schema_that_cannot_be_graded_stops_the_audit(model, frame, schema, says):
    assert says in refusal(model, frame, schema=schema)


def test_a_mistyped_check_in_a_file_is_not_skipped(model, frame):
    Path("s.yaml").write_text("columns:\n  income:\n    in_rnge: {min_value: 0, max_value: 200}\n")
    assert "Did you mean 'in_range'" in refusal(model, frame, schema="s.yaml")


def test_the_user_s_schema_is_left_as_it_was(model, rows):
    schema = pandera_of_every_kind()
    before = repr(schema), [vars(check).copy() for check in schema.columns["income"].checks]
    audit(model, rows, schema)
    assert (repr(schema), [vars(check) for check in schema.columns["income"].checks]) == before


def test_a_schema_that_is_removed_fails_the_snapshot(model, rows):
    assert audit(model, rows, SIMPLE, snapshot="s.json", update_snapshot=True).verdict == "pass"
    assert audit(model, rows, None, snapshot="s.json").verdict == "fail"


def test_the_bare_audit_says_what_a_basic_schema_would_stop_and_keeps_its_verdict(model, rows):
    report = dqtest.audit(model, rows, columns=["income", "plan"], **GRID)
    stopped = {(*each.columns, each.corruption): each.basic_schema for each in report.findings}
    assert (
        stopped.items()
        >= {
            ("income", "missing"): "gaps",
            ("income", "sentinel"): "range",
            ("income", "empty_string"): "type",
            ("income", "stale"): None,
        }.items()
    )
    assert not any(each.outcome == "caught" for each in report.scenarios) and "A schema" in str(report)


def test_harm_between_the_scored_rates_is_named(model, rows):
    schema = suite(expect("column_values_to_not_be_null", "income", mostly=0.6))
    report = audit(model, rows, schema, corruptions=["missing"], rates=[0.5], gate_rate=0.01)
    assert outcomes(report) == {"missing": "caught"} and "hurt before it fires" in " ".join(
        str(report).split()
    )


@pytest.mark.parametrize("cells", [[-1.7e308, 0, 1.7e308], [0, 5e-324], [3, 3]])
def test_a_range_with_room_holds_any_floats(cells):
    low, high = range_with_room(Column("x", pd.Series(cells, dtype=float)))
    assert low <= min(cells) <= max(cells) <= high


@pytest.mark.parametrize("name", every_kind_of_column())
def test_each_cell_is_weighed_as_the_first_that_is_like_it(name):
    values = every_kind_of_column()[name].reset_index(drop=True)
    values = values if name == "sparse_flag" else values.mask(values.index % 5 == 1)
    firsts, codes = _distinct(values)
    assert list(map(repr, values.take(firsts[codes]))) == list(map(repr, values))
