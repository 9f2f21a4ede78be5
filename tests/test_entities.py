"""Rows that belong together are found, and stay together."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from purchases import false_alarms, guard_of, is_rejected, purchases
from samples import QUICK, refusal, scenario
from scipy.signal import lfilter
from simulation import coverage, population, signal
from sklearn.linear_model import Ridge

import dqtest
from dqtest.table.blocks import Blocks
from dqtest.table.entities import Entities

OPTIONS = QUICK | {"target": "y", "held_out": True, "columns": "a", "rates": [0.1]}
ROWS = 3000
OWNER = np.random.default_rng(0).permutation(ROWS) % 150


def independent():
    return population(ROWS, 0, "regression")


def of_owners(values):
    return np.asarray(values)[OWNER]


def draws(seed, size=150):
    return np.random.default_rng(seed).normal(size=size)


def entities_of(data, **options):
    result = dqtest.audit(signal, data, **OPTIONS | options).result
    return result.entity, result.entities


def with_an_owners_effect(frame):
    return frame.assign(y=frame["y"] + of_owners(draws(1)))


FOUND = {
    "id": (lambda rows: rows.assign(CustomerID=OWNER), ["CustomerID"]),
    "id as text": (lambda rows: rows.assign(patient=[f"p{each}" for each in OWNER]), ["patient"]),
    "id in the index": (lambda rows: rows.set_index(pd.Index(OWNER, name="user_id")), ["user_id"]),
    "id of any name": (lambda rows: with_an_owners_effect(rows).assign(kunde=OWNER), ["kunde"]),
    "one shared value": (lambda rows: with_an_owners_effect(rows).assign(d=of_owners(draws(2))), ["d"]),
    "an unrelated id": (
        lambda rows: with_an_owners_effect(rows).assign(
            d=of_owners(draws(2)), product_id=np.arange(ROWS) % 300
        ),
        ["d"],
    ),
    "an unnamed index": (lambda rows: with_an_owners_effect(rows).set_index(OWNER), ["the index"]),
    "two shared values": (lambda rows: rows.assign(d=of_owners(draws(2)), e=of_owners(draws(3))), ["e"]),
}


@pytest.mark.parametrize("name", FOUND)
def test_entities_are_inferred(name):
    change, columns = FOUND[name]
    assert entities_of(change(independent())) == (columns, 150)


def test_an_id_in_a_file_that_the_model_does_not_take():
    frame = independent().assign(customer=[f"{each:05}" for each in OWNER])
    frame.to_csv("data.csv", index=False)
    model = Ridge().fit(frame[["a", "b", "c"]], frame["y"])
    assert dqtest.audit(model, "data.csv", **OPTIONS | {"target": None}).result.entities == 150


def test_two_coarse_columns_tell_entities_apart():
    rng, owner = np.random.default_rng(0), np.arange(ROWS) % 600
    frame = independent().assign(
        age=rng.integers(18, 90, 600)[owner], months=rng.integers(0, 120, 600)[owner]
    )
    columns, count = entities_of(frame)
    assert sorted(columns) == ["age", "months"] and 560 < count <= 600


def aged(rows):
    age = np.random.default_rng(0).integers(18, 90, len(rows))
    return rows.assign(age=age, born=2020 - age, squared=(age - 50) ** 2, y=rows["y"] + (age - 50) / 30)


INDEPENDENT = {
    "as drawn": lambda rows: rows,
    "rounded": lambda rows: rows.round(1),
    "derived columns": aged,
    "a category": lambda rows: rows.assign(
        city=[f"c{it % 50}" for it in OWNER], y=rows["y"] + draws(1)[OWNER % 50]
    ),
    "a unique id": lambda rows: rows.assign(customer_id=range(ROWS)),
    "few values of an id": lambda rows: rows.assign(region_id=OWNER % 8),
    "kinds of device": lambda rows: rows.assign(
        device=np.array(["ios", "android", "mac", "win", "linux"])[OWNER % 5]
    ),
    "sorted by the target": lambda rows: rows.sort_values("y"),
    "sorted twice": lambda rows: rows.assign(d=OWNER % 4).sort_values(["d", "a"]),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_are_left_alone(name):
    assert entities_of(INDEPENDENT[name](independent())) == ([], None)


@pytest.mark.parametrize("memory", [0.9, 0.99])
def test_rows_that_follow_each_other(memory):
    frame = independent().assign(a=lfilter([np.sqrt(1 - memory**2)], [1, -memory], draws(0, ROWS)))
    frame = frame.assign(y=signal(frame) + draws(1, ROWS) / 2, hour=range(ROWS))
    assert entities_of(frame) == entities_of(frame.sample(frac=1, random_state=0), time="hour") == ([], 18)


def test_the_option_overrules_the_inference():
    frame = independent().assign(customer=OWNER, shop=OWNER % 10, half=OWNER % 2)
    assert entities_of(frame, entity="shop") == (["shop"], 10)
    assert entities_of(frame, entity="none") == ([], None)
    assert "at least 5 entities" in refusal(signal, frame, **OPTIONS, entity="half")
    assert "Did you mean 'shop'" in refusal(signal, frame, **OPTIONS, entity="shops")


def test_copies_of_rows_do_not_narrow_an_interval():
    frame = population(400, 0, "regression").assign(customer=range(400))
    once, copied = (
        scenario(dqtest.audit(signal, rows, **OPTIONS | {"rates": [1]}), "a|missing|mcar|1").uncertainty.error
        for rows in (frame, pd.concat([frame] * 20))
    )
    assert 0.8 * once < copied < 1.4 * once


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "rows", "shape"),
    [
        ("regression", 2000, {"rows_each": 50, "has_id": True}),
        ("classification", 2000, {"rows_each": 10}),
        ("lognormal", 500, {}),
    ],
)
def test_intervals_cover(task, rows, shape):
    options = {"corruptions": "missing,stale", "mechanisms": "mcar", "rates": [0.1, 1], "columns": "a"}
    assert coverage(task, rows, runs=150, budget=1e9, **shape, **options).min() >= 0.9


@given(st.lists(st.integers(0, 60), min_size=2, max_size=200).filter(lambda keys: len(set(keys)) > 1))
def test_blocks_hold_whole_entities_and_donors_are_of_others(keys):
    entities = Entities.of(np.array(keys))
    blocks = Blocks(0, len(keys), entities)
    assert (pd.Series(blocks.of_rows).groupby(entities.codes).nunique() == 1).all()
    assert (entities.codes[blocks.donors(np.random.default_rng(0))] != entities.codes).all()


@pytest.mark.parametrize("file", [None, "data.csv", "data.parquet"])
def test_a_sample_has_whole_entities(file):
    frame, seen = independent().assign(customer=OWNER), []

    def model(rows):
        seen.append(rows["customer"].value_counts())
        return signal(rows)

    if file:
        frame.to_csv(file, index=False) if file.endswith("csv") else frame.to_parquet(file)
    report = dqtest.audit(model, file or frame, max_rows=1010, **OPTIONS)
    assert report.result.rows == 1000 and set(seen[0]) == {20}


@pytest.mark.parametrize("seed", range(5))
def test_a_huge_entity_does_not_empty_the_sample(seed):
    frame = independent().assign(customer=np.where(OWNER < 60, -1, np.arange(ROWS) // 4))
    assert dqtest.audit(signal, frame, max_rows=1000, seed=seed, **OPTIONS).result.rows > 990


@pytest.mark.parametrize("verb", ["mismatch", "study"])
def test_no_entity_is_on_both_sides_of_a_split(verb):
    frame, shared = population(600, 0, "regression", rows_each=10, has_id=True), []

    def fit(x, y):
        model, trained = Ridge().fit(x[["a", "b"]].fillna(0), y), set(x["customer_id"])

        def predict(rows):
            if not trained >= set(rows["customer_id"].dropna()):  # not a trial on its own rows
                shared.append(len(trained & set(rows["customer_id"])))
            return model.predict(rows[["a", "b"]].fillna(0))

        return predict

    options = {"cleaners": ["native", "iqr_clip"], "splits": 3}
    if verb == "study":
        options = {
            "treatments": "native",
            "columns": "a",
            "rates": [0.1],
            "repeats": 1,
            "ranking": "permutation",
        }
    getattr(dqtest, verb)(fit, frame, target="y", jobs=1, **options)
    assert shared.count(0) > 2 and not any(shared)


def test_a_repair_is_chosen_and_measured_on_other_entities():
    frame, seen = population(600, 0, "regression", rows_each=10, has_id=True), []

    def filled(rows):
        seen.append(frozenset(rows["customer_id"]))
        return rows.fillna(0)

    dqtest.audit(signal, frame, cleaners=[filled], **OPTIONS)
    halves = {owners for owners in seen if len(owners) == 30}
    assert len(halves) == 2 and len(frozenset.union(*halves)) == 60


@pytest.mark.parametrize("rows_each", [1, 5, 20])
def test_a_guard_accepts_new_customers(rows_each):
    options = QUICK | {"corruptions": ["stale", "shift", "sentinel=-999"], "rates": [0.1, 0.5]}
    rejected = false_alarms(rows_each, 6000, {100: 20, 1000: 30, 100_000: 2}, 0, **options)
    assert set(rejected.values()) == {0}


def test_one_wild_value_still_fails_a_usual_batch():
    rng = np.random.default_rng(0)
    schema = guard_of(rng, 3000, 1, **QUICK | {"corruptions": ["sentinel=-99999"]}).schema
    batch = purchases(rng, 1000, 1)[0]
    assert not is_rejected(schema, batch)
    assert is_rejected(schema, batch.assign(amount=batch["amount"].mask(batch.index == 0, -99999)))
