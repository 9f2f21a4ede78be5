"""Tries a guard's file on rows that it was not derived from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from dqtest.arrays import Array, generator
from dqtest.engine.bench import Bench
from dqtest.engine.screening import Screen, Screening
from dqtest.guarding.replay import Replay, Wanted
from dqtest.results.findings import Examined
from dqtest.results.records import Proof, Scenario
from dqtest.schemas.schema import Schema

_MOST_WINDOWS = 20


def prove(
    file: str,
    schema: Schema,
    bench: Bench,
    examined: Sequence[Examined],
    rows: Array,
    batches: int,
    struck: int,
) -> Proof:
    """`rows` are the held-out ones, in order. It draws `batches` clean and `struck` faulty ones."""
    options, frame = bench.options, bench.table.frame
    size = min(options.batch_rows, len(rows))
    rng = generator(options.seed, "proof")
    entities = bench.table.named_entities and bench.table.named_entities.take(rows)
    orders = (entities.shuffled(rng) if entities else rng.permutation(len(rows)) for _ in range(batches))
    drawn = [rows[np.sort(order[:size])] for order in islice(orders, None if size < len(rows) else 1)]
    starts = np.arange(0, len(rows) - size + 1, max(size // 2, 1))
    starts = starts if size < len(rows) else starts[:0]  # the one window is the one batch
    windows = [rows[at : at + size] for at in starts[:: len(starts) // min(batches, _MOST_WINDOWS) + 1]]
    of_drawn, of_windows = (
        [(it := schema.validate(frame.take(batch))).failed + list(it.broken) for batch in each]
        for each in (drawn, windows)
    )
    wanted = _to_catch(examined, options.gate_rate)
    rejected: dict[str, bool] = {}
    for number in range(struck):
        if of_drawn[number % len(drawn)]:
            continue  # it gets no credit for rejecting a batch that it rejects when clean
        replay = Replay(bench, drawn[number % len(drawn)], options.seed + 1 + number, repeats=1)
        screen = Screen(schema, replay.table.frame)
        undecided = [
            (fault, left) for fault, each in wanted if (left := [s for s in each if rejected.get(s.id, True)])
        ]
        for each in replay.of(undecided):
            screening = Screening(screen, each.fault, [each.edits])
            for scenario, series, count in each.scenarios:
                rejected[scenario.id] = bool(screening.rejecting(each.selection, series, count, calls=1))
    scenarios = [each for _, found in wanted for each in found]
    at_gate_rate = [each for each in scenarios if each.rate == options.gate_rate]
    above = [each for each in scenarios if each.rate > options.gate_rate]
    return Proof(
        file=file,
        batch_rows=size,
        batches=len(drawn),
        batches_rejected=sum(map(bool, of_drawn)),
        windows=len(windows),
        windows_rejected=sum(map(bool, of_windows)),
        false_alarms_from=[
            name for name, _ in Counter(it for each in of_drawn + of_windows for it in each).most_common()
        ],
        harmful=len(at_gate_rate),
        caught=sum(rejected.get(each.id, False) for each in at_gate_rate),
        harmful_above=len(above),
        caught_above=sum(rejected.get(each.id, False) for each in above),
        not_caught=[each.id for each in at_gate_rate + above if not rejected.get(each.id)],
    )


def _to_catch(examined: Sequence[Examined], gate_rate: float) -> list[Wanted]:
    """For each fault and mechanism, the lowest harmful rate from the gate rate on."""
    wanted: list[Wanted] = []
    for each in (each for each in examined if not each.fault.reshapes_frame):
        lowest: dict[str, Scenario] = {}
        for scenario in each.let_through:
            if scenario.rate >= gate_rate and not scenario.excluded:
                lowest.setdefault(scenario.mechanism, scenario)
        wanted += [(each.fault, list(lowest.values()))] * bool(lowest)
    return wanted
