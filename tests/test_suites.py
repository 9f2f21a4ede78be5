"""Reading suites, and `dqtest run`."""

import json
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from samples import customers

import dqtest
from dqtest.option_readers import Exclusion
from dqtest.suite.reading import Suite, presets
from dqtest.suite.schema import suite_schema

ROOT = Path(__file__).parent.parent
DEFAULTS = """\
defaults:
  model: model.pkl
  data: data.csv
  corruptions: [missing]
  mechanisms: mcar
  held_out: yes
"""
THREE = f"""{DEFAULTS}checks:
  lenient: {{audit: {{budget: 90%}}}}
  broken:
    audit:
      columns:
        - age
        - incme
  strict: {{audit: {{budget: 0.01}}}}
"""


def write(text, path="suite.yaml"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, "utf-8")
    return path


def checks_of(text, quick=False, **overrides):
    return {each.name: each.options for each in Suite(write(text)).checks(quick, overrides)}


def test_a_check_gives_what_the_api_gives(files):
    report = dqtest.run(write(f"{DEFAULTS}checks:\n  one:\n    audit: {{rates: [1e-2, 5%], seed: 010}}"))
    same = dqtest.audit(
        *files, corruptions="missing", mechanisms="mcar", held_out=True, rates=[0.01, 0.05], seed=10
    )
    assert report.reports["one"].to_dict() == same.to_dict()


def test_layers_from_defaults_to_the_command_line():
    text = f"""{DEFAULTS}  repeats: 9
  seed: 9
  at_least: {{mcc: 0.5, f1: 0.5}}
  exclude: [{{column: age, reason: a}}]
quick: {{repeats: 2, seed: 2}}
checks:
  plain: {{audit: }}
  own:
    audit: {{repeats: 5, at_least: {{f1: 0.6}}, exclude: {{column: plan, reason: b}}, corruptions: null}}
    quick: {{seed: 1}}
"""
    full, quick = checks_of(text), checks_of(text, quick=True, repeats="7", at_least="accuracy=0.7")
    assert [each.repeats for each in full.values()] == [9, 5]
    assert [(each.repeats, each.seed) for each in quick.values()] == [(7, 2), (7, 1)]
    assert dict(quick["own"].at_least) == {"mcc": 0.5, "f1": 0.6, "accuracy": 0.7}
    assert full["own"].exclude == (Exclusion(column="age", reason="a"), Exclusion(column="plan", reason="b"))
    assert (full["plain"].corruptions, full["own"].corruptions) == (("missing",), ())


def test_words_that_yaml_would_turn_into_other_types_stay_names():
    audit = "{target: no, columns: [on, 010, 12:30, 2024-01-01], na_values: [null, ~], label_map: {0: yes}}"
    options = checks_of(f"{DEFAULTS}checks:\n  2024:\n    audit: {audit}")["2024"]
    assert (options.target, options.columns) == ("no", ("on", "010", "12:30", "2024-01-01"))
    assert (options.na_values, options.label_map) == (("null", "~"), (("0", "yes"),))


def test_anchors_and_merges():
    text = f"{DEFAULTS}checks:\n  a: {{audit: &base {{seed: 4, repeats: 2}}}}\n"
    text += "  b: {audit: {<<: *base, seed: 5}}"
    assert [(each.seed, each.repeats) for each in checks_of(text).values()] == [(4, 2), (5, 2)]


def test_paths_and_code_are_found_beside_the_file(files):
    write(
        "def halved(values): return values / 2\ndef hits(y_true, y_pred): return (y_true == y_pred).mean()",
        "q/own.py",
    )
    write("import joblib\nmodel = joblib.load('q/model.pkl')", "q/beside_the_suite.py")
    shutil.move("model.pkl", "q"), Path("elsewhere").mkdir(), shutil.move("data.csv", "elsewhere")
    checks = """checks:
  a: {audit: {corruptions: ["own.py:halved"], metric: "own.py:hits", snapshot: "s/{check}.json"}}
  b: {audit: {model: "beside_the_suite:model"}}"""
    report = dqtest.run(write(DEFAULTS + checks, "q/suite.yaml"), data_dir="elsewhere", update_snapshot=True)
    assert not report.errors and report.reports["a"].result.metric == "hits" and Path("q/s/a.json").is_file()


