import datetime
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import QUICK, every_kind_of_column, scenario

import dqtest
from dqtest.corruptions.catalogue import CATALOGUE, choose_corruptions
from dqtest.corruptions.corruption import Fault, Scope
from dqtest.table.blocks import Blocks
from dqtest.table.column import Column
from dqtest.table.edits import Edit

OF_ONE_COLUMN = [name for name, each in CATALOGUE.items() if each.scope is Scope.COLUMN]


def edit_of(name, values, seed=0):
    (corruption,) = choose_corruptions([name])
    column = Column("x", values)
    return Fault(corruption, (column,), corruption.severities[0]).edits(seed, repeats=1)[0][0]


def cells(values):
    return [("gap" if pd.isna(each) is True else each) for each in values]


@pytest.mark.parametrize("name", OF_ONE_COLUMN)
def test_contract(name):
    """On every kind of column, a corruption declines with a reason or changes the struck rows alone."""
    table, fits = every_kind_of_column(), 0
    mask = np.arange(len(table)) % 3 == 0
    for label, values in table.items():
        before = values.copy()
        try:
            edit = edit_of(name, values)
        except dqtest.NotApplicable as reason:
            assert str(reason), label
            continue
        fits += 1
        mixed = edit.mixed(mask)
        assert edit.changed.any(), label
        assert cells(mixed[~mask]) == cells(before[~mask]), label
        assert cells(mixed[mask]) == cells(edit.struck[mask]), label
        assert cells(edit.struck[~edit.changed]) == cells(before[~edit.changed]), label
        assert edit.mixed(np.zeros(len(table), dtype=bool)).dtype == before.dtype, label
        if isinstance(before.dtype, pd.CategoricalDtype):
            assert mixed.cat.codes[~mask].tolist() == before.cat.codes[~mask].tolist(), label
        pd.testing.assert_series_equal(values, before)
        pd.testing.assert_series_equal(edit.struck, edit_of(name, values).struck)
    assert fits


@pytest.mark.parametrize("name", CATALOGUE)
def test_each_names_its_incident_and_next_step(name):
    about = CATALOGUE[name]
    assert about.incident and about.next_step.endswith(".")
    assert not re.search("[{}]", about.what.format(columns="x", severity=1))


@pytest.mark.parametrize(
    ("name", "clean", "struck"),
    [
        ("missing", [1, 2], ["gap", "gap"]),
        ("empty_string", ["a", "b"], ["", ""]),
        ("frozen", [1, 2, 90], [2, 2, 2]),
        ("frozen", ["b", "a", "b"], ["b", "b", "b"]),
        ("sentinel=-999", [1.5, 2.0], [-999, -999]),
        ("zero", [3, 4], [0, 0]),
        ("zero_to_missing", [0, 4], ["gap", 4]),
        ("unit_scale=100", [1.5, np.nan], [150, "gap"]),
        ("unit_scale=0.01", [150, 200], [1.5, 2]),
        ("sign_flip", [2, -3], [-2, 3]),
        ("shift=2", [0.0, 3.0], [3, 6]),
        ("rounding=2", [1234.0, 0.5678], [1200, 0.57]),
        ("numbers_as_text", [7, 12], ["7", "12"]),
        ("remapped_level", ["a", "a", "a", "b", "b", "c"], ["b", "b", "b", "b", "b", "c"]),
        ("letter_case=upper", ["Ab", None], ["AB", "gap"]),
        ("whitespace", ["a"], ["a "]),
        ("typo", ["Lyon"], ["Lyoon"]),
        ("mojibake", ["Zürich", "Lyon"], ["ZÃ¼rich", "Lyon"]),
        ("day_month_swap", ["2024-03-09", "2024-03-25"], ["2024-09-03", "2024-03-25"]),
        ("timezone_shift=-8", ["2024-03-09 02:00:00"], ["2024-03-08 18:00:00"]),
        ("epoch", [datetime.date(2024, 3, 9)], [datetime.date(1970, 1, 1)]),
    ],
)
def test_values(name, clean, struck):
    assert cells(edit_of(name, pd.Series(clean)).struck) == struck


