"""What every task of one audit shares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask, generator, in_parts, rows_at
from dqtest.corruptions.mechanisms import Mechanisms
from dqtest.errors import DqtestError
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.options import Options
from dqtest.system.system import BATCH_ROWS, System
from dqtest.table.column import Column
from dqtest.table.edits import Edit, Strike, excerpt, with_columns
from dqtest.table.table import Table

if TYPE_CHECKING:
    from dqtest.engine.screening import Screen

_WITNESSES = 200


@dataclass(frozen=True)
class Bench:
    system: System
    table: Table
    scorer: Scorer
    options: Options
    mechanisms: Mechanisms
    screen: Screen | None = None  # the user's schema
    basic_screen: Screen | None = None  # one that only advises
    repeats: bool = True  # whether the system gives the same predictions each time

    def counts(self, rates: Sequence[float]) -> list[int]:
        return [rows_at(rate, self.table.rows) for rate in rates]

    def frame(self, edits: Sequence[Edit], masks: Sequence[Mask]) -> pd.DataFrame:
        """The inputs with each edit applied to the rows in its mask."""
        return self.table.with_values(
            {edit.column.name: edit.mixed(mask) for edit, mask in zip(edits, masks, strict=True)}
        )

    def predict_with_witnesses(self, rows: Array, strikes: Sequence[Strike]) -> Predictions | None:
        """Answers for an excerpt. None if the system fails, or if clean rows that go along with it move."""
        # Trees answer faster when the versions of a row follow each other, as they take the same branches.
        order, answers = np.argsort(rows, kind="stable"), self.scorer.clean[rows]
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order))
        strikes = [(edit, turns[places]) for edit, places in strikes]
        for part in in_parts(range(len(rows)), max(BATCH_ROWS, self.table.rows)):
            first, end = part[0], part[-1] + 1
            own = [(edit, at[(first <= at) & (at < end)] - first) for edit, at in strikes]
            chosen = np.concatenate([rows[order[first:end]], self._witnesses])
            answer = self.system.predict(excerpt(self.table.frame, chosen, own))
            if not isinstance(answer, Predictions) or not self.agree(
                answer[len(part) :], self.scorer.clean[self._witnesses]
            ):
                return None
            answers.put(order[first:end], answer[: len(part)])
        return answers

    @cached_property
    def _witnesses(self) -> Array:
        """A stock model can mix rows up only through their dtype, and a few clean rows show that."""
        shuffled = generator(self.options.seed, "witnesses").permutation(self.table.rows)
        return shuffled[: _WITNESSES if self.system.stock else 0]

    def agree(self, first: Predictions, second: Predictions) -> bool:
        return first.agree_with(second, self.scorer.tally.spread)

    def differ(self, first: Predictions, second: Predictions) -> Mask:
        """By enough to tell the user of: a network in single precision rounds more than `agree` allows."""
        return first.moved_from(second, self.scorer.tally.spread, tolerance=1e-4)

    def reliance(self, columns: Sequence[Column], rows: Array) -> Iterator[Array]:
        """How far each of `rows` moves when a column is shuffled among them. It needs no labels."""
        frame, clean = self.table.frame.take(rows), self.scorer.clean[rows]

        def with_shuffled(column: Column) -> pd.DataFrame:
            # Not the user's seed: which columns matter most should be the same in every run.
            donors = generator("reliance", column.label).permutation(rows)
            return with_columns(frame, {column.name: column.values.take(donors).set_axis(frame.index)})

        for shuffled in self.system.predict_each(map(with_shuffled, columns)):
            moved = np.zeros(len(rows))
            if isinstance(shuffled, Predictions):
                moved = np.abs(shuffled.values - clean.values) * (shuffled.kept & clean.kept)
            yield np.asarray(moved if self.system.task.classes is None else moved > 0, dtype=float)

    def require_the_baseline_still(self) -> None:
        """A server that goes down behind a fallback raises nothing, and its defaults would pass for harm."""
        found = self.system.predict(self.table.frame)
        if not isinstance(found, Predictions) or self.differ(found, self.scorer.clean).any():
            raise DqtestError(
                "At the end of the audit, the model gives other predictions for the clean rows than at the "
                "start, so its losses cannot be put down to the faults.",
                "If it calls a server, check that it is up and was not redeployed, and run again. If it "
                "learns from each batch, give a frozen copy.",
            )

    def require_the_baseline(self, is_a_fork: bool) -> None:
        """In another process, or under a time limit, the system must still give its clean answers."""
        # A fork has the very same model, and a few rows show whether it can run there.
        rows = self._witnesses if is_a_fork and self.system.stock else np.arange(self.table.rows)
        answers = replace(self.system, clean=None).predict(self.table.frame.take(rows))
        if not isinstance(answers, Predictions):
            raise DqtestError(
                f"In a process of its own, the system fails on the clean data ({answers.reason}).",
                "Give a longer --timeout if it ran out of time, and else leave out --timeout and --jobs.",
            )
        if not self.agree(answers, self.scorer.clean[rows]):
            raise DqtestError(
                "In a process of its own, the system gives other answers on the clean data.",
                "Leave out --timeout and --jobs.",
            )
