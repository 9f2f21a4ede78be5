"""The user's files: what is run of a script, and where paths lead once a model has changed folder."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import dqtest
from dqtest.errors import DqtestError
from dqtest.system.code import as_main, load_object

QUICK = ["--corruptions=missing", "--mechanisms=mcar", "--rates=0.1", "--repeats=2", "--columns=income"]


@pytest.fixture(autouse=True)
def with_imports_undone(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if module else "").startswith(str(tmp_path)):
            del sys.modules[name]


def from_script(text, *names):
    Path("train.py").write_text(text)
    with as_main(Path("train.py")):
        return [getattr(sys.modules["__main__"], name) for name in names][-1]


TABLE = "TABLE = {'a': 0}\ndef fill(): return TABLE['a']\n"
CLASS = "class Fill:\n    value, table = 0, {'a': 0}\n    def set(self): BODY\n"
CLASS += "def fill(): return Fill.value + Fill.table['a']\n"
# In each, fill() gives 7 once the whole script has run, and the last line is what does it.
CHANGES = {
    "call": TABLE + "def load(): TABLE.update(a=7)\nload()",
    "assigned call": TABLE + "def load(): TABLE['a'] = 7\ndone = load()",
    "method": TABLE + "TABLE.update(a=7)",
    "argument": TABLE + "def put(into): into['a'] = 7\nput(TABLE)",
    "library": "import operator\n" + TABLE + "operator.setitem(TABLE, 'a', 7)",
    "alias": TABLE + "other = TABLE; other['a'] = 7",
    "part": "TABLE = {'a': []}\ndef fill(): return sum(TABLE['a'])\nTABLE['a'].append(7)",
    "global": "N = 0\ndef fill(): return N\ndef load():\n    global N\n    N = 7\nload()",
    "globals": "N = 0\ndef fill(): return N\nglobals().update(N=7)",
    "loop": "N = 0\ndef fill(): return N\nfor N in range(8): pass",
    "decorator": TABLE + "def rule(f): TABLE['a'] = 7\n@rule\ndef unused(): pass",
    "class attribute": CLASS.replace("BODY", "type(self).value = 7") + "Fill().set()",
    "class table": CLASS.replace("BODY", "self.table['a'] = 7") + "Fill().set()",
    "setattr": CLASS.replace("BODY", "pass") + "setattr(Fill, 'value', 7)",
    "default": "def fill(new=0, seen=[]):\n    seen.append(new)\n    return sum(seen)\nfill(7)",
    "own module": "import shared\ndef fill(): return shared.N\nshared.load()",
    "late import": "from shared import load\ndef fill():\n    import shared\n    return shared.N\nload()",
    "environment": "import os\ndef fill(): return int(os.getenv('DQ_N', 0))\nos.environ.update(DQ_N='7')",
}


@pytest.mark.parametrize("script", CHANGES.values(), ids=CHANGES)
def test_a_skipped_line_that_matters_is_refused_and_a_guard_mends_it(script, monkeypatch):
    monkeypatch.setenv("DQ_N", "0")
    Path("shared.py").write_text("N = 0\ndef load():\n    global N\n    N = 7")
    with pytest.raises(DqtestError, match=rf"(?s)line {len(script.splitlines())} cannot.*if __name__"):
        from_script(script, "fill")
    assert from_script(script + "\nif __name__ == '__main__':\n    raise SystemExit", "fill")() == 7


def test_a_value_that_depends_on_what_ran_before_it_is_refused():
    with pytest.raises(DqtestError, match="line 2 cannot"):
        from_script("import random\nrandom.seed(0)\nN = random.random()\ndef fill(): return N", "fill")
    with pytest.raises(DqtestError, match="line 3 cannot"):
        from_script("A = 1\nB = A\nA = 2\ndef a(): return A\ndef b(): return B", "a", "b")


TRAINING = """
from __future__ import annotations
import warnings
import a_package_for_plots
import joblib, pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
warnings.filterwarnings("ignore")
COLUMNS, DEFAULTS = ["a"], dict(a=7)
class Fill(TransformerMixin, BaseEstimator):
    def fit(self, rows: Unknown, labels=None):
        self.seen_ = len(rows)
        return self
    def transform(self, rows):
        return rows[COLUMNS].fillna(value=DEFAULTS)