def test_run_goes_on_past_an_error_and_writes_a_folder_for_each_check_and_one_summary(files, dqtest_command):
    code, out, err = dqtest_command("run", write(THREE), "--out", "out", "--no-mlflow")
    summary = json.loads(Path("out/summary.json").read_text("utf-8"))
    assert code == 2 and "3 checks: 1 error, 1 fail, 1 pass" in out
    assert "suite.yaml:13: There is no input column named 'incme'.\nDid you mean 'income'?" in err
    assert [(each["verdict"], each["report"]) for each in summary["checks"]] == [
        ("pass", "lenient/report.json"),
        ("error", None),
        ("fail", "strict/report.json"),
    ]
    assert {each.name for each in Path("out").iterdir()} == {
        "lenient",
        "strict",
        "summary.json",
        "summary.md",
        "junit.xml",
    }


def test_the_command_in_a_summary_reproduces_its_check(files, dqtest_command):
    more = {"seed": -3, "rates": [0.2, 0.3], "labels": True, "at_most": {"nr": 9}}
    more["exclude"] = [{"column": "age", "reason": "it's fine, really"}]
    report = dqtest.run(write(THREE + "quick: {repeats: 2}"), quick=True, **more)
    for check, code in zip(report.summary.checks, [0, 2, 1], strict=True):
        assert dqtest_command(*shlex.split(check.command)[1:], "--no-mlflow")[0] == code
    again = json.loads(Path("dqtest-report/strict/report.json").read_text("utf-8"))
    assert again == report.reports["strict"].to_dict()
    with pytest.raises(AssertionError, match=r"(?s)incme.*Gaps in income"):
        report.assert_passed()


def test_each_suite_gets_its_own_module_of_a_shared_name(files):
    for folder, column in (("a", "income"), ("b", "visits")):
        write(f"def model(rows): return rows[{column!r}] > 3", f"{folder}/serving_of_suites.py")
        audit = "{model: 'serving_of_suites:model', data: ../data.csv, labels: no}"
        write(f"{DEFAULTS}checks: {{c: {{audit: {audit}}}}}", f"{folder}/suite.yaml")
    customers(300).assign(income=lambda rows: rows["income"] - 47).to_csv("data.csv", index=False)
    reports = [dqtest.run(f"{folder}/suite.yaml").reports["c"] for folder in "aba"]
    assert [each.findings[0].columns for each in reports] == [["income"], ["visits"], ["income"]]


def test_a_check_that_cannot_audit_leaves_no_earlier_report(files):
    dqtest.run(write(THREE), checks="lenient", out="out")
    assert dqtest.run("suite.yaml", checks="lenient", out="out", model="absent.pkl").verdict == "error"
    assert not list(Path("out/lenient").iterdir())


def test_a_quick_run_cannot_record_the_full_run_s_snapshot(files):
    text = f"{DEFAULTS}  snapshot: full.json\nchecks: {{a: {{audit: }}}}\nquick:\n  max_rows: 200\n"
    with pytest.raises(dqtest.DqtestError, match="Update it in a full run"):
        dqtest.run(write(text), quick=True, update_snapshot=True)
    assert (
        dqtest.run(write(text + "  snapshot: quick.json"), quick=True, update_snapshot=True).verdict == "pass"
    )


def test_each_check_is_one_mlflow_run_under_a_parent(files, dqtest_command):
    from mlflow import MlflowClient

    assert dqtest_command("run", write(THREE), "--check", "strict", "--check", "lenient")[0] == 1
    runs = MlflowClient(f"sqlite:///{Path('dqtest-runs/mlflow.db').absolute()}").search_runs(["1"])
    verdicts = {it.info.run_name: it.data.tags["dqtest.verdict"] for it in runs}
    *children, parent = runs
    assert verdicts == {"strict": "fail", "lenient": "pass", parent.info.run_name: "fail"}
    assert [it.data.tags["mlflow.parentRunId"] for it in children] == [parent.info.run_id] * 2
    assert (parent.data.metrics["checks.fail"], parent.data.metrics["checks.pass"]) == (1, 1)


