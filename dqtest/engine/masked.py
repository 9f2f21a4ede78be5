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
from dqtest.table.edits import Edit


def predict_struck(
    bench: Bench, vectors: Sequence[Sequence[Edit]], witnesses: Array
) -> list[Predictions] | None:
    """Per vector, the predictions with every row struck.

    Clean copies of the `witnesses` rows go along in each frame. The result is None if their
    predictions move, or if the system fails.
    """
    changed = [np.flatnonzero(np.any([edit.changed for edit in edits], axis=0)) for edits in vectors]
    answers = bench.system.predict_each(
        bench.excerpt(edits, rows, witnesses)
        for edits, rows in zip(vectors, changed, strict=True)
        if len(rows)
    )
    predictions, clean = [], bench.scorer.clean
    for rows in changed:
        answer = next(answers) if len(rows) else clean[witnesses]
        if not isinstance(answer, Predictions) or not bench.agree(answer[len(rows) :], clean[witnesses]):
            return None
        predictions.append(clean.replaced(rows, answer[: len(rows)]))
    return predictions


class Masked(Path):
    name = "masked"

    def __init__(
        self, bench: Bench, fault: Fault, edits: Sequence[Sequence[Edit]], struck: Sequence[Predictions]
    ) -> None:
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
