"""The baseline is the user's model on the user's data, or the audit stops and says why."""

import collections
import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import as_csv, baseline_of, inferred, refusal
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, RandomTreesEmbedding
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import matthews_corrcoef, r2_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder

import dqtest


def r2(truth, predictions):
    return pytest.approx(r2_score(truth, predictions), abs=1e-9)


def mcc(truth, predictions):
    return pytest.approx(matthews_corrcoef(truth, predictions), abs=1e-9)


@pytest.fixture
def numbers():
    """Two inputs, and an amount that follows them."""
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    return inputs, (2 * inputs["a"] + inputs["b"] + rng.normal(0, 0.5, 400)).rename("y")


def homes(kinds=("2", "3", "4", "5")):
    """`kind` is text, `floor` is a whole number, and only training has the kind "more"."""
    rng = np.random.default_rng(0)
    codes = rng.integers(len(kinds), size=600)
    inputs = pd.DataFrame({"area": rng.normal(size=600), "floor": rng.integers(0, 9, 600)})
    inputs["kind"] = pd.Series(kinds, dtype=object).take(codes).to_numpy()
    truth = (inputs["area"] + inputs["floor"] / 3 + 5 * (codes % 2) + rng.normal(0, 0.5, 600)).rename("y")
    inputs = inputs.astype({"kind": object})
    inputs.loc[0, "kind"] = "more"
    return inputs[:300], truth[:300], inputs[300:], truth[300:]


@pytest.mark.parametrize(
    "kinds", [("2", "3", "4"), ("1.10", "1.1", "2.5"), ("True", "False"), ("1", "2", np.nan)]
)
@pytest.mark.parametrize("unknown", ["value", "error"])
def test_digits_that_category_encoders_knows_as_text(kinds, unknown):
    encoders = pytest.importorskip("category_encoders")
    x, y, inputs, truth = homes(kinds)
    model = make_pipeline(encoders.OneHotEncoder(cols=["kind"], handle_unknown=unknown), Ridge()).fit(x, y)
    assert baseline_of(model, as_csv(inputs.join(truth))) == r2(truth, model.predict(inputs))
    assert "kind is read as text" in inferred(model, "data.csv")


def test_digits_stay_text_when_the_model_is_trained_again():
    encoders = pytest.importorskip("category_encoders")
    x, y, inputs, truth = homes()
    model = make_pipeline(encoders.OneHotEncoder(), Ridge()).fit(x, y)
    options = {"cleaners": ["native", "iqr_clip"], "splits": 2, "jobs": 1}
    from_file, from_frame = (
        dqtest.mismatch(model, data, **options) for data in (as_csv(inputs.join(truth)), inputs.join(truth))
    )
    assert from_file.baseline == pytest.approx(from_frame.baseline) and from_file.baseline["r2"] > 0.9


EFFECTS = {"2": 0, "3": 5, "4": 0, "5": 5}
LOOKUPS = {
    "lenient": lambda kind: kind.map(EFFECTS).fillna(2.5),
    "strict": lambda kind: np.array([EFFECTS[value] for value in kind.fillna("2")]),
    "comparison": lambda kind: 5 * kind.isin(["3", "5"]),
}


@pytest.mark.parametrize("lookup", LOOKUPS)
def test_digits_that_a_dictionary_knows_as_text(lookup):
    _, _, inputs, truth = homes()
    inputs = inputs.assign(zone=inputs["kind"])

    def system(rows):
        effects = LOOKUPS[lookup](rows["kind"]) + LOOKUPS[lookup](rows["zone"])
        return rows["area"] + rows["floor"] / 3 + effects / 2

    assert baseline_of(system, as_csv(inputs.join(truth)), target="y") == r2(truth, system(inputs))


