"""A real Dask scheduler and worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from samples import customers, sturdy_pipeline
from sklearn.linear_model import Ridge

import dqtest

pytestmark = pytest.mark.slow


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def started(folder, *arguments):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *local]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its address, a client, and the two workers. Their folder does not have the tests' code."""
    from distributed import Client

    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(started(folder, "scheduler", "--port", str(port)))
        worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
        workers = [stack.enter_context(started(folder, *worker)) for _ in range(2)]
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield address, client, workers


def test_a_cluster_gives_the_same_reports_and_outlives_a_worker(cluster, files, frame, model, dqtest_command):
    address, client, workers = cluster
    flags = ["--repeats=2", "--rates=0.1", "--mechanisms=mcar,mnar", "--no-mlflow"]
    assert (
        dqtest_command("audit", *files, *flags, "--out=here")[0]
        == dqtest_command("audit", *files, *flags, "--out=there", "--scheduler", address)[0]
    )
    assert Path("here/report.json").read_bytes() == Path("there/report.json").read_bytes()

    options = {"cleaners": "mean,median,delete", "splits": 2}
    assert (
        dqtest.mismatch(model, frame, scheduler=client, **options).to_dict()
        == dqtest.mismatch(model, frame, **options).to_dict()
    )

    home, victim, calls = os.getpid(), workers[0].pid, Path("calls").absolute()

    def fit(rows, labels):
        if os.getpid() != home:
            with calls.open("a") as file:
                print(os.getppid(), file=file)
            if os.getppid() == victim and calls.read_text().split().count(str(victim)) == 6:
                os.kill(victim, 9)
                time.sleep(60)
            time.sleep(0.1)
        return sturdy_pipeline(Ridge()).fit(rows, labels)

    rows, options = (
        customers(300, target="spend"),
        {"target": "spend", "treatments": "naive,discard_rows", "repeats": 2},
    )
    assert (
        dqtest.study(fit, rows, scheduler=address, **options).to_dict()
        == dqtest.study(fit, rows, **options).to_dict()
    )
    assert set(calls.read_text().split()) == {str(each.pid) for each in workers}
    assert [each.poll() for each in workers] == [-9, None]

    def deadly(rows):
        if rows["age"].isna().all():
            os.abort()
        return model.predict(rows)

    report = dqtest.audit(
        deadly,
        frame,
        columns="age",
        corruptions="missing",
        mechanisms="mcar",
        rates=[0.1, 1],
        repeats=2,
        scheduler=client,
    )
    assert [each.reason for each in report.scenarios] == [None, "it ended its process, by SIGABRT"]
    assert workers[1].poll() is None and client.status == "running"


def test_a_scheduler_that_is_not_there_is_named(files, dqtest_command):
    code, _, err = dqtest_command("audit", *files, "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert code == 2 and "Could not reach a Dask scheduler" in err
