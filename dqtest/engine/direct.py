"""The direct path: one corrupted frame at a time. It assumes nothing about the system."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, starmap
from typing import TypeAlias

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask
from dqtest.corruptions.corruption import Fault
from dqtest.engine.bench import Bench
from dqtest.engine.paths import Path, Trial
from dqtest.engine.selections import Selection
from dqtest.metrics.measure import Draws
from dqtest.metrics.scorer import Change
from dqtest.system.failures import Failure
from dqtest.table.edits import Vectors, excerpt

Answered: TypeAlias = tuple[Change | Failure, int]  # a draw's answer, and how many cells it changed

_EARLY_ROWS = 50


class Direct(Path):
    name = "direct"

    def __init__(self, bench: Bench, fault: Fault, edits: Vectors) -> None:
        super().__init__(bench, fault, edits)
        self._wholly_struck: dict[int, Change | Failure] = {}
        self._last_crash: tuple[int, list[Array], Failure] | None = None  # its vector, and its struck cells
        self._refusal: Failure | None = None  # of the one text that the fault writes, and so of every draw

    def trials(self, selection: Selection, counts: Sequence[int]) -> list[Trial]:
        trials = []
        for series in range(len(selection.series)):
            for count, answers in zip(counts, self._scenarios(selection, series, counts), strict=True):
                draws, cells, refused = self._gather(answers)
                if isinstance(draws, Draws):
                    (measured,) = self._measure(draws, selection.strikes([series], [count]))
                    trials.append(Trial(measured, cells, refused))
                else:
                    trials.append(Trial(draws, cells, refused))
        return trials

    def losses(self, selection: Selection, chosen: Sequence[int], count: int) -> Array:
        drawn = [self._gather(*self._scenarios(selection, series, [count]))[0] for series in chosen]
        return np.array(
            [
                self._mean_losses(d)[0] if isinstance(d, Draws) else 0 if d.deliberate else np.inf
                for d in drawn
            ]
        )

    def vectors(self) -> list[Change] | None:
        answers = [self._all_rows(vector) for vector in range(len(self.edits))]
        changes = [each for each in answers if isinstance(each, Change)]
        return changes if len(changes) == len(answers) else None

    def cast_alone(self) -> Trial:
        """What the change of dtype does with no value changed."""
        frame = self.bench.table.with_values({edit.column.name: edit.cast for edit in self.edits[0]})
        (answer,) = self._predict([frame])
        if isinstance(answer, Failure):
            return Trial(answer, 0)
        draws = Draws.whole(self.bench.scorer, [answer])
        return Trial(self._measure(draws, draws.strikes)[0], 0)

    def _scenarios(
        self, selection: Selection, series: int, counts: Sequence[int]
    ) -> Iterator[Iterator[Answered]]:
        """The draws at each count."""
        return (self._answers(selection, series, count) for count in counts)

    def _gather(self, answers: Iterator[Answered]) -> tuple[Draws | Failure, float, float]:
        """A scenario's draws or its failure, the mean cells changed, and the share of draws refused."""
        cells, changes, refusals = [], [], []
        for answer, changed_cells in answers:
            cells.append(changed_cells)
            if isinstance(answer, Change):
                changes.append(answer)
            elif answer.deliberate:
                refusals.append(answer)
            else:
                return answer, changed_cells, 0
        result = Draws.whole(self.bench.scorer, changes) if changes else refusals[0]
        return result, float(np.mean(cells)), len(refusals) / len(cells)

    def _answers(self, selection: Selection, series: int, count: int) -> Iterator[Answered]:
        rows, vectors = self.bench.table.rows, cycle(enumerate(self.edits))
        draws = zip(range(selection.repeats), vectors, strict=False)
        if count == rows:
            for _, (vector, edits) in draws:
                yield self._all_rows(vector), _cells(edit.changed for edit in edits)
            return
        cells = []

        def changed_in_each() -> Iterator[tuple[int, list[Mask]]]:
            for repeat, (vector, edits) in draws:
                struck = np.broadcast_to(selection.masks(series, count, repeat), (len(edits), rows))
                changed = [mask & edit.changed for mask, edit in zip(struck, edits, strict=True)]
                cells.append(_cells(changed))
                yield vector, changed

        # The first draw goes alone, because one crash settles the scenario.
        waiting = changed_in_each()
        first = next(waiting)
        yield self._early_crash(*first) or next(self._predict([self._frame(*first)])), cells[0]
        for repeat, answer in enumerate(self._predict(starmap(self._frame, waiting)), start=1):
            yield answer, cells[repeat]

    def _early_crash(self, vector: int, changed: Sequence[Mask]) -> Failure | None:
        """A stock model that fails on a few rows of a frame fails on all of it, and sooner."""
        bench, hit = self.bench, np.any(changed, axis=0)
        if not bench.system.stock or bench.options.engine == "direct":
            return None
        if self._refusal and hit.any():
            return self._refusal
        if self._last_crash and not hit.all():
            # A higher rate strikes those cells too.
            earlier, cells, failure = self._last_crash
            if earlier == vector and all(mask[at].all() for mask, at in zip(changed, cells, strict=True)):
                return failure
        rows = np.concatenate([np.flatnonzero(each)[:_EARLY_ROWS] for each in (hit, ~hit)])
        strikes = [
            (edit, np.flatnonzero(mask[rows]))
            for edit, mask in zip(self.edits[vector], changed, strict=True)
            if mask.any()
        ]
        answer = bench.system.predict(excerpt(bench.table.frame, rows, strikes))
        if not isinstance(answer, Failure):
            return None
        self._last_crash = vector, [rows[mask[rows]] for mask in changed], answer
        if answer.is_about_text and self._writes_one_value:
            self._refusal = answer
        return answer

    @property
    def _writes_one_value(self) -> bool:
        edits = [edit for vector in self.edits for edit in vector]
        return len(edits) == 1 and edits[0].struck.nunique(dropna=False) == 1

    def _all_rows(self, vector: int) -> Change | Failure:
        if vector not in self._wholly_struck:
            frame = self._frame(vector, [edit.changed for edit in self.edits[vector]])
            self._wholly_struck[vector] = self._refusal or next(self._predict([frame]))
        return self._wholly_struck[vector]

    def _frame(self, vector: int, changed: Sequence[Mask]) -> pd.DataFrame:
        frame = self.bench.frame(self.edits[vector], changed)
        return self.fault.reshape(frame) if self.fault.reshapes_frame else frame

    def _predict(self, frames: Iterable[pd.DataFrame]) -> Iterator[Change | Failure]:
        for answer in self.bench.system.predict_each(frames):
            yield answer if isinstance(answer, Failure) else self.bench.scorer.change(answer)


def _cells(changed: Iterable[Mask]) -> int:
    return int(sum(map(np.count_nonzero, changed)))
