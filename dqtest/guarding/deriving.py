"""From an audit's harm and its clean rows to the checks of a guard."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dqtest.arrays import Array, generator
from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.engine.bench import Bench
from dqtest.guarding.calibration import Calibration, Limits
from dqtest.guarding.choice import Cover
from dqtest.guarding.relations import relations_of
from dqtest.guarding.replay import Replay, Replayed, Wanted
from dqtest.guarding.rules import Rule, rules_of
from dqtest.results.findings import Examined
from dqtest.results.records import Outcome, Scenario
from dqtest.table.column import Column, Kind

_MOST_ROWS_TO_CHOOSE_ON = 5000
_DRAWS = 4
_CHECKS_PER_COLUMN = 3  # a guess, until they are chosen


@dataclass
class Design:
    """A guard, before it is written down. The mappings have, for each column, the faults that it stops."""

    inputs: list[Hashable]
    limits: Limits
    batch_rows: int
    filled: dict[Hashable, float]  # the share of each column that has a value
    rules: list[Rule] = field(default_factory=list)
    numeric: dict[Hashable, list[str]] = field(default_factory=dict)
    without_gaps: dict[Hashable, list[str]] = field(default_factory=dict)
    in_order: list[str] = field(default_factory=list)
    drifting: list[Hashable] = field(default_factory=list)


def derive(bench: Bench, examined: Sequence[Examined], rows: Array) -> Design:
    """`rows` are the reference rows, in order."""
    options, frame = bench.options, bench.table.frame.take(rows)
    columns = [Column(name, values, bench.table.blocks[rows]) for name, values in frame.items()]
    guess = Limits.sharing(options.false_alarms, _CHECKS_PER_COLUMN * len(columns), len(rows))
    filled = {each.name: max(each.counts.sum(), 1) / len(each) for each in columns}
    design = Design(
        list(frame.columns), guess, options.batch_rows, filled, in_order=_silent_layouts(examined)
    )

    some = np.sort(generator(options.seed, "choosing").permutation(len(rows))[:_MOST_ROWS_TO_CHOOSE_ON])
    replay = Replay(bench, rows[some], options.seed, _DRAWS)
    wanted = _to_stop(examined, options.gate_rate)
    replays = [each for each in replay.of(wanted) if each.scenarios and not _settled_outright(each, design)]
    cover = Cover(replay.table, replays, options)

    calibration = Calibration(frame, options.batch_rows, len(rows) / bench.table.rows)
    hurt = {column.name for each in replays for column in each.fault.columns}
    rules = [rule for column in columns for rule in rules_of(column)]
    for rule in rules:
        calibration.measure(rule)
    rules = [each for each in rules if each.columns[0] in hurt]
    calibration.settle(rules)
    cover.offer(rules)
    cover.choose([each for each in rules if each.of_values], guess)
    cover.choose([each for each in rules if each not in cover.chosen], guess)

    relations = []
    for rule, hits in relations_of([each for each in columns if each.name in cover.wanting], columns, frame):
        calibration.measure(rule, hits)
        relations.append(rule)
    calibration.settle(relations)
    cover.offer(relations)
    cover.choose(relations, guess)

    design.limits = Limits.sharing(options.false_alarms, len(cover.chosen), len(rows))
    cover.loosen(design.limits)
    design.rules = [each for each in cover.chosen if each.stops]
    design.drifting = [each for each in design.inputs if each in calibration.drifting]
    return design


def _to_stop(examined: Sequence[Examined], gate_rate: float) -> list[Wanted]:
    """The harmful scenarios; and of those that could gate, any that other rows might show to be so."""

    def matters(scenario: Scenario) -> bool:
        nearly = scenario.outcome is Outcome.TOLERATED and (scenario.loss or 0) > scenario.budget / 2
        return scenario.outcome.is_harmful or (nearly and (scenario.rate <= gate_rate or bool(scenario.gate)))

    return [
        (each.fault, found)
        for each in examined
        if not each.fault.reshapes_frame
        and (
            found := [
                it for it in each.scenarios if matters(it) and not it.excluded and it.mechanism != WORST_CASE
            ]
        )
    ]


def _settled_outright(replayed: Replayed, design: Design) -> bool:
    """Where one bad cell is enough for a crash, or for a wrong type, no share has to be allowed."""
    fault, edit = replayed.fault, replayed.edits[0]
    column, scenarios = edit.column, [each for each, _, _ in replayed.scenarios]
    if (
        column.kind is Kind.NUMBER
        and column.values.dtype.kind in "iuf"
        and edit.struck.dtype.kind not in "iuf"
    ):
        design.numeric.setdefault(column.name, []).append(fault.name)
        return True
    crashes = all(each.outcome is Outcome.CRASH for each in scenarios) and len(fault.columns) == 1
    if fault.name == "missing" and crashes and (column.codes >= 0).all():
        design.without_gaps[column.name] = []
    if (
        len(fault.columns) == 1
        and column.name in design.without_gaps
        and edit.struck[edit.changed].isna().all()
    ):
        design.without_gaps[column.name].append(fault.name)
        return True
    return False


def _silent_layouts(examined: Sequence[Examined]) -> list[str]:
    """A system that raises on another layout needs no guard against it."""
    return [
        each.fault.name
        for each in examined
        if each.fault.reshapes_frame
        and not each.fault.columns
        and each.scenarios[0].outcome is Outcome.SILENT
    ]
