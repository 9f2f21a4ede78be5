"""What the masked and the direct path have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dqtest.arrays import ROUNDING, Array
from dqtest.corruptions.corruption import Fault
from dqtest.engine.bench import Bench
from dqtest.engine.selections import Selection
from dqtest.metrics.measure import Draws, Measurement
from dqtest.metrics.scorer import Change
from dqtest.metrics.strikes import Strikes
from dqtest.options import Options
from dqtest.results.outcomes import Outcome
from dqtest.results.rules import budget_of
from dqtest.results.verdict import outcome_of
from dqtest.system.failures import Failure
from dqtest.table.edits import Vectors


@dataclass(frozen=True)
class Trial:
    """One scenario's draws: measured, or else failed."""

    result: Measurement | Failure
    cells_changed: float
    refused: float = 0.0  # the share of the draws that a validator stopped; the others are measured

    def outcome(self, budget: float, options: Options) -> Outcome:
        result = self.result
        if isinstance(result, Failure):
            if result.deliberate:
                return Outcome.CAUGHT
            return Outcome.CRASH if result.returned is None else Outcome.ROWS_LOST
        return outcome_of(result.loss, result.coverage, budget, options.min_coverage)


class Path(ABC):
    """A way to score one fault's scenarios."""

    name: str

    def __init__(self, bench: Bench, fault: Fault, edits: Vectors) -> None:
        self.bench = bench
        self.fault = fault
        self.edits = edits
        self.budget = budget_of(fault, bench.options)

    @abstractmethod
    def trials(self, selection: Selection, counts: Sequence[int]) -> list[Trial]:
        """Every series of the selection at every count, series by series."""

    @abstractmethod
    def losses(self, selection: Selection, chosen: Sequence[int], count: int) -> Array:
        """Only the mean losses of some series at one count; infinite where the harm is not a loss."""

    @abstractmethod
    def vectors(self) -> list[Change] | None:
        """The changes with every row struck, or None if the system fails on those."""

    def _measure(self, draws: Draws, design: Strikes) -> list[Measurement]:
        if self.fault.corruption.users_own and self.fault.corruption.random:
            design = replace(design, clustered=np.ones_like(design.clustered))
        return draws.measurements(design, self.fault.severity_error)

    def _mean_losses(self, draws: Draws) -> Array:
        losses = draws.losses.mean(axis=1)
        lost = draws.coverage < self.bench.options.min_coverage - ROUNDING
        return np.where(lost | np.isnan(losses), np.inf, losses)
