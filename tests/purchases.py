"""Purchases by customers, with long tails and no id, and a guard's false alarms on them."""

import numpy as np
import pandas as pd
from pandera.errors import SchemaError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import dqtest


def purchases(rng, rows, rows_each):
    """Customers have `rows_each` rows on average, and their rows follow each other."""
    sizes = 1 + rng.poisson(rows_each - 1, 2 * rows // rows_each + 10)
    who = np.repeat(np.arange(len(sizes)), sizes)[:rows]
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 90, len(sizes))[who],
            "income": rng.lognormal(10, 0.5, len(sizes)).round()[who],
            "amount": rng.lognormal(3, 1, rows),
        }
    )
    return frame, frame["age"] / 20 + frame["income"] / 12_000 + frame["amount"] / 40 + rng.normal(
        0, 0.5, rows
    )


def guard_of(rng, rows, rows_each, **options):
    model = make_pipeline(SimpleImputer(), Ridge()).fit(*purchases(rng, 3000, 1))
    frame, y = purchases(rng, rows, rows_each)
    return dqtest.guard(model, frame.assign(y=y).sample(frac=1, random_state=0), **options)


def is_rejected(schema, batch):
    try:
        schema.validate(batch)
    except SchemaError:
        return True
    return False


def false_alarms(rows_each, rows, batches, seed, **options):
    """For each size in `batches`, the share of so many clean batches that one guard rejects."""
    rng = np.random.default_rng([seed, rows_each])
    schema = guard_of(rng, rows, rows_each, **options).schema
    return {
        size: np.mean([is_rejected(schema, purchases(rng, size, rows_each)[0]) for _ in range(count)])
        for size, count in batches.items()
    }
