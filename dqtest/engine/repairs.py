"""Which cleaner in front of the fixed model repairs a finding best, and how much loss it leaves.

One half of the rows chooses the cleaner, and the other measures it. Without --train, each half's
cleaners are fitted on the clean rows of the other.
"""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dqtest.arrays import Array, generator, in_parts
from dqtest.corruptions.corruption import Corruption, Fault, Scope, Severity
from dqtest.corruptions.mechanisms import WORST_CASE, Mechanisms
from dqtest.engine.bench import Bench
from dqtest.engine.choosing import Chosen, choose_paths, faults_at_once
from dqtest.engine.paths import Trial
from dqtest.engine.selections import Everything, Orderings, Scattered, Selection
from dqtest.errors import DqtestError, NotApplicable
from dqtest.execution.board import Task
from dqtest.execution.once import Once
from dqtest.execution.runner import Runner
from dqtest.metrics.measure import Draws, Measurement
from dqtest.metrics.predictions import Predictions
from dqtest.preflight.baseline import Baseline
from dqtest.results.findings import Examined, rounded_loss
from dqtest.results.outcomes import Outcome
from dqtest.results.records import LEAST_GAIN, Finding, Repair, Scenario, Swap
from dqtest.system.cleaners import Front, Recipe, as_in_production
from dqtest.system.failures import Failure
from dqtest.table.entities import stretches
from dqtest.table.table import MIN_ROWS

CHEAP_CLEANERS = ("median", "mean", "mode", "dummy", "mice")
# Unless cleaners are named: the rows that choose, that measure, and that cleaners are fitted on.
_MOST_ROWS, _MOST_FITTING_ROWS = (1000, 5000), 10_000
_MOST_KEPT_SELECTIONS = 64
_STRETCHES = 10  # few, since a lag feature is wrong at the start of each
_CHOOSING, _MEASURING = range(2)


@dataclass(frozen=True)
class _Behind:
    """One half of the rows, with the model behind one cleaner."""

    bench: Bench
    coverage: float  # of the clean rows


class _Case(NamedTuple):
    """The scenario in which a finding's cleaners are tried."""

    corruption: Corruption
    columns: tuple[Hashable, ...]
    severity: Severity
    mechanism: str
    rate: float


def _selection(bench: Bench, fault: Fault, mechanism: str) -> Selection:
    if fault.corruption.scope is Scope.SCATTERED:
        return Scattered(bench, fault.columns, [mechanism])
    if fault.reshapes_frame:
        return Everything(bench.table.rows)
    return Orderings(bench, fault.columns[0], [mechanism])


def _trial(chosen: Chosen, selection: Selection, rate: float, coverage: float) -> Trial | None:
    if not selection.series:
        return None
    try:
        path = chosen()
    except NotApplicable:
        return None
    (trial,) = path.trials(selection, path.bench.counts([rate]))
    if isinstance(trial.result, Failure):
        return trial
    return replace(trial, result=replace(trial.result, coverage=(trial.result.coverage or 0) * coverage))


