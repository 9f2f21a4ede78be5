"""From an audit's harm and its clean rows to the checks of a guard."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dqtest.arrays import Array, generator
from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.engine.bench import Bench
from dqtest.guarding.calibration import Calibration, Limits
from dqtest.guarding.choice import Cover
from dqtest.guarding.relations import relations_of
from dqtest.guarding.replay import Replay, Wanted
from dqtest.guarding.rules import Rule, rules_of
from dqtest.guarding.strict import Strict, StrictChecks
from dqtest.results.findings import Examined
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Scenario
from dqtest.table.cells.expected import Expected

_MOST_ROWS_TO_CHOOSE_ON = 5000
_DRAWS = 4
_CHECKS_PER_COLUMN = 3  # a guess, until they are chosen


@dataclass
class Design:
    """A guard, before it is written down."""

    inputs: list[Hashable]
    limits: Limits
    batch_rows: int
    dtypes: dict[Hashable, Any]
    filled: dict[Hashable, float]  # the share of each column that has a value
    rules: list[Rule] = field(default_factory=list)
    strict: list[Strict] = field(default_factory=list)
    in_order: list[str] = field(default_factory=list)
    drifting: list[Hashable] = field(default_factory=list)


def derive(
    bench: Bench, examined: Sequence[Examined], known: Mapping[Hashable, Expected], rows: Array
) -> Design:
    """`rows` are the reference rows, in order, and `known` is what the model knows of its columns."""
    options, table = bench.options, bench.table.part(rows)
    frame, columns, entities = table.frame, table.columns, table.named_entities
    guess = Limits.sharing(options.false_alarms, _CHECKS_PER_COLUMN * len(columns), len(rows))
    filled = {each.name: max(each.counts.sum(), 1) / len(each) for each in columns}
    design = Design(
        list(frame.columns),
        guess,
        options.batch_rows,
        dict(frame.dtypes),
        filled,
        in_order=_silent_layouts(examined),
    )

    some = np.sort(generator(options.seed, "choosing").permutation(len(rows))[:_MOST_ROWS_TO_CHOOSE_ON])
    replay = Replay(bench, rows[some], options.seed, _DRAWS)
    calibration = Calibration(table, entities, options.batch_rows, len(rows) / bench.table.rows)
    rules = [rule for column in columns for rule in rules_of(column)]
    for rule in rules:
        calibration.measure(rule)

    strict = StrictChecks(columns, known, calibration, options)
    breaks = {it.fault.id: it.breaks.rate for it in examined if it.breaks}
    replays = [
        each
        for each in replay.of(_to_stop(examined, options.gate_rate))
        if each.scenarios and not strict.settle(each, breaks.get(each.fault.id, 1) * options.batch_rows)
    ]
    cover = Cover(replay.table, replays, options)
    hurt = {column.name for each in replays for column in each.fault.columns}
    rules = [each for each in rules if each.columns[0] in hurt]
    calibration.settle(rules)
    cover.offer(rules)
    cover.choose([each for each in rules if each.of_values], guess)
    cover.choose([each for each in rules if each not in cover.chosen], guess)

    relations = []
    excluded = {each.column for each in options.exclude if not (each.corruption or each.mechanism)}
    usable = [each for each in columns if each.label not in excluded]
    for rule, hits in relations_of(
        [each for each in usable if each.name in cover.wanting], usable, frame, entities
    ):
        calibration.measure(rule, hits)
        relations.append(rule)
    calibration.settle(relations)
    cover.offer(relations)
    cover.choose(relations, guess)

    design.limits = Limits.sharing(options.false_alarms, len(cover.chosen), len(rows))
    cover.loosen(design.limits)
    design.rules = [each for each in cover.chosen if each.stops]
    design.strict = list(strict.found.values())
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


def _silent_layouts(examined: Sequence[Examined]) -> list[str]:
    """A system that raises on another layout needs no guard against it."""
    return [
        each.fault.name
        for each in examined
        if each.fault.reshapes_frame
        and not each.fault.columns
        and each.scenarios[0].outcome is Outcome.SILENT
    ]
