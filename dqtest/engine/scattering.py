"""Scattered gaps before a stock model: a draw predicts only the rows that differ from the last one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from dqtest.arrays import Array, Mask
from dqtest.corruptions.corruption import Fault
from dqtest.engine.bench import Bench
from dqtest.engine.direct import Answered, Direct
from dqtest.engine.selections import Scattered, Selection
from dqtest.metrics.predictions import Predictions
from dqtest.system.system import BATCH_ROWS, in_batches
from dqtest.table.edits import Vectors


class _Step(NamedTuple):
    """From one draw of a repeat to its next."""

    repeat: int
    cells: int  # that the new draw changes
    spared: Mask
    rows: Array  # those to predict
    struck: Mask  # their cells, by column


class _Stages(NamedTuple):
    """Each state that a repeat's rows pass through as the rate rises."""

    rows: Array
    after: Array  # it holds for the counts above this, up to `until`
    until: Array
    struck: Mask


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
        # Per series: up to which count, and each repeat's stages with their answers.
        self._foreseen: dict[int, tuple[int, list[tuple[_Stages, Predictions]]]] = {}

    def losses(self, selection: Selection, chosen: Sequence[int], count: int) -> Array:
        # A bisection never goes past twice its first count. If that is few cells, one call serves all of it.
        cells = 2 * count * selection.repeats * len(self._changed)
        if isinstance(selection, Scattered) and selection.keeps_ranks and cells <= BATCH_ROWS:
            with suppress(_Upset):
                for series in (each for each in chosen if each not in self._foreseen and not self._is_upset):
                    self._foresee(selection, series, 2 * count)
        return super().losses(selection, chosen, count)

    def _foresee(self, selection: Scattered, series: int, most: int) -> None:
        stages, never = [], self.bench.table.rows
        for repeat in range(selection.repeats):
            ranks = np.where(self._changed, selection.ranks(series, repeat), never)
            rising = np.vstack([np.sort(ranks, axis=0), np.full(never, never)])
            gaps, rows = np.nonzero(rising < min(most, never))
            after = rising[gaps, rows]
            stages.append(_Stages(rows, after, rising[gaps + 1, rows], ranks[:, rows] <= after))
        self._foreseen[series] = most, list(zip(stages, self._predict_rows(stages), strict=True))

    def _foreseen_draws(self, series: int, count: int) -> Iterator[Answered]:
        scorer = self.bench.scorer
        for stages, answers in self._foreseen[series][1]:
            holds = (stages.after < count) & (count <= stages.until)
            answered = scorer.clean.replaced(stages.rows[holds], answers[holds])
            yield scorer.change(answered), int(np.count_nonzero(stages.after < count))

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
        if series in self._foreseen and max(counts) <= self._foreseen[series][0]:
            for count in counts:
                yield from self._foreseen_draws(series, count)
            return
        if series != self._series:
            self._series, self._gaps, self._answered = series, {}, {}
        clean = self.bench.scorer.clean
        steps = (self._step(selection, series, *each) for each in product(counts, range(selection.repeats)))
        for batch in in_batches(steps, lambda step: len(step.rows)):
            for step, answers in zip(batch, self._predict_rows(batch), strict=True):
                answered = self._answered.get(step.repeat, clean).replaced(step.spared, clean[step.spared])
                answered = answered.replaced(step.rows, answers)
                self._answered[step.repeat] = answered
                yield self.bench.scorer.change(answered), step.cells

    def _step(self, selection: Selection, series: int, count: int, repeat: int) -> _Step:
        struck = selection.masks(series, count, repeat) & self._changed
        gaps = struck.sum(axis=0, dtype=np.min_scalar_type(len(struck)))
        # A higher rate only adds gaps, so a row with as many as before has the same ones.
        rows = np.flatnonzero((gaps != self._gaps.get(repeat, 0)) & (gaps > 0))
        self._gaps[repeat] = gaps
        return _Step(repeat, int(gaps.sum()), gaps == 0, rows, struck.take(rows, axis=1))

    def _predict_rows(self, batch: Sequence[_Step | _Stages]) -> list[Predictions]:
        struck = np.hstack([each.struck for each in batch])
        strikes = [(edit, np.flatnonzero(cells)) for edit, cells in zip(self.edits[0], struck, strict=True)]
        answers = self.bench.predict_with_witnesses(np.concatenate([each.rows for each in batch]), strikes)
        if answers is None:
            raise _Upset
        return answers.split([len(each.rows) for each in batch])
