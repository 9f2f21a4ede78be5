"""The system as the engine sees it: a frame goes in, and predictions or a failure come out."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Item
from dqtest.errors import DqtestError
from dqtest.metrics.predictions import Predictions
from dqtest.system.calling import Answer, Predict, ask
from dqtest.system.failures import Failure, FailureReader
from dqtest.system.task import Classification, Task

BATCH_ROWS = 20_000  # by which the fixed cost of a call no longer matters
_CONTROL_ROWS = 20


def in_batches(items: Iterable[Item], rows_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, rows = [], 0
    for item in items:
        batch.append(item)
        if (rows := rows + rows_of(item)) >= BATCH_ROWS:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class System:
    task: Task
    answer: Predict
    # Gives the classes' scores, when the metric needs them; `answer` itself if that returns probabilities.
    score: Predict | None
    stock: bool
    failures: FailureReader
    clean: pd.DataFrame | None = None  # rows on which it works, unless it has gone down
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def predict(self, frame: pd.DataFrame) -> Predictions | Failure:
        if self.stock:
            return self._attempt(frame)
        # Users' code may keep state between calls, so threads take turns at it.
        with self._turn:
            result = self._attempt(frame)
            if isinstance(result, Predictions) or self.clean is None:
                return result
            self._require_it_to_be_up(self.clean)
            # A server that was away for a moment is back, and has not said what it makes of the frame.
            if not result.is_cut_short and isinstance(result := self._attempt(frame), Failure):
                self._require_it_to_be_up(self.clean)
            return result

    def predict_each(self, frames: Iterable[pd.DataFrame]) -> Iterator[Predictions | Failure]:
        """As `predict` on each frame, in fewer calls where joining frames cannot change an answer."""
        if not self.stock:
            yield from map(self.predict, frames)
            return
        for batch in in_batches(frames, len):
            for _, alike in groupby(batch, lambda frame: frame.dtypes.tolist()):
                yield from self._predict_together(list(alike))

    def interpret(self, answer: Answer, frame: pd.DataFrame) -> Predictions:
        decoded = self.task.decode(answer.checked().values)
        values, kept = np.zeros(len(frame), dtype=decoded.dtype), np.zeros(len(frame), dtype=bool)
        values[answer.rows], kept[answer.rows] = decoded, True
        return Predictions(values, kept, self._scores(answer, frame))

    def _attempt(self, frame: pd.DataFrame) -> Predictions | Failure:
        return self.failures.attempt(lambda: self.interpret(ask(self.answer, frame), frame), watch=True)

    def _require_it_to_be_up(self, clean: pd.DataFrame) -> None:
        """An error says something about a fault only if clean rows still work after it."""
        if isinstance(self._attempt(clean[:_CONTROL_ROWS]), Predictions):
            return
        if isinstance(failure := self._attempt(clean), Failure):  # it may need a large batch
            fix = "If it calls a server, check that it is up, and run again. If one bad batch breaks it "
            fix += "for all later ones, mend that: --debug shows the errors."
            if failure.is_cut_short:
                fix = f"Give a longer --timeout if it ran out of time. {fix}"
            raise DqtestError(
                f"The model worked at first, and now fails on the clean data ({failure.reason}).", fix
            )

    def _predict_together(self, frames: list[pd.DataFrame]) -> Iterator[Predictions | Failure]:
        together = self.predict(pd.concat(frames)) if len(frames) > 1 else None
        if isinstance(together, Predictions):
            yield from together.split(list(map(len, frames)))
        else:
            yield from map(self.predict, frames)

    def _scores(self, answer: Answer, frame: pd.DataFrame) -> Array:
        if self.score is None or not isinstance(self.task, Classification):
            return np.zeros((len(frame), 0))
        if self.score is not self.answer:
            answer = ask(self.score, frame).checked()
        scores = np.zeros((len(frame), len(self.task.classes)))
        scores[answer.rows] = self.task.scores(answer.values)
        return scores
