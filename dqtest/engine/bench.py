"""What every task of one audit shares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask, generator, rows_at
from dqtest.corruptions.mechanisms import Mechanisms
from dqtest.errors import DqtestError
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.options import Options
from dqtest.system.system import System
from dqtest.table.column import Column
from dqtest.table.edits import Edit
from dqtest.table.table import Table

if TYPE_CHECKING:
    from dqtest.engine.screening import Screen


@dataclass(frozen=True)
class Bench:
    system: System
    table: Table
    scorer: Scorer
    options: Options
    mechanisms: Mechanisms
    screen: Screen | None = None  # the user's schema
    basic_screen: Screen | None = None  # one that only advises

    def counts(self, rates: Sequence[float]) -> list[int]:
        return [rows_at(rate, self.table.rows) for rate in rates]

    def frame(self, edits: Sequence[Edit], masks: Sequence[Mask]) -> pd.DataFrame:
        """The inputs with each edit applied to the rows in its mask."""
        return self.table.with_values(
            {edit.column.name: edit.mixed(mask) for edit, mask in zip(edits, masks, strict=True)}
        )

    def excerpt(self, edits: Sequence[Edit], struck: Array, spared: Array) -> pd.DataFrame:
        """The `struck` rows corrupted, then the `spared` rows as they are in a frame that holds both."""
        frame = self.table.frame.take(np.concatenate([struck, spared]))
        for edit in edits:
            values = pd.concat([edit.struck.take(struck), edit.cast.take(spared)])
            frame[edit.column.name] = values.set_axis(frame.index)
        return frame

    def agree(self, first: Predictions, second: Predictions) -> bool:
        return first.agree_with(second, getattr(self.scorer.tally, "spread", 0.0))

    def reliance(self, column: Column, rows: Array) -> Array:
        """How far each of `rows` moves when the column is shuffled among them. It needs no labels."""
        # Not the user's seed: which columns matter most should be the same in every run.
        donors = generator("reliance", column.label).permutation(rows)
        frame = self.table.frame.take(rows)
        frame[column.name] = column.values.take(donors).set_axis(frame.index)
        shuffled, clean = self.system.predict(frame), self.scorer.clean[rows]
        if not isinstance(shuffled, Predictions):
            return np.zeros(len(rows))
        moved = np.abs(shuffled.values - clean.values) * (shuffled.kept & clean.kept)
        return np.asarray(moved if self.system.task.classes is None else moved > 0, dtype=float)

    def require_the_baseline(self) -> None:
        """In another process, or under a time limit, the system must still give its clean answers."""
        answers = self.system.predict(self.table.frame)
        if not isinstance(answers, Predictions):
            raise DqtestError(
                f"In a process of its own, the system fails on the clean data ({answers.reason}).",
                "Give a longer --timeout if it ran out of time, and else leave out --timeout and --jobs.",
            )
        if not self.agree(answers, self.scorer.clean):
            raise DqtestError(
                "In a process of its own, the system gives other answers on the clean data.",
                "Leave out --timeout and --jobs.",
            )