@pytest.mark.parametrize("name", ["frozen", "stale", "zero", "sentinel", "sign_flip", "noise", "outliers"])
@pytest.mark.parametrize("column", ["int", "float32", "nullable_int"])
def test_dtypes_are_kept_where_the_values_fit(name, column):
    values = every_kind_of_column()[column]
    assert edit_of(name, values).struck.dtype == values.dtype


@pytest.mark.parametrize("name", ["day_month_swap", "timezone_shift", "epoch", "missing"])
@pytest.mark.parametrize("column", ["timestamp", "zoned", "date_text"])
def test_dates_keep_their_form(name, column):
    values = every_kind_of_column()[column]
    assert edit_of(name, values).struck.dtype == values.dtype


def test_a_small_integer_type_widens_rather_than_wraps():
    assert edit_of("unit_scale=100", pd.Series([200, 3], dtype="uint8")).struck.tolist() == [20000, 300]


def test_none_is_not_nan():
    edit = edit_of("none", pd.Series(["a", np.nan], dtype=object))
    assert edit.struck.tolist() == [None, None] and edit.changed.all()


def test_an_unseen_level_is_in_no_category():
    values = pd.Series(pd.Categorical([1, 2], categories=[1, 2, 3]))
    assert edit_of("unseen_level", values).struck.tolist() == [4, 4]


def test_noise_has_its_stated_size():
    values = pd.Series(np.random.default_rng(0).normal(0, 4, 20_000))
    assert (edit_of("noise=0.5", values).struck - values).std() == pytest.approx(2, rel=0.03)


@given(st.integers(2, 200), st.integers(0, 99))
def test_stale_values_come_from_other_rows(rows, seed):
    struck = edit_of("stale", pd.Series(range(rows)), seed).struck
    assert sorted(struck) == list(range(rows)) and (struck != np.arange(rows)).all()


def test_a_stale_value_is_of_any_other_row_of_the_block_alike():
    blocks, rng = Blocks(seed=0, rows=203), np.random.default_rng(0)
    donors = np.array([blocks.donors(rng) for _ in range(2000)])
    assert (blocks.of_rows[donors] == blocks.of_rows).all()
    for row in range(0, 203, 20):
        others = np.setdiff1d(np.flatnonzero(blocks.of_rows == blocks.of_rows[row]), row)
        assert np.mean(donors[:, [row]] == others, axis=0) == pytest.approx(1 / len(others), abs=0.04)


@given(st.lists(st.floats(width=32) | st.none(), min_size=2, max_size=12), st.sampled_from(OF_ONE_COLUMN))
def test_any_numbers_are_corrupted_or_declined(numbers, name):
    values = pd.Series(numbers, dtype=float)
    try:
        edit = edit_of(name, values)
    except dqtest.NotApplicable:
        return
    assert cells(edit.mixed(~edit.changed)) == cells(values)


@pytest.mark.parametrize("name", ["sparse_float", "sparse_int", "sparse_flag"])
def test_a_sparse_column_loses_what_a_dense_one_does(name):
    def system(rows):
        return np.nan_to_num(np.asarray(rows[name], dtype=float), nan=3)

    sparse = every_kind_of_column()[[name]]
    found, expected = (
        dqtest.audit(system, it, labels=False, task="regression", mechanisms="mnar", repeats=2).scenarios
        for it in (sparse, sparse.sparse.to_dense())
    )
    assert [(it.id, it.outcome) for it in found] == [(it.id, it.outcome) for it in expected]
    assert [it.loss for it in found] == pytest.approx([it.loss for it in expected])


def test_every_kind_of_column_goes_through_a_whole_audit():
    table = every_kind_of_column()
    seen = set()

    def system(rows):
        seen.add(tuple(rows.columns))
        return pd.to_numeric(rows["float"], errors="coerce").fillna(0) > 60

    labelled = table.assign(y=table["float"] > 60)
    report = dqtest.audit(system, labelled, target="y", mechanisms=["mnar"], rates=[0.1], repeats=1)
    hurt = {name for each in report.findings if each.outcome.is_harmful for name in each.columns}
    assert "float" in hurt
    assert all("float" in each.columns for each in report.findings if each.outcome.is_harmful)
    assert {each.corruption for each in report.findings if each.outcome != "not_applicable"} == set(CATALOGUE)
    assert {tuple(table.columns[::-1]), tuple(table.columns[1:])} <= seen


