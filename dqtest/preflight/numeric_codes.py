"""Finds the columns of numbers that the model takes as categories, such as a store's number."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import islice

import numpy as np
import pandas as pd

from dqtest.arrays import Array, generator
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.system.failures import Failure
from dqtest.system.system import System
from dqtest.table.cells.expected import Expected
from dqtest.table.column import Column, Kind
from dqtest.table.edits import fitted_to, with_columns
from dqtest.table.table import Table

_ROWS = 200
_MOST_FRACTIONAL_CODES = 30  # such as the sections 1.1 and 2.3
_LARGEST_CODE = 2**50  # beyond it, a float has no halves


def listed_codes(table: Table, expected: Mapping[Hashable, Expected]) -> dict[Hashable, int]:
    """For each column whose numbers the model lists as categories, a number that is none of them."""
    found = {}
    for name, known in expected.items():
        column = table.column(name)
        if column.kind is not Kind.NUMBER or not len(column.finite):
            continue
        levels = pd.to_numeric(pd.Series(known.present_levels, dtype=object), errors="coerce").to_numpy(float)
        if known.is_hashed or np.isin(column.finite, levels).mean() > 0.5:
            found[name] = int(max([column.finite.max(), *levels[np.isfinite(levels)]])) + 1
    return found


def probed_codes(
    table: Table, system: System, scorer: Scorer, skip: Mapping[Hashable, int]
) -> dict[Hashable, int]:
    """Likewise for a model that lists none: it is tried on values above, below and between the known ones."""
    columns = [column for column in table.columns if column.name not in skip and _could_be_codes(column)]
    if not columns:
        return {}
    rows = np.sort(generator("codes").permutation(np.flatnonzero(scorer.clean.kept))[:_ROWS])
    frame = table.frame.take(rows)

    def trials(column: Column) -> Iterator[pd.DataFrame]:
        far, own = np.full(len(rows), _unseen(column)), column.numbers[rows]
        step = min(np.diff(np.unique(column.finite)).min(initial=1), 1) * (own < column.finite.max())
        for values in (far, -far, own + 0.05 * step, own + 0.45 * step):
            cells = fitted_to(pd.Series(values, frame.index), column.values)
            yield with_columns(frame, {column.name: cells})

    def alike(first: Predictions | Failure, second: Predictions | Failure) -> bool:
        if isinstance(first, Failure) or isinstance(second, Failure):
            return isinstance(first, Failure) and isinstance(second, Failure)
        return first.agree_with(second, scorer.tally.spread)

    found, clean = {}, system.predict(frame)
    results = system.predict_each(trial for column in columns for trial in trials(column))
    for column in columns:
        above, below, *between = islice(results, 4)
        # A quantity has an effect of its own between two values, or differs at its two ends.
        is_looked_up = alike(*between)
        has_a_default = len(column.counts) > 2 and alike(above, below)
        if is_looked_up and not alike(above, clean) and (isinstance(above, Failure) or has_a_default):
            found[column.name] = _unseen(column)
    return found


def _could_be_codes(column: Column) -> bool:
    if column.kind is not Kind.NUMBER or not 1 < len(column.counts) <= len(column) / 2:
        return False
    numbers: Array = column.finite
    is_plausible = len(column.counts) <= _MOST_FRACTIONAL_CODES or not (numbers % 1).any()
    return bool(len(numbers) and is_plausible and np.abs(numbers).max() < _LARGEST_CODE)


def _unseen(column: Column) -> int:
    """Well past the data's codes, since the model may know some that the data lacks."""
    return int(10 * np.abs(column.finite).max()) + 9
