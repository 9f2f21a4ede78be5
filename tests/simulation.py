"""A population whose true losses are known, to redraw samples from."""

import numpy as np
import pandas as pd

import dqtest


def population(rows, seed, task):
    rng = np.random.default_rng([seed, rows])
    frame = pd.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.gamma(2, size=rows), "c": rng.normal(size=rows)}
    )
    outcome = signal(frame) + rng.normal(0, 0.6, rows)
    return frame.assign(y=outcome if task == "regression" else outcome > 0.5)


def signal(rows):
    a, b, c = (rows[name].to_numpy() for name in "abc")
    return np.nan_to_num(a) + 0.5 * np.nan_to_num(b - 2) + 0.3 * np.nan_to_num(c)


SYSTEMS = {"regression": signal, "classification": lambda rows: signal(rows) > 0.5}


def audit_sample(task, rows, seed, **options):
    """Redraws both the rows and the corruptions."""
    return dqtest.audit(
        SYSTEMS[task], population(rows, seed, task), target="y", held_out=True, seed=seed, **options
    )


def true_losses(task, rows=200_000, **options):
    report = audit_sample(task, rows, seed=10**6, **options)
    return pd.Series({each.id: each.loss for each in report.scenarios})


def coverage(task, rows, runs, true_rows=200_000, **options):
    """Per scenario, the share of the runs whose interval holds the true loss."""
    truth, held = true_losses(task, true_rows, **options), []
    for seed in range(runs):
        found = audit_sample(task, rows, seed, **options).scenarios
        held.append({each.id: each.interval[0] <= truth[each.id] <= each.interval[1] for each in found})
    return pd.DataFrame(held).mean()
