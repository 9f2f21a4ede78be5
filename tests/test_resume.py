"""Finished tasks on disk: what is reused, and what never is."""

import functools
import json
import os
import random
import re
import resource
import signal
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import requests
import sklearn
from samples import INPUTS, customers, fitted, sturdy_pipeline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline

import dqtest
from dqtest.engine.examine import Examiner
from dqtest.execution import keeping, rechecking
from dqtest.execution.cache import Cache
from dqtest.execution.digests import digest_of, environment

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")  # of pandas' options, outside any verb

AUDIT = ["audit", "model.pkl", "data.csv", "--corruptions=missing,zero", "--mechanisms=mcar", "--repeats=2"]
MISMATCH = [
    "mismatch",
    "model.pkl",
    "data.csv",
    "--cleaners=mean,delete,native",
    "--splits=2",
    "--group=plan",
]
STUDY = [
    "study",
    "model.pkl",
    "data.csv",
    "--treatments=naive",
    "--rates=0.2",
    "--repeats=1",
    "--mechanisms=mcar",
]


@pytest.fixture
def run(files, dqtest_command):
    """Returns how many tasks were reused, of how many, and the report."""

    def run(*arguments, cache="kept"):
        code, out, err = dqtest_command(*arguments, "--cache", cache, "--out=out", "--no-mlflow")
        assert code != 2, err
        found = re.search(r"(\d+) of (\d+) tasks were finished", out)
        return *(map(int, found.groups()) if found else (0, None)), Path("out/report.json").read_bytes()

    return run


@pytest.mark.parametrize(
    ("smaller", "more"),
    [
        (AUDIT, ["--corruptions=sentinel"]),
        (MISMATCH, ["--splits=3", "--also=decision_tree"]),
        (STUDY, ["--treatments=discard_rows", "--rates=0.4", "--repeats=2"]),
    ],
    ids=["audit", "mismatch", "study"],
)
def test_the_same_run_and_a_larger_one_reuse_every_task(run, smaller, more):
    none, _, first = run(*smaller)
    reused, tasks, again = run(*smaller)
    assert (none, reused, again) == (0, tasks, first)
    reused, more_tasks, larger = run(*smaller, *more)
    assert reused == tasks < more_tasks and larger == run(*smaller, *more, cache="off")[2]
    with closing(sqlite3.connect("kept/tasks.sqlite")) as store:
        entries = [zlib.decompress(it[16:]).decode() for (it,) in store.execute("select entry from tasks")]
    assert all(json.loads(each) for each in entries) and "Élite" not in "".join(entries)


@pytest.mark.parametrize(
    "verb", [AUDIT, MISMATCH, pytest.param(STUDY, marks=pytest.mark.slow)], ids=lambda it: it[0]
)
def test_nothing_is_reused_after_a_change(run, verb, frame):
    run(*verb)
    assert run(*verb, "--seed=1")[0] == run(*verb, "--metric=f1")[0] == 0
    frame.loc[5, "income"] += 1e-9
    frame.to_csv("data.csv", index=False)
    assert run(*verb)[0] == 0
    joblib.dump(fitted(sturdy_pipeline().set_params(logisticregression__C=0.999)), "model.pkl")
    assert run(*verb)[0] <= 2 * (verb is MISMATCH)  # what the cleanings do to each split


OWN = """
import joblib, numpy as np
model, FILL = joblib.load("model.pkl"), {fill}
def fill(): return {source}
def system(rows): return model.predict(rows.assign(income=rows["income"].fillna(fill())))
"""


def test_own_code_counts_even_where_the_clean_answers_are_the_same(run):
    def reused(fill, source="FILL"):
        Path("own.py").write_text(OWN.format(fill=fill, source=source))
        return run("audit", "own.py:system", *AUDIT[2:])[0]

    assert [bool(reused(*each)) for each in [(50,), (50,), (500,), (50, "FILL + 1")]] == [
        False,
        True,
        False,
        False,
    ]