@pytest.mark.parametrize(
    "effect",
    [
        lambda rows: rows["kind"].map({3: 5, 5: 5}).fillna(0),
        lambda rows: rows["kind"].astype(str).map(EFFECTS).fillna(0),
        lambda rows: (
            5 * (rows["kind"].astype(float) % 2) + (rows["floor"] * 5).rank(pct=True).astype(float) / 9
        ),
        lambda rows: (
            5 * (rows[["kind"]].select_dtypes("number").reindex(columns=["kind"])["kind"] % 2).fillna(0)
        ),
    ],
)
def test_numbers_that_the_model_takes_as_numbers_stay_numbers(effect):
    _, _, inputs, truth = homes()
    inputs = inputs.astype({"kind": int})

    def system(rows):
        return rows["area"] + effect(rows)

    assert baseline_of(system, as_csv(inputs.join(truth)), target="y") == r2(truth, system(inputs))
    assert "as text" not in inferred(system, "data.csv", target="y")


def test_digits_that_the_model_knows_in_both_forms_are_the_users_to_choose():
    _, _, inputs, truth = homes()

    def system(rows):
        return rows["area"] + rows["kind"].map({"3": 6, "5": 6, 5: 6}).fillna(1)

    assert "--types kind=number or --types kind=text" in refusal(
        system, as_csv(inputs.join(truth)), target="y"
    )
    assert baseline_of(system, "data.csv", target="y", types="kind=text") == r2(truth, system(inputs))


@pytest.mark.slow
def test_skrub():
    skrub = pytest.importorskip("skrub")
    x, y, inputs, truth = homes(("2", "3", np.nan))
    model = make_pipeline(skrub.TableVectorizer(), Ridge()).fit(x, y)
    assert baseline_of(model, as_csv(inputs.join(truth))) == r2(truth, model.predict(inputs))

    plan = skrub.X(x).skb.apply(skrub.TableVectorizer()).skb.apply(Ridge(), y=skrub.y(y))
    learner = plan.skb.make_learner(fitted=True)
    found = baseline_of(lambda rows: learner.predict({"X": rows}), "data.csv", target="y")
    assert found == r2(truth, learner.predict({"X": inputs}))
    for bare in (plan, learner):
        assert "learner.predict({NAME: rows})" in refusal(bare, "data.csv", target="y")


class Unlistable(collections.UserDict):
    def __iter__(self):
        raise NotImplementedError


class Touchy:
    def __getattribute__(self, name):
        raise RuntimeError("working outside of a request")


class Agreeable:
    def __getattr__(self, name):
        return self


def session():
    return pytest.importorskip("requests").Session()


@pytest.mark.parametrize("make", [session, Unlistable, Touchy, Agreeable])
def test_whatever_else_a_function_holds_does_not_hide_its_model(make):
    x, y, inputs, truth = homes(("NA", "EU"))
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough"
    )
    held, model = make(), make_pipeline(encode, Ridge()).fit(x, y)
    found = baseline_of(lambda rows: (held, model.predict(rows))[1], as_csv(inputs.join(truth)), target="y")
    assert found == r2(truth, model.predict(inputs))


@pytest.mark.filterwarnings("ignore:The current default")
@pytest.mark.parametrize("step", [KBinsDiscretizer(8), RandomTreesEmbedding(2, random_state=0)])
def test_bins_are_not_the_columns_categories(numbers, step):
    inputs, truth = numbers
    model = make_pipeline(SimpleImputer(), step, Ridge()).fit(inputs, truth)
    assert baseline_of(model, as_csv(inputs.join(truth))) == r2(truth, model.predict(inputs))


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_labels_are_never_fed_to_a_model_that_goes_by_position(numbers):
    inputs, truth = numbers
    model = Ridge().fit(inputs.to_numpy(), truth)
    lacking_an_input, labels_first = inputs[["a"]].join(truth), truth.to_frame().join(inputs)
    for system, data in [
        (model, lacking_an_input),
        (lambda rows: model.predict(rows.to_numpy()), lacking_an_input),
        (lambda rows: model.predict(rows.to_numpy()[:, :2]), labels_first),
        (lambda rows: rows.sum(axis=1), labels_first),
    ]:
        message = refusal(system, data)
        assert "by position" in message and "--target" in message and "--no-labels" in message
    assert baseline_of(model, inputs, labels=False) == 1
    assert baseline_of(model, labels_first, target="y") == r2(truth, model.predict(inputs.to_numpy()))


