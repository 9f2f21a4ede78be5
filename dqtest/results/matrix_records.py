"""The `mismatch` part of report.json; docs/mismatch.md describes each field."""

from __future__ import annotations

from dataclasses import dataclass

from dqtest.results.outcomes import Outcome, Verdict


@dataclass(kw_only=True)
class Cell:
    model: str
    train: str
    test: str
    outcome: Outcome
    verdict: Verdict | None = None
    reason: str | None = None
    metrics: dict[str, float | None]
    coverage: float | None
    like_for_like: float | None
    loss: float | None
    interval: list[float] | None
    returned: float | None
    groups: dict[str, float | None]
    distance: float | None
    farthest: str | None


@dataclass(kw_only=True)
class Cleaning:
    name: str
    steps: str
    trained_on: float
    changed: float
    dropped: float
    groups: dict[str, dict[str, float | None]]


@dataclass(kw_only=True)
class Standing:
    model: str
    variation: dict[str, float] | None
    like_for_like: dict[str, float] | None
    safest: str | None
    regret: float | None


@dataclass(kw_only=True)
class Contest:
    model: str
    test: str
    best: str
    gain: float | None
    interval: list[float] | None
    p_value: float | None


@dataclass(kw_only=True)
class Flip:
    train: str
    leader: str
    challenger: str
    tests: list[str]
    gain: float | None
    p_value: float | None
    looks_better: list[str] | None


@dataclass(kw_only=True)
class Mismatch:
    verdict: Verdict | None
    reason: str
    splits: int
    chronological: bool
    fits: int
    common_rows: float
    cleanings: list[Cleaning]
    standings: list[Standing]
    contests: list[Contest]
    flips: list[Flip]
    cells: list[Cell]
