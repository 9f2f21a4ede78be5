"""The screen, report.json and the command line."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import QUICK, customers

import dqtest

FLAGS = ["--corruptions", "missing", "--mechanisms", "mcar", "--no-mlflow"]


def strict_json(path):
    return json.loads(Path(path).read_text("utf-8"), parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def report(model):
    return dqtest.audit(model, customers(600))


def test_thousands_of_scenarios_read_as_one_screen(report):
    lines = str(report).splitlines()
    assert len(report.scenarios) > 2000
    assert len(lines) <= 40 and max(map(len, lines)) <= 110
    assert lines[0].startswith("Inferred") and lines[lines.index("") + 1].startswith(report.verdict.upper())
    for part in (f"MCC {report.baseline['mcc']:.3f}", "Next: ", "loss per group (--group COL)"):
        assert part in " ".join(str(report).split())


@pytest.mark.parametrize(("second", "is_folded"), [(ValueError, True), (KeyError, False)])
def test_crashes_are_one_entry_only_where_the_error_is_of_one_kind(second, is_folded):
    def system(rows):
        for name, error in (("a", ValueError), ("b", second)):
            if rows[name].isna().any():
                raise error(f"a gap in {name}")
        return rows["a"] + rows["b"]

    frame = pd.DataFrame({"a": range(100), "b": [3.5, 1.5] * 50}).assign(y=system)
    screen = " ".join(str(dqtest.audit(system, frame, target="y", corruptions=["missing"])).split())
    assert ("Likewise in b" in screen) == is_folded
    assert ("Gaps in b crash the system at 1% of rows (KeyError" in screen) != is_folded


def test_findings_are_ranked_by_breaking_rate(report):
    rates = [each.breaking_rate or 2 for each in report.findings]
    assert rates == sorted(rates)
    assert len({(*each.columns, each.corruption) for each in report.findings}) == len(rates)
    assert all(each.outcome.is_harmful == bool(each.next_step) for each in report.findings)


def test_the_saved_report_is_strict_json_with_the_promised_fields(report):
    saved = strict_json(report.save("out"))
    assert saved == report.to_dict()
    assert (saved["format_version"], saved["task"], saved["rows"]) == (1, "classification", 600)
    scenario_fields = {"id", "columns", "corruption", "mechanism", "rate", "outcome", "metrics", "loss"}
    assert saved["scenarios"][0].keys() >= scenario_fields | {"interval", "flip_rate", "coverage"}
    assert saved["findings"][0].keys() >= {"columns", "corruption", "outcome", "breaking_rate", "worst_case"}
    assert len({each["id"] for each in saved["scenarios"]}) == len(saved["scenarios"])


def test_the_frame_has_a_row_for_each_scenario(report):
    table = report.to_frame()
    first = report.scenarios[0]
    assert len(table) == len(report.scenarios)
    assert table.loc[0, ["id", "mcc", "loss_high"]].tolist() == [
        first.id,
        first.metrics["mcc"],
        first.interval[1],
    ]


def test_a_failed_write_leaves_the_last_report_whole(report):
    resource = pytest.importorskip("resource")
    path = report.save("out")
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(dqtest.DqtestError, match="cannot be written"):
            report.save("out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(list(path.parent.iterdir())) == 5 and path.read_bytes() == before


def test_the_api_writes_and_prints_nothing_unasked(model, frame, capfd):
    dqtest.audit(model, frame, **QUICK)
    assert not list(Path().iterdir()) and capfd.readouterr() == ("", "")


@pytest.mark.parametrize("wording", ["bad row {!r}", "cannot score {}", "unknown [{}]"])
def test_reports_hold_no_data_even_when_errors_quote_it(wording):
    frame = pd.DataFrame(
        {"name": [f"Quillfeather{'x' * (i % 9)}" for i in range(50)], "pay": range(73100, 73150)}
    )

    def system(rows):
        if rows.isna().any(axis=None):
            raise ValueError(wording.format(" ".join(map(str, rows.iloc[0]))))
        return rows["pay"] * 1.5

    report = dqtest.audit(system, frame, labels=False, mechanisms="mcar")
    text = report.save("out").read_text("utf-8") + str(report)
    assert "ValueError" in text and "uillfeather" not in text.lower()
    assert not any("731" in (each.reason or "") for each in report.scenarios)


def test_column_names_stay_text():
    name = "[bold]x[/] {0} \x1b[2J\n"
    frame = pd.DataFrame({name: range(200)})
    report = dqtest.audit(lambda rows: rows[name] > 90, frame, **QUICK)
    assert "Gaps in [bold]x[/] {0}  [2J" in str(report)
    assert strict_json(report.save("out"))["findings"][0]["columns"] == [name]


@pytest.mark.parametrize(("budget", "verdict", "code"), [(0.9, "pass", 0), (0.01, "fail", 1)])
def test_the_exit_code_is_the_verdict(files, dqtest_command, budget, verdict, code):
    found, out, err = dqtest_command("audit", *files, *FLAGS, "--budget", budget)
    assert (found, err) == (code, "") and f"\n{verdict.upper()}  " in out
    assert (
        strict_json("dqtest-report/report.json")
        == dqtest.audit(*files, corruptions="missing", mechanisms="mcar", budget=budget).to_dict()
    )


def test_inconclusive_exits_with_3(files, dqtest_command):
    customers(30).to_csv("data.csv", index=False)
    assert dqtest_command("audit", *files, *FLAGS, "--columns", "age", "--budget", "0.5%")[0] == 3


def test_own_code_on_the_command_line(files, dqtest_command):
    Path("own.py").write_text(
        "def halved(values): return values / 2\ndef hits(y_true, y_pred): return (y_true == y_pred).mean()\n"
    )
    dqtest_command("audit", *files, *FLAGS, "--corruptions", "own.py:halved", "--metric", "own.py:hits")
    saved = strict_json("dqtest-report/report.json")
    assert saved["baseline"]["hits"] == saved["baseline"]["accuracy"]
    assert {each["corruption"] for each in saved["findings"]} == {"missing", "halved"}


@pytest.mark.parametrize("arguments", [["--help"], ["audit", "--help"], ["demo", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dqtest", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "usage: dqtest" in done.stdout and "dqtest.cli" in imported
    assert not imported & {"pandas", "numpy", "sklearn", "mlflow", "rich"}


def test_what_a_model_prints_stays_off_the_screen(files):
    Path("loud.py").write_text(
        "import joblib, os\nmodel = joblib.load('model.pkl')\ndef system(rows):\n"
        "    print('chatter'), os.write(2, b'chatter')\n    return model.predict(rows)\n"
    )
    command = [sys.executable, "-m", "dqtest", "audit", "loud.py:system", "data.csv", *FLAGS]
    done, refused = (
        subprocess.run([*command, *more], capture_output=True, text=True) for more in ([], ["--target=x"])
    )
    assert "Baseline" in done.stdout and "chatter" not in done.stdout + done.stderr
    assert "no column named" in refused.stderr


def test_long_work_shows_a_progress_bar_on_a_terminal(files):
    Path("slow.py").write_text(
        "import time\ndef system(rows):\n    time.sleep(0.1)\n"
        "    return (rows['income'] > 55).map({True: 'yes', False: 'no'})\n"
    )
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "dqtest", "audit", "slow.py:system", "data.csv", "--target", "churned"]
    subprocess.run(
        [*command, *FLAGS], stderr=theirs, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}
    )
    shown = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours), os.close(theirs)
    assert "Injecting faults" in shown