def claims():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["a", "b"])
    inputs["years"] = rng.uniform(0.2, 3, 4000)
    return inputs, pd.Series(rng.poisson(np.exp(-0.6 + 0.6 * inputs["a"] + 0.5 * inputs["b"])), name="y")


@pytest.mark.parametrize(
    ("shift", "transform", "undo", "word"),
    [
        (0, np.log1p, np.expm1, "log1p"),
        (1, np.log, np.exp, "logarithm"),
        (1, np.sqrt, np.square, "square root"),
    ],
)
def test_a_model_of_transformed_small_counts_is_refused(shift, transform, undo, word):
    inputs, counts = claims()
    counts += shift
    model = RandomForestRegressor(10, min_samples_leaf=30, random_state=0)
    model.fit(inputs[:2000], transform(counts[:2000]))
    inputs, counts = inputs[2000:], counts[2000:]
    message = refusal(model, inputs.join(counts))
    assert word in message and f"{r2_score(counts, undo(model.predict(inputs))):.3g}" in message
    if shift == 0:
        assert baseline_of(model, inputs.join(counts), allow="scale") == r2(counts, model.predict(inputs))


def test_shrunk_and_biased_models_are_not_taken_for_logarithms():
    inputs, counts = claims()
    forest = RandomForestRegressor(10, min_samples_leaf=30, random_state=0)
    undoing = TransformedTargetRegressor(forest, func=np.log1p, inverse_func=np.expm1)
    undone = undoing.fit(inputs[:2000], counts[:2000]).predict(inputs[2000:])
    plain, counts = forest.fit(inputs[:2000], counts[:2000]).predict(inputs[2000:]), counts[2000:]
    for predictions in (undone, (plain + plain.mean()) / 2, 0.9 * plain, 0.7 * plain, plain - 0.15):
        data = counts.to_frame().assign(predicted=predictions)
        assert baseline_of(lambda rows: rows["predicted"], data) == r2(counts, predictions)


@pytest.mark.parametrize("setting", ["exposure", "offset"])
def test_statsmodels_with_an_exposure_needs_a_function(setting):
    formulas = pytest.importorskip("statsmodels.formula.api")
    inputs, counts = claims()
    data = inputs.join(counts)
    results = formulas.poisson("y ~ a + b", data, **{setting: data["years"]}).fit(disp=0)
    for given in (results, results.predict):
        assert f"results.predict(rows, {setting}=rows[COLUMN])" in refusal(given, data, target="y")

    def system(rows):
        return results.predict(rows, **{setting: rows["years"]})

    scaled = data.assign(y=np.random.default_rng(0).poisson(system(data)))
    assert baseline_of(system, scaled, target="y") == r2(scaled["y"], system(data))


def test_statsmodels_gets_its_constant_and_its_order(numbers):
    sm = pytest.importorskip("statsmodels.api")
    inputs, truth = numbers
    results = pickle.loads(pickle.dumps(sm.OLS(truth, sm.add_constant(inputs)).fit()))
    expected = r2(truth, results.predict(sm.add_constant(inputs)))
    assert baseline_of(results, as_csv(truth.to_frame().join(inputs[["b", "a"]]))) == expected
    assert baseline_of(results, sm.add_constant(inputs).join(truth)) == expected
    assert baseline_of(sm.OLS.from_formula("y ~ a + b", inputs.join(truth)).fit(), "data.csv") == expected
    nameless = sm.OLS(truth.to_numpy(), sm.add_constant(inputs.to_numpy())).fit()
    assert "add_constant" in refusal(nameless, "data.csv")


