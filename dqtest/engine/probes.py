"""Checks on small mixed frames that a system scores each row on its own, so that masking is right.

The frames are made to be unlike the whole table: out of order, skewed, with repeated rows, and rich in
the rows whose predictions move. A system that looks across rows then gives itself away.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dqtest.arrays import Array, generator
from dqtest.engine.bench import Bench
from dqtest.metrics.predictions import Predictions
from dqtest.table.column import Column
from dqtest.table.edits import Edit

MOST_ROWS = 500
# Rows in the frame are struck at these shares, and lean to the column's high end, low end or neither.
# Rules such as "refuse over 20% gaps" or "fill below 5%" need both a dense and a sparse frame.
_SHAPES = [(0.4, 1), (0.15, -1), (0.005, 0)]
_REPEATED_ROWS = 6


class Prober:
    def __init__(self, bench: Bench, column: Column) -> None:
        self._bench, self._column = bench, column
        self._shuffled = generator(bench.options.seed, "probe", column.label).permutation(len(column))

    def masking_holds(self, edits: Sequence[Edit], struck: Predictions) -> bool:
        """Whether mixed frames get `struck` on their struck rows and the baseline on the others."""
        changed = np.any([edit.changed for edit in edits], axis=0)
        moved = struck.differ_from(self._bench.scorer.clean)
        return all(self._agrees(edits, struck, *self._rows(changed, moved, *shape)) for shape in _SHAPES)

    @cached_property
    def _sensitive(self) -> Array:
        """The rows that lean on this column. Only they can show a label changing."""
        if self._bench.system.task.classes is None:
            return np.zeros(len(self._column), dtype=bool)
        return next(self._bench.reliance([self._column], np.arange(len(self._column)))) > 0

    def _rows(self, changed: Array, moved: Array, share: float, skew: int) -> tuple[Array, Array]:
        """The rows to strike, and all the rows of the frame."""
        order = self._shuffled
        size = min(MOST_ROWS - _REPEATED_ROWS, max(len(order) * 2 // 3, 4))
        wanted = max(1, round(share * size))
        hit = _mix(
            [order[each[order] & changed[order]] for each in (moved, self._sensitive, changed)], wanted
        )
        others = order[~np.isin(order, hit, kind="table")]
        pools = [
            others[each[others]][: size // 6] for each in (moved, self._sensitive, self._column.codes < 0)
        ]
        leaning = others[np.argsort(-skew * self._column.quantiles[others[: 4 * size]], kind="stable")]
        spared = _first_distinct([*pools, leaning], size - len(hit))
        half = _REPEATED_ROWS // 2
        rows = np.concatenate([hit, spared, hit[:half], spared[:half]])
        return hit, generator("probe order").permutation(rows)

    def _agrees(self, edits: Sequence[Edit], struck: Predictions, hit: Array, rows: Array) -> bool:
        bench, mask = self._bench, np.zeros(len(self._column), dtype=bool)
        mask[hit] = True
        answer = bench.system.predict(bench.frame(edits, [mask] * len(edits)).take(rows))
        expected = bench.scorer.clean.replaced(hit, struck[hit])[rows]
        return isinstance(answer, Predictions) and bench.agree(answer, expected)


def _mix(pools: Sequence[Array], wanted: int) -> Array:
    """An even share from each pool, topped up from the last."""
    return _first_distinct(
        [*(pool[: -(-wanted // len(pools))] for pool in pools), pools[-1][:wanted]], wanted
    )


def _first_distinct(pools: Sequence[Array], wanted: int) -> Array:
    rows = np.concatenate(pools)
    return rows[np.sort(np.unique(rows, return_index=True)[1])][:wanted]
