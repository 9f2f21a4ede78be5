"""A real H2O cluster on 127.0.0.1: its GBM's rules for gaps, and every verb."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import INPUTS, QUICK, as_csv, customers, scenario
from sklearn.metrics import matthews_corrcoef, r2_score, roc_auc_score
from stumps import lopsided, rule_shown, rules_of

import dqtest
from dqtest.scope import new_scope

pytestmark = [pytest.mark.h2o, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def h2o():
    import h2o

    from dqtest.system.h2o.cluster import connect

    with new_scope():
        connect(None)
        h2o.no_progress()
        yield h2o


def gbm(h2o, frame, target="y", **settings):
    numbers = {name: "real" for name, dtype in frame.dtypes.items() if dtype.kind == "f"}
    rows = h2o.H2OFrame(frame, na_strings=["nan", ""], column_types=numbers or None)
    model = h2o.estimators.H2OGradientBoostingEstimator(**{"seed": 1} | settings)
    model.train(y=target, training_frame=rows)
    return model


def stump(h2o, frame, **settings):
    return gbm(h2o, frame, ntrees=1, max_depth=1, learn_rate=1, **settings)


def answers(h2o, model, frame, column="predict"):
    """Through H2O's own client."""
    return model.predict(h2o.H2OFrame(frame, na_strings=["nan", ""])).as_data_frame()[column].to_numpy()


def levels(gaps, seed=0, rows=900, names=("a", "b", "c")):
    """The last level is the rare one, with the high target. Gaps are in rows like it."""
    rng = np.random.default_rng(seed)
    level = pd.Series(rng.choice(names, rows, p=[*[0.8 / (len(names) - 1)] * (len(names) - 1), 0.2]))
    rare = level == names[-1]
    return pd.DataFrame(
        {"c": level.mask(rare & (rng.random(rows) < 0.4 * gaps)), "y": 10 * rare + rng.normal(0, 0.1, rows)}
    )


def route(model, frame):
    (found,) = dqtest.audit(model, frame, held_out=True, **QUICK).routing
    return found


@pytest.mark.parametrize(("gaps", "rule"), [(True, "learned"), (False, "majority")])
def test_gaps_take_a_learned_direction_or_else_the_majoritys(h2o, gaps, rule):
    def fit(rows):
        model = stump(h2o, rows)
        return lambda new: answers(h2o, model, new.assign(other=1))

    assert rule_shown(fit, gaps) == rule
    found = route(stump(h2o, lopsided(0.3, 0, "low" if gaps else None)), lopsided(0.3, 0, None, seed=1))
    assert (found.missing, found.exactly, float(found.like) < 0) == (rule, True, gaps)


@pytest.mark.parametrize(
    ("gaps", "rules"), [(True, ("learned", "missing", "c")), (False, ("majority", "majority", "a"))]
)
def test_an_unseen_level_is_treated_as_missing(h2o, gaps, rules):
    found = route(stump(h2o, levels(gaps)), levels(False, seed=1))
    assert (found.missing, found.unseen, found.like.replace("b", "a")) == rules


@pytest.mark.parametrize("bins", [2, 1024])
def test_gaps_have_a_bin_of_their_own(h2o, bins):
    names = [f"level {each}" for each in "abcdefgh"]
    train = levels(False, names=names).assign(y=lambda it: 0.1 * it["y"])
    train.loc[::5, ["c", "y"]] = np.nan, 50
    frame = train.sample(frac=1, random_state=0)
    report = dqtest.audit(stump(h2o, train, nbins_cats=bins), frame, held_out=True, **QUICK)
    # One split parts the gaps from every level, so they are like none.
    assert report.baseline["r2"] > 0.99 and (report.routing[0].missing, report.routing[0].like) == (
        "learned",
        None,
    )


def test_rows_with_no_response_teach_nothing(h2o):
    train, frame = lopsided(0.3, 0, None), lopsided(0.3, 0, None, seed=1)
    unlabelled = pd.concat(
        [train, pd.DataFrame({"x": [np.nan] * 300 + [-0.5] * 900, "y": np.nan})], ignore_index=True
    )
    model = stump(h2o, unlabelled)
    assert rules_of(model, frame) == rules_of(model, frame, train=unlabelled) == {"x": "majority"}
    first, second = (dqtest.audit(it, frame, held_out=True, **QUICK) for it in (model, stump(h2o, train)))
    assert first.routing == second.routing
    assert [it.loss for it in first.scenarios] == pytest.approx([it.loss for it in second.scenarios])


def test_the_rules_hold_for_a_hundred_trees(h2o):
    train = customers(3000, 1, "spend")
    train["age"] = train["age"].mask(train["spend"] < 90)
    model = gbm(h2o, train, "spend", ntrees=100)
    assert rules_of(model, customers(3000, 2, "spend").dropna()) == dict.fromkeys(INPUTS, "majority") | {
        "age": "learned"
    }


