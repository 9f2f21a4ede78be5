"""Where gaps go, held to what one-split trees show."""

import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, QUICK, customers, fitted, sturdy_pipeline
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from stumps import lopsided, rule_shown, rules_of

import dqtest

xgboost, lightgbm, catboost = map(pytest.importorskip, ["xgboost", "lightgbm", "catboost"])
QUIET = {"silent": True, "allow_writing_files": False, "thread_count": 1}
# Each library's rules without gaps in training, and with them.
RULES = {
    "tree": ("majority", "learned"),
    "forest": ("majority", "learned"),
    "histogram": ("majority", "learned"),
    "gradient_boosting": ("error", None),
    "xgboost": ("fixed_side", "learned"),
    "lightgbm": ("zero", "learned"),
    "catboost": ("minimum", "minimum"),
}


def make(library, trees, depth):
    return {
        "tree": tree.DecisionTreeRegressor(max_depth=depth),
        "forest": ensemble.RandomForestRegressor(trees, max_depth=depth, random_state=0),
        "histogram": ensemble.HistGradientBoostingRegressor(max_iter=trees, max_depth=depth),
        "gradient_boosting": ensemble.GradientBoostingRegressor(n_estimators=trees, max_depth=depth),
        "xgboost": xgboost.XGBRegressor(n_estimators=trees, max_depth=depth),
        "lightgbm": lightgbm.LGBMRegressor(n_estimators=trees, max_depth=depth, verbose=-1),
        "catboost": catboost.CatBoostRegressor(trees, 0.3, depth=depth, **QUIET),
    }[library]


@pytest.mark.parametrize(
    ("library", "gaps"), [(it, gaps) for it in RULES for gaps in (0, 1) if RULES[it][gaps]]
)
def test_the_rule_is_what_one_split_trees_show(library, gaps):
    rules = RULES[library]

    def fit(rows):
        return make(library, 1, 1).fit(rows[["x"]], rows["y"])

    assert rule_shown(lambda rows: fit(rows).predict, gaps) == rules[gaps]
    # Its gaps go to the low side, which is the smaller, so the file alone tells.
    rows = lopsided(0.3, 0, "low" if gaps else None)
    assert rules_of(fit(rows), lopsided(0.3, 0, None, seed=1)) == {"x": rules[gaps]}
    rows = lopsided(0.3, 0, "high" if gaps else None)
    assert rules_of(fit(rows), lopsided(0.3, 0, None, seed=1), train=rows) == {"x": rules[gaps]}


@pytest.mark.parametrize("library", RULES)
def test_the_rule_holds_for_a_hundred_trees(library):
    without, with_gaps = RULES[library]
    train, frame = (customers(1000, seed, "spend").drop(columns="plan") for seed in (1, 2))
    train["age"] = train["age"].mask(train["spend"] < 90, np.nan) if with_gaps else train["age"].fillna(40)
    model = make(library, 100, 4).fit(train[INPUTS[:3]], train["spend"])
    report = dqtest.audit(model, frame.dropna(), held_out=True, **QUICK)
    routes = {each.column: each for each in report.routing}
    assert [each.missing for each in routes.values()] == [without, without, with_gaps or without]
    assert not any(each.trees_say for each in routes.values())
    rows, income = frame.dropna()[INPUTS[:3]], routes["income"]
    if stand_in := {"zero": 1e-300, "minimum": -1e9, "fixed_side": 1e9}.get(without):
        np.testing.assert_allclose(*(model.predict(rows.assign(income=it)) for it in (np.nan, stand_in)))
        assert income.exactly and income.percentile == pytest.approx(100 * (stand_in > 1), abs=0.2)
    (finding,) = [each for each in report.findings if each.columns == ["income"]]
    assert finding.routing == without and (
        without == "error" or "a missing income is scored" in finding.summary
    )


def with_levels(rows, seed, gaps):
    rng = np.random.default_rng(seed)
    level = pd.Categorical(rng.choice(["a", "b", "c"], rows, p=[0.6, 0.25, 0.15]))
    frame = pd.DataFrame({"x": rng.normal(size=rows), "c": level})
    frame["y"] = frame["x"] + 4 * (frame["c"] == "c")
    return frame.assign(c=frame["c"].mask((frame["c"] == "c") & (rng.random(rows) < 0.5 * gaps)))


