"""A grid of shaded tiles, which the page lays out as a table or as SVG."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from dqtest.results.outcomes import Outcome
from dqtest.words import is_worse_than_a_constant, percent

# Fill and ink, in light and then in dark. Each ramp runs by lightness, so it needs no colour vision.
SHADES = {
    "h0": ("#f1f3f5", "#59616b", "#20252c", "#9aa4b0"),
    "h1": ("#fdebcf", "#3d2506", "#3f2f1e", "#f3e3cd"),
    "h2": ("#f9cb90", "#3d2506", "#66401f", "#fbeedd"),
    "h3": ("#ef9a58", "#2b1602", "#9c5423", "#ffffff"),
    "h4": ("#c04a26", "#ffffff", "#e0823f", "#1c0e02"),
    "h5": ("#7c1d16", "#ffffff", "#ffc48a", "#1c0e02"),
    "g0": ("#f1f3f5", "#59616b", "#20252c", "#9aa4b0"),
    "g1": ("#dcebf7", "#10283d", "#1d3347", "#dcebf7"),
    "g2": ("#aed0ec", "#10283d", "#224d73", "#e8f2fa"),
    "g3": ("#70aad9", "#081a2b", "#2d6ea6", "#ffffff"),
    "g4": ("#2c70b0", "#ffffff", "#62a5dd", "#06131f"),
    "g5": ("#133f70", "#ffffff", "#b5dafa", "#06131f"),
    "loud": ("#d9d6ec", "#372f6b", "#37335a", "#d9d6f5"),
    "safe": ("#d5ede4", "#0f5b43", "#173b31", "#9fe0c8"),
}
LEVELS = 6
_LOSS_LIMITS = (0.01, 0.025, 0.05, 0.1, 0.25)
_MOST_LABELLED = 16
_LETTERS_ACROSS = 56


class Tile(NamedTuple):
    text: str
    shade: str
    opens: int | None = None  # a finding's place in the report
    fails: bool = False


SIGNS = {
    Outcome.CRASH: Tile("✕", "loud"),
    Outcome.ROWS_LOST: Tile("▼", "loud"),
    Outcome.CAUGHT: Tile("✓", "safe"),
}
Key = list[tuple[Tile, str]]


@dataclass
class HeatMap:
    title: str
    remark: str
    columns: list[str]
    rows: list[tuple[str, list[Tile | None]]]
    key: Key = field(default_factory=list)
    axes: tuple[str, str] = ("", "")  # what the rows are, and what the columns are
    families: list[str] | None = None  # of each row and column of a square map, for its axes
    first_row: int = 0  # where its tiles start in the ledger of cells

    @property
    def is_dense(self) -> bool:
        """Too many tiles for each to show its number."""
        return self.families is not None and len(self.columns) > _MOST_LABELLED

    @cached_property
    def longest_text(self) -> int:
        return max((len(tile.text) for _, tiles in self.rows for tile in tiles if tile), default=0)

    @cached_property
    def letters(self) -> int:
        """How wide a tile is under names that lie flat."""
        return max(self.longest_text, *(len(word) for name in self.columns for word in self.words_of(name)))

    @property
    def has_upright_names(self) -> bool:
        """Whether the columns' names are too long to lie side by side in a narrow pane."""
        return len(self.columns) * (self.letters + 1) > _LETTERS_ACROSS

    @staticmethod
    def words_of(name: str) -> list[str]:
        """Up to three lines."""
        return re.split(r"(?<=[_+ ])(?=.{3})", name, maxsplit=2)

    @cached_property
    def areas(self) -> dict[str, str]:
        """An SVG path for each shade, in tiles."""
        paths: dict[str, list[str]] = {}
        for y, (_, tiles) in enumerate(self.rows):
            x = 0
            for shade, run in groupby(tiles, lambda tile: tile.shade if tile else ""):
                width = len(list(run))
                if shade:
                    paths.setdefault(shade, []).append(f"M{x} {y}h{width}v1h-{width}z")
                x += width
        return {shade: "".join(parts) for shade, parts in paths.items()}

    @cached_property
    def blocks(self) -> list[tuple[str, int, int]]:
        """The name, start and size of each stretch of one family; even stretches if those are too many."""
        found, start = [], 0
        for name, run in groupby(self.families or ()):
            found.append((name, start, size := len(list(run))))
            start += size
        if 1 < len(found) <= _MOST_LABELLED:
            return found
        step = -(-start // _MOST_LABELLED) or 1
        return [(f"{self.columns[at]} …", at, min(step, start - at)) for at in range(0, start, step)]


def loss_tile(loss: float | None, opens: int | None = None) -> Tile | None:
    if loss is None:
        return None
    if is_worse_than_a_constant(loss):
        return Tile(">100%", loss_shade(loss), opens)
    return Tile(percent(loss if abs(loss) >= 0.01 else round(loss, 3)), loss_shade(loss), opens)


def loss_shade(loss: float) -> str:
    return f"h{bisect_left(_LOSS_LIMITS, loss)}"


def loss_key() -> Key:
    return [(Tile("", f"h{level}"), name) for level, name in enumerate(step_names(_LOSS_LIMITS))]


def step_names(limits: Sequence[float]) -> list[str]:
    return [*(f"≤ {percent(each)}" for each in limits), f"> {percent(limits[-1])}"]


class Ramp:
    """Even steps between the lowest value and the highest."""

    def __init__(self, hue: str, values: Sequence[float], rising: bool = True) -> None:
        low, high = min(values, default=0), max(values, default=0)
        self.ends = [low + (high - low) * step / LEVELS for step in range(LEVELS + 1)]
        self._shades = [f"{hue}{level}" for level in range(LEVELS)][:: 1 if rising else -1]

    def shade(self, value: float) -> str:
        return self._shades[bisect_left(self.ends[1:-1], value)]

    def key(self, ends: Sequence[str]) -> Key:
        return [
            (Tile("", shade), f"{low} to {high}")
            for shade, (low, high) in zip(self._shades, pairwise(ends), strict=True)
            if low != high
        ]
