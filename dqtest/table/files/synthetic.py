"""The synthetic tables of "Missing Data Analysis in Regression"."""

from __future__ import annotations

from typing import Any

import pandas as pd

from dqtest.arrays import generator
from dqtest.calls import settings_in
from dqtest.errors import DqtestError, unknown

NOISE = 0.05
MAX_CELLS = 20_000_000
_DEFAULTS: dict[str, Any] = {"rows": 1000, "columns": 4, "first": None, "discrete": False, "seed": 0}


def synthetic(text: str) -> pd.DataFrame:
    """`y` is a weighted sum of uniform columns, which are then blurred.

    The weights are random, or `first` and then ones. `discrete` rounds the first column to tenths.
    """
    given = settings_in(text, "synthetic(rows=1000, columns=4, first=2.5)")
    for name in given.keys() - _DEFAULTS.keys():
        raise unknown("setting of synthetic", name, _DEFAULTS)
    rows, columns, first, discrete, seed = (_DEFAULTS | given).values()
    are_sizes = all(isinstance(each, int) and each > 0 for each in (rows, columns))
    if not (are_sizes and rows * columns <= MAX_CELLS and isinstance(first, int | float | None)):
        raise DqtestError(f"{text} cannot be made.", f"Give numbers, for up to {MAX_CELLS:,} cells.")
    rng = generator("synthetic", rows, columns, first, seed)
    cells = rng.random((rows, columns))
    weights = rng.random(columns) if first is None else [first] + [1] * (columns - 1)
    frame = pd.DataFrame(cells + NOISE * rng.random(cells.shape)).rename(
        columns=lambda place: f"x{place + 1}"
    )
    if discrete:
        frame["x1"] = (10 * frame["x1"]).round().astype(int)
    return frame.assign(y=cells @ weights)
