"""`dqtest ui`: a real MLflow server on loopback, and its UI in Chromium."""

import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import chdir, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlopen

import joblib
import pytest
from samples import HOSTILE, QUICK, baseline_of, fitted, hostile_report, sturdy_pipeline
from sklearn.tree import DecisionTreeClassifier
from stored_stores import INSTALLED, VERSIONS, unpack, unpack_usable

import dqtest

pytestmark = pytest.mark.browser


@contextmanager
def ui_here(latest_run):
    """The links that it printed, and its process."""
    ui = subprocess.Popen(
        [sys.executable, "-m", "dqtest", "ui", "--port", "0"], stdout=subprocess.PIPE, text=True
    )
    try:
        _, table, report, _ = (ui.stdout.readline().split()[-1] for _ in range(4))
        assert re.fullmatch(rf"http://127\.0\.0\.1:\d+/#/.*/{latest_run}/artifacts/report\.html", report)
        yield table, report, ui
    finally:
        ui.terminate()
        ui.communicate(timeout=30)


@pytest.fixture
def served():
    with ui_here(hostile_report().log_to_mlflow().run_id) as links_and_process:
        yield links_and_process


def test_two_models_are_logged_to_a_server_and_read_in_its_ui(
    served, chromium, files, frame, dqtest_command, monkeypatch
):
    table, first_report, ui = served
    address = table.partition("/#")[0]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    joblib.dump(fitted(sturdy_pipeline(DecisionTreeClassifier(max_depth=4))), "tree.pkl")
    logistic = dqtest.audit(*files, **QUICK)
    logged = logistic.log_to_mlflow()
    _, out, err = dqtest_command(
        "audit", "tree.pkl", "data.csv", "--corruptions=missing", "--mechanisms=mcar"
    )
    link = out.split()[-1]
    assert not err and link == dqtest_command("ui")[1].split()[-1]
    assert dqtest.report(logged.run_id).to_dict() == logistic.to_dict()

    page, requests = chromium.new_page(viewport={"width": 1800, "height": 1000}), []
    page.route(lambda url: not url.startswith((address, "blob:")), lambda route: route.abort())
    page.on("request", lambda request: requests.append(request.url))
    page.goto(table)
    for text in ("audit model.pkl", "audit tree.pkl", "dqtest.verdict", str(logistic.baseline["mcc"])[:6]):
        page.get_by_text(text).first.wait_for()
    page.goto(link)
    inside = page.frame_locator("iframe").first
    inside.locator("body.ready #rates button").first.click()
    assert "missing in" in inside.locator("dialog[open] h2").inner_text()
    assert "tree.pkl" in inside.locator(".subject").inner_text()

    page.goto(first_report.partition("/artifacts")[0])
    page.get_by_text(f"Gaps in {HOSTILE[0]} silently").wait_for(state="attached")
    assert page.get_by_role("link", name="Open the report").get_attribute("href") in first_report
    assert not any(each.endswith("/x") for each in requests)
    page.close()

    ui.terminate()
    assert ui.wait(timeout=30) == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])))
    assert sorted(it.name for it in Path().iterdir()) == [
        "data.csv",
        "dqtest-report",
        "dqtest-runs",
        "model.pkl",
        "tree.pkl",
    ]


def test_what_stops_it_is_named(dqtest_command):
    code, _, err = dqtest_command("ui")
    assert code == 2 and "There is no dqtest-runs/mlflow.db here" in err and not list(Path().iterdir())
    hostile_report(mlflow=True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "dqtest", "ui", "--port", str(taken.getsockname()[1])]
        refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2 and "is not free" in refused.stderr


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_store_shows_its_reports_after_a_move(version):
    run_id, _ = unpack_usable(version, "first/mlruns/mlflow.db")
    with chdir(Path("first").rename("größe%20 a?#b")), ui_here(run_id) as (table, _, _):
        address = table.partition("/#")[0]
        with urlopen(f"{address}/get-artifact?run_id={run_id}&path=report.json") as response:
            assert response.read() == Path("mlruns/artifacts", run_id, "artifacts/report.json").read_bytes()
        assert [path.name for path in Path().iterdir()] == ["mlruns"]


@pytest.mark.parametrize("version", [version for version in VERSIONS if version != INSTALLED])
@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_STORE_URI"])
def test_a_store_of_another_schema_is_not_served(version, variable, dqtest_command, monkeypatch):
    hostile_report(mlflow=True)
    unpack(version, "team/mlflow.db")
    before = Path("team/mlflow.db").read_bytes()
    monkeypatch.setenv(variable, "sqlite:///team/mlflow.db")
    code, _, err = dqtest_command("ui")
    assert code == 2 and "left it unchanged" in err and Path("team/mlflow.db").read_bytes() == before


@contextmanager
def struggling_proxy(address):
    """It is busy at the first GET of each path, and takes 6 seconds over a model's pickle."""
    seen = set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.command == "GET" and self.path not in seen:
                seen.add(self.path)
                self.send_error(503)
                return
            if self.path.endswith("model.pkl"):
                time.sleep(6)
            server = HTTPConnection(address.removeprefix("http://"))
            server.request(self.command, self.path, body, dict(self.headers))
            response = server.getresponse()
            self.send_response(response.status)
            self.end_headers()
            self.wfile.write(response.read())

        do_POST = do_PUT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


REGISTERING = """
import joblib, mlflow, mlflow.sklearn
mlflow.set_experiment("churn")
mlflow.sklearn.log_model(
    joblib.load("model.pkl"), "model", registered_model_name="churn", pip_requirements=[],
    serialization_format="cloudpickle",
)
"""


def test_a_slow_and_busy_server_is_waited_for(served, files, model, frame, monkeypatch):
    address = served[0].partition("/#")[0]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    subprocess.run([sys.executable, "-c", REGISTERING], check=True, capture_output=True)
    with struggling_proxy(address) as proxy:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", proxy)
        assert baseline_of("models:/churn/1", frame) == baseline_of(model, frame)
    with struggling_proxy(address) as proxy:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", proxy)
        report = hostile_report()
        assert dqtest.report(report.log_to_mlflow().run_id).to_dict() == report.to_dict()
