"""Asks the system what it makes of a gap, an unseen level, and each of some real values, on a few rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, generator
from dqtest.cleaning.cleaner import numbered
from dqtest.corruptions.any_column import missing
from dqtest.corruptions.text import unseen_level
from dqtest.metrics.predictions import Predictions
from dqtest.preflight.baseline import Baseline
from dqtest.privacy import shown_values
from dqtest.system.calling import Answer, Predict, ask
from dqtest.system.failures import Failure
from dqtest.system.families.model import Model
from dqtest.system.system import System
from dqtest.system.task import Regression
from dqtest.table.column import Column, Kind
from dqtest.table.edits import fitted_to, with_columns

ROWS = 40
_PERCENTILES = np.array([0, 5, 15, 25, 40, 50, 60, 75, 85, 95, 100]) / 100
_MOST_LEVELS = 12


@dataclass(frozen=True)
class Probed:
    frame: pd.DataFrame  # the rows, with the column all gaps
    gap: Predictions | Failure
    unseen: Predictions | Failure | None
    unseen_frame: pd.DataFrame | None
    values: list[Any]
    scores: Predictions | Failure  # of the rows with each of the values in turn

    @property
    def gap_is_as_unseen(self) -> bool:
        gap, unseen = self.gap, self.unseen
        return (
            isinstance(gap, Predictions)
            and isinstance(unseen, Predictions)
            and same(gap.values, unseen.values)
        )


def as_one_number(model: Model, through: Callable[[Predict], Predict] = lambda method: method) -> Predict:
    """Finer than a label: the probabilities, each with a weight of its own."""
    method = through(model.probabilities or model.predict)

    def score(frame: pd.DataFrame) -> Answer:
        answer = ask(method, frame).checked()
        values = (
            answer.values
            if answer.values.dtype.kind in "iufb"
            else pd.util.hash_array(answer.values) / 2.0**64
        )
        return Answer(
            values @ np.sqrt(np.arange(values.shape[1])) if values.ndim == 2 else values, answer.rows
        )

    return score


def same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and bool(np.allclose(first, second, rtol=1e-6, atol=1e-9))


class Prober:
    def __init__(self, baseline: Baseline) -> None:
        self._coded = baseline.coded
        self._system = System(
            Regression(),
            as_one_number(baseline.model, baseline.through),
            None,
            baseline.system.stock,
            baseline.system.failures,
        )
        answered = np.flatnonzero(baseline.scorer.clean.kept)
        self.rows = numbered(
            baseline.table.frame.take(np.sort(generator("routing").permutation(answered)[:ROWS]))
        )
        # As floats, whole numbers keep their dtype when struck, and so all columns can share one call.
        floats = self.rows.astype({name: float for name, it in self.rows.dtypes.items() if it == np.int64})
        given, cast = map(self._system.predict, (self.rows, floats))
        if (
            isinstance(given, Predictions)
            and isinstance(cast, Predictions)
            and same(given.values, cast.values)
        ):
            self.rows = floats

    def probe(self, columns: Sequence[Column]) -> list[Probed]:
        values = [self._values(each) for each in columns]
        with_levels = [each for each in columns if each.kind is Kind.CATEGORY or each.name in self._coded]
        gaps = [self._with(it, missing.function(self._part(it))) for it in columns]
        unseen = {
            it: self._with(it, np.repeat(unseen_level.function(it)[:1], len(self.rows))) for it in with_levels
        }
        each_value = (
            self._with(it, pd.Series(some).repeat(len(self.rows)))
            for it, some in zip(columns, values, strict=True)
        )
        of_gaps, of_unseen, scores = (
            list(self._system.predict_each(it)) for it in (gaps, unseen.values(), each_value)
        )
        by_column = dict(zip(with_levels, of_unseen, strict=True))
        return list(
            map(Probed, gaps, of_gaps, map(by_column.get, columns), map(unseen.get, columns), values, scores)
        )

    def _part(self, column: Column) -> Column:
        return Column(column.name, self.rows[column.name])

    def _with(self, column: Column, values: Any) -> pd.DataFrame:
        cells = pd.Series(values, dtype=values.dtype).reset_index(drop=True)
        rows = numbered(self.rows.take(np.arange(len(cells)) % len(self.rows)))
        return with_columns(rows, {column.name: fitted_to(cells, self.rows[column.name])})

    def _values(self, column: Column) -> list[Any]:
        if not len(column.levels):
            return []
        if column.kind not in (Kind.NUMBER, Kind.DATE) or column.name in self._coded:
            shown = shown_values(column)  # the report names the one that a missing value is most like
            return [level for level in column.levels[column.commonest[:_MOST_LEVELS]] if level in shown]
        places = np.searchsorted(np.cumsum(column.counts), _PERCENTILES * column.counts.sum())
        found = list(column.levels[np.unique(places)])
        if column.kind is Kind.DATE or not len(column.finite) or self.rows[column.name].dtype.kind != "f":
            return found
        return sorted({*(float(it) for it in found if np.isfinite(it)), 0.0, float(column.finite.mean())})