def test_a_pipeline_of_polars_expressions(numbers):
    pl = pytest.importorskip("polars")
    inputs, truth = numbers
    product = FunctionTransformer(lambda rows: rows.with_columns(both=pl.col("a") * pl.col("b")))
    model = make_pipeline(product, SimpleImputer(), Ridge()).fit(pl.from_pandas(inputs), truth)
    assert baseline_of(model, as_csv(inputs.join(truth))) == r2(truth, model.predict(pl.from_pandas(inputs)))


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5, min_samples_leaf=20, random_state=0),
        MultiOutputClassifier(LogisticRegression()),
        OneVsRestClassifier(LogisticRegression()),
    ],
)
def test_the_output_column_applies_to_probabilities(numbers, model):
    inputs, truth = numbers
    outputs = np.column_stack([inputs["b"] > 0, truth > 0, inputs["b"] > 1]).astype(int)
    model.fit(inputs, outputs)
    chances = model.predict_proba(inputs)
    chance = chances[1][:, 1] if isinstance(chances, list) else chances[:, 1]
    data, flagged = inputs.assign(y=outputs[:, 1]), outputs[:, 1]
    assert baseline_of(model, data, output_column=1) == mcc(flagged, model.predict(inputs)[:, 1])
    assert baseline_of(model, data, output_column=1, threshold=0.3) == mcc(flagged, chance > 0.3)
    report = dqtest.audit(model, data, output_column=1, metric="roc_auc", corruptions="sign_flip", repeats=1)
    assert report.baseline["roc_auc"] == pytest.approx(roc_auc_score(flagged, chance))


@pytest.mark.parametrize("container", [list, tuple])
def test_a_list_of_outputs(numbers, container):
    inputs, truth = numbers
    model, data = LogisticRegression().fit(inputs, truth > 0), inputs.join(truth > 0)

    def system(rows):
        return container([model.predict(rows), model.predict_proba(rows)])

    assert "--output-column" in refusal(system, data, target="y")
    for place in (0, 1):
        assert baseline_of(system, data, output_column=place) == mcc(truth > 0, model.predict(inputs))


def total(rows):
    return 2 * rows["a"] + rows["b"]


RETURNS = {
    "fresh": lambda rows: pd.Series(total(rows).to_numpy()),
    "reset": lambda rows: total(rows.reset_index()),
    "kept": total,
    "sorted by id": lambda rows: total(rows).sort_index(),
    "sorted by value": lambda rows: total(rows).sort_values(),
}


@pytest.mark.parametrize("returns", RETURNS)
def test_a_returned_index_is_the_rows_only_if_it_came_with_them(numbers, returns):
    inputs, truth = numbers
    data = inputs.join(truth).rename_axis("id").sample(frac=1, random_state=0)
    assert baseline_of(RETURNS[returns], data, target="y") == r2(truth, total(inputs))


def test_rows_that_come_back_reordered_under_fresh_numbers(numbers):
    inputs, truth = numbers
    data = inputs.join(truth).rename_axis("id").sample(frac=1, random_state=0)

    def system(rows):
        return total(rows.reset_index(drop=True)).sort_values()

    assert "positions or ids" in refusal(system, data, target="y")
    assert baseline_of(system, data.rename(index="id{}".format), target="y") == r2(truth, total(inputs))
    assert "no index" in refusal(lambda rows: system(rows)[5:], data, target="y")


def graded(names):
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=300)
    inputs = pd.DataFrame(rng.normal(size=(300, 2)) + 3 * np.eye(3)[codes, :2], columns=["a", "b"])
    return inputs, codes, pd.Series(np.array(names)[codes], name="y")


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        (dqtest.mismatch, {"cleaners": ["native", "iqr_clip"], "splits": 2}),
        (dqtest.study, {"treatments": ["naive"], "rates": [0.1], "repeats": 1, "mechanisms": "mcar"}),
    ],
)
def test_classes_that_differ_only_in_case_are_trained_apart(verb, options):
    (inputs, _, labels), seen = graded(["A", "a", "B"]), set()

    def fit(rows, labels):
        seen.update(labels)
        return LogisticRegression().fit(rows, labels)

    verb(fit, as_csv(inputs.join(labels)), target="y", jobs=1, **options)
    assert seen == {"A", "a", "B"}