class Shifted(TransformerMixin, BaseEstimator):
    def __init__(self, by=1):
        self.by = by

    def fit(self, rows, labels=None):
        return self

    def transform(self, rows):
        return rows.assign(income=rows["income"] + self.by)


def models():
    import lightgbm
    import xgboost

    rows = customers(200)
    estimators = [
        RandomForestClassifier(3, random_state=0),
        HistGradientBoostingClassifier(max_iter=3, random_state=0),
        xgboost.XGBClassifier(n_estimators=3),
        lightgbm.LGBMClassifier(n_estimators=3, verbose=-1),
    ]
    pipelines = [*map(sturdy_pipeline, estimators), make_pipeline(Shifted(), sturdy_pipeline())]
    return [each.fit(rows[INPUTS], rows["churned"] == "yes") for each in pipelines]


@pytest.mark.slow
def test_a_digest_is_the_same_in_every_process():
    joblib.dump(models(), "models.pkl")
    script = "import joblib; from dqtest.execution.digests import digest_of as d; "
    script += "print(*(d(it.predict, {'a', 'b', 'c'}) for it in joblib.load('models.pkl')))"
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], text=True, env=settings | {"PYTHONHASHSEED": it}
        ).split()
        for it in "12"
    )
    assert first == second and "None" not in first and len(set(first)) == 5


def test_values_that_a_model_can_tell_apart_have_different_digests():
    columns = [
        *([1, 2], [1.0, 2.0], ["1", "2"], [True, 2], [None, "a"], [np.nan, "a"], [0.0, 1], [-0.0, 1]),
        *(pd.Categorical(["a", "b"], categories=it) for it in (["a", "b"], ["b", "a"])),
        pd.Categorical(["a", "b"], ordered=True),
        *(pd.array([2**60 + it, None], dtype="Int64") for it in (0, 1)),
        *(pd.to_datetime(["2024-01-01"] * 2).tz_localize(it) for it in (None, "UTC", "Europe/London")),
    ]
    digests = [
        digest_of(pd.DataFrame({"x": pd.Series(it, dtype=object if isinstance(it, list) else None)}))
        for it in columns
    ]
    assert None not in digests and len(set(digests)) == len(columns)


@pytest.mark.parametrize("damage", ["swapped", "flipped", "cut", "not a database"])
def test_a_damaged_entry_is_never_used(run, damage):
    first, path = run(*AUDIT)[2], Path("kept/tasks.sqlite")
    if damage in ("swapped", "flipped"):
        with closing(sqlite3.connect(path)) as store, store:
            keys, entries = zip(*store.execute("select key, entry from tasks"), strict=True)
            wrong = (
                [*entries[1:], entries[0]]
                if damage == "swapped"
                else [it[:-1] + bytes([it[-1] ^ 1]) for it in entries]
            )
            store.executemany("update tasks set entry = ? where key = ?", zip(wrong, keys, strict=True))
    else:
        path.write_bytes(path.read_bytes()[:5000] if damage == "cut" else b"x" * 9000)
    assert run(*AUDIT) == (0, None, first)
    reused, tasks, again = run(*AUDIT)
    assert (reused, again) == (tasks, first)


def test_the_cache_keeps_to_its_size_and_forgets_the_oldest():
    cache, rng = Cache(Path("kept/tasks.sqlite"), megabytes=0.3), np.random.default_rng(0)
    for place in range(300):
        cache.write([(str(place), rng.random(300).tolist())])
        assert "0" in cache.read(["0"], list[float]) and Path("kept/tasks.sqlite").stat().st_size <= 310_000
    assert set(cache.read(["0", "1", "299"], list[float])) == {"0", "299"}


def test_a_full_disk_loses_only_what_could_not_be_written():
    cache, limits = Cache(Path("kept/tasks.sqlite"), megabytes=100), resource.getrlimit(resource.RLIMIT_FSIZE)
    rng = np.random.default_rng(0)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        for place in range(100):
            cache.write([(str(place), rng.random(300).tolist())])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert cache.trouble and 10 < len(cache.read(list(map(str, range(100))), list[float])) < 100


