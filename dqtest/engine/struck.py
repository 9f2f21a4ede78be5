"""Predicts the frames that have every row struck. With a stock model, faults share their calls."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from dqtest.arrays import Array
from dqtest.engine.bench import Bench
from dqtest.metrics.predictions import Predictions
from dqtest.table.column import holds_plain_numbers
from dqtest.table.edits import Edit, Vectors

_EXACT_IN_A_FLOAT = 2**53


class _Piece(NamedTuple):
    """One vector of one fault, and the rows that it changes."""

    fault: int
    vector: int
    edits: Sequence[Edit]
    rows: Array


def predict_struck(bench: Bench, faults: Sequence[Vectors]) -> list[list[Predictions] | None]:
    """Per fault and vector. None for a fault on which the system fails, or which moves the clean rows."""
    pieces = [
        _Piece(fault, vector, edits, np.flatnonzero(np.any([each.changed for each in edits], axis=0)))
        for fault, vectors in enumerate(faults)
        for vector, edits in enumerate(vectors)
    ]
    found, failed = [[bench.scorer.clean] * len(vectors) for vectors in faults], set[int]()
    waiting = deque(_batches([each for each in pieces if len(each.rows)], bench.system.stock))
    while waiting:
        if not (batch := [each for each in waiting.popleft() if each.fault not in failed]):
            continue
        if answers := _predict_together(bench, batch):
            for piece, answer in zip(batch, answers, strict=True):
                found[piece.fault][piece.vector] = bench.scorer.clean.replaced(piece.rows, answer)
        elif len(batch) > 1:
            waiting.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
        else:
            failed.add(batch[0].fault)
    return [None if fault in failed else vectors for fault, vectors in enumerate(found)]


def _batches(pieces: Sequence[_Piece], may_join: bool) -> Iterable[Sequence[_Piece]]:
    alike: dict[Hashable, list[_Piece]] = defaultdict(list)
    for place, piece in enumerate(pieces):
        alike[_dtypes(piece) if may_join else place].append(piece)
    return alike.values()


def _dtypes(piece: _Piece) -> Hashable:
    """The same for pieces that can share a frame."""
    casts: list[Hashable] = []
    keeps_integers = any(each.struck.dtype.kind in "iu" for each in piece.edits)
    for edit in piece.edits:
        dtype = edit.struck.dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype is not edit.column.values.dtype:
            casts.append((edit.column.name, tuple(dtype.categories)))
        elif edit.changes_dtype and (keeps_integers or not _only_widens(edit)):
            # Text among numbers mostly fails, and would take the others' call with it.
            casts.append((edit.column.name, dtype, piece.fault if is_object_dtype(dtype) else None))
    return keeps_integers, *casts


def _only_widens(edit: Edit) -> bool:
    """Whole numbers as floats, which the other faults' rows can bear if the witnesses do."""
    clean = edit.column.values
    is_widened = holds_plain_numbers(clean) and clean.dtype.kind in "iu" and edit.struck.dtype == np.float64
    return bool(is_widened and np.abs(edit.column.numbers).max() < _EXACT_IN_A_FLOAT)


def _predict_together(bench: Bench, batch: Sequence[_Piece]) -> list[Predictions] | None:
    sizes = [len(each.rows) for each in batch]
    spans = starmap(slice, pairwise(accumulate(sizes, initial=0)))
    strikes = [(edit, span) for each, span in zip(batch, spans, strict=True) for edit in each.edits]
    answer = bench.predict_with_witnesses(np.concatenate([each.rows for each in batch]), strikes)
    return None if answer is None else answer.split(sizes)
