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


GUARD = "\nif __name__ == '__main__':\n    "
SHARED = "N, TABLE = 0, {'a': 0}\ndef load():\n    global N\n    N = 7\ndef read(): return N + TABLE['a']"
OBJECT = (
    "class Settings:\n    n = 0\n    def choose(self): self.n = 7\nS = Settings()\ndef fill(): return S.n"
)
# In each, fill() gives 7 only when the script is run as a program.
UNDER_THE_GUARD = {
    "item": TABLE + GUARD + "TABLE['a'] = 7",
    "name": "N = 0\ndef fill(): return N" + GUARD + "N = 7",
    "only there": "def fill(): return N" + GUARD + "N = 7",
    "through a helper": "N = 0\ndef get(): return N\ndef fill(): return get()" + GUARD + "N += 7",
    "two calls deep": TABLE + "def load(): TABLE.update(a=7)\ndef main(): load()" + GUARD + "main()",
    "global": "N = 0\ndef fill(): return N\ndef main():\n    global N\n    N = 7" + GUARD + "main()",
    "argument": TABLE + "def put(into): into['a'] = 7" + GUARD + "put(TABLE)",
    "alias": TABLE + "def main():\n    for table in [TABLE]: table['a'] = 7" + GUARD + "main()",
    "alias above": "T = {'a': 0}\nU = T\ndef fill(): return U['a']" + GUARD + "T['a'] = 7",
    "returned": TABLE + "def table(): return TABLE" + GUARD + "table()['a'] = 7",
    "globals": "N = 0\ndef fill(): return N" + GUARD + "globals().update(N=7)",
    "class attribute": CLASS.replace("BODY", "pass") + GUARD + "Fill.value = 7",
    "class by a method": CLASS.replace("BODY", "type(self).value = 7") + GUARD + "Fill().set()",
    "class table": CLASS.replace("BODY", "self.table['a'] = 7") + GUARD + "Fill().set()",
    "object": OBJECT + GUARD + "S.choose()",
    "function": "def get(): return 0\ndef fill(): return get()" + GUARD + "def get(): return 7",
    "own module": "import shared\ndef fill(): return shared.read()" + GUARD + "shared.N = 7",
    "own function": "from shared import load, read\ndef fill(): return read()" + GUARD + "load()",
    "environment": "import os\ndef fill(): return int(os.getenv('DQ_N'))"
    + GUARD
    + "os.environ['DQ_N'] = '7'",
    "first call": "T = {}\ndef fill(n=0): return T.setdefault('a', n)" + GUARD + "fill(7)",
}


@pytest.mark.parametrize("script", UNDER_THE_GUARD.values(), ids=UNDER_THE_GUARD)
def test_a_setting_that_is_made_under_the_guard_is_refused(script, monkeypatch):
    monkeypatch.setenv("DQ_N", "0")
    monkeypatch.syspath_prepend(Path.cwd())
    Path("shared.py").write_text(SHARED)
    with pytest.raises(DqtestError, match=r"that block runs line \d"):
        from_script(script, "fill")
    exec(script, as_a_program := {"__name__": "__main__"})
    assert as_a_program["fill"]() == 7


def test_the_refusal_names_the_line_and_the_setting():
    with pytest.raises(DqtestError, match="line 3, which changes TABLE"):
        from_script(UNDER_THE_GUARD["two calls deep"], "fill")


ORDINARY = """
import argparse, logging, os, pickle, tempfile
import numpy as np, pandas as pd
from sklearn.pipeline import make_pipeline
log, COLUMNS, SETTINGS, LOOKUP, SEEN = logging.getLogger(), ["a"], {"fill": 7, "depth": 2}, None, {}
logging.FileHandler("train.log").close()
os.makedirs("models", exist_ok=True)
with tempfile.TemporaryDirectory() as scratch, open(scratch + "/notes", "w"), open(os.devnull, "w"):
    pass
def saving(path):
    return lambda function: lambda: function().save(path)
@saving("model.pkl")
def train(): pass
def lookup():
    global LOOKUP
    if LOOKUP is None:
        LOOKUP = {"a": 0}
    return LOOKUP
def remembered(key):
    if key not in SEEN:
        SEEN[key] = lookup()[key]
    return SEEN[key]
class Fill:
    def fit(self, rows, labels=None):
        self.seen_ = len(rows)
        return self
    def transform(self, rows):
        log.debug(os.path.basename(__file__))
        rows = rows[COLUMNS].fillna(np.mean([SETTINGS["fill"] + remembered(name) for name in COLUMNS]))
        return pd.DataFrame(rows)
def main(columns, settings):
    rows = pd.read_csv("train.csv")[columns]
    rows["b"] = np.append(rows["a"], [])
    depth, own = settings["depth"], dict(settings)
    depth += 1
    own["depth"] = depth
    log.info("%s", Fill().fit(rows).transform(rows))
    pickle.dump(make_pipeline(Fill()).fit(rows), open("model.pkl", "wb"))
if __name__ == "__main__":
    import numpy as np
    np.random.seed(0)
    log.setLevel("INFO")
    pd.options.display.width, os.environ["OMP_NUM_THREADS"] = 200, "1"
    rows = name = mean = argparse.ArgumentParser().parse_args()
    main(COLUMNS, SETTINGS)
"""


def test_an_ordinary_guarded_script_is_imported():
    assert from_script(ORDINARY, "Fill")().transform(pd.DataFrame({"a": [None, 1.0]}))["a"].tolist() == [7, 1]


WRITES = {
    "open": "open('model.pkl', 'wb')",
    "a new file": "Path('other.pkl').touch()",
    "append": "print(1, file=open('model.pkl', 'a'))",
    "caught": "try: open('model.pkl', 'w')\nexcept: pass",
    "remove": "os.remove('model.pkl')",
    "rename": "os.replace(tempfile.mkstemp(dir=tempfile.mkdtemp())[1], 'model.pkl')",
    "copy": "shutil.copy('train.py', 'model.pkl')",
    "a program": "os.system('echo > model.pkl')",
    "compiled": "from pyarrow import parquet, table\nparquet.write_table(table({'a': [1]}), 'model.pkl')",
    "in a function": "import pandas\ndef keep(): pandas.DataFrame().to_parquet('model.pkl')\nkeep()",
}
WRITER = "import os, shutil, tempfile\nfrom pathlib import Path\n"


def written():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.suffix not in (".py", "")}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_above_the_guard_is_skipped(write):
    Path("model.pkl").write_text("trained")
    assert from_script(f"{WRITER}def fill(): return 7\n{write}{GUARD}print('done')", "fill")() == 7
    assert written() == {"model.pkl": b"trained"}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("guard", ["", GUARD + "pass"], ids=["no guard", "guard"])
def test_a_write_that_the_model_cannot_do_without_is_refused(write, guard):
    Path("model.pkl").write_text("trained")
    Path("shared.py").write_text(f"{WRITER}N = 7\n{write}")
    with pytest.raises(DqtestError, match=r"line \d of shared.py, which could change your files"):
        from_script(f"from shared import N\ndef fill(): return N{guard}", "fill")
    assert written() == {"model.pkl": b"trained"}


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
    assert {"a.json", "b.json", "out", "dqtest-runs"} <= {path.name for path in Path().iterdir()}