def test_a_short_run_leaves_nothing_in_the_usual_cache(monkeypatch, frame):
    monkeypatch.delenv("DQTEST_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.cwd()))
    dqtest.audit(
        lambda rows: rows["income"] > 50,
        frame,
        labels=False,
        columns="income",
        corruptions="zero",
        mechanisms="mcar",
    )
    assert not list(Path().iterdir())


# Each try is a fork of one process that has made the imports, which would take most of the time.
KILLER = """
import os, random, signal, sys, time
import dqtest.execution.keeping, dqtest.experiments.study, dqtest.api, pydantic, jinja2
from dqtest.cli import main
dqtest.execution.keeping.LONG = 0
del os.environ["DQTEST_CACHE"]
os.environ["XDG_CACHE_HOME"] = os.path.abspath("caches")
def study(name, seconds=None, *more):
    if (child := os.fork()) == 0:
        os._exit(main([*sys.argv[1:], "--out", name, *more]))
    if seconds:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    return os.waitpid(child, 0)[1]
started = time.monotonic()
assert study("whole", None, "--cache=kept") == 0
seconds, rng, kills = time.monotonic() - started, random.Random(0), 0
started = time.monotonic()
assert study("whole", None, "--cache=kept") == 0
again = time.monotonic() - started
while kills < 20:
    kills += study("broken", rng.uniform(0.3 * again, again + seconds / 12)) != 0
    for name in os.listdir("broken") if os.path.isdir("broken") else ():
        text = open(f"broken/{name}", "rb").read()
        assert text in [open(f"whole/{it}", "rb").read() for it in os.listdir("whole")], name
assert study("broken") == 0
"""


@pytest.mark.slow
def test_a_study_killed_at_20_moments_gives_the_report_of_an_unbroken_one(files):
    study = ["study", *files, "--treatments=naive,discard_rows,discard_columns,mice", "--no-mlflow"]
    done = subprocess.run([sys.executable, "-c", KILLER, *study], capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    assert Path("broken/report.json").read_bytes() == Path("whole/report.json").read_bytes()
    assert done.stdout.count("tasks were finished in an earlier run") > 1
    assert not list(Path("caches/dqtest/checkpoints").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
def test_a_kill_in_the_middle_of_writing_leaves_no_part_of_a_file():
    Path("out").mkdir()
    script = "import pathlib; from dqtest.files import write_whole\nprint(flush=True)\n"
    script += "while True: write_whole(pathlib.Path('out/report.json'), 'x' * 5_000_000, '--out')"
    for moment in range(5):
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            time.sleep(0.1 + random.Random(moment).random() / 20)
            writer.send_signal(signal.SIGKILL)
    assert {each.stat().st_size for each in Path("out").iterdir()} <= {5_000_000}


def test_an_interrupted_run_says_that_it_can_go_on(files, dqtest_command, monkeypatch):
    learn, tasks = Examiner.learn, iter(range(2))

    def until_ctrl_c(*arguments):
        if next(tasks, None) is None:
            raise KeyboardInterrupt
        return learn(*arguments)

    command = ["audit", *files, "--corruptions=missing", "--cache=kept", "--jobs=1", "--no-mlflow"]
    with monkeypatch.context() as patch:
        patch.setattr(Examiner, "learn", until_ctrl_c)
        code, out, _ = dqtest_command(*command)
    assert code == 130 and "the same command goes on" in out
    out = dqtest_command(*command)[1]
    assert " 2 of " in out and "goes on" not in out


@pytest.fixture
def checkpoints(monkeypatch):
    """The default settings, with every run counted as long. Lists what is on disk."""
    monkeypatch.delenv("DQTEST_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("caches").absolute()))
    monkeypatch.setattr(keeping, "LONG", 0)
    return lambda: [path for path in Path("caches").rglob("*") if path.is_file()]


SERVING = """
import json, os, pathlib
SETTINGS = json.loads(pathlib.Path("settings.json").read_text())
def predict(rows):
    if rows["income"].isna().any():
        import late_fill
        rows = rows.fillna({"income": late_fill.FILL + SETTINGS["shift"]})
    if (rows["income"] == 0).any() and "DQTEST_TEST_STOP" in os.environ:
        raise KeyboardInterrupt
    return rows["income"] > 55
"""


@pytest.fixture
def serve(files, dqtest_command, monkeypatch):
    """Audits serve.py, and returns the exit code and whether anything was reused."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("serve.py").write_text(SERVING)
    Path("late_fill.py").write_text("FILL = 55")
    Path("settings.json").write_text('{"shift": 0}')

    def serve(*more, stop=False):
        with monkeypatch.context() as patch:
            if stop:
                patch.setenv("DQTEST_TEST_STOP", "1")
            command = ["audit", "serve.py:predict", *AUDIT[2:], "--no-labels", "--columns=income"]
            code, out, _ = dqtest_command(*command, "--engine=direct", "--no-mlflow", *more)
        sys.modules.pop("late_fill", None)
        return code, "in an earlier run" in out

    return serve


def test_a_checkpoint_lasts_only_until_the_run_ends(serve, checkpoints):
    assert serve(stop=True) == (130, False) and len(checkpoints()) == 1
    assert serve()[1] and not checkpoints()
    assert not serve()[1] and not checkpoints()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("late_fill.py", "FILL = -999"),
        ("settings.json", '{"shift": 9}'),
        ("serve.py", SERVING + "# a remark"),
    ],
    ids=["a module that only a fault imports", "a file that is read on import", "the script"],
)
def test_a_checkpoint_is_not_used_after_an_edit(serve, checkpoints, file, text):
    assert serve(stop=True)[0] == 130 and checkpoints()
    Path(file).write_text(text)
    assert not serve()[1]


def test_a_checkpoint_is_not_used_after_a_change_that_no_key_sees(serve, checkpoints, monkeypatch):
    Path("late_fill.py").write_text("import os\nFILL = float(os.environ['DQTEST_TEST_FILL'])")
    monkeypatch.setenv("DQTEST_TEST_FILL", "55")
    assert serve(stop=True)[0] == 130 and checkpoints()
    monkeypatch.setenv("DQTEST_TEST_FILL", "999")
    assert not serve()[1]


HIDDEN = """
import os
from sklearn.linear_model import LogisticRegression
def setting(): return float(os.environ["DQTEST_TEST_FILL"])
def filled(rows): return rows.fillna({"income": setting()})
def predict(rows): return (filled(rows)["income"] > 55).map({True: "yes", False: "no"})
def picky(rows):
    if setting() > 100 and rows["income"].isna().any():
        raise ValueError
    return (rows["income"] > 55).map({True: "yes", False: "no"})
def fit(rows, labels):
    model = LogisticRegression().fit(filled(rows)[["income"]], labels)
    return lambda new: model.predict(filled(new)[["income"]])
def shifted(values): return values + setting()
"""
ON_INCOME = ["data.csv", "--target=churned", "--columns=income", "--mechanisms=mcar"]
HIDING_PLACES = {
    "model": ["audit", "own.py:predict", *ON_INCOME, "--corruptions=missing,zero"],
    "failure": ["audit", "own.py:picky", *ON_INCOME, "--corruptions=missing"],
    "corruption": ["audit", "model.pkl", *ON_INCOME, "--corruptions=own.py:shifted"],
    "mismatch": [*MISMATCH[:3], "--cleaners=mean,own.py:filled", "--splits=2"],
    "study": [*STUDY[:3], "--treatments=own.py:filled", *STUDY[4:], "--columns=income"],
    "fit": [*STUDY[:3], "--fit=own.py:fit", "--treatments=native", *STUDY[4:], "--columns=income"],
}


@pytest.mark.parametrize("command", HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_own_code_is_asked_whether_a_stored_result_holds(run, command, frame, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("own.py").write_text(HIDDEN)
    if command[0] == "mismatch":
        frame.assign(income=frame["income"].mask(frame.index % 4 == 0)).to_csv("data.csv", index=False)
    monkeypatch.setenv("DQTEST_TEST_FILL", "5")
    first = run(*command)[2]
    reused, tasks, again = run(*command)
    assert (reused, again) == (tasks, first)
    monkeypatch.setenv("DQTEST_TEST_FILL", "999")
    assert run(*command)[2] == run(*command, cache="off")[2] != first


def test_library_parts_and_a_short_run_are_never_probed(run, serve, monkeypatch):
    monkeypatch.setattr(Examiner, "probe", lambda *_: pytest.fail("probed"))
    monkeypatch.setattr(rechecking, "_gives", lambda *_: pytest.fail("checked"))
    for command in (AUDIT, MISMATCH):
        assert not run(*command, "--jobs=1")[0] and run(*command, "--jobs=1")[0]
    monkeypatch.delenv("DQTEST_CACHE")
    monkeypatch.setattr(keeping, "LONG", 1000)
    assert serve()[0] in (0, 1)


def test_a_run_that_is_refused_leaves_no_checkpoint(serve, checkpoints):
    Path("fault.py").write_text("def unfit(values): return values")
    assert serve("--corruptions=fault.py:unfit")[0] == 2
    assert Path("caches/dqtest/checkpoints").is_dir() and not checkpoints()


def test_an_abandoned_checkpoint_goes_after_a_week(serve, checkpoints):
    serve(stop=True)
    os.utime(*checkpoints(), (0, 0))
    serve("--seed=1")
    assert not checkpoints()


def test_no_verdict_is_stored(run, monkeypatch):
    monkeypatch.setattr(keeping, "_BETWEEN_WRITES", 1000)  # so results still wait when the last task ends
    run(*AUDIT, "--snapshot=accepted.json", "--update-snapshot")
    with closing(sqlite3.connect("kept/tasks.sqlite")) as store:
        entries = [
            json.loads(zlib.decompress(row[0][16:])) for row in store.execute("select entry from tasks")
        ]
    assert len(entries) > 2
    assert {scenario["verdict"] for entry in entries for scenario in entry["scenarios"]} == {None}
    assert run(*AUDIT)[2] == run(*AUDIT, cache="off")[2]


class Unpicklable:
    def __reduce__(self):
        raise SystemExit("no")


@functools.cache
def lookup():
    return 1


def without_a_file():
    exec("def predict(rows): return rows['income'] > 55", namespace := {})
    return namespace["predict"]


@pytest.mark.parametrize(
    "held",
    [without_a_file(), Unpicklable(), (n for n in [1]), lookup, joblib.load],
    ids=["no source", "refuses", "generator", "memoised", "another package"],
)
def test_what_cannot_be_vouched_for_is_audited_and_never_stored(frame, held):
    def audit(held, cache):
        options = {"labels": False, "columns": "income", "corruptions": "zero", "mechanisms": "mcar"}
        return dqtest.audit(lambda rows: (held, rows["income"] > 55)[1], frame, cache=cache, **options)

    assert audit(held, "odd").to_dict() == audit(None, "plain").to_dict()
    assert Path("plain").exists() and not Path("odd").exists()


def test_a_client_of_a_server_has_no_digest():
    session = requests.Session()
    assert digest_of(lambda rows: session) is None


def test_the_libraries_settings_count():
    digests = {environment(time.time())}
    with sklearn.config_context(assume_finite=True):
        digests.add(environment(time.time()))
    with np.errstate(all="raise"):
        digests.add(environment(time.time()))
    assert None not in digests and len(digests) == 3


def test_a_file_that_was_edited_during_the_run_gives_no_key(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("steps.py").write_text("FILL = 1")
    assert environment(time.time()) and not environment(time.time() - 1)
