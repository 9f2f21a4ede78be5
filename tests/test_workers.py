"""Local workers, time limits, and models that take their process with them."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from samples import QUICK, customers, scenario, sturdy_pipeline
from sklearn.linear_model import Ridge

import dqtest
from dqtest.execution.board import Board, Task
from dqtest.execution.runner import Runner, Watcher
from dqtest.execution.sizing import Load
from dqtest.execution.supervision import CutShort, supervised, watched
from dqtest.options import Options
from dqtest.system.system import System

FEW = QUICK | {"target": "spend", "rates": [0.01, 0.1, 0.5], "columns": "income,visits", "held_out": True}
SMALL_STUDY = {
    "target": "spend",
    "treatments": "naive,discard_rows,discard_columns",
    "repeats": 2,
    "rates": 0.3,
}


@pytest.fixture
def frame():
    return customers(200, target="spend")


def formula(rows):
    return 100 + rows["income"].fillna(50).astype(float) + 5 * (rows["visits"].fillna(3) - 13)


def fit(rows, labels):
    return sturdy_pipeline(Ridge()).fit(rows, labels)


def wait_until_gone(pid):
    state, deadline = Path(f"/proc/{pid}/cmdline"), time.monotonic() + 20
    with suppress(OSError):
        while state.read_bytes():
            assert time.monotonic() < deadline
            time.sleep(0.1)


def unwatched(options, load, shared=()):
    return Runner(Options.read(options), load, Watcher(print, lambda *_: None), shared)


def test_a_group_stays_with_its_worker_until_others_have_nothing_left():
    a, b = ([Task(int, group=name) for _ in range(size)] for name, size in (("a", 4), ("b", 1)))
    board = Board([*a, *b])
    assert [board.take([]), board.take([]), board.take(a[:1]), board.take(b)] == [a[:1], b, a[1:2], a[2:3]]
    board.give_back(a[1:2], died=False)
    assert [board.take([]), board.take([]), board.take([])] == [a[1:2], a[3:], []]


def test_a_bundle_is_never_split():
    tasks = [Task(int, group="a", bundle=place // 3) for place in range(5)]
    board = Board(tasks)
    assert board.unfinished == 5
    assert [board.take([]), board.take([]), board.take([])] == [tasks[:3], tasks[3:], []]


def test_a_small_job_starts_no_worker():
    with supervised(None), unwatched({"jobs": 2}, Load(10**6, is_stock=True)) as runner:
        assert set(runner.run([Task(os.getpid) for _ in range(20)], int, "")) == {os.getpid()}


def slowly():
    time.sleep(0.1)
    return os.getpid()


@pytest.mark.slow
def test_a_long_job_that_leaves_cores_idle_moves_to_workers():
    with supervised(None), unwatched({"jobs": 2}, Load(10**6, is_stock=True), [slowly]) as runner:
        where = []
        while len(set(where)) < 2:  # on a busy machine, the first round may end before a worker is up
            where += runner.run([Task(slowly) for _ in range(120)], int, "")
            assert len(where) < 1000
    assert where[0] == os.getpid()


class Counted:
    copies = 0

    def __getstate__(self):
        Counted.copies += 1
        return {"where": "unpacked"}

    def ask(self):
        return self.where, os.getpid(), id(self)


def test_what_is_shared_goes_to_each_worker_once():
    shared = Counted().ask
    with supervised(None), unwatched({"jobs": 2}, Load(1, is_stock=False), [shared]) as runner:
        answers = {it for _ in range(2) for it in runner.run([Task(shared) for _ in range(30)], tuple, "")}
    assert Counted.copies == 1 and len(answers) <= 2 and {it[0] for it in answers} == {"unpacked"}
    for _, pid, _ in answers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.mark.parametrize(
    ("verb", "model", "options"),
    [
        ("audit", formula, FEW | {"corruptions": ["missing", "scattered_gaps", lambda values: values * 2]}),
        pytest.param(
            "mismatch",
            fit,
            {"target": "spend", "cleaners": "mean,median,delete,median+dedup", "splits": 3},
            marks=pytest.mark.slow,
        ),
        pytest.param("study", fit, SMALL_STUDY, marks=pytest.mark.slow),
    ],
)
def test_workers_give_the_same_report(verb, model, options, frame):
    run = partial(getattr(dqtest, verb), model, frame, **options)
    assert run(jobs=2).to_dict() == run(jobs=1).to_dict()


def test_a_system_that_cannot_travel_runs_here(frame, files, dqtest_command):
    Path("held.py").write_text(
        "import joblib, sqlite3\nmodel, store = joblib.load('model.pkl'), sqlite3.connect(':memory:')\n"
        "def system(rows):\n    return store.execute('select 1') and model.predict(rows)\n"
    )
    customers(200).to_csv("data.csv", index=False)
    flags = ["--corruptions=missing", "--mechanisms=mcar", "--budget=0.9", "--no-mlflow", "--jobs=2"]
    code, out, _ = dqtest_command("audit", "held.py:system", "data.csv", *flags)
    assert code == 0 and "cannot be sent to workers" in out


def dies_of_many_gaps(rows):
    if rows["income"].isna().mean() > 0.3:
        os.kill(os.getpid(), signal.SIGKILL)
    return formula(rows)


def hangs_on_many_gaps(rows):
    while rows["income"].isna().mean() > 0.3:
        time.sleep(1)
    return formula(rows)


@pytest.mark.parametrize(
    ("system", "options", "reason"),
    [
        pytest.param(
            dies_of_many_gaps, {"jobs": 2}, "it ended its process, by SIGKILL", marks=pytest.mark.slow
        ),
        (hangs_on_many_gaps, {"timeout": 1}, "it gave no answer within 1 s"),
        pytest.param(
            hangs_on_many_gaps,
            {"timeout": 1.5, "jobs": 2},
            "it gave no answer within 1.5 s",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_death_or_a_hang_costs_its_scenario_and_no_other(frame, system, options, reason):
    report, sound = (
        dqtest.audit(system, frame, cache="kept", **FEW, **options),
        dqtest.audit(formula, frame, **FEW),
    )
    lost = scenario(report, "income|missing|mcar|0.5")
    assert (lost.outcome, lost.reason) == ("crash", reason)
    assert "--expected-errors" not in str(report)
    others = [
        (it.loss, own.loss)
        for it, own in zip(report.scenarios, sound.scenarios, strict=True)
        if it is not lost
    ]
    assert len(others) == 5 and np.allclose(*zip(*others, strict=True))


@pytest.mark.slow
def test_a_fit_that_dies_costs_its_cell(frame):
    def fragile(rows, labels):
        if len(rows) < 90 or rows.isna().any(axis=None):
            os._exit(7)
        return fit(rows, labels)

    options = {"target": "spend", "treatments": "naive,discard_rows", "rates": 0.6, "repeats": 1}
    cells = dqtest.study(
        fragile, frame.fillna(40), jobs=2, column_shares=0.25, mechanisms="mcar", **options
    ).study.cells
    assert [(it.treatment, it.loss is None) for it in cells] == [("naive", False), ("discard_rows", True)]
    assert "it ended its process, with code 7" in cells[1].reason


@pytest.mark.slow
def test_a_model_that_dies_of_gaps_is_not_given_them_in_a_mismatch(frame):
    def fragile(rows, labels):
        if rows.isna().any(axis=None):
            os._exit(7)
        return fit(rows, labels)

    found = dqtest.mismatch(fragile, frame, target="spend", splits=2, jobs=2).mismatch
    names = {each.train for each in found.cells}
    assert "median" in names and "native" not in names


@pytest.mark.slow
def test_a_worker_has_the_program_s_arguments(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train.py", "--depth=3"])
    with supervised(None), unwatched({"jobs": 2}, Load(1, is_stock=False)) as runner:
        ((worker, seen),) = runner.run([Task(lambda: (os.getpid(), sys.argv))], tuple, "")
    assert worker != os.getpid() and seen == ["train.py", "--depth=3"]


def test_a_time_limit_that_the_clean_data_breaks_is_refused(frame):
    def slow(rows):
        time.sleep(0.05)
        return formula(rows)

    with pytest.raises(dqtest.DqtestError, match=r"fails on the clean data \(it gave no answer"):
        dqtest.audit(slow, frame, timeout=0.01, **FEW)


def test_a_time_limit_is_tried_on_the_whole_table_for_a_stock_model_too(model, monkeypatch):
    predict = System.interpret

    def slow_on_many_rows(system, answer, rows):
        time.sleep(30 * (len(rows) > 300 and os.getpid() != home))
        return predict(system, answer, rows)

    home = os.getpid()
    monkeypatch.setattr(System, "interpret", slow_on_many_rows)
    with pytest.raises(dqtest.DqtestError, match="longer --timeout"):
        dqtest.audit(model, customers(400), timeout=1, columns="income", **QUICK)


def test_a_time_limit_works_after_openmp_has_run(frame):
    from xgboost import XGBRegressor

    rows = customers(3000, target="spend").drop(columns="plan")
    model = XGBRegressor(n_estimators=5, n_jobs=2).fit(rows.drop(columns="spend"), rows["spend"])
    assert (
        dqtest.audit(model, rows, timeout=20, jobs=1, **FEW).findings
        == dqtest.audit(model, rows, **FEW).findings
    )


ENDLESS = """
import os, time
from sklearn.dummy import DummyRegressor
def fit(rows, labels):
    if len(rows) > 150:  # the trial fit on the data as given
        return DummyRegressor().fit(rows, labels)
    open(f"worker-{os.getpid()}", "w").close()
    time.sleep(600)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_stopping_a_run_stops_its_workers_in_the_middle_of_a_fit(frame, stop, code):
    Path("endless.py").write_text(ENDLESS)
    frame.to_csv("data.csv", index=False)
    command = "-m dqtest mismatch endless.py:fit data.csv --target spend --cleaners mean,median --jobs 2"
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    run = subprocess.Popen(
        [sys.executable, *command.split()],
        preexec_fn=listening,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    watchdog = threading.Timer(90, run.kill)
    watchdog.start()
    while len(list(Path().glob("worker-*"))) < 2 and run.poll() is None:
        time.sleep(0.1)
    run.send_signal(stop)
    run.communicate(timeout=30)
    watchdog.cancel()
    assert run.returncode == code
    for each in Path().glob("worker-*"):
        wait_until_gone(each.name.removeprefix("worker-"))


@pytest.mark.slow
def test_what_a_worker_lacks_never_becomes_a_finding(frame, monkeypatch):
    monkeypatch.setattr(pd.Series, "patched_fill", lambda values: values.fillna(0), raising=False)

    def system(rows):
        income = rows["income"].patched_fill() if rows["income"].hasnans else rows["income"]
        return formula(rows.assign(income=income)) + 1 / np.float64(not rows["visits"].hasnans)

    with np.errstate(all="raise"):
        here, away = (dqtest.audit(system, frame, jobs=each, **FEW).to_dict() for each in (1, 2))
    assert here == away and {each["outcome"] == "crash" for each in here["findings"]} == {True, False}


def test_a_call_that_is_cut_takes_its_processes_with_it():
    def call():
        if (child := os.fork()) == 0:
            time.sleep(600)
        Path("pid").write_text(str(child))
        os.waitpid(child, 0)

    with supervised(timeout=0.5), pytest.raises(CutShort, match="no answer"):
        watched(call)
    wait_until_gone(Path("pid").read_text())


def test_joblib_works_in_a_call_of_its_own():
    with supervised(timeout=30):
        pids = watched(lambda: joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(4)))
    assert len(set(pids)) == 1 and os.getpid() not in pids


def test_a_hang_on_the_first_look_at_a_fitted_model_costs_its_fit(model):
    def fit(rows, labels):
        is_odd = len(rows) < 135
        return lambda rows: time.sleep(600) if is_odd else model.predict(rows)

    found = dqtest.mismatch(
        fit, customers(200), target="churned", cleaners="mean,delete", splits=1, timeout=1
    )
    assert [it.reason for it in found.mismatch.cells if it.train == it.test] == [
        None,
        "training fails: it gave no answer within 1 s",
    ]
