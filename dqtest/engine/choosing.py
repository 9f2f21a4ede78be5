"""Chooses the quickest path that is right for each fault."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn, TypeAlias

from dqtest.corruptions.corruption import Fault, Scope
from dqtest.engine.bench import Bench
from dqtest.engine.direct import Direct
from dqtest.engine.masked import Masked
from dqtest.engine.paths import Path
from dqtest.engine.scattering import Scattering
from dqtest.engine.spillover import masking_holds
from dqtest.engine.struck import predict_struck
from dqtest.errors import NotApplicable
from dqtest.system.system import BATCH_ROWS
from dqtest.table.edits import Vectors

_MOST_AT_ONCE = 10
_MOST_ANSWERS = 500_000  # that wait in memory for their turn

# A path holds much, so it is made only when its turn comes. That raises NotApplicable if it does not fit.
Chosen: TypeAlias = Callable[[], Path]


def faults_at_once(bench: Bench, faults: int, workers: int) -> int:
    """How many to choose together, so that each worker gets as many as the others."""
    # A time limit is meant for one fault's call.
    if not bench.system.stock or bench.options.timeout:
        return 1
    rows, classes = bench.scorer.clean.scores.shape
    most = min(max(_MOST_ANSWERS // (rows * max(classes, 1)), 1), _MOST_AT_ONCE)
    rounds = max(math.ceil(faults / (workers * most)), 1)
    return min(max(math.ceil(faults / (workers * rounds)), BATCH_ROWS // rows, 1), most)


def choose_paths(bench: Bench, faults: Sequence[Fault]) -> list[Chosen]:
    paths: dict[int, Chosen] = {}
    maskable: dict[int, Vectors] = {}
    seed, repeats = bench.options.seed, bench.options.repeats
    for place, fault in enumerate(faults):
        try:
            edits: Vectors = [[]] if fault.reshapes_frame else fault.edits(seed, repeats)
        except NotApplicable as reason:
            paths[place] = partial(_decline, str(reason))
            continue
        paths[place] = partial(Direct, bench, fault, edits)
        if fault.reshapes_frame or bench.options.engine == "direct":
            continue
        if fault.corruption.scope is not Scope.SCATTERED:
            maskable[place] = edits
        elif bench.system.stock:
            paths[place] = partial(Scattering, bench, fault, edits)
    predicted = predict_struck(bench, list(maskable.values()))
    for (place, edits), struck in zip(maskable.items(), predicted, strict=True):
        fault = faults[place]
        # A crash with every row struck says nothing about lower rates.
        if struck and (bench.system.stock or masking_holds(bench, edits[0], struck[0])):
            paths[place] = partial(Masked, bench, fault, edits, struck)
    return list(paths.values())


def _decline(reason: str) -> NoReturn:
    raise NotApplicable(reason)