def test_spellings_that_a_fitted_model_has_as_one_class_are_trained_as_one():
    inputs, _, labels = graded(["yes", "Yes", "no"])
    model = LogisticRegression().fit(inputs, labels.str.lower())
    mixed, plain = (
        dqtest.mismatch(model, inputs.join(each), cleaners=["native", "iqr_clip"], splits=2, jobs=1)
        for each in (labels, labels.str.lower())
    )
    assert mixed.baseline == plain.baseline


def test_codes_stand_for_classes_that_differ_only_in_case():
    inputs, codes, labels = graded(["A", "B", "a"])
    model = LogisticRegression().fit(inputs, codes)
    expected = mcc(codes, model.predict(inputs))
    assert baseline_of(model, inputs.join(labels)) == expected
    assert baseline_of(model, inputs.join(labels), label_map="0=A,1=B,2=a") == expected


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        (["<=5", "=6", ">=7"], ["<=5.", "six", "a=b"]),
        ([-1, 0, 1], ["-ve", "nil", "+ve"]),
        (["-", "+", "="], [0, 1, 2]),
    ],
)
def test_labels_with_signs_on_the_command_line(dqtest_command, classes, labels):
    inputs, codes, own = graded(classes)
    model = LogisticRegression().fit(inputs, own)
    Path("model.pkl").write_bytes(pickle.dumps(model))
    as_csv(inputs.assign(y=np.array(labels)[codes]))
    pairs = ",".join(f"{answer}={label}" for answer, label in zip(classes, labels, strict=True))
    small = ["--corruptions", "sign_flip", "--repeats", 1, "--no-mlflow", "--out", "out"]
    code, _, error = dqtest_command("audit", "model.pkl", "data.csv", "--label-map", pairs, *small)
    assert code != 2, error
    assert dqtest.report("out").baseline["mcc"] == mcc(own, model.predict(inputs))


def test_a_column_whose_name_has_an_equals_sign_can_be_typed():
    data = pd.DataFrame({"zip=5": ["007", "012"] * 50, "y": [0.5, 1.5, 0.5, 1.6] * 25})
    assert baseline_of(lambda rows: (rows["zip=5"] == "012") + 0.5, as_csv(data), types="zip=5=text") > 0.9


def by_store_and_department(stores, departments, weeks=(1,)):
    rng = np.random.default_rng(0)
    keys = list(itertools.product(stores, departments, weeks))
    effects = dict(zip(keys, rng.normal(0, 3, len(keys)), strict=True))
    inputs = pd.DataFrame(
        [keys[at] for at in rng.integers(len(keys), size=400)], columns=["store", "dept", "week"]
    )
    inputs = inputs.assign(open=rng.integers(2, size=400), x=rng.normal(size=400))
    truth = inputs["x"] + inputs["open"] + [effects[key] for key in keys_of(inputs)]
    return inputs, (truth + rng.normal(size=400)).rename("y"), effects


def keys_of(rows):
    return zip(rows["store"], rows["dept"], rows["week"], strict=True)


@pytest.mark.parametrize("is_strict", [False, True])
@pytest.mark.parametrize(
    "parts",
    [
        (["1", "2", "3"], ["10", "20", "30"], ["1", "2"]),
        (["01", "02", "03"], ["010", "020", "030"], [1, 2]),
        (["1", "2", "3"], ["True", "False"], [1, 2]),
        ([1, 2, 3], [10, 20], [1, 2]),
    ],
)
def test_digits_in_a_key_of_several_columns(parts, is_strict):
    inputs, truth, effects = by_store_and_department(*parts)

    def system(rows):
        found = [effects[key] if is_strict else effects.get(key, 0) for key in keys_of(rows)]
        return rows["x"] + (rows["open"] == 1) + found

    assert baseline_of(system, as_csv(inputs.join(truth)), target="y") == r2(truth, system(inputs))


