"""dqtest guard, held to plain pandera and Great Expectations on rows that it has not seen."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import great_expectations as gx
import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from samples import INPUTS, customers, every_kind_of_column
from scipy.stats import chi2_contingency
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import dqtest
from dqtest.guarding.conditions import surprise

ROOT = Path(__file__).parent.parent
QUICK = {"mechanisms": ["mcar", "mnar"], "rates": [0.1, 1], "repeats": 2}


@pytest.fixture(scope="module")
def guard(model):
    return dqtest.guard(model, customers(4500), **QUICK)


def failing(schema, batch):
    try:
        schema.validate(batch, lazy=True)
    except pa.errors.SchemaErrors as errors:
        return [getattr(each.check, "name", each.check) for each in errors.schema_errors]
    return []


def struck(batch, column, change, rate=0.1):
    rows = np.random.default_rng(0).random(len(batch)) < rate
    return batch.assign(
        **{column: batch[column].mask(rows, change(batch[column]) if callable(change) else change)}
    )


def test_the_statistic_is_scipy_s_g_test():
    table = [[130, 870], [400, 3600]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert surprise(130, 1000, 0.1, 4000) == pytest.approx(expected)


@pytest.mark.parametrize(("size", "batches"), [(1, 30), (7, 30), (60, 60), (1000, 100), (50_000, 2)])
def test_clean_serving_batches_of_any_size_pass(guard, size, batches):
    alarms = [failing(guard.schema, customers(size, 1000 + seed)[INPUTS]) for seed in range(batches)]
    assert sum(map(bool, alarms)) <= batches // 50


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("income", np.nan),
        ("income", -999),
        ("income", 50.0),
        ("income", lambda values: values * 100),
        ("visits", lambda values: values / 100),
        ("plan", lambda values: values.str.upper()),
    ],
)
def test_harmful_faults_are_rejected(guard, column, change):
    assert failing(guard.schema, struck(customers(1000, 1)[INPUTS].astype({"visits": float}), column, change))


def test_it_is_quiet_where_the_model_does_not_care(guard):
    batch = customers(1000, 1)
    assert not failing(guard.schema, struck(batch, "age", np.nan, rate=0.8))
    assert not failing(guard.schema, batch.assign(age=batch["age"] / 2 + 20))


def test_the_expectations_run_in_great_expectations_and_say_what_they_lack(guard):
    stored = json.loads(guard.save("out").with_name("expectations.json").read_text("utf-8"))
    context = gx.get_context(mode="ephemeral")
    loaded = gx.ExpectationSuite(**stored)
    source = (
        context.data_sources.add_pandas("p")
        .add_dataframe_asset("a")
        .add_batch_definition_whole_dataframe("b")
    )
    batch = customers(1000, 1)[INPUTS]
    batches = [
        batch,
        batch[:50],
        struck(batch, "income", -999),
        struck(batch, "income", np.nan),
        batch[INPUTS[1:]],
    ]
    passed = [source.get_batch({"dataframe": each}).validate(loaded).success for each in batches]
    assert len(loaded.expectations) == len(stored["expectations"]) and passed == [
        True,
        True,
        False,
        False,
        False,
    ]
    assert "income: commonest_value" in stored["meta"]["no_equal"]
    assert [each.file for each in guard.result.guard.proofs] == ["schema.py", "expectations.json"]


def test_schema_py_needs_no_dqtest(guard):
    guard.save("out"), customers(1000, 1)[INPUTS].to_csv("batch.csv", index=False)
    program = "import sys, pandas; sys.modules['dqtest'] = None; from out.schema import schema; "
    subprocess.run(
        [sys.executable, "-c", program + "schema.validate(pandas.read_csv('batch.csv'))"], check=True
    )
    assert "# Stops sentinel=-1, sentinel=-999" in Path("out/schema.py").read_text("utf-8")


@pytest.mark.parametrize("name", ["schema.py", "expectations.json"])
def test_an_edited_file_is_never_replaced(guard, files, dqtest_command, name):
    guard.save("out")
    path = Path("out", name)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # as a checkout on Windows does
    guard.save("out")
    path.write_text(edited := path.read_text("utf-8").replace("income", "Income", 1), "utf-8")
    code, _, err = dqtest_command("guard", *files, "--out", "out")
    assert code == 2 and "has been edited" in err and path.read_text("utf-8") == edited


def test_names_and_levels_stay_data_and_ids_and_free_text_stay_out():
    name, rng = "a'\"\n__import__('os').mkdir('made')#\\", np.random.default_rng(0)
    levels = ['x"""\nimport os; os.mkdir("made")', "it's\r\\", "{0}\u2028"]
    frame = pd.DataFrame({name: rng.choice(levels, 900), "id": [f"user-{n}" for n in range(900)]})
    frame["note"] = [f"secret {n}" if n % 3 else "none" for n in range(900)]
    frame.loc[0, name] = "secret rare level"

    def system(rows):
        return (rows[name] == levels[0]) & rows["id"].str.startswith("user", na=False) & rows["note"].notna()

    report = dqtest.guard(system, frame, labels=False, out="out", corruptions=["missing", "typo"], **QUICK)
    written = "".join(each.read_text("utf-8") for each in Path("out").iterdir())
    assert not re.search("secret|user-", written) and not Path("made").exists()
    assert failing(report.schema, frame) == [] and failing(report.schema, struck(frame, name, "x")) == [
        "unknown_level"
    ]


