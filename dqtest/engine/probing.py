"""What the user's code makes of one fault on a few fixed rows. It shows whether a stored result holds."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.corruptions.corruption import Fault
from dqtest.engine.bench import Bench
from dqtest.engine.screening import Screen
from dqtest.errors import NotApplicable
from dqtest.system.failures import Failure
from dqtest.table.column import with_index
from dqtest.table.edits import Edit, with_columns

_ROWS = 100  # corrupted ones, and as many clean ones


def probe(bench: Bench, fault: Fault) -> str:
    """A digest of the model's predictions or its failure, and of the checks of the schema that fail."""
    try:
        edits = [] if fault.reshapes_frame else fault.edits(bench.options.seed, 1)[0]
    except NotApplicable as reason:
        return str(reason)
    corrupted = np.zeros(bench.table.rows, dtype=bool)
    for edit in edits:
        corrupted[_spread(np.flatnonzero(edit.changed)[::2])] = True
    rows = np.union1d(np.flatnonzero(corrupted), _spread(np.flatnonzero(~corrupted)))

    def excerpt(clean: pd.DataFrame) -> pd.DataFrame:
        frame = _with_edits(clean, edits, corrupted).take(rows)
        return fault.reshape(frame) if fault.reshapes_frame else frame

    found = bench.system.predict(excerpt(bench.table.frame))
    digest = hashlib.sha256()
    if isinstance(found, Failure):
        digest.update(repr(found).encode(errors="replace"))
    else:
        for part in (found.values, found.kept, found.scores):
            fractions, exponents = np.frexp(part.astype(float))
            digest.update(fractions.round(10).tobytes() + exponents.tobytes())  # threads add up in any order
    if bench.screen:
        digest.update(
            repr(_failed_checks(bench.screen, excerpt(bench.screen.frame))).encode(errors="replace")
        )
    return digest.hexdigest()


def _spread(rows: Array) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _ROWS), dtype=int)]


def _with_edits(frame: pd.DataFrame, edits: Sequence[Edit], mask: Array) -> pd.DataFrame:
    return with_columns(
        frame, {edit.column.name: with_index(edit.mixed(mask), frame.index) for edit in edits}
    )


def _failed_checks(screen: Screen, frame: pd.DataFrame) -> list[str] | None:
    with screen.turn:
        try:
            return sorted(screen.schema.validate(frame).failed)
        except Exception:  # a parser of the user's raised
            return None