def test_ids_that_never_repeat_may_be_known_as_text(numbers):
    inputs, truth = numbers
    inputs = inputs.assign(key=np.arange(400).astype(str))
    effects = dict(zip(inputs["key"], inputs["b"], strict=True))

    def system(rows):
        return 2 * rows["a"] + rows["key"].map(effects).fillna(0)

    assert baseline_of(system, as_csv(inputs.join(truth)), target="y") == r2(truth, system(inputs))


def test_digits_in_a_partition_key_that_the_model_knows_as_text():
    _, _, inputs, truth = homes()
    inputs.join(truth).to_parquet("parts", partition_cols=["kind"], index=False)

    def system(rows):
        return rows["area"] + LOOKUPS["lenient"](rows["kind"])

    assert baseline_of(system, "parts", target="y") == r2(truth, system(inputs))


@pytest.mark.parametrize("kinds", [(1, 2, 3), (1, 2, np.nan), (0.5, 1.5), (True, False)])
def test_an_encoder_that_was_fitted_on_numbers_as_objects(kinds):
    _, _, inputs, truth = homes(kinds)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough"
    )
    model = make_pipeline(encode, Ridge()).fit(inputs, truth)
    assert baseline_of(model, as_csv(inputs.join(truth))) == r2(truth, model.predict(inputs))


def classes_trained_on(names, **options):
    (inputs, _, labels), seen = graded(names), set()

    def fit(rows, labels):
        seen.update(labels)
        return LogisticRegression().fit(rows, labels)

    data = as_csv(inputs.join(labels))
    dqtest.mismatch(fit, data, target="y", cleaners=["native", "iqr_clip"], splits=2, jobs=1, **options)
    return seen


@pytest.mark.parametrize("names", [["1", "01", "2"], ["1.1", "1.10", "2"]])
def test_classes_that_are_one_number_are_trained_apart(names):
    assert classes_trained_on(names) == set(names)


def test_a_whole_number_with_and_without_its_point_is_the_users_to_choose():
    with pytest.raises(dqtest.DqtestError, match=r"y=number .* y=text"):
        classes_trained_on(["1", "1.0", "2"])
    assert classes_trained_on(["1", "1.0", "2"], types="y=number") == {1, 2}


@pytest.mark.parametrize("word", ["None", "NA", "-"])
def test_a_frequent_word_that_may_be_a_class_or_no_label_is_the_users_to_choose(word):
    names = [word, "Mild", "Severe"]
    with pytest.raises(dqtest.DqtestError, match=f"--types y=text .* --na-values={word} "):
        classes_trained_on(names)
    assert classes_trained_on(names, types="y=text") == set(names)
    assert classes_trained_on(names, na_values=word) == {"Mild", "Severe"}


@pytest.mark.parametrize("names", [["NaN", "Mild", "Severe"], ["NA", "0", "1"], ["None", "True", "False"]])
def test_words_that_can_only_be_missing_labels(names):
    assert len(classes_trained_on(names)) == 2


@pytest.mark.parametrize(
    ("transform", "undo", "word", "is_signed"),
    [
        (lambda y: np.log2(y + 1), lambda y: 2**y - 1, "log2", False),
        (lambda y: np.log10(y + 1), lambda y: 10**y - 1, "log10", False),
        (np.arcsinh, np.sinh, "asinh", False),
        (np.arcsinh, np.sinh, "asinh", True),
    ],
)
def test_a_model_of_a_rarer_transform_is_refused(transform, undo, word, is_signed):
    inputs, rng = claims()[0], np.random.default_rng(1)
    signed = np.sinh(inputs["a"] + rng.normal(0, 0.3, 4000))
    truth = pd.Series(signed if is_signed else rng.poisson(np.exp(0.5 + 0.7 * inputs["a"])), name="y")
    model = RandomForestRegressor(10, min_samples_leaf=30, random_state=0)
    predicted = model.fit(inputs[:2000], transform(truth[:2000])).predict(inputs[2000:])
    data = truth[2000:].to_frame().assign(predicted=predicted)
    assert word in refusal(lambda rows: rows["predicted"], data)
    assert baseline_of(lambda rows: undo(rows["predicted"]), data, metric="r2") == r2(
        data["y"], undo(predicted)
    )
