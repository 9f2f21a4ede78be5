import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import orderings, struck_rows
from samples import INPUTS, QUICK, customers, scenario
from scipy import stats

import dqtest
from dqtest.arrays import sorting_order
from dqtest.corruptions.mechanisms import Mechanisms
from dqtest.table.column import Column


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    region = rng.choice(["north", "south", "east"], 4000, p=[0.2, 0.5, 0.3])
    unrelated, when = rng.normal(size=(2, 4000))
    return pd.DataFrame(
        {"x": x, "unrelated": unrelated, "kin": x + rng.normal(size=4000), "region": region, "when": when}
    )


def share_struck(table, column, mechanism, rate=0.1, **options):
    """How often each row is struck."""
    return pd.Series(np.mean(struck_rows(table, column, mechanism, rate, repeats=20, **options), axis=0))


@given(st.sampled_from(Mechanisms.NAMES), st.integers(20, 300), st.integers(1, 1000), st.integers(0, 9))
def test_the_rate_is_exact_and_a_lower_rate_is_a_subset(mechanism, rows, thousandths, seed):
    inputs = customers(rows)[INPUTS]
    (low,), (high,) = (
        struck_rows(inputs, "age", mechanism, rate, repeats=1, seed=seed)
        for rate in (thousandths / 2000, thousandths / 1000)
    )
    assert high.sum() == math.ceil(Fraction(thousandths, 1000) * rows)
    assert high[low].all()


@pytest.mark.parametrize("rows", [255, 256, 257])
def test_the_rate_is_exact_from_one_row_to_all(rows):
    inputs = customers(rows)[INPUTS]
    counts = [struck_rows(inputs, "income", "mnar", rate, repeats=1)[0].sum() for rate in (1e-9, 1)]
    assert counts == [1, rows]


def test_mcar_ignores_every_column(table):
    shares = share_struck(table, "x", "mcar")
    assert table.drop(columns="region").corrwith(shares).abs().max() < 0.05


def test_mar_follows_the_closest_other_column_and_nothing_else(table):
    assert orderings(table, "x", "mar").series[0].driver == "kin"
    shares = share_struck(table, "x", "mar", driver="unrelated")
    assert shares.corr(table["unrelated"]) > 0.5 and abs(shares.corr(table["x"])) < 0.05


def test_mar_can_follow_categories(table):
    by_region = share_struck(table, "x", "mar", driver="region").groupby(table["region"]).mean()
    assert by_region.max() > 3 * by_region.min()


@pytest.mark.parametrize(
    ("mechanism", "likelier"),
    [
        ("mnar", lambda x: x),
        ("mnar_low", lambda x: -x),
        ("mnar_tails", abs),
        ("mnar_centre", lambda x: -abs(x)),
    ],
)
def test_mnar_follows_the_value(table, mechanism, likelier):
    assert share_struck(table, "x", mechanism).corr(likelier(table["x"])) > 0.35


def test_mnar_centre_weighs_by_a_gaussian(table):
    # A standard normal weighted by its own density is a normal of half the variance.
    struck = np.concatenate([table["x"][each] for each in struck_rows(table, "x", "mnar_centre", 0.02)])
    assert stats.kstest(struck, stats.norm(scale=0.5**0.5).cdf).statistic < 0.06


def test_mnar_makes_some_levels_likelier(table):
    by_region = share_struck(table, "region", "mnar").groupby(table["region"]).mean()
    assert by_region.max() > 3 * by_region.min()


def test_a_segment_stays_inside_one_group(table):
    for mask in struck_rows(table, "x", "segment", 0.25):
        assert set(table["region"][mask]) == {"south"}


@pytest.mark.parametrize("time", [None, "when"])
def test_a_burst_is_one_stretch(table, time):
    order = np.argsort(table[time].to_numpy()) if time else np.arange(len(table))
    starts = set()
    for mask in struck_rows(table, "x", "burst", 0.1, time=time):
        places = np.flatnonzero(mask[order])
        assert places[-1] - places[0] == 399
        starts.add(places[0])
    assert len(starts) > 5


def test_a_mechanism_that_cannot_apply_says_so(model, frame):
    report = dqtest.audit(model, frame, **QUICK | {"mechanisms": "mcar,mnar_tails,segment"})
    for id, reason in [("plan|missing|mnar_tails|0.1", "unordered"), ("plan|missing|segment|0.1", "--group")]:
        declined = scenario(report, id)
        assert (declined.outcome, declined.loss) == ("not_applicable", None) and reason in declined.reason


def test_the_report_names_the_driver(model, frame):
    report = dqtest.audit(model, frame, **QUICK | {"mechanisms": "mar", "driver": "plan"})
    assert scenario(report, "income|missing|mar|0.1").driver == "plan"
    assert scenario(report, "plan|missing|mar|0.1").driver in ("income", "visits", "age")


@pytest.mark.parametrize("engine", ["auto", "direct"])
def test_cells_that_were_gaps_already_do_not_count_as_changed(model, frame, engine):
    report = dqtest.audit(model, frame, engine=engine, **QUICK)
    masks = struck_rows(frame[INPUTS], "age", "mcar", 0.5, repeats=3)
    half = scenario(report, "age|missing|mcar|0.5")
    assert half.rows_struck == 300
    assert half.cells_changed == pytest.approx(np.mean([frame["age"][each].count() for each in masks]))
    assert scenario(report, "age|missing|mcar|1").cells_changed == frame["age"].count()


NEAR_ONE = st.integers(-4, 4).map(lambda steps: 1 + steps * np.finfo(float).eps)


@given(st.lists(st.floats() | NEAR_ONE, max_size=40), st.sampled_from([np.float64, np.float32]))
def test_numbers_are_ordered_and_coded_as_numpy_and_pandas_do_it(numbers, dtype):
    with np.errstate(over="ignore"):
        numbers = np.array(numbers, dtype=dtype)
    order = sorting_order(numbers)
    assert sorted(order) == list(range(len(numbers)))
    np.testing.assert_array_equal(numbers[order], np.sort(numbers))
    column = Column("x", pd.Series(numbers))
    codes, levels = pd.factorize(column.values, sort=True)
    assert column.codes.tolist() == codes.tolist()
    pd.testing.assert_index_equal(column.levels, levels)
    mid_ranks = (pd.Series(codes).mask(codes < 0).rank() - 0.5) / (codes >= 0).sum()
    assert column.quantiles == pytest.approx(mid_ranks.fillna(0.5).to_numpy())
