"""Chooses the quickest path that is right for each fault."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dqtest.corruptions.corruption import Fault, Scope
from dqtest.engine.bench import Bench
from dqtest.engine.direct import Direct
from dqtest.engine.masked import Masked
from dqtest.engine.paths import Path
from dqtest.engine.probes import Prober
from dqtest.engine.scattering import Scattering
from dqtest.engine.struck import predict_struck
from dqtest.errors import NotApplicable
from dqtest.system.system import BATCH_ROWS
from dqtest.table.column import Column
from dqtest.table.edits import Vectors


def faults_at_once(bench: Bench) -> int:
    """How many are worth choosing together."""
    return max(BATCH_ROWS // bench.table.rows, 1) if bench.system.stock else 1


def choose_paths(
    bench: Bench, faults: Sequence[Fault], prober: Callable[[Column], Prober]
) -> list[Path | NotApplicable]:
    """For a fault that does not fit, the reason."""
    paths: dict[int, Path | NotApplicable] = {}
    maskable: dict[int, Vectors] = {}
    for place, fault in enumerate(faults):
        try:
            edits: Vectors = (
                [[]] if fault.reshapes_frame else fault.edits(bench.options.seed, bench.options.repeats)
            )
        except NotApplicable as reason:
            paths[place] = reason
            continue
        paths[place] = Direct(bench, fault, edits)
        if fault.reshapes_frame or bench.options.engine == "direct":
            continue
        if fault.corruption.scope is not Scope.SCATTERED:
            maskable[place] = edits
        elif bench.system.stock:
            paths[place] = Scattering(bench, fault, edits)
    predicted = predict_struck(bench, list(maskable.values()))
    for (place, edits), struck in zip(maskable.items(), predicted, strict=True):
        fault = faults[place]
        # A crash with every row struck says nothing about lower rates.
        if struck and (bench.system.stock or prober(fault.columns[0]).masking_holds(edits[0], struck[0])):
            paths[place] = Masked(bench, fault, edits, struck)
    return list(paths.values())
