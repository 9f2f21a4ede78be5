"""What every task of one audit shares."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask, generator, rows_at
from dqtest.corruptions.mechanisms import Mechanisms
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.options import Options
from dqtest.system.system import System
from dqtest.table.column import Column
from dqtest.table.edits import Edit
from dqtest.table.table import Table

if TYPE_CHECKING:
    from dqtest.engine.screening import Screen


class Stopped(Exception):
    """Ends a task because another one failed, or the user pressed Ctrl-C."""


@dataclass(frozen=True)
class Bench:
    system: System
    table: Table
    scorer: Scorer
    options: Options
    mechanisms: Mechanisms
    screen: Screen | None = None  # the user's schema
    basic_screen: Screen | None = None  # one that only advises
    stop: threading.Event = field(default_factory=threading.Event)

    def counts(self, rates: Sequence[float]) -> list[int]:
        return [rows_at(rate, self.table.rows) for rate in rates]

    def frame(self, edits: Sequence[Edit], masks: Sequence[Mask]) -> pd.DataFrame:
        """The inputs with each edit applied to the rows in its mask."""
        self._end_if_stopped()
        return self.table.with_values(
            {edit.column.name: edit.mixed(mask) for edit, mask in zip(edits, masks, strict=True)}
        )

    def excerpt(self, edits: Sequence[Edit], struck: Array, spared: Array) -> pd.DataFrame:
        """The `struck` rows corrupted, then the `spared` rows as they are in a frame that holds both."""
        self._end_if_stopped()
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

    def _end_if_stopped(self) -> None:
        if self.stop.is_set():
            raise Stopped
