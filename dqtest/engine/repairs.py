"""Which cleaner in front of the fixed model repairs a finding best, and how much loss it leaves.

One half of the rows chooses the cleaner, and the other measures it. Without --train, each half's
cleaners are fitted on the clean rows of the other.
"""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dqtest.arrays import Array, generator
from dqtest.corruptions.corruption import Fault, Scope
from dqtest.corruptions.mechanisms import WORST_CASE, Mechanisms
from dqtest.engine.bench import Bench
from dqtest.engine.choosing import choose_paths, faults_at_once
from dqtest.engine.paths import Path, Trial
from dqtest.engine.probes import Prober
from dqtest.engine.selections import Everything, Orderings, Scattered, Selection
from dqtest.errors import DqtestError, NotApplicable
from dqtest.execution.board import Task
from dqtest.execution.once import Once
from dqtest.execution.runner import Runner
from dqtest.metrics.measure import Draws, Measurement
from dqtest.metrics.predictions import Predictions
from dqtest.preflight.baseline import Baseline
from dqtest.results.findings import Examined
from dqtest.results.outcomes import Outcome
from dqtest.results.records import LEAST_GAIN, Finding, Repair, Scenario, Swap
from dqtest.system.cleaners import Front, Recipe, as_in_production
from dqtest.system.failures import Failure
from dqtest.table.table import MIN_ROWS

CHEAP_CLEANERS = ("median", "mean", "mode", "dummy", "mice")
# Unless cleaners are named: the rows that choose, that measure, and that cleaners are fitted on.
_MOST_ROWS, _MOST_FITTING_ROWS = (1000, 5000), 10_000


@dataclass(frozen=True)
class _Behind:
    """One half of the rows, with the model behind one cleaner."""

    bench: Bench
    coverage: float  # of the clean rows


class _Case(NamedTuple):
    """The scenario in which a finding's cleaners are tried."""

    fault: Fault
    mechanism: str
    rate: float


def _trial(path: Path, case: _Case, coverage: float) -> Trial | None:
    bench, fault = path.bench, path.fault
    selection: Selection = Everything(bench.table.rows)
    if fault.corruption.scope is Scope.SCATTERED:
        selection = Scattered(bench, fault.columns, [case.mechanism])
    elif not fault.reshapes_frame:
        selection = Orderings(bench, fault.columns[0], [case.mechanism])
    if not selection.series:
        return None
    try:
        (trial,) = path.trials(selection, bench.counts([case.rate]))
    except NotApplicable:
        return None
    if isinstance(trial.result, Failure):
        return trial
    return replace(trial, result=replace(trial.result, coverage=(trial.result.coverage or 0) * coverage))