@pytest.mark.parametrize(
    ("model", "gaps", "rules"),
    [
        (
            ensemble.HistGradientBoostingRegressor(categorical_features="from_dtype"),
            False,
            ("majority", "majority"),
        ),
        (
            ensemble.HistGradientBoostingRegressor(categorical_features="from_dtype"),
            True,
            ("learned", "missing"),
        ),
        (lightgbm.LGBMRegressor(verbose=-1), False, ("fixed_side", "missing")),
        (lightgbm.LGBMRegressor(verbose=-1), True, ("learned", "missing")),
        (catboost.CatBoostRegressor(30, 0.3, cat_features=["c"], **QUIET), False, ("error", "no_level")),
    ],
)
def test_levels(model, gaps, rules):
    train = with_levels(800, 0, gaps)
    report = dqtest.audit(model.fit(train[["x", "c"]], train["y"]), with_levels(300, 1, False), **QUICK)
    number, level = report.routing
    assert (level.missing, level.unseen) == rules and number.unseen is None and number.missing != "learned"


@pytest.mark.parametrize("as_codes", [False, True])
def test_a_rare_category_is_no_sign_that_lightgbm_saw_missing_values(as_codes):
    train, data = with_levels(800, 0, False), with_levels(300, 1, False)
    train["c"], data["c"] = (frame["c"].cat.add_categories("rare") for frame in (train, data))
    train.loc[0, "c"] = "rare"
    if as_codes:
        train["c"], data["c"] = train["c"].cat.codes, data["c"].cat.codes
    model = lightgbm.LGBMRegressor(verbose=-1).fit(train[["x", "c"]], train["y"], categorical_feature=["c"])
    assert dqtest.audit(model, data, **QUICK).routing[1].missing == "fixed_side"


def test_the_training_rows_tell_missing_values_from_a_rare_category():
    train = with_levels(800, 0, True)
    train["c"] = train["c"].cat.add_categories("rare")
    train.loc[0, "c"] = "rare"
    model = lightgbm.LGBMRegressor(verbose=-1).fit(train[["x", "c"]], train["y"])
    report = dqtest.audit(model, with_levels(300, 1, False), **QUICK | {"train": train})
    assert report.routing[1].missing == "learned"


def test_xgboost_refuses_an_unseen_level():
    train = with_levels(800, 0, False)
    model = xgboost.XGBRegressor(n_estimators=20, enable_categorical=True).fit(train[["x", "c"]], train["y"])
    level = dqtest.audit(model, with_levels(300, 1, False), **QUICK).routing[1]
    # Releases before 3.1 do not store the levels, and go by their codes.
    assert level.unseen == "error" or xgboost.__version__ < "3.1"


def test_steps_before_the_trees():
    train, frame = (customers(600, seed, "spend") for seed in (1, 2))
    trees = lightgbm.LGBMRegressor(verbose=-1)
    routes = dqtest.audit(fitted(sturdy_pipeline(trees), "spend"), frame, **QUICK).routing
    assert {each.missing for each in routes} == {"imputed"}
    assert (routes[3].like, routes[3].exactly, routes[3].unseen) == ("Basic", True, "no_level")
    assert 45 < routes[0].percentile < 55

    # The trees read a gap as 0 after scaling, which is the mean before it; and the columns change places.
    prepare = make_column_transformer(
        (OrdinalEncoder(), ["plan"]), ("passthrough", ["age"]), (StandardScaler(), ["visits", "income"])
    )
    search = GridSearchCV(make_pipeline(prepare, trees), {"lgbmregressor__n_estimators": [50]}, cv=2)
    income, _, age, plan = dqtest.audit(search.fit(train[INPUTS], train["spend"]), frame, **QUICK).routing
    assert (income.missing, age.missing, plan.missing, plan.unseen) == ("zero", "learned", "error", "error")
    assert float(income.like) == pytest.approx(50, abs=2)

    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["plan"]), remainder="passthrough"
    )
    train["plan"] = train["plan"].mask(train.index % 5 == 0)
    model = make_pipeline(prepare, trees).fit(train[INPUTS], train["spend"])
    assert dqtest.audit(model, frame, **QUICK).routing[3].missing == "learned"
    assert dqtest.audit(model, frame, cleaner="median", **QUICK).routing[0].missing == "imputed"