def test_stale_values_are_caught_by_their_relation_to_another_column():
    def rows(seed):
        rng = np.random.default_rng(seed)
        area = rng.normal(100, 30, 3000)
        return pd.DataFrame({"area": area, "rooms": area / 25 + rng.normal(0, 0.2, 3000)})

    options = QUICK | {"corruptions": ["stale"], "mechanisms": ["mcar"], "labels": False}
    schema, batch = dqtest.guard(lambda frame: frame["area"], rows(0), **options).schema, rows(1)[:1000]
    assert not failing(schema, batch)
    assert (
        "unusual_for_value"
        in failing(schema, struck(batch, "area", lambda it: it[::-1].set_axis(it.index)))[0]
    )


@pytest.mark.parametrize("shuffled", [False, True])
def test_seasons_and_counters_raise_no_alarm_in_the_next_year(shuffled):
    hours = np.arange(2 * 6000)
    rng = np.random.default_rng(0)
    heat = 20 + 10 * np.sin(hours * 2 * np.pi / 6000) + hours // 6000 + rng.normal(0, 2, len(hours))
    rows = pd.DataFrame({"hour": hours, "heat": heat, "shift": hours // 8 % 3})
    first = rows[:6000].sample(frac=1, random_state=0) if shuffled else rows[:6000]
    options = QUICK | {"corruptions": ["missing", "sentinel=-999", "shift", "frozen"], "labels": False}
    schema = dqtest.guard(
        lambda it: it["heat"].fillna(0) + 3 * it["shift"].fillna(0) + it["hour"].fillna(0) / 2000,
        first, batch_rows=500, time="hour" if shuffled else None, **options,
    ).schema  # fmt: skip
    for size in (6, 100, 500, 3000):
        assert not [at for at in range(6000, 12_000 - size, 700) if failing(schema, rows[at : at + size])]
    assert failing(schema, struck(rows[7000:7500], "heat", -999))


def test_every_kind_of_column_gets_a_guard_that_accepts_it():
    frame = every_kind_of_column(360)

    def system(rows):
        return pd.Series([len(str(row)) for row in rows.to_numpy().tolist()], rows.index, dtype=float)

    options = {
        "labels": False,
        "budget": 1e-4,
        "mechanisms": "mcar",
        "rates": 0.1,
        "repeats": 1,
        "batch_rows": 200,
    }
    corruptions = ["missing", "epoch", "unit_scale=100", "unseen_level"]
    report = dqtest.guard(system, frame, corruptions=corruptions, **options)
    assert report.verdict == "pass" and not failing(report.schema, frame)
    assert report.result.guard.proofs[1].batches_rejected == 0


def test_too_few_rows_and_options_of_another_verb_are_refused(model):
    with pytest.raises(dqtest.DqtestError, match="at least 300"):
        dqtest.guard(model, customers(200))
    with pytest.raises(dqtest.DqtestError, match="batch_rows is not an option of audit"):
        dqtest.audit(model, customers(200), batch_rows=100)


def test_a_suite_can_hold_a_guard(files):
    options = "model: model.pkl, data: data.csv, corruptions: missing, mechanisms: mcar, fail_on: silent"
    Path("s.yaml").write_text(f"defaults: {{{options}}}\nchecks: {{g: {{guard: {{batch_rows: 100}}}}}}")
    assert dqtest.run("s.yaml", out="out").verdict == "pass" and Path("out/g/schema.py").is_file()


@pytest.mark.slow
def test_the_loop_in_the_readme(dqtest_command):
    (block,) = re.findall(r"(?s)```\n(dqtest demo.*?)```", (ROOT / "README.md").read_text("utf-8"))
    demo, guard, again = (
        dqtest_command(*shlex.split(it, comments=True)[1:], "--no-mlflow") for it in block.splitlines()
    )
    assert "\nFAIL  " in demo[1] and (guard[0], again[0]) == (0, 0)
    saved = json.loads(Path("dqtest-report/report.json").read_text("utf-8"))
    left = {each["corruption"] for each in saved["findings"] if each["outcome"] == "silent"}
    assert left == {"stale"} and "Stale values in support_calls" in again[1]
    assert "synthetic" in demo[1] and demo[1].split()[-4:] == block.splitlines()[-1].split()[:4]
    bare = json.loads(Path("dqtest-demo/report.json").read_text("utf-8"))
    assert [each["loss"] for each in saved["scenarios"]] == [each["loss"] for each in bare["scenarios"]]


def test_one_cell_is_enough_where_one_cell_does_the_harm():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(0, 1, 900), "city": rng.choice(["a", "b"], 900)}).convert_dtypes()
    encoder = make_column_transformer(
        (OneHotEncoder(categories=[["a", "b"]]), ["city"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, Ridge()).fit(frame, frame["x"])
    corruptions = ["sentinel=-999", "unseen_level", "empty_string"]
    report = dqtest.guard(model, frame, labels=False, corruptions=corruptions, **QUICK)

    def with_one(column, value):
        return failing(report.schema, frame.assign(**{column: frame[column].mask(frame.index == 0, value)}))

    assert report.verdict == "pass" and [each.batches_rejected for each in report.result.guard.proofs] == [
        0,
        0,
    ]
    assert (with_one("x", -999), with_one("city", "new")) == (["within_range"], ["isin"])
    assert not failing(report.schema, frame.iloc[0].to_frame().T)


def test_a_few_people_with_many_rows_each_are_not_a_category():
    rng = np.random.default_rng(0)
    people = rng.integers(0, 10, 900)
    frame = pd.DataFrame(
        {
            "contact": [f"secret{each}@example.invalid" for each in people],
            "lastName": [f"secret{each}" for each in people],
            "card": np.where(people == 0, 4111111111111111, rng.integers(4e15, 5e15, 900)),
        }
    )

    def system(rows):
        return (
            rows["contact"].isin(frame["contact"][:3])
            + rows["lastName"].isin(frame["lastName"][:3]) * 1.0
            + (rows["card"] == 4111111111111111)
        )

    files = dqtest.guard(
        system, frame, labels=False, task="regression", corruptions=["typo", "frozen"], **QUICK
    ).files
    assert not re.search("secret|41111", "".join(files.values()))
