"""Models that look across rows, keep state or go down get the right numbers, or no verdict."""

import json
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from reference import corrupted_frames
from samples import QUICK, as_csv, refusal, scenario
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import dqtest

OPTIONS = QUICK | {"target": "y", "held_out": True, "columns": "x", "rates": [0.1]}


def readings(model, rows=3000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.normal(size=rows)})
    return frame.assign(y=model(frame) + rng.normal(0, 0.3, rows))


def row_wise(rows):
    return rows["x"].fillna(0) + rows["z"]


ACROSS_ROWS = {
    "large batches": lambda rows: (
        rows["x"].fillna(rows["x"].median() + 1 if len(rows) > 2000 else 0).fillna(0)
    ),
    "forward fill": lambda rows: rows["x"].ffill().fillna(0) + rows["z"],
    "lag": lambda rows: rows["x"].shift().fillna(0) + rows["z"],
    "batch mean": lambda rows: rows["x"].fillna(rows["x"].mean()) + rows["z"],
}


@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_it_is_scored_as_a_plain_loop_would_and_reported(name):
    model = ACROSS_ROWS[name]
    frame = readings(model)
    report = dqtest.audit(model, frame, **OPTIONS)
    found = scenario(report, "x|missing|mcar|0.1")
    scores = [
        r2_score(frame["y"], model(rows)) for rows in corrupted_frames(frame[["x", "z"]], found, repeats=3)
    ]
    assert found.metrics["r2"] == pytest.approx(np.mean(scores))
    assert report.result.row_independent is False and report.result.spillover[0].columns == ["x"]


def test_it_says_how_many_rows_one_row_moves():
    def rolling(rows):
        return rows["x"].fillna(0).rolling(7, min_periods=1).mean()

    report = dqtest.audit(rolling, readings(rolling), **OPTIONS)
    (found,) = report.to_dict()["spillover"]
    assert found == {"columns": ["x"], "fault": "missing", "rows_corrupted": 1, "rows_moved": 6}
    words = "changes the predictions for 6 other rows"
    assert words in " ".join(str(report).split()) and words in report.to_html()


@pytest.mark.parametrize("engine", ["auto", "direct"])
def test_independent_rows_are_said_to_be(engine):
    report = dqtest.audit(row_wise, readings(row_wise), engine=engine, **OPTIONS)
    assert report.result.row_independent is True and "other row" not in str(report)


def test_rounding_that_follows_the_batch_s_size_is_no_finding():
    report = dqtest.audit(lambda rows: row_wise(rows) + 5e-9 * len(rows), readings(row_wise), **OPTIONS)
    assert report.result.row_independent is True


def test_a_sample_keeps_a_lag_feature_and_covers_a_sorted_file():
    model, seen = ACROSS_ROWS["lag"], []
    frame = readings(model, 20_000).assign(place=np.linspace(0, 1, 20_000))
    report = dqtest.audit(
        lambda rows: seen.append(rows["place"].mean()) or model(rows), frame, max_rows=4000, **OPTIONS
    )
    assert report.result.rows == 4000 and seen[0] == pytest.approx(0.5, abs=0.03)
    assert report.baseline["r2"] == pytest.approx(r2_score(frame["y"], model(frame)), abs=0.01)


def test_an_imputer_that_samples_is_scored_draw_by_draw():
    frame = readings(row_wise, 500)
    model = make_pipeline(IterativeImputer(sample_posterior=True, max_iter=1, random_state=0), Ridge())
    report = dqtest.audit(model.fit(frame[["x", "z"]], frame["y"]), frame, **OPTIONS)
    assert report.scenarios[0].engine == "direct" and report.result.row_independent is True


def test_mahalanobis_neighbours_are_not_called_from_two_threads():
    frame = readings(row_wise, 6000)
    neighbours = KNeighborsRegressor(metric="mahalanobis", metric_params={"VI": np.eye(2)})
    model = make_pipeline(SimpleImputer(), neighbours).fit(frame[["x", "z"]][:100], frame["y"][:100])
    options = OPTIONS | {"columns": None, "corruptions": ["missing", "zero", "shift"]}
    usual, alone = (dqtest.audit(model, frame, jobs=jobs, **options) for jobs in (None, 1))
    assert [each.loss for each in usual.scenarios] == [each.loss for each in alone.scenarios]