class Filling(xgboost.XGBRegressor):
    def predict(self, rows):
        return super().predict(pd.DataFrame(rows).fillna({"income": 0, "visits": 3}))


def test_the_probe_wins_and_the_report_says_so():
    train, frame = (customers(600, seed, "spend").drop(columns=["plan", "age"]) for seed in (1, 2))
    report = dqtest.audit(Filling().fit(train[INPUTS[:2]], train["spend"]), frame, **QUICK)
    assert [(each.missing, each.trees_say) for each in report.routing] == [
        ("zero", "fixed_side"),
        ("imputed", "fixed_side"),
    ]
    assert "the trees say fixed_side" in str(report) and round(float(report.routing[1].like)) == 3


def test_what_the_file_cannot_tell_is_unknown():
    rows = lopsided(0.3, 0, None).assign(idle=np.arange(600) % 2)
    model = tree.DecisionTreeRegressor(max_depth=1).fit(rows[["x", "idle"]], rows["y"])
    frame = rows.assign(x=rows["x"] + 1e-3)
    assert rules_of(model, frame)["idle"] == "unknown"
    assert rules_of(model, frame, train=rows)["idle"] == "majority"
    assert dqtest.audit(fitted(sturdy_pipeline()), customers(300), **QUICK).routing == []


def test_the_remedy_is_measured():
    rng = np.random.default_rng(0)
    a = rng.normal(size=2500)
    frame = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.3, 2500), "y": a + rng.normal(0, 0.1, 2500)})
    train, frame = frame[:1500], frame[1500:]
    model = xgboost.XGBRegressor(n_estimators=20, max_depth=3).fit(train[["a", "b"]], train["y"])
    options = QUICK | {"rates": [0.1], "treatments": "naive", "splits": 1}
    report = dqtest.audit(model, frame, train=train, retrain=True, **options)
    finding = report.findings[0]
    assert finding.remedy.loss_before == pytest.approx(report.scenarios[0].loss, rel=0.25)
    # b leaves a twelfth of a's variance, in a tenth of the rows.
    assert (
        finding.remedy.loss == pytest.approx(0.1 / 12, abs=0.008) and abs(finding.remedy.clean_loss) < 0.005
    )
    assert "Trained with 10% of gaps there" in " ".join(str(report).split())


@pytest.mark.parametrize("count", [3, 9])
@pytest.mark.parametrize("gaps", [False, True])
def test_xgboosts_own_levels(count, gaps):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, count, 900)
    frame = pd.DataFrame({"c": pd.Categorical(codes.astype(str)), "y": codes + rng.normal(0, 0.3, 900)})
    train = frame.assign(c=frame["c"].mask((codes == 1) & (rng.random(900) < 0.5 * gaps)))
    model = xgboost.XGBRegressor(n_estimators=20, enable_categorical=True).fit(train[["c"]], train["y"])
    assert rules_of(model, frame) == {"c": "learned" if gaps else "fixed_side"}


def test_what_is_said_is_true_of_the_pipeline():
    train, frame = (
        customers(600, seed, "spend").assign(year=lambda it: 2020 + it["visits"]) for seed in (1, 2)
    )
    train, frame = (it.assign(idle=np.arange(600) % 2 * 1e-3).drop(columns="visits") for it in (train, frame))
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["plan"]), remainder="passthrough"
    )
    whole = train.dropna()
    model = make_pipeline(encode, VarianceThreshold(0.01), xgboost.XGBRegressor())
    model.fit(whole.drop(columns="spend"), whole["spend"])
    routes = {it.column: it for it in dqtest.audit(model, frame, train=train, **QUICK).routing}
    assert "no level at all" in routes["plan"].summary and "never get" in routes["idle"].summary
    assert routes["age"].missing == "fixed_side"  # the gaps in --train were dropped before the fit
    assert routes["year"].like == f"{frame['year'].max()}"

    model = make_pipeline(encode.set_params(sparse_threshold=1), xgboost.XGBRegressor())
    model.fit(whole.drop(columns="spend"), whole["spend"])
    income = dqtest.audit(model, frame, **QUICK).routing[0]
    assert (income.missing, income.like) == ("zero", "0") and "below its range" in income.summary
    linear = xgboost.XGBRegressor(booster="gblinear").fit(whole[["income"]], whole["spend"])
    assert dqtest.audit(linear, frame, target="spend", **QUICK).routing == []
