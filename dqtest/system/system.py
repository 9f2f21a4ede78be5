"""The system as the engine sees it: a frame goes in, and predictions or a failure come out."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Item
from dqtest.metrics.predictions import Predictions
from dqtest.system.calling import Answer, Predict, ask
from dqtest.system.failures import Failure, FailureReader
from dqtest.system.task import Classification, Task

BATCH_ROWS = 20_000  # by which the fixed cost of a call no longer matters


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
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def predict(self, frame: pd.DataFrame) -> Predictions | Failure:
        # Users' code may keep state between calls, so threads take turns at it.
        with nullcontext() if self.stock else self._turn:
            return self.failures.attempt(lambda: self.interpret(ask(self.answer, frame), frame), watch=True)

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
