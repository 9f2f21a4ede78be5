"""Faults that only training rows can have. Their column is the target."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from dqtest.arrays import Array
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.corruptions.corruption import Scope, Severity, corruption
from dqtest.table.column import Column


@corruption(
    what="Wrong labels",
    incident="a join matches the wrong record",
    next_step="Check a sample of the labels.",
    scope=Scope.TARGET,
    random=True,
)
def label_noise(column: Column, _: Severity, rng: Generator) -> Array:
    """Another class, each as likely; or the amount of another row."""
    if column.is_categorical:
        shifts = rng.integers(1, max(len(column.levels), 2), len(column))
        return np.asarray(column.levels)[(column.codes + shifts) % len(column.levels)]
    return rng.permutation(column.values.to_numpy())


@corruption(
    what="Duplicated rows",
    incident="a load runs twice",
    next_step="Drop duplicates before training.",
    scope=Scope.TARGET,
)
def duplicated_rows(column: Column, *_: object) -> Array:
    return column.values.to_numpy()


IN_TRAINING = {**CATALOGUE, "label_noise": label_noise, "duplicated_rows": duplicated_rows}
