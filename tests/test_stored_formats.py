"""Reports and snapshots: their published schemas, and stored samples that every release must open.

Never regenerate or edit a file in tests/stored. It stands for one that a user has kept.
"""

import json
import shutil
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from samples import QUICK

import dqtest
from dqtest.results.json_schemas import json_schemas
from dqtest.results.records import plain
from dqtest.results.stored import read_snapshot

PUBLISHED = Path(__file__).parent.parent / "docs" / "json_schemas"
STORED = Path(__file__).parent / "stored"
REPORTS, SNAPSHOTS = (sorted(STORED.glob(f"{kind}/*.json")) for kind in ("reports", "snapshots"))
SMALL = {
    "audit": QUICK | {"group": "plan", "cleaners": ["median"], "mechanisms": ["mar", "worst_case"]},
    "guard": QUICK | {"batch_rows": 200},
    "mismatch": {"cleaners": ["delete", "median"], "splits": 2},
    "study": {"treatments": ["median", "native"], "mechanisms": ["mcar"], "rates": [0.1], "repeats": 2},
}


def read(path):
    return json.loads(Path(path).read_text("utf-8"))


def validator(kind):
    return Draft202012Validator(read(PUBLISHED / f"{kind}.schema.json"))


def faults_in(stored, kind):
    return [f"{each.json_path}: {each.message}" for each in validator(kind).iter_errors(stored)]


def leaves(value, path=()):
    """Each value with its place. An empty mapping has none, since it may gain keys."""
    if isinstance(value, dict):
        return {leaf for key, each in value.items() for leaf in leaves(each, (*path, key))}
    if isinstance(value, list) and value:
        return {leaf for place, each in enumerate(value) for leaf in leaves(each, (*path, place))}
    return {(path, () if value == [] else value)}


def test_the_published_schemas_are_current():
    published = {each.name: read(each) for each in PUBLISHED.iterdir()}
    assert published == json_schemas(), "run: python -m dqtest.results.json_schemas docs/json_schemas"
    for schema in published.values():
        Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize("verb", SMALL)
def test_a_fresh_report_fits_the_schema(verb, model, frame):
    path = getattr(dqtest, verb)(model, frame, **SMALL[verb]).save("out")
    assert faults_in(read(path), "report") == []


def test_a_fresh_snapshot_and_its_report_fit_the_schemas(model, frame):
    options = QUICK | {"corruptions": ["sentinel", "empty_string"], "snapshot": "accepted.json"}
    dqtest.audit(model, frame, update_snapshot=True, out="out", **options)
    assert read("accepted.json")["findings"] and faults_in(read("accepted.json"), "snapshot") == []
    assert faults_in(read("out/report.json"), "report") == []


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        (lambda it: it.update(added_later=1), True),
        (lambda it: it["scenarios"][0].update(added_later=1), True),
        (lambda it: it.pop("format_version"), False),
        (lambda it: it.update(format_version=3), False),
        (lambda it: it.pop("verdict"), False),
        (lambda it: it["scenarios"][0].update(outcome="fine"), False),
        (lambda it: it["study"]["cells"][0].update(loss="5%"), False),
    ],
)
def test_a_report_may_gain_fields_and_must_keep_its_own(change, fits):
    stored = read(STORED / "reports/audit.json")
    change(stored)
    assert validator("report").is_valid(stored) is fits


def test_a_snapshot_may_gain_fields_and_must_keep_its_own():
    stored, is_valid = read(STORED / "snapshots/accepted.json"), validator("snapshot").is_valid
    stored["findings"]["income|missing"]["added_later"] = 1
    assert is_valid(stored | {"added_later": 1}) and not is_valid(stored | {"baseline": None})


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_a_stored_report_opens_whole(path, dqtest_command):
    assert faults_in(read(path), "report") == []
    assert dqtest_command("report", path, "--out", "out")[0] == 0
    assert leaves(read(path)) - leaves(read("out/report.json")) == set()
    assert read(path)["model"] in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["audit", "early_audit", "guard"])
def test_a_stored_report_compares_with_a_fresh_one(name, model, frame, dqtest_command):
    dqtest.audit(model, frame, out="new", **QUICK | {"corruptions": ["missing", "sentinel=-999"]})
    code, _, err = dqtest_command("compare", STORED / f"reports/{name}.json", "new", "--out", "out")
    assert code != 2, err
    before = read(STORED / f"reports/{name}.json")["baseline"]["mcc"]
    assert read("out/comparison.json")["baseline_before"] == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.stem)
def test_a_stored_snapshot_opens_whole(path):
    assert faults_in(read(path), "snapshot") == []
    assert leaves(read(path)) - leaves(plain(read_snapshot(path))) == set()


def test_a_stored_snapshot_still_accepts_its_findings(files, dqtest_command):
    shutil.copy(STORED / "snapshots/accepted.json", ".")
    flags = "--corruptions missing,sentinel=-999 --mechanisms mcar --rates 0.1 --repeats 3 --no-mlflow"
    assert dqtest_command("audit", *files, *flags.split())[0] != 0
    assert dqtest_command("audit", *files, *flags.split(), "--snapshot", "accepted.json")[0] == 0
    against = read("dqtest-report/report.json")["snapshot"]
    assert against["unchanged"] == 4 and against["changes"] == against["notes"] == []
