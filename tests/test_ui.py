"""`dqtest ui`: a real MLflow server on loopback, and its UI in Chromium."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
from samples import HOSTILE, QUICK, fitted, hostile_report, sturdy_pipeline
from sklearn.tree import DecisionTreeClassifier

import dqtest

pytestmark = pytest.mark.browser


@pytest.fixture
def served():
    """The links that it printed, after one audit, and its process."""
    first = hostile_report().log_to_mlflow()
    ui = subprocess.Popen(
        [sys.executable, "-m", "dqtest", "ui", "--port", "0"], stdout=subprocess.PIPE, text=True
    )
    try:
        _, table, report, _ = (ui.stdout.readline().split()[-1] for _ in range(4))
        assert re.fullmatch(rf"http://127\.0\.0\.1:\d+/#/.*/{first.run_id}/artifacts/report\.html", report)
        yield table, report, ui
    finally:
        ui.terminate()
        ui.communicate(timeout=30)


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
        "mlruns",
        "model.pkl",
        "tree.pkl",
    ]


def test_what_stops_it_is_named(dqtest_command):
    code, _, err = dqtest_command("ui")
    assert code == 2 and "There is no mlruns/mlflow.db here" in err and not list(Path().iterdir())
    hostile_report(mlflow=True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "dqtest", "ui", "--port", str(taken.getsockname()[1])]
        refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2 and "is not free" in refused.stderr
