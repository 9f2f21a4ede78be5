"""Populations whose true losses are known, to redraw samples from."""

import numpy as np
import pandas as pd

import dqtest


def population(rows, seed, task, rows_each=1, has_id=False):
    """With `rows_each`, a and b belong to an entity, and so does most of the noise."""
    rng = np.random.default_rng([seed, rows])
    entities = rows // rows_each
    frame = pd.DataFrame({"a": rng.normal(size=entities), "b": rng.gamma(2, size=entities)})
    owner = np.arange(rows) if rows_each == 1 else rng.permutation(rows) % entities
    frame = frame.take(owner).reset_index(drop=True).assign(c=rng.normal(size=rows))
    noise = rng.normal(0, 0.6, rows)
    if rows_each > 1:
        noise = 0.6 * noise + 0.8 * rng.normal(0, 0.6, entities)[owner]
    if has_id:
        frame["customer_id"] = owner
    return frame.assign(y=TARGETS[task](signal(frame) + noise, frame))


def signal(rows):
    a, b, c = (rows[name].to_numpy() for name in "abc")
    return np.nan_to_num(a) + 0.5 * np.nan_to_num(b - 2) + 0.3 * np.nan_to_num(c)


# From the outcome, whose SD is 1.4. The model of each is the same function of the signal.
TARGETS = {
    "regression": lambda outcome, _: outcome,
    "classification": lambda outcome, _: outcome > 0.5,
    "lognormal": lambda outcome, _: np.exp(1.5 / 1.4 * outcome),
    "a few giants": lambda outcome, rows: outcome + 1000 * (rows["c"].to_numpy() > 2),
}


def audit_sample(task, rows, seed, rows_each=1, has_id=False, **options):
    """Redraws both the rows and the corruptions."""
    return dqtest.audit(
        lambda frame: TARGETS[task](signal(frame), frame),
        population(rows, seed, task, rows_each, has_id),
        target="y",
        held_out=True,
        seed=seed,
        **options,
    )


def true_losses(task, rows=200_000, **options):
    report = audit_sample(task, rows, seed=10**6, **options)
    return pd.Series({each.id: each.loss for each in report.scenarios})


def coverage(task, rows, runs, true_rows=200_000, rows_each=1, has_id=False, **options):
    """Per scenario, the share of the runs whose interval holds the true loss."""
    truth, held = true_losses(task, true_rows, **options), []
    for seed in range(runs):
        found = audit_sample(task, rows, seed, rows_each, has_id, **options).scenarios
        held.append({each.id: each.interval[0] <= truth[each.id] <= each.interval[1] for each in found})
    return pd.DataFrame(held).mean()
