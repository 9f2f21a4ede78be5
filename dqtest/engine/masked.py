"""The masked path: predict once with every row struck, then pick between that and the baseline."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dqtest.arrays import Array
from dqtest.corruptions.corruption import Fault
from dqtest.engine.bench import Bench
from dqtest.engine.paths import Path, Trial
from dqtest.engine.selections import Selection
from dqtest.metrics.measure import Draws
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Change
from dqtest.table.edits import Vectors


class Masked(Path):
    name = "masked"

    def __init__(self, bench: Bench, fault: Fault, edits: Vectors, struck: Sequence[Predictions]) -> None:
        super().__init__(bench, fault, edits)
        self._changes = [bench.scorer.change(each) for each in struck]

    def trials(self, selection: Selection, counts: Sequence[int]) -> list[Trial]:
        strikes = selection.strikes(range(len(selection.series)), counts)
        measured = self._measure(Draws(self.bench.scorer, self._changes, strikes), strikes)
        cells = np.sum(
            [
                strikes.count(edit.changed, slice(first, None, len(self.edits)))
                for first, edits in enumerate(self.edits)
                for edit in edits
            ],
            axis=0,
        )
        return list(map(Trial, measured, (cells / strikes.repeats).tolist()))

    def losses(self, selection: Selection, chosen: Sequence[int], count: int) -> Array:
        return self._mean_losses(Draws(self.bench.scorer, self._changes, selection.strikes(chosen, [count])))

    def vectors(self) -> list[Change]:
        return self._changes
