"""Scattered gaps before a stock model: a draw predicts only the rows that differ from the last one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from dqtest.arrays import Array, Mask
from dqtest.corruptions.corruption import Fault
from dqtest.engine.bench import Bench
from dqtest.engine.direct import Answered, Direct
from dqtest.engine.selections import Selection
from dqtest.metrics.predictions import Predictions
from dqtest.system.system import in_batches
from dqtest.table.edits import Vectors


class _Step(NamedTuple):
    """From one draw of a repeat to its next."""

    repeat: int
    cells: int  # that the new draw changes
    spared: Mask
    rows: Array  # those to predict
    struck: Mask  # their cells, by column


class _Upset(Exception):
    """The model fails, or a change of dtype moves the rows that were not struck."""


class Scattering(Direct):
    def __init__(self, bench: Bench, fault: Fault, edits: Vectors) -> None:
        super().__init__(bench, fault, edits)
        self._changed = np.array([each.changed for each in edits[0]])
        self._is_upset = False
        self._series: int | None = None
        # Per repeat of that series: the last draw's gaps in each row, and its answers.
        self._gaps: dict[int, Array] = {}
        self._answered: dict[int, Predictions] = {}

    def _scenarios(
        self, selection: Selection, series: int, counts: Sequence[int]
    ) -> Iterator[Iterator[Answered]]:
        partial = [each for each in counts if each < self.bench.table.rows]
        draws = self._draws(selection, series, partial)
        for count in counts:
            try:
                if count in partial and not self._is_upset:
                    yield iter([next(draws) for _ in range(selection.repeats)])
                    continue
            except _Upset:
                self._is_upset = True
            yield self._answers(selection, series, count)

    def _draws(self, selection: Selection, series: int, counts: Sequence[int]) -> Iterator[Answered]:
        if series != self._series:
            self._series, self._gaps, self._answered = series, {}, {}
        clean = self.bench.scorer.clean
        steps = (self._step(selection, series, *each) for each in product(counts, range(selection.repeats)))
        for batch in in_batches(steps, lambda step: len(step.rows)):
            answers, start = self._predict_rows(batch), 0
            for step in batch:
                answered = self._answered.get(step.repeat, clean).replaced(step.spared, clean[step.spared])
                answered = answered.replaced(step.rows, answers[start : (start := start + len(step.rows))])
                self._answered[step.repeat] = answered
                yield self.bench.scorer.change(answered), step.cells

    def _step(self, selection: Selection, series: int, count: int, repeat: int) -> _Step:
        struck = selection.masks(series, count, repeat) & self._changed
        gaps = struck.sum(axis=0, dtype=np.min_scalar_type(len(struck)))
        # A higher rate only adds gaps, so a row with as many as before has the same ones.
        rows = np.flatnonzero((gaps != self._gaps.get(repeat, 0)) & (gaps > 0))
        self._gaps[repeat] = gaps
        return _Step(repeat, int(gaps.sum()), gaps == 0, rows, struck.take(rows, axis=1))

    def _predict_rows(self, batch: Sequence[_Step]) -> Predictions:
        struck = np.hstack([each.struck for each in batch])
        strikes = [(edit, np.flatnonzero(cells)) for edit, cells in zip(self.edits[0], struck, strict=True)]
        answers = self.bench.predict_with_witnesses(np.concatenate([each.rows for each in batch]), strikes)
        if answers is None:
            raise _Upset
        return answers