@pytest.mark.parametrize("target", ["churned", "spend", "tier"])
def test_the_audit_scores_as_h2os_own_client_does(h2o, target):
    def awkward(seed):
        frame = customers(600, seed, target).rename(columns={"income": "net income é"})
        frame = frame.assign(
            day=pd.Timestamp("2024") + pd.to_timedelta(frame["visits"], unit="D"), flag=frame["age"] > 40
        )
        return frame.assign(tier="t" + frame["tier"].astype(str)) if target == "tier" else frame

    model, frame = gbm(h2o, awkward(1), target, ntrees=20), awkward(2)
    before = set(h2o.ls()["key"])
    report = dqtest.audit(model, as_csv(frame), held_out=True, mechanisms="mcar", rates=[0.1, 1], repeats=2)
    assert set(h2o.ls()["key"]) <= before
    score, metric = (r2_score, "r2") if target == "spend" else (matthews_corrcoef, "mcc")
    assert report.baseline[metric] == pytest.approx(score(frame[target], answers(h2o, model, frame)))
    for id, struck in [
        ("plan|unseen_level", frame.assign(plan="new")),
        ("visits|column_dropped", frame.drop(columns="visits")),
    ]:
        found = scenario(report, f"{id}|{'mcar' if 'unseen' in id else 'whole_frame'}|1")
        assert found.metrics[metric] == pytest.approx(score(frame[target], answers(h2o, model, struck)))
    if target == "churned":
        ranked = dqtest.audit(model, frame, metric="roc_auc", **QUICK).baseline["roc_auc"]
        assert ranked == pytest.approx(roc_auc_score(frame[target], answers(h2o, model, frame, "yes")))


def test_the_other_verbs(h2o):
    frame = customers(900, target="churned")
    model = gbm(h2o, customers(900, 1), "churned", ntrees=5, learn_rate=0.5)
    before = set(h2o.ls()["key"])
    assert dqtest.guard(model, frame, batch_rows=100, **QUICK).result.guard.checks
    matrix = dqtest.mismatch(model, frame, cleaners="native,median", splits=2)
    assert 0.5 < matrix.baseline["mcc"] < 0.85 and matrix.mismatch.fits == 4
    unfitted = h2o.estimators.H2OGradientBoostingEstimator(ntrees=5, learn_rate=0.5, seed=1)
    options = {
        "mechanisms": "mcar",
        "rates": [0.3],
        "column_shares": [0.25],
        "repeats": 2,
        "target": "churned",
    }
    studies = [dqtest.study(it, frame, treatments="native,naive", **options) for it in (model, unfitted)]
    assert studies[0].study.advice == studies[1].study.advice and studies[0].baseline["mcc"] > 0.5
    assert set(h2o.ls()["key"]) <= before


@pytest.fixture
def saved(h2o):
    path = h2o.save_model(gbm(h2o, customers(600, 1), "churned", ntrees=5), str(Path.cwd()), filename="model")
    return [sys.executable, "-m", "dqtest", "audit", path, as_csv(customers(600)), "--no-mlflow"]


def clusters_of(process):
    listed = subprocess.run(["pgrep", "-P", str(process.pid), "java"], capture_output=True, text=True)
    return list(map(int, listed.stdout.split()))


@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM])
def test_a_cluster_of_its_own_is_on_loopback_and_is_stopped(saved, stop):
    flags = [] if stop else ["--corruptions", "missing"]
    # A job in the background of a shell ignores Ctrl-C, and so would its children.
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*saved, *flags], stdout=subprocess.PIPE, text=True, preexec_fn=listening
    ) as process:
        while not (clusters := clusters_of(process)):
            assert process.poll() is None
            time.sleep(0.05)
        assert "Inferred" in process.stdout.readline()
        command = subprocess.run(
            ["ps", "-ww", "-o", "args=", "-p", str(clusters[0])], capture_output=True, text=True
        )
        if stop:
            process.send_signal(stop)
        screen = process.stdout.read()
    assert "-ip 127.0.0.1 -web_ip 127.0.0.1" in command.stdout and "telemetry.disabled=true" in command.stdout
    assert process.returncode == 130 if stop else "Where gaps and unseen levels go" in screen
    with pytest.raises(ProcessLookupError):
        os.kill(clusters[0], 0)


def test_without_java_it_says_so_or_uses_the_cluster_that_is_named(h2o, saved):
    bare = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"} | {"PATH": ""}
    refused = subprocess.run(saved, env=bare, capture_output=True, text=True)
    assert refused.returncode == 2 and "H2O needs Java" in refused.stderr
    flags = ["--h2o-url", h2o.connection().base_url, "--corruptions", "missing"]
    assert subprocess.run([*saved, *flags], env=bare, capture_output=True).returncode in (0, 1, 3)
    assert h2o.cluster().is_running()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("H2OGradientBoostingEstimator", {"ntrees": 10}),
        ("H2OGradientBoostingEstimator", {"ntrees": 10, "categorical_encoding": "label_encoder"}),
        ("H2OGeneralizedLinearEstimator", {"interactions": ["income", "plan"]}),
    ],
)
def test_encodings_and_levels_that_are_numbers(h2o, kind, settings):
    frame = customers(600, target="spend").dropna()
    is_coded = "categorical_encoding" not in settings
    rows = h2o.H2OFrame(
        frame.astype({"visits": float}), column_types={"visits": "enum"} if is_coded else None
    )
    model = getattr(h2o.estimators, kind)(**settings)
    model.train(y="spend", training_frame=rows)
    expected = r2_score(frame["spend"], model.predict(rows).as_data_frame()["predict"])
    for cleaner in (None, lambda it: it.astype({"visits": float})):
        report = dqtest.audit(model, frame, target="spend", cleaner=cleaner, held_out=True, **QUICK)
        assert report.baseline["r2"] == pytest.approx(expected)


def test_a_forest_without_gaps_has_learned_nothing_about_them(h2o):
    for seed in range(4):
        model = h2o.estimators.H2ORandomForestEstimator(max_depth=6, seed=seed)
        model.train(y="spend", training_frame=h2o.H2OFrame(customers(1500, seed, "spend").dropna()))
        assert set(rules_of(model, customers(300, 9, "spend")).values()) == {"majority"}
