"""The `study` part of report.json; docs/study.md describes each field."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar


@dataclass(kw_only=True)
class StudyCell:
    dataset: str
    model: str
    corruption: str
    mechanism: str
    column_share: float | None
    rate: float
    treatment: str
    columns: int
    reason: str | None
    metrics: dict[str, float | None]
    intervals: dict[str, list[float] | None]
    percentiles: dict[str, list[float]]
    loss: float | None
    interval: list[float] | None
    trained_on: float | None


@dataclass(kw_only=True)
class Studied:
    dataset: str
    model: str
    training_rows: int
    test_rows: int
    settings: dict[str, str]
    metrics: dict[str, float | None]
    intervals: dict[str, list[float] | None]
    has_skill: bool
    ranking: str
    importance: dict[str, float | None]
    importance_ratio: float | None
    unordered: list[str]


@dataclass(kw_only=True)
class Treatment:
    name: str
    loss: float
    interval: list[float] | None
    nr: float | None
    worst_loss: float
    wins: float
    unscored: int
    behind: float | None
    p_value: float | None


@dataclass(kw_only=True)
class Advice:
    corruption: str
    model: str | None
    dataset: str | None
    conditions: int
    best: str | None
    ties: list[str]
    treatments: list[Treatment]


@dataclass(kw_only=True)
class Winners:
    corruption: str
    by: str
    value: float | str
    wins: dict[str, float]


@dataclass(kw_only=True)
class Bias:
    dataset: str
    corruption: str
    mechanism: str
    treatment: str
    pd: float
    interval: list[float] | None
    percentiles: list[float]
    by_chance: float | None


@dataclass(kw_only=True)
class Sensitivity:
    dataset: str
    model: str
    corruption: str
    mechanism: str
    column_share: float | None
    treatment: str
    s: dict[str, float | None]


Record = TypeVar("Record", StudyCell, Sensitivity)


@dataclass(kw_only=True)
class Study:
    strike: str
    repeats: int
    advice: list[Advice]
    studied: list[Studied]
    winners: list[Winners]
    biases: list[Bias]
    sensitivities: list[Sensitivity]
    cells: list[StudyCell]

    def with_skill(self, records: Sequence[Record]) -> list[Record]:
        """Those of the models that can be told from a constant."""
        skilled = {(each.dataset, each.model) for each in self.studied if each.has_skill}
        return [each for each in records if (each.dataset, each.model) in skilled]
