"""Workers that are forks. Each test runs in a new process, since pytest's own may have threads."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from test_workers import wait_until_gone

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")]

START = """
import os, signal, sys, threading, time
from functools import partial
from dqtest.execution import worker
from dqtest.execution.board import Task
from dqtest.execution.runner import Runner, Watcher
from dqtest.execution.sizing import Load
from dqtest.execution.supervision import supervised
from dqtest.options import Options

HOME, forks = os.getpid(), []
os.register_at_fork(after_in_parent=lambda: forks.append(1))

def where():
    time.sleep(0.01)
    return os.getpid()

def run(work=where, tasks=40, check=bool, cells=100):
    load, watcher = Load(cells, is_stock=True, can_fork=True), Watcher(print, lambda *_: None)
    with supervised(None), Runner(Options.read({"jobs": 2}), load, watcher, check=check) as runner:
        return runner.run([Task(work) for _ in range(tasks)], int, "")
"""


def started(script):
    # OpenMP must have its threads, as it is those that a fork lacks.
    settings = os.environ | {"OMP_NUM_THREADS": "2", "PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-c", START + dedent(script)]
    return subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True)


def output_of(script):
    with started(script) as process:
        try:
            printed, _ = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 0
    return printed


def test_it_forks_only_where_that_pays_and_is_safe():
    script = """
        print("written once", end=" ")
        print(len(set(run())), len(forks))
        time.sleep(0.1)
        print(len(set(run(tasks=10))), len(forks))
        time.sleep(0.1)
        threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
        print(len(set(run())), len(forks))
    """
    assert output_of(script) == "written once 2 1\n1 1\n1 1\n"


def test_a_fork_that_dies_hangs_or_answers_otherwise_costs_no_result():
    script = """
        def dies():
            if os.getpid() != HOME and not os.path.exists("died"):
                open("died", "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            return where()

        def hangs(_):
            open("hung", "w").write(str(os.getpid()))
            time.sleep(60)

        def refuses(_):
            raise RuntimeError("no device")

        print(len(run(dies)), os.path.exists("died"), len(forks))
        while len(sys._current_frames()) > 1:
            time.sleep(0.1)
        print(set(run(check=refuses)) == {HOME}, len(forks))
        while len(sys._current_frames()) > 1:
            time.sleep(0.1)
        print(set(run(check=hangs)) == {HOME}, len(forks))
    """
    died, said, refused, hung = output_of(script).splitlines()
    assert (died, refused, hung) == ("40 True 1", "True 2", "True 3")
    assert "no device" in said
    wait_until_gone(int(Path("hung").read_text()))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_fork_ends_with_its_run(stop):
    script = """
        def forever():
            if os.getpid() != HOME:
                print(os.getpid(), flush=True)
            time.sleep(600)

        run(forever)
    """
    with started(script) as process:
        fork = int(process.stdout.readline())
        process.send_signal(stop)
    wait_until_gone(fork)


def test_each_library_gives_the_same_report_in_a_fork_after_its_threads_have_run():
    script = """
        import dqtest
        from catboost import CatBoostRegressor
        from lightgbm import LGBMRegressor
        from samples import customers, fitted, sturdy_pipeline
        from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
        from xgboost import XGBRegressor

        frame = customers(3000, target="spend")
        options = {"columns": "income,visits", "mechanisms": "mcar", "rates": [0.1], "repeats": 2}
        for estimator in [
            HistGradientBoostingRegressor(max_iter=10),
            RandomForestRegressor(5, max_depth=5),
            XGBRegressor(n_estimators=10, n_jobs=2),
            LGBMRegressor(n_estimators=10, n_jobs=2, verbose=-1),
            CatBoostRegressor(10, thread_count=2, verbose=0, allow_writing_files=False),
        ]:
            model, before = fitted(sturdy_pipeline(estimator), "spend"), len(forks)
            alone = dqtest.audit(model, frame, jobs=1, held_out=True, **options)
            forked = dqtest.audit(model, frame, jobs=2, held_out=True, **options)
            assert any(each.repair for each in forked.findings)
            print(len(forks) - before, alone.to_dict() | {"command": 0} == forked.to_dict() | {"command": 0})

        import polars
        polars.DataFrame({"x": range(100_000)}).group_by("x").len()
        print(len(set(run())))
    """
    assert output_of(script) == "1 True\n" * 5 + "1\n"