@pytest.fixture
def served():
    """Makes a client of a real server, which is down for so many calls after its first missing value."""
    state = {"down": 0, "calls": None}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            rows = pd.DataFrame(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), dtype=float)
            if rows["x"].hasnans and state["calls"] is not None:
                state["down"], state["calls"] = state["calls"], None
            state["down"] -= 1
            self.send_response(503 if state["down"] >= 0 else 200)
            self.end_headers()
            self.wfile.write(json.dumps(row_wise(rows).tolist()).encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()

    def client(rows):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{server.server_port}", rows.to_json().encode()) as response:
            return np.array(json.load(response))

    yield lambda calls: state.update(calls=calls) or client
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("expected", [None, "HTTPError"])
def test_a_server_that_stays_down_gives_no_verdict(served, expected):
    said = refusal(served(10**9), readings(row_wise, 300), expected_errors=expected, **OPTIONS)
    assert "now fails on the clean data (HTTPError" in said


def test_one_failed_call_is_not_blamed_on_the_fault(served):
    frame = readings(row_wise, 300)
    report = dqtest.audit(served(1), frame, expected_errors="HTTPError", **OPTIONS | {"rates": [1]})
    assert {each.outcome for each in report.scenarios} <= {"silent", "tolerated"} and report.verdict == "fail"


def test_a_fallback_that_hides_the_server_s_end_gives_no_verdict(served):
    client = served(10**9)

    def with_a_default(rows):
        try:
            return client(rows)
        except OSError:
            return np.zeros(len(rows))

    assert "other predictions for the clean rows" in refusal(
        with_a_default, readings(row_wise, 300), **OPTIONS
    )


@pytest.mark.parametrize("name", ["lag", "lag for each customer"])
def test_a_sample_with_entities_is_of_the_kind_that_the_model_needs(name):
    def model(rows):
        return (rows if name == "lag" else rows.groupby("customer"))["x"].shift().fillna(0) + rows["z"]

    frame = readings(row_wise, 20_000).assign(customer=np.random.default_rng(1).integers(0, 2000, 20_000))
    report = dqtest.audit(model, frame.assign(y=model(frame)), max_rows=4000, **OPTIONS)
    assert report.baseline["r2"] > 0.98


@pytest.mark.parametrize("why", ["no label", "a word for no label", "in the training rows"])
def test_a_lag_feature_is_not_scored_without_the_rows_that_it_reads(why):
    model = ACROSS_ROWS["lag"]
    frame = readings(model)
    out = np.random.default_rng(1).random(len(frame)) < 0.3
    in_production = r2_score(frame["y"][~out], model(frame)[~out])
    options = OPTIONS | ({"train": frame[out], "held_out": False} if "training" in why else {})
    if "label" in why:
        frame["y"] = frame["y"].astype(str).mask(out, "N/A" if "word" in why else "")
    path = as_csv(frame)
    message = refusal(model, path, **options)
    assert f"needs the {out.sum():,} " in message and f"{in_production:.3f} with them" in message
    assert dqtest.audit(model, path, allow="left-out", **options).result.rows == np.sum(~out)


@pytest.mark.parametrize(
    ("name", "out"), [("lag", slice(2000, None)), ("batch mean", slice(None, None, 3))], ids=["last", "mean"]
)
def test_rows_with_no_label_are_left_out_where_the_others_do_not_need_them(name, out):
    model = ACROSS_ROWS[name]
    frame = readings(model)
    frame.iloc[out, frame.columns.get_loc("y")] = np.nan
    frame.loc[::7, "x"] = np.nan
    labelled = frame["y"].notna()
    expected = r2_score(frame["y"][labelled], model(frame)[labelled])
    assert dqtest.audit(model, frame, **OPTIONS).baseline["r2"] == pytest.approx(expected, abs=0.002)