class _Half:
    def __init__(self, bench: Bench, baseline: Baseline, rows: Array, others: Array) -> None:
        self.rows, self._others, self._baseline, self._whole = rows, others, baseline, bench.scorer
        table = bench.table.part(rows)
        # A system that looks across rows has other predictions for half of them.
        found = None if bench.system.stock or not bench.repeats else bench.system.predict(table.frame)
        clean = found if isinstance(found, Predictions) and found.kept.any() else bench.scorer.clean[rows]
        scorer = bench.scorer.on(rows, clean, table.blocks)
        self.bench = Bench(bench.system, table, scorer, bench.options, Mechanisms(table))
        self._behind: Once[_Behind | Failure] = Once()
        self._selections: Once[Selection] = Once(most=_MOST_KEPT_SELECTIONS)

    def behind(self, recipe: Recipe | None) -> _Behind | Failure:
        if recipe is None:
            return _Behind(self.bench, 1)
        return self._behind.get(recipe.name, lambda: self._put_behind(recipe))

    def trials(self, cases: Sequence[_Case], recipe: Recipe | None) -> list[Trial | None]:
        """None for a case that does not fit, as when the only cells that it changes are in the other half."""
        behind = self.behind(recipe)
        if isinstance(behind, Failure):
            return [Trial(behind, 0) for _ in cases]
        bench = behind.bench
        faults = [
            Fault(it.corruption, tuple(map(bench.table.column, it.columns)), it.severity) for it in cases
        ]
        trials, paths = [], choose_paths(bench, faults)
        for case, fault, path in zip(cases, faults, paths, strict=True):
            key = case.corruption.scope, case.columns, case.mechanism
            selection = self._selections.get(key, partial(_selection, bench, fault, case.mechanism))
            trials.append(_trial(path, selection, case.rate, behind.coverage))
        return trials

    def _put_behind(self, recipe: Recipe) -> _Behind | Failure:
        bench, scorer = self.bench, self.bench.scorer
        try:
            system = self._baseline.behind(self._front(recipe))
        except Exception as error:
            if bench.options.cleaners:
                raise recipe.failed(error, bench.system.failures) from error
            return bench.system.failures.read(error)
        clean = system.predict(bench.table.frame)
        if isinstance(clean, Failure) or not clean.kept.any():
            return clean if isinstance(clean, Failure) else Failure("it drops every row", returned=0)
        own = self._whole.on(self.rows, clean, bench.table.blocks).held_against(scorer)
        coverage = float(clean.kept[scorer.clean.kept].mean())
        return _Behind(replace(bench, system=system, scorer=own), coverage)

    def _front(self, recipe: Recipe) -> Front:
        """A named cleaner takes the place of --cleaner; the cheap ones go before it."""
        baseline, options = self._baseline, self.bench.options
        frame = baseline.table.frame.take(self._others)
        labels = None if baseline.labels is None else baseline.labels.take(self._others)
        chain = as_in_production(recipe.chain(frame.columns, baseline.coded), frame)
        if options.statistics == "train":
            given = baseline.training()
            most = None if options.cleaners else _MOST_FITTING_ROWS
            frame, labels = (frame, labels) if given is None else (given.frame, given.labels)
            rows = np.sort(generator("fitting").permutation(len(frame))[:most])
            chain.fit(frame.take(rows), None if labels is None else labels.take(rows))
        then = None if options.cleaners else baseline.front
        return Front(chain, options.statistics == "own", baseline.front.takes, then)