rows = pd.read_csv("train.csv")
rows["b"] = rows["a"] * 2
model = make_pipeline(Fill()).fit(rows[COLUMNS + ["b"]])
joblib.dump(model, "model.pkl")
"""


def test_a_script_that_only_reads_its_definitions_is_not_run_again():
    filled = from_script(TRAINING, "Fill")().transform(pd.DataFrame({"a": [None, 1.0]}))
    assert filled["a"].tolist() == [7, 1] and not Path("model.pkl").exists()


def test_a_file_is_read_afresh_and_imports_its_own_neighbours(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.syspath_prepend(Path.cwd())
    Path("src").mkdir()
    Path("rates.py").write_text("RATE = 100")
    Path("src/rates.py").write_text("RATE = 1")
    for more in (1, 2):
        Path("src/serve.py").write_text(f"from rates import RATE\nvalue = RATE + {more}")
        os.utime("src/serve.py", (0, 0))
        assert load_object("src/serve.py:value") == runpy.run_path("src/rates.py")["RATE"] + more


@pytest.mark.slow
def test_a_worker_never_imports_a_module_without_what_the_script_put_into_it(files):
    Path("settings.py").write_text("FILL = -999")
    Path("serve.py").write_text(
        "import settings as own\nown.FILL = 55\ndef predict(rows):\n"
        "    if rows['income'].isna().any():\n        import settings\n"
        "        rows = rows.fillna({'income': settings.FILL + 1})\n    return rows['income'] > 55"
    )
    here, away = (
        dqtest.audit("serve.py:predict", "data.csv", labels=False, corruptions="missing", jobs=jobs)
        for jobs in (1, 2)
    )
    assert here.to_dict() == away.to_dict()


MOVER = """
import os, pathlib
HOME = os.path.dirname(os.path.abspath(__file__))
{on_import}
class Mover:
    def __setstate__(self, state):
        {on_load}
    def predict(self, rows):
        {in_predict}
        return rows["income"].fillna(0) > float(pathlib.Path("limit.txt").read_text())
"""


@pytest.fixture(params=["on_import", "on_load", "in_predict"])
def mover(request, frame):
    """served/model.pkl, which works only from its own folder. That has other files of the user's names."""
    moves = dict.fromkeys(["on_import", "on_load", "in_predict"], "pass") | {request.param: "os.chdir(HOME)"}
    Path("served").mkdir()
    Path("served/mover.py").write_text(MOVER.format(**moves))
    Path("served/model.pkl").write_bytes(b"cmover\nMover\n)\x81}Va\nNsb.")
    Path("served/limit.txt").write_text("55")
    frame = frame[["income"]].assign(rich=frame["income"] > 55)
    frame[:400].to_csv("data.csv", index=False)
    frame[400:].to_csv("train.csv", index=False)
    Path("own.py").write_text("def clean(rows): return rows\ndef hits(y, p): return (y == p).mean()")
    for name in ("data.csv", "train.csv", "own.py"):
        Path("served", name).write_text("not this one")
    before = {path.name for path in Path("served").iterdir()}
    yield (home := Path.cwd())
    assert Path.cwd() == home
    assert {path.name for path in Path("served").iterdir()} - {"__pycache__"} == before


def test_the_command_lines_paths_stay_where_they_were(mover, dqtest_command):
    command = ["audit", "served/model.pkl", "data.csv", "--target=rich", *QUICK, "--no-mlflow"]
    command += ["--train=train.csv", "--cleaner=own.py:clean", "--metric=own.py:hits", "--cache=kept"]
    code, _, err = dqtest_command(*command, "--snapshot=accepted.json", "--update-snapshot")
    assert code == 0, err
    assert Path("accepted.json").is_file() and Path("kept/tasks.sqlite").is_file()
    text = Path("dqtest-report/report.json").read_text()
    assert str(mover) not in text and "served/model.pkl data.csv" in json.loads(text)["command"]
    assert "no data file at limit.txt." in dqtest_command("audit", "served/model.pkl", "limit.txt")[2]


def test_every_check_of_a_suite_finds_its_files(mover):
    Path("suite.yaml").write_text(
        "defaults: {model: served/model.pkl, data: data.csv, target: rich, corruptions: [missing]}\n"
        "checks: {first: {audit: {rates: [0.1]}}, second: {audit: {rates: [0.2]}}}"
    )
    report = dqtest.run("suite.yaml", out="out")
    assert not report.errors and Path("out/second/report.json").is_file() and Path("out/summary.md").is_file()


@pytest.mark.slow
@pytest.mark.parametrize("mover", ["on_import"], indirect=True)
def test_pytest_and_mlflow_write_where_they_were_started(mover):
    Path("test_model.py").write_text(
        "def test_it(dq):\n    for name in 'ab':\n        dq.audit('served/model.pkl', 'data.csv', "
        "target='rich', corruptions='missing', snapshot=name + '.json')"
    )
    flags = ["--dq-out=out", "--dq-update-snapshot", "--dq-mlflow", "test_model.py"]
    done = subprocess.run([sys.executable, "-m", "pytest", *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert {"a.json", "b.json", "out", "mlruns"} <= {path.name for path in Path().iterdir()}