def test_swapped_columns_trade_the_same_rows():
    frames = []
    frame = pd.DataFrame({"a": range(100), "b": range(1000, 1100)})

    def system(rows):
        frames.append(rows)
        return rows["a"] * 1.5

    dqtest.audit(system, frame, labels=False, corruptions="swapped", mechanisms="mcar", engine="direct")
    assert all(((each["a"] - each["b"]).abs() == 1000).all() for each in frames)
    assert {0, 10, 100} <= {(each["a"] > each["b"]).sum() for each in frames}


def test_scattered_gaps_strike_the_columns_that_matter_most_each_in_its_own_rows(model, frame):
    report = dqtest.audit(model, frame, corruptions="scattered_gaps", rates=[0.5], repeats=2)
    half, whole = (scenario(report, f"*|scattered_gaps={share}|mcar|0.5") for share in (0.5, 1))
    assert half.columns == ["income", "visits"] and half.cells_changed == 600
    assert len(whole.columns) == 4 and 1100 < whole.cells_changed < 1200  # age has gaps already


def test_whole_frame_faults_run_at_rate_one_only(model, frame):
    report = dqtest.audit(model, frame, corruptions="column_dropped,columns_reordered")
    assert {each.rate for each in report.scenarios} == {1}
    assert scenario(report, "income|column_dropped|whole_frame|1").outcome == "crash"
    assert report.verdict == "pass"


def test_a_plain_function_is_a_corruption(model, frame):
    def in_cents(values):
        return values * 100 if values.name == "income" else None

    report = dqtest.audit(model, frame, **QUICK | {"corruptions": [in_cents, "unit_scale=100"]})
    own, built_in = (scenario(report, f"income|{name}|mcar|0.25") for name in ("in_cents", "unit_scale=100"))
    assert own.loss == built_in.loss > 0.1
    assert scenario(report, "plan|in_cents|mcar|0.25").outcome == "not_applicable"


def test_a_function_that_takes_rng_is_seeded(model, frame):
    def jitter(values, rng):
        return values + rng.normal(0, 20, len(values))

    def losses(seed):
        report = dqtest.audit(model, frame, **QUICK | {"corruptions": [jitter], "seed": seed})
        return [each.loss for each in report.scenarios]

    assert losses(1) == losses(1) != losses(2)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda values: values[:5], "returned shape"),
        (lambda values: 1 / 0, "ZeroDivisionError"),
        (lambda values: values.no_such_method(), "fits no column"),
    ],
)
def test_a_broken_function_is_an_error_and_not_a_pass(model, frame, function, message):
    with pytest.raises(dqtest.DqtestError, match=message):
        dqtest.audit(model, frame, corruptions=[function, "missing"], mechanisms="mcar")


@given(
    st.lists(st.sampled_from(["b", "a", "É", "B", None, np.nan]), min_size=1, max_size=12),
    st.sampled_from([object, "string", "category"]),
)
def test_a_change_for_each_level_is_that_change_in_each_cell(texts, dtype):
    values = pd.Series(texts, dtype=dtype)
    column = Column("x", values)
    one_by_one = [each.upper() if isinstance(each, str) else each for each in values.astype(object)]
    by_level, by_cell = (
        Edit(column, each) for each in (column.map_levels(str.upper), np.array(one_by_one, dtype=object))
    )
    # Not assert_series_equal, since new categories may come in another order.
    assert by_level.struck.dtype == by_cell.struck.dtype and cells(by_level.struck) == cells(by_cell.struck)
    mask = np.arange(len(values)) % 2 == 0
    assert cells(by_level.mixed(mask)) == cells(by_cell.mixed(mask))
    assert by_level.changed.tolist() == by_cell.changed.tolist()
