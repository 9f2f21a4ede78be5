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
_STOCK_ROWS = 150
_REPEATED_ROWS = 6


class Prober:
    def __init__(self, bench: Bench, column: Column) -> None:
        self._bench, self._column = bench, column
        self._shuffled = generator(bench.options.seed, "probe", column.label).permutation(len(column))

    def masking_holds(self, edits: Sequence[Edit], struck: Predictions) -> bool:
        """Whether mixed frames get `struck` on their struck rows and the baseline on the others."""
        changed = np.any([edit.changed for edit in edits], axis=0)
        moved = struck.differ_from(self._bench.scorer.clean)
        if self._bench.system.stock:
            shapes = [(_STOCK_ROWS, 0.3, 1)]
        else:
            # Rules such as "refuse over 20% gaps" or "fill below 5%" need both a dense and a sparse frame.
            shapes = [(MOST_ROWS, 0.4, 1), (MOST_ROWS, 0.15, -1), (MOST_ROWS, 0.005, 0)]
        return all(self._agrees(edits, struck, *self._rows(changed, moved, *shape)) for shape in shapes)

    def others_unmoved(self, edits: Sequence[Edit]) -> bool:
        """Whether striking a few rows leaves the predictions of the rest alone."""
        size = min(len(self._shuffled), _STOCK_ROWS)
        hit, spared = np.split(self._shuffled[:size], [size // 5])
        answer = self._predict(edits, hit, self._shuffled[:size])
        return answer is not None and self._same(answer[len(hit) :], self._bench.scorer.clean[spared])

    @cached_property
    def _sensitive(self) -> Array:
        """The rows that lean on this column. Only they can show a label changing."""
        if self._bench.system.stock or self._bench.system.task.classes is None:
            return np.zeros(len(self._column), dtype=bool)
        return self._bench.reliance(self._column, np.arange(len(self._column))) > 0

    def _rows(self, changed: Array, moved: Array, size: int, share: float, skew: int) -> tuple[Array, Array]:
        """The rows to strike, and all the rows of the frame."""
        order = self._shuffled
        size = min(size - _REPEATED_ROWS, max(len(order) * 2 // 3, 4))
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
        answer = self._predict(edits, hit, rows)
        return answer is not None and self._same(
            answer, self._bench.scorer.clean.replaced(hit, struck[hit])[rows]
        )

    def _predict(self, edits: Sequence[Edit], hit: Array, rows: Array) -> Predictions | None:
        mask = np.zeros(len(self._column), dtype=bool)
        mask[hit] = True
        answer = self._bench.system.predict(self._bench.frame(edits, [mask] * len(edits)).take(rows))
        return answer if isinstance(answer, Predictions) else None

    def _same(self, answer: Predictions, expected: Predictions) -> bool:
        return answer.agree_with(expected, getattr(self._bench.scorer.tally, "spread", 0.0))


def _mix(pools: Sequence[Array], wanted: int) -> Array:
    """An even share from each pool, topped up from the last."""
    return _first_distinct(
        [*(pool[: -(-wanted // len(pools))] for pool in pools), pools[-1][:wanted]], wanted
    )


def _first_distinct(pools: Sequence[Array], wanted: int) -> Array:
    rows = np.concatenate(pools)
    return rows[np.sort(np.unique(rows, return_index=True)[1])][:wanted]
