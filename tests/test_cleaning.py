"""One contract for every cleaner, and each one's numbers against an independent source."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from samples import INPUTS, customers, every_kind_of_column, sturdy_pipeline
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from dqtest import DqtestError
from dqtest.cleaning import (
    CleanedModel,
    DiscardColumns,
    Fill,
    Mice,
    Neighbours,
    Outliers,
    SoftImpute,
    make_cleaner,
)
from dqtest.cleaning.names import CATALOGUE, PIPELINES

FILLERS = ["mean", "median", "mode", "mean_dummy", "knn", "knn_complete", "mice", "softimpute"]
# A forest takes a tenth of a second for each column.
NAMES = [name for name in CATALOGUE if not name.startswith("isolation")]
FANCYIMPUTE_RUNS = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 8)


def awkward():
    frame = every_kind_of_column().assign(empty=np.nan, constant=7.0, no_text=pd.Series(dtype=object))
    frame.loc[::9, "constant"] = np.nan
    return frame.set_axis([f"row {place // 2}" for place in range(len(frame))])


def correlated(rows, rate=0.0, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    whole = pd.DataFrame(rng.normal(size=(rows, 2)) @ np.random.default_rng(9).normal(size=(2, columns)))
    whole += rng.normal(0, 0.2, whole.shape)
    return whole, whole.mask(rng.random(whole.shape) < rate)


@pytest.mark.parametrize("name", NAMES)
def test_the_contract(name):
    frame = awkward()
    train, new = frame[:80], frame[80:]
    cleaner = clone(make_cleaner(name, key="int")).fit(train)
    cleaned = cleaner.transform(new)
    pd.testing.assert_frame_equal(frame, awkward())
    assert list(cleaned.columns) == list(cleaner.get_feature_names_out())
    assert set(cleaned.index) <= set(new.index)
    assert (
        cleaned.dtypes.astype(str)
        .drop("no_text", errors="ignore")
        .equals(new.dtypes.astype(str)[cleaned.columns].drop("no_text", errors="ignore"))
    )
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(cleaner)).transform(new), cleaned)
    assert len(cleaner.transform(new[:0])) == 0
    if cleaner.row_wise:
        parts = pd.concat([cleaner.transform(new[:7]), cleaner.transform(new[7:])])
        pd.testing.assert_frame_equal(parts.astype(object), cleaned.astype(object))
    if name != "softimpute":
        pd.testing.assert_frame_equal(clone(cleaner).fit_transform(train), cleaner.transform(train))


@pytest.mark.parametrize("name", FILLERS)
def test_gaps_get_values_that_the_column_could_hold(name):
    frame = awkward().drop(columns=["lists", "sparse_flag"])  # pandas can put no gap in that one
    holed = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.2)
    cleaned = make_cleaner(name).fit(frame).transform(holed)
    assert not cleaned.isna().any(axis=None)
    assert cleaned.astype(object).where(holed.notna(), 0).equals(holed.astype(object).where(holed.notna(), 0))
    for column in ["int", "uint8", "nullable_int", "flag", "timestamp", "zoned", "float32"]:
        assert cleaned[column].dtype == frame[column].dtype, column
    for column in ["text", "object", "category", "coded", "date", "date_text", "constant"]:
        dummy = {"missing"} if "dummy" in name and column in ("text", "object", "category") else set()
        assert set(cleaned[column]) <= set(frame[column].dropna()) | dummy, column


@pytest.mark.parametrize(
    ("name", "strategy"), [("mean", "mean"), ("median", "median"), ("mode", "most_frequent")]
)
def test_fills_are_scikit_learns(name, strategy):
    train, new = (correlated(200, 0.2, seed=seed)[1].round(2) for seed in (0, 1))
    expected = SimpleImputer(strategy=strategy).fit(train).transform(new)
    np.testing.assert_allclose(make_cleaner(name).fit(train).transform(new), expected)


def test_codes_and_steps_stay_discrete():
    train = pd.DataFrame({"zip": [*range(100, 140), 900, 900], "size": [0.5, 2.0, 8.0] * 14})
    gaps = pd.DataFrame({"zip": [np.nan], "size": [np.nan]})
    assert make_cleaner("mean", categorical=["zip"]).fit(train).transform(gaps).iloc[0].tolist() == [900, 2.0]


def test_an_empty_string_is_a_gap():
    assert Fill().fit_transform(pd.DataFrame({"c": ["a", "a", "", None, "b"]}))["c"].tolist() == list("aaaab")


def test_an_empty_column_costs_no_rows():
    frame = pd.DataFrame({"x": [1, np.nan, 3], "empty": np.nan})
    assert make_cleaner("delete").fit_transform(frame).to_dict("index") == {
        0: {"x": 1, "empty": 0},
        2: {"x": 3, "empty": 0},
    }


@given(st.integers(0, 99), st.integers(1, 12), st.integers(12, 300))
def test_neighbours_are_scikit_learns_among_whole_rows(seed, k, rows):
    train, new = correlated(rows, seed=seed)[0], correlated(20, 0.3, seed=seed + 100)[1].dropna(thresh=2)
    mean, deviation = train.mean(), train.std(ddof=0)
    expected = KNNImputer(n_neighbors=k).fit((train - mean) / deviation).transform((new - mean) / deviation)
    found = (Neighbours(k).fit(train).transform(new) - mean) / deviation
    # Two donors can be nearer to each other than the grid tells apart.
    assert np.isclose(found, expected).mean() > 0.97


def test_the_papers_neighbours_use_whole_rows_and_whole_columns():
    whole, _ = correlated(300)
    holed = whole.copy()
    holed.iloc[:, :2] = whole.iloc[:, :2].mask(np.random.default_rng(0).random((300, 2)) < 0.3)
    donors, scaled = holed.dropna(), whole.iloc[:, 2:] / whole.iloc[:, 2:].std(ddof=0)
    row = holed.index[holed[0].isna()][0]
    nearest = ((scaled.loc[donors.index] - scaled.loc[row]) ** 2).sum(axis=1).nsmallest(20).index
    assert make_cleaner("knn_complete").fit_transform(holed).loc[row, 0] == pytest.approx(
        donors.loc[nearest, 0].mean()
    )


def test_neighbours_take_no_memory_for_each_pair_of_rows():
    holed = correlated(12_000, 0.1)[1]
    tracemalloc.start()
    Neighbours().fit_transform(holed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


@pytest.mark.parametrize("name", ["knn", "mice", "softimpute"])
def test_levels_are_estimated_from_numbers_and_numbers_from_levels(name):
    rng = np.random.default_rng(0)
    level = rng.integers(0, 2, 600)
    whole = pd.DataFrame({"x": level * 10 + rng.normal(size=600), "c": np.array(["low", "high"])[level]})
    cleaner = make_cleaner(name).fit(whole)
    assert (cleaner.transform(whole.assign(c=None))["c"] == whole["c"]).all()
    assert (cleaner.transform(whole.assign(x=np.nan))["x"] - whole["x"]).std() < 2.5


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("columns", [5, 110])
def test_mice_is_as_good_as_scikit_learns(columns):
    whole, holed = correlated(400, 0.15, columns)
    if columns > 100:
        holed.iloc[:, 4:] = whole.iloc[:, 4:]
    theirs = IterativeImputer(max_iter=10, tol=0, skip_complete=True).fit_transform(holed)
    ours = Mice().fit_transform(holed)
    assert np.linalg.norm(ours - whole) < 1.03 * np.linalg.norm(theirs - whole)


def test_softimpute_on_new_rows_is_close_to_its_fit():
    _, holed = correlated(500, 0.1, columns=8)
    cleaner = SoftImpute()
    apart = (cleaner.fit_transform(holed) - cleaner.transform(holed)).to_numpy()[holed.isna()]
    assert np.sqrt(np.mean(apart**2)) < 0.02 * holed.std().mean()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(not FANCYIMPUTE_RUNS, reason="fancyimpute needs scikit-learn before 1.8")
@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_softimpute_is_fancyimputes(rate):
    import fancyimpute

    holed = correlated(400, rate, columns=8)[1]
    holed = (holed - holed.mean()) / holed.std(ddof=0)
    theirs = pd.DataFrame(fancyimpute.SoftImpute(verbose=False).fit_transform(holed.to_numpy()))
    np.testing.assert_allclose(
        SoftImpute().fit_transform(holed), theirs.clip(holed.min(), holed.max(), axis=1), atol=1e-6
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("solver", ["KNN", "SoftImpute", "IterativeSVD"])
def test_a_fancyimpute_solver_cleans_new_rows_or_says_why_not(solver):
    import fancyimpute

    whole, holed = correlated(200, 0.1, columns=14)
    holed["level"] = ["a", "b", None, "a"] * 50
    cleaner = make_cleaner(getattr(fancyimpute, solver)()).fit(holed[:150])
    if not FANCYIMPUTE_RUNS:
        with pytest.raises(DqtestError, match=r"fancyimpute does not run on scikit-learn.*\n.*softimpute"):
            cleaner.transform(holed[150:])
        return
    cleaned = cleaner.transform(holed[150:])
    assert set(cleaned.pop("level")) == {"a", "b"}
    errors = [
        np.linalg.norm(it - whole[150:]) for it in (cleaned, holed[150:].drop(columns="level").fillna(0))
    ]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("repair", ["mean", "median", "mode", "clip"])
@pytest.mark.parametrize("detector", ["sd", "iqr"])
def test_outliers_by_the_textbook(detector, repair):
    train, new = (pd.Series(np.random.default_rng(seed).standard_t(2, 400).round(1)) for seed in (0, 1))
    first, third = train.quantile([0.25, 0.75])
    low, high = (first - 1.5 * (third - first), third + 1.5 * (third - first))
    if detector == "sd":
        low, high = train.mean() - 3 * train.std(ddof=0), train.mean() + 3 * train.std(ddof=0)
    inside = train[train.between(low, high)]
    fills = {
        "mean": inside.mean(),
        "median": inside.median(),
        "mode": inside.mode()[0],
        "clip": new.clip(low, high),
    }
    found = Outliers(detector, repair).fit(train.to_frame()).transform(new.to_frame())[0]
    np.testing.assert_allclose(found, new.where(new.between(low, high), fills[repair]))
    assert (found != new).any()


@pytest.mark.parametrize("name", ["sd_mean", "iqr_median", "iqr_clip", "isolation_mode"])
def test_a_mostly_zero_column_is_not_wiped(name):
    rng = np.random.default_rng(0)
    rare = rng.random(2000) < 0.05
    frame = pd.DataFrame(
        {"gain": np.where(rare, rng.integers(2000, 9000, 2000), 0), "flag": rare.astype(int)}
    )
    cleaner = make_cleaner(name).fit(frame)
    assert (cleaner.transform(frame) != frame).sum().tolist() <= [2, 0]
    assert cleaner.transform(pd.DataFrame({"gain": [10**7, 0], "flag": [1, 0]}))["gain"].max() < 20_000


def test_duplicates():
    frame = pd.DataFrame({"id": [1, 1, 1, np.nan, np.nan], "x": [5, 5, 6, 7, 7]})
    assert make_cleaner("dedup").fit_transform(frame).index.tolist() == [0, 2, 3]
    assert make_cleaner("dedup").fit_transform(frame, [0, 1, 0, 0, 0]).index.tolist() == [0, 1, 2, 3]
    assert make_cleaner("dedup_key", key="id").fit_transform(frame).index.tolist() == [0, 3, 4]


def test_the_numbered_pipelines_are_the_papers(real_data):
    listed = pd.read_csv(real_data / "mismatch" / "airbnb_pipeline_numbers.csv", keep_default_na=False)
    for _, (number, gaps, detector, repair, duplicates) in listed.iterrows():
        steps = [gaps.removesuffix("-mode").replace("-", "_")]
        steps += [f"{detector.lower()}_{repair}"] * (detector != "none") + ["dedup_key"] * (
            duplicates != "NA"
        )
        assert PIPELINES[number] == "+".join(steps)
    assert len(listed) == len(PIPELINES) == 98


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("medain", "Did you mean 'median'"),
        ("98", "from 0 to 97"),
        ("knn=0", "whole number above 0"),
        ("mean=3", "takes no setting"),
        ("dedup_key", "--key"),
        (3.5, "not a cleaner"),
    ],
)
def test_bad_names(name, says):
    with pytest.raises(DqtestError, match=says):
        make_cleaner(name)


@pytest.mark.parametrize(
    "own",
    [
        lambda rows: rows.dropna(),
        lambda rows: rows.dropna().sort_values("income"),
        lambda rows: rows[rows["age"].notna()].assign(age=lambda it: it["age"]),
    ],
)
def test_a_function_that_drops_rows_keeps_their_index(own):
    frame = customers(50).set_axis(range(200, 100, -2))
    pd.testing.assert_frame_equal(make_cleaner(own).fit_transform(frame), frame.dropna())


def test_a_function_that_hides_which_rows_it_dropped_is_refused():
    with pytest.raises(ValueError, match="without their index"):
        make_cleaner(lambda rows: rows.dropna().reset_index(drop=True)).fit_transform(customers(50))


def test_a_users_transformer_is_copied_and_gets_its_names_back():
    frame = customers(50)[INPUTS]
    own = make_column_transformer((SimpleImputer(), ["age"]), remainder="passthrough")
    cleaned = make_cleaner(own).fit_transform(frame)
    pd.testing.assert_frame_equal(cleaned, frame.fillna({"age": frame["age"].mean()}), check_dtype=False)
    assert not hasattr(own, "transformers_")


def test_a_cleaner_ships_in_scikit_learn():
    frame = customers(300, target="spend")
    numbers = frame[["income", "visits", "age"]]
    search = GridSearchCV(make_pipeline(Fill(), Ridge()), {"fill__statistic": ["mean", "mode"]}, cv=2)
    assert search.fit(numbers, frame["spend"]).best_score_ > 0.6
    chained = make_pipeline(make_cleaner("knn+iqr_clip"), Ridge()).set_output(transform="pandas")
    assert cross_val_score(chained, numbers.to_numpy(), frame["spend"], cv=2).min() > 0.6

    shipped = CleanedModel("delete", sturdy_pipeline(Ridge())).fit(frame[INPUTS], frame["spend"])
    whole = frame.dropna()
    expected = sturdy_pipeline(Ridge()).fit(whole[INPUTS], whole["spend"]).predict(whole[INPUTS])
    pd.testing.assert_series_equal(shipped.predict(frame[INPUTS]), pd.Series(expected, whole.index))
    assert cross_val_score(shipped, frame[INPUTS], frame["spend"], cv=2).min() > 0.7


@pytest.mark.parametrize(
    "own",
    [
        lambda rows: pd.concat([rows.dropna(), rows[rows["age"].isna()].fillna(40)], ignore_index=True),
        lambda rows: pd.DataFrame({"plan": ["Plus", "Basic", "Élite"], "fee": [3, 1, 9]}).merge(
            rows, on="plan"
        ),
    ],
)
def test_a_function_that_hides_that_it_reordered_the_rows_is_refused(own):
    with pytest.raises(ValueError, match="reordered the rows"):
        make_cleaner(own).fit_transform(customers(200))
    kept_in_order = make_cleaner(lambda rows: rows.fillna(40).reset_index(drop=True))
    assert len(kept_in_order.fit_transform(customers(200))) == 200


def test_a_users_transformer_keeps_its_own_fit_transform():
    frame = pd.DataFrame({"id": np.arange(200) // 2})
    labels = np.random.default_rng(0).normal(size=200)
    encoded = make_cleaner(TargetEncoder(target_type="continuous")).fit_transform(frame, labels)
    assert abs(np.corrcoef(encoded["id"], labels)[0, 1]) < 0.25


def test_rarer_dtypes_are_filled_too():
    whole = pd.DataFrame(
        {
            "half": np.arange(60, dtype="float16"),
            "sparse": pd.arrays.SparseArray(np.arange(60.0)),
            "duration": pd.to_timedelta(np.arange(60) % 3, unit="D"),
            "month": pd.period_range("2020-01", periods=60, freq="M"),
            "no_flag": pd.array([None] * 60, dtype="boolean"),
            "no_date": pd.NaT,
        }
    )
    holed = whole.apply(lambda values: values.mask(values.index % 7 == 0))
    for name in ("median", "knn"):
        cleaned = make_cleaner(name).fit_transform(holed)
        assert not cleaned.isna().any(axis=None)
        assert cleaned.dtypes.drop("sparse").equals(holed.dtypes.drop("sparse"))


def test_a_blanked_column_holds_a_middle_value():
    frame = pd.DataFrame({"x": [*np.linspace(-4, 4, 99), np.nan]})
    assert DiscardColumns(blank=True).fit_transform(frame)["x"].tolist() == pytest.approx([0] * 100)