class _Half:
    def __init__(self, bench: Bench, baseline: Baseline, rows: Array, others: Array) -> None:
        self.rows, self._others, self._baseline, self._whole = rows, others, baseline, bench.scorer
        table = bench.table.part(rows)
        scorer = bench.scorer.on(rows, bench.scorer.clean[rows], table.blocks)
        self.bench = Bench(bench.system, table, scorer, bench.options, Mechanisms(table))
        self._behind: Once[_Behind | Failure] = Once()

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
            replace(fault, columns=tuple(bench.table.column(each.name) for each in fault.columns))
            for fault, _, _ in cases
        ]
        paths = choose_paths(bench, faults, partial(Prober, bench))
        return [
            None if isinstance(path, NotApplicable) else _trial(path, case, behind.coverage)
            for path, case in zip(paths, cases, strict=True)
        ]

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
    def __init__(self, bench: Bench, baseline: Baseline, recipes: Sequence[Recipe]) -> None:
        self._bench, self._baseline, self._recipes = bench, baseline, recipes
        self._halves: list[_Half] = []

    def swaps(self) -> list[Swap]:
        """What each cleaner does to the data as given."""
        if not self._divide():
            raise DqtestError(f"--cleaners needs at least {2 * MIN_ROWS} rows.", "Give more.")
        return [self._swap(each) for each in self._recipes]

    def add_repairs(self, findings: Sequence[Finding], examined: Sequence[Examined], runner: Runner) -> None:
        wanted = {
            each.scenario: each
            for each in findings
            if each.outcome.is_harmful and (self._bench.options.cleaners or each.corruption == "missing")
        }
        shown = [(each, it) for each in examined for it in each.scenarios if it.id in wanted]
        if not shown or not self._divide():
            return
        cases = [self._case(*each) for each in shown]
        (choosing, measuring), everywhere = self._halves, range(len(cases))
        tried = _try(choosing, cases, [(each, everywhere) for each in [None, *self._recipes]], runner)
        best = {at: self._best(row) for at in everywhere if all(row := [each[at] for each in tried])}
        asked = [(each, [at for at in best if best[at] is each]) for each in self._recipes]
        without, *behind = _try(measuring, cases, [(None, list(best)), *asked], runner)
        left = ChainMap(*behind, without)
        for at, recipe in best.items():
            if (before := without[at]) and (after := left[at]):
                scenario = shown[at][1]
                wanted[scenario.id].repair = self._repair(recipe, cases[at], scenario.budget, before, after)

    def _case(self, about: Examined, scenario: Scenario) -> _Case:
        if scenario.mechanism == WORST_CASE:
            scenario = next(iter(about.let_through), about.scenarios[0])
        # A crash shows at the lowest rate, where any cleaner would look perfect.
        return _Case(about.fault, scenario.mechanism, max(scenario.rate, self._bench.options.gate_rate))

    def _divide(self) -> bool:
        bench = self._bench
        if not self._halves and bench.table.rows >= 2 * MIN_ROWS:
            parts = np.array_split(generator(bench.options.seed, "halves").permutation(bench.table.rows), 2)
            self._halves = [
                _Half(
                    bench,
                    self._baseline,
                    np.sort(own[: None if bench.options.cleaners else most]),
                    np.sort(other),
                )
                for own, other, most in zip(parts, parts[::-1], _MOST_ROWS, strict=True)
            ]
        return bool(self._halves)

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

    def _best(self, trials: Sequence[Trial | None]) -> Recipe | None:
        """`trials` has the model alone, and then behind each cleaner."""

        def harm(trial: Trial | None) -> float:
            if not trial or not isinstance(trial.result, Measurement):
                return math.inf
            answered = trial.outcome(math.inf, self._bench.options) is Outcome.TOLERATED
            return round(trial.result.loss or 0, 9) if answered else math.inf

        before, *harms = map(harm, trials)
        helps = min(harms) < (before if math.isinf(before) else before - LEAST_GAIN * abs(before))
        return self._recipes[int(np.argmin(harms))] if helps else None

    def _repair(self, best: Recipe | None, case: _Case, budget: float, before: Trial, after: Trial) -> Repair:
        without, left = (it.result if isinstance(it.result, Measurement) else None for it in (before, after))
        return Repair(
            cleaner=best.name if best else None,
            rate=case.rate,
            outcome=after.outcome(budget, self._bench.options),
            loss=left.loss if left else None,
            interval=left.interval if left else None,
            loss_before=without.loss if without else None,
            rows=len(self._halves[1].rows),
        )


def _try(
    half: _Half, cases: Sequence[_Case], asked: Sequence[tuple[Recipe | None, Sequence[int]]], runner: Runner
) -> list[dict[int, Trial | None]]:
    """For each cleaner that is `asked`, the trials of its cases, by their place."""
    most = faults_at_once(half.bench)
    shares = [
        (turn, places[first : first + most])
        for turn, (_, places) in enumerate(asked)
        for first in range(0, len(places), most)
    ]
    tasks = [Task(partial(half.trials, [cases[at] for at in some], asked[turn][0])) for turn, some in shares]
    found: list[dict[int, Trial | None]] = [{} for _ in asked]
    for (turn, some), trials in zip(shares, runner.run(tasks, list, "Trying cleaners"), strict=True):
        found[turn].update(zip(some, trials, strict=True))
    return found
