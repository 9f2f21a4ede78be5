"""Checks on the whole table whether one row's values change the predictions for other rows.

Masking is right only where they do not. Where they do, that is a finding of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from dqtest.arrays import Mask, generator, rows_at
from dqtest.corruptions.corruption import Fault
from dqtest.corruptions.mechanisms import first_rows
from dqtest.engine.bench import Bench
from dqtest.metrics.predictions import Predictions
from dqtest.results.records import Spillover
from dqtest.table.edits import Edit

# Rules such as "refuse over 20% missing" or "fill below 5%" need both dense and sparse frames.
_SHARES = (0.005, 0.15, 0.4)
_SINGLE_ROWS = 3


def masking_holds(bench: Bench, edits: Sequence[Edit], corrupted: Predictions) -> bool:
    """Whether mixed frames get `corrupted` on their corrupted rows and the baseline on the others."""
    clean = bench.scorer.clean
    for mask in _masks(bench, edits, telling=corrupted.differ_from(clean)):
        found = _predict(bench, edits, mask)
        if found is None or not bench.agree(found, clean.replaced(np.flatnonzero(mask), corrupted[mask])):
            return False
    return True


def find_spillover(bench: Bench, fault: Fault, edits: Sequence[Edit]) -> Spillover | None:
    """Corrupts more and more rows, and looks at those whose values are as in the frame before."""
    names, nothing = [column.label for column in fault.columns], np.zeros(bench.table.rows, dtype=bool)

    def compare(earlier: Mask, before: Predictions, mask: Mask, after: Predictions) -> Spillover | None:
        added = mask & ~earlier
        moved = bench.differ(before, after) & ~added
        # A model may be noisy on corrupted values alone.
        if (
            not moved.any()
            or (again := _predict(bench, edits, mask)) is None
            or not bench.agree(again, after)
        ):
            return None
        return Spillover(
            columns=names,
            fault=fault.name,
            rows_corrupted=int(mask.sum()),
            rows_moved=int((moved & ~mask).sum()),
        )

    found = []
    for mask in _single_rows(bench, edits):
        if (after := _predict(bench, edits, mask)) is not None:
            found.append(compare(nothing, bench.scorer.clean, mask, after))
    if any(found):
        return max(filter(None, found), key=lambda spillover: spillover.rows_moved)
    earlier, before = nothing, bench.scorer.clean
    for mask in _masks(bench, edits, telling=nothing):
        if (after := _predict(bench, edits, mask)) is None:
            continue
        if spillover := compare(earlier, before, mask, after):
            return spillover
        earlier, before = mask, after
    return None


def depends_on_the_batch(bench: Bench) -> bool:
    """Whether clean rows get other predictions when half of the rows are left out, and the rest shuffled."""
    rows = generator(bench.options.seed, "batch").permutation(bench.table.rows)[: bench.table.rows // 2]
    found = bench.system.predict(bench.table.frame.take(rows))
    return isinstance(found, Predictions) and bool(bench.differ(found, bench.scorer.clean[rows]).any())


def _predict(bench: Bench, edits: Sequence[Edit], mask: Mask) -> Predictions | None:
    found = bench.system.predict(bench.frame(edits, [mask] * len(edits)))
    return found if isinstance(found, Predictions) else None


def _changed(edits: Sequence[Edit]) -> Mask:
    return np.asarray(np.any([edit.changed for edit in edits], axis=0))


def _masks(bench: Bench, edits: Sequence[Edit], telling: Mask) -> Iterator[Mask]:
    """Each holds the one before. High values go first, which shifts any statistic of the batch.

    So do the `telling` rows, whose predictions the fault is known to move.
    """
    column, changed = edits[0].column, _changed(edits)
    keys = generator(bench.options.seed, "spillover", column.label).random(len(column))
    keys = np.where(changed, keys / (0.1 + column.quantiles + 2 * telling), np.inf)
    for share in _SHARES:
        yield first_rows(keys, rows_at(share, int(changed.sum())))


def _single_rows(bench: Bench, edits: Sequence[Edit]) -> Iterator[Mask]:
    """Those with the lowest, the middle and the highest value."""
    rows = np.flatnonzero(_changed(edits))
    rows = rows[np.argsort(edits[0].column.quantiles[rows], kind="stable")]
    for row in np.unique(rows[np.linspace(0, len(rows) - 1, _SINGLE_ROWS).astype(int)]):
        yield np.arange(bench.table.rows) == row
