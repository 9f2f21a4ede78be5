"""What the train x test grid measured, split by split, before anything is concluded from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from dqtest.arrays import Array, Mask


@dataclass
class Grid:
    models: list[str]
    cleaners: list[str]
    groups: list[str]
    columns: list[str]
    overlap: float  # test rows over training rows
    fitted: Mask  # [model, train, split]; false where an equal training set had been fitted
    distances: Array  # [train, test, column], as the mean over splits
    common: Array  # [split]: the share of the test rows that every cleaning keeps
    trained_on: Array  # [cleaner, split]: the share of the training rows that it keeps
    touched: Array  # [cleaner, split, changed or dropped, all rows and then each group]
    # [model, train, test, split]; "matched" and "mismatched" go on to all rows and then each group.
    scores: dict[str, Array] = field(default_factory=dict)
    untrained: dict[tuple[int, int, int], str] = field(default_factory=dict)
    crashes: dict[tuple[int, int, int, int], str] = field(default_factory=dict)

    @classmethod
    def empty(
        cls,
        models: list[str],
        cleaners: list[str],
        splits: int,
        groups: list[str],
        columns: list[str],
        overlap: float,
    ) -> Self:
        size = len(cleaners)
        return cls(
            models,
            cleaners,
            groups,
            columns,
            overlap,
            fitted=np.zeros((len(models), size, splits), dtype=bool),
            distances=np.zeros((size, size, len(columns))),
            common=np.zeros(splits),
            trained_on=np.zeros((size, splits)),
            touched=np.zeros((size, splits, 2, 1 + len(groups))),
        )

    @property
    def splits(self) -> int:
        return len(self.common)

    def store(self, model: int, train: int, split: int, found: Mapping[str, Array]) -> None:
        for name, by_test in found.items():
            if name not in self.scores:
                shape = (len(self.models), len(by_test), len(by_test), self.splits, *by_test.shape[1:])
                self.scores[name] = np.full(shape, np.nan)
            self.scores[name][model, train, :, split] = by_test