def test_any_name_gets_a_folder_of_its_own_inside_out(files):
    names = ["../up", "/up", "summary.md", "é", "è", "x" * 300]
    checks = json.dumps({name: {"audit": {"columns": "age", "rates": 0.1}} for name in names})
    dqtest.run(write(f"{DEFAULTS}checks: {checks}")).save("out")
    assert (
        len(list(Path().glob("**/report.json"))) == len(list(Path().glob("out/*/report.json"))) == len(names)
    )


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            "checks:\n  a:\n    audit:\n      budgte: 1",
            ":4: There is no option named 'budgte'.\nDid you mean 'budget'?",
        ),
        ("checks:\n  a:\n    audt: {}", ":3: There is no verb named 'audt'.\nDid you mean 'audit'?"),
        ("\ncheks: {}", ":2: There is no section named 'cheks'.\nDid you mean 'checks'?"),
        ("quick:\n  gate-rate: 1", ":2: There is no option named 'gate-rate'.\nDid you mean 'gate_rate'?"),
        (
            "defaults:\n  exclude:\n    - reason: a\n      colum: b",
            ":4: There is no part of an exclusion named 'colum'",
        ),
        ("defaults:\n  budget: lots", ":2: budget cannot be 'lots'"),
        ("defaults:\n  model: [a]", ":2: model cannot be ['a']"),
        ("defaults:\n  update_snapshot: true", ":2: update_snapshot belongs to a run"),
        ("checks:\n  a:\n    model: m", ":3: model is not under a verb"),
        ("checks:\n  a:", ":2: The check a has no verb"),
        ("checks:\n  - a", ":1: A list stands where a mapping belongs"),
        ("checks:\n  a: {audit: {}}\n  a: {audit: {}}", ":3: 'a' is there twice, first at suite.yaml:2"),
        ("checks:\n  a: {audit: {model: m}}", ":2: The check a has no data"),
        (DEFAULTS + "checks:\n  a:\n    audit: {mechanisms: mcr}", ":9: There is no mechanism named 'mcr'"),
        ("defaults:\n  data: ~nobody_at_all/x.csv", ":2: data: Could not determine home"),
        ("presets: [smok]", ":1: There is no preset named 'smok'.\nDid you mean 'smoke'?"),
        ("checks:\n\ta: 1", ":2: This is not valid YAML"),
        ("checks: \x00", " is not valid YAML"),
        ("", ":1: The suite has 0 checks"),
        (DEFAULTS + "checks: {a: {audit: }, A: {audit: }}", ":7: a and A have the same name"),
        (
            DEFAULTS + "  snapshot: s\npresets: [smoke, incidents]",
            ":8: smoke and incidents have the same snapshot",
        ),
        ("checks: !!python/object/apply:os.mkdir [made]", ":1: A suite cannot hold the tag !!python/object"),
        ("checks: &loop {a: *loop}", " is over the limit"),
        ("checks: " + "[" * 3000, " is over the limit"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            " is over the limit",
        ),
        ("#" * 300_000, " has 300,000 bytes, and the limit for a suite is 262,144"),
    ],
    ids=lambda text: repr(text[:30]),
)
def test_a_bad_suite_gets_its_file_line_and_fix(dqtest_command, text, says):
    code, out, err = dqtest_command("run", write(text))
    assert (code, out) == (2, "") and f"suite.yaml{says}" in err
    assert [each.name for each in Path().iterdir()] == ["suite.yaml"]


KEYS = st.sampled_from(
    ["checks", "defaults", "audit", "quick", "presets", "exclude", "at_most", "rates", "model", "snapshot"]
)
TREES = st.recursive(
    st.none() | st.floats() | st.text(max_size=3) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, TREES, max_size=3), TREES)
def test_any_yaml_is_read_or_refused_with_a_line(tmp_path_factory, options, check):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(yaml.safe_dump({"defaults": options, "checks": {"a": check}}), "utf-8")
    try:
        assert Suite(path).checks(True, {"model": "m", "data": "d"})
    except dqtest.DqtestError as error:
        assert error.cause.startswith(f"{path}:")


@pytest.mark.parametrize("name", ["smoke", "missing_data", "incidents"])
def test_a_preset_runs_by_its_name_and_inside_a_suite(name, model, files):
    customers(300).to_csv("data.csv", index=False)
    by_name = dqtest.run(name, model=model, data="data.csv", quick=True).reports[name]
    inside = dqtest.run(
        write(f"presets: [{name}]\ndefaults: {{model: model.pkl, data: data.csv}}"), quick=True
    )
    assert by_name.scenarios == inside.reports[name].scenarios


def test_the_shipped_schema_is_current_and_agrees_with_the_reader():
    schema = json.loads((ROOT / "suites/suite.schema.json").read_text("utf-8"))
    assert schema == suite_schema(), "run: python -m dqtest.suite.schema > suites/suite.schema.json"
    validator = jsonschema.Draft7Validator(schema)
    validator.check_schema(schema)
    for path in [*presets().values(), ROOT / "examples/churn_project/dq_churn.yaml"]:
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    for bad in (
        {"budgte": 1},
        {"gate": "any"},
        {"repeats": "x"},
        {"exclude": [{"column": "a"}]},
        {"out": "x"},
    ):
        assert not validator.is_valid({"checks": {"a": {"audit": bad}}})