class Repairer:
    def __init__(
        self, bench: Bench, baseline: Baseline, recipes: Sequence[Recipe], looks_across_rows: bool
    ) -> None:
        self._bench, self._baseline, self._recipes = bench, baseline, recipes
        self._looks_across_rows = looks_across_rows

    def swaps(self) -> list[Swap]:
        """What each cleaner does to the data as given."""
        if not self._halves:
            raise DqtestError(f"--cleaners needs at least {2 * MIN_ROWS} rows.", "Give more.")
        return [self._swap(each) for each in self._recipes]

    def add_repairs(self, findings: Sequence[Finding], examined: Sequence[Examined], runner: Runner) -> None:
        wanted = {
            each.scenario: each
            for each in findings
            if each.outcome.is_harmful and (self._bench.options.cleaners or each.corruption == "missing")
        }
        shown = [(each, it) for each in examined for it in each.scenarios if it.id in wanted]
        if not shown or not self._halves:
            return
        cases = [self._case(*each) for each in shown]
        everywhere, turns = range(len(cases)), range(len(self._recipes))
        tried = self._try(_CHOOSING, cases, dict.fromkeys([None, *turns], everywhere), runner)
        best = {at: self._best(row) for at in everywhere if all(row := [each[at] for each in tried])}
        asked = {it: [at for at in best if it in (None, best[at])] for it in [None, *turns]}
        without, *behind = self._try(_MEASURING, cases, asked, runner)
        left = ChainMap(*behind, without)
        for at, turn in best.items():
            if (before := without[at]) and (after := left[at]):
                scenario = shown[at][1]
                wanted[scenario.id].repair = self._repair(turn, cases[at], scenario.budget, before, after)

    def _case(self, about: Examined, scenario: Scenario) -> _Case:
        if scenario.mechanism == WORST_CASE:
            scenario = next(iter(about.let_through), about.scenarios[0])
        # A crash shows at the lowest rate, where any cleaner would look perfect.
        fault, rate = about.fault, max(scenario.rate, self._bench.options.gate_rate)
        names = tuple(each.name for each in fault.columns)
        return _Case(fault.corruption, names, fault.severity, scenario.mechanism, rate)

    @cached_property
    def _halves(self) -> list[_Half]:
        """Empty if the rows are too few."""
        bench = self._bench
        if bench.table.rows < 2 * MIN_ROWS:
            return []
        table = bench.table
        if self._looks_across_rows and table.entities is None:
            table = table.with_entities(stretches(np.arange(table.rows), min(_STRETCHES, table.rows)))
        parts, halves = table.split(generator(bench.options.seed, "halves"), 2), []
        if min(map(len, parts)) < MIN_ROWS:
            return []
        for own, other, most in zip(parts, parts[::-1], _MOST_ROWS, strict=True):
            # With entities, rows are cheap and entities are scarce.
            kept = own if bench.options.cleaners else own[: round(most * min(table.rows_per_entity, 5))]
            if table.entities:
                kept = own[np.isin(table.entities.codes[own], table.entities.codes[kept])]
            halves.append(_Half(bench, self._baseline, np.sort(kept), np.sort(other)))
        return halves

    def _try(
        self, half: int, cases: Sequence[_Case], asked: Mapping[int | None, Sequence[int]], runner: Runner
    ) -> list[dict[int, Trial | None]]:
        """For each cleaner that is `asked`, by its turn or as None for none: its cases' trials, by place."""
        most = faults_at_once(self._halves[half].bench, sum(map(len, asked.values())), runner.width)
        shares = [(turn, some) for turn, places in asked.items() for some in in_parts(places, most)]
        tasks = [Task(partial(self._trials, half, turn, [cases[at] for at in some])) for turn, some in shares]
        found: dict[int | None, dict[int, Trial | None]] = {turn: {} for turn in asked}
        for (turn, some), trials in zip(shares, runner.run(tasks, list, "Trying cleaners"), strict=True):
            found[turn].update(zip(some, trials, strict=True))
        return list(found.values())

    def _trials(self, half: int, turn: int | None, cases: Sequence[_Case]) -> list[Trial | None]:
        return self._halves[half].trials(cases, None if turn is None else self._recipes[turn])

    def _swap(self, recipe: Recipe) -> Swap:
        scorer, options = self._bench.scorer, self._bench.options
        answers: Predictions = scorer.clean
        for half in self._halves:
            behind = half.behind(recipe)
            if isinstance(behind, Failure):
                outcome = Trial(behind, 0).outcome(options.budget, options)
                return Swap(name=recipe.name, steps=recipe.steps, outcome=outcome, reason=behind.reason)
            answers = answers.replaced(half.rows, behind.bench.scorer.clean)
        draws = Draws.whole(scorer, [scorer.change(answers)])
        (found,) = draws.measurements(draws.strikes, 0)
        return Swap(
            name=recipe.name,
            steps=recipe.steps,
            outcome=Trial(found, 0).outcome(options.budget, options),
            metrics=found.metrics,
            loss=found.loss,
            interval=found.interval,
            coverage=found.coverage,
        )

    def _best(self, trials: Sequence[Trial | None]) -> int | None:
        """A cleaner's turn. `trials` has the model alone, and then behind each cleaner."""

        def harm(trial: Trial | None) -> float:
            if not trial or not isinstance(trial.result, Measurement):
                return math.inf
            answered = trial.outcome(math.inf, self._bench.options) is Outcome.TOLERATED
            return rounded_loss(trial.result.loss) if answered else math.inf

        before, *harms = map(harm, trials)
        helps = min(harms) < (before if math.isinf(before) else before - LEAST_GAIN * abs(before))
        return int(np.argmin(harms)) if helps else None

    def _repair(self, turn: int | None, case: _Case, budget: float, before: Trial, after: Trial) -> Repair:
        without, left = (it.result if isinstance(it.result, Measurement) else None for it in (before, after))
        return Repair(
            cleaner=None if turn is None else self._recipes[turn].name,
            rate=case.rate,
            outcome=after.outcome(budget, self._bench.options),
            loss=left.loss if left else None,
            interval=left.interval if left else None,
            loss_before=without.loss if without else None,
            rows=len(self._halves[_MEASURING].rows),
        )
