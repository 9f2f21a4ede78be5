"""Which cleaner in front of the fixed model repairs a finding best, and how much loss it leaves.

One half of the rows chooses the cleaner, and the other measures it. Without --train, each half's
cleaners are fitted on the clean rows of the other.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dqtest.arrays import Array, generator
from dqtest.corruptions.corruption import Fault, Scope
from dqtest.corruptions.mechanisms import WORST_CASE, Mechanisms
from dqtest.engine.bench import Bench
from dqtest.engine.direct import Direct
from dqtest.engine.examine import choose_path
from dqtest.engine.paths import Trial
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

    def trials(
        self, fault: Fault, mechanism: str, rate: float, recipes: Sequence[Recipe | None]
    ) -> list[Trial]:
        fault = replace(fault, columns=tuple(self.bench.table.column(each.name) for each in fault.columns))
        selection: Selection = Everything(len(self.rows))
        if fault.corruption.scope is Scope.SCATTERED:
            selection = Scattered(self.bench, fault.columns, [mechanism])
        elif not fault.reshapes_frame:
            selection = Orderings(self.bench, fault.columns[0], [mechanism])
        if not selection.series:
            raise NotApplicable(mechanism)
        return [self._trial(self.behind(each), fault, selection, rate) for each in recipes]

    def _trial(self, behind: _Behind | Failure, fault: Fault, selection: Selection, rate: float) -> Trial:
        if isinstance(behind, Failure):
            return Trial(behind, 0)
        bench = behind.bench
        path = (
            Direct(bench, fault, [[]])
            if fault.reshapes_frame
            else choose_path(bench, fault, Prober(bench, fault.columns[0]))
        )
        (trial,) = path.trials(selection, bench.counts([rate]))
        if isinstance(trial.result, Failure):
            return trial
        return replace(
            trial, result=replace(trial.result, coverage=(trial.result.coverage or 0) * behind.coverage)
        )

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
        tasks = [(wanted[it.id], each, it) for each in examined for it in each.scenarios if it.id in wanted]
        if not tasks or not self._divide():
            return
        work = [Task(partial(self._repair_of, about, scenario)) for _, about, scenario in tasks]
        for (finding, *_), repair in zip(
            tasks, runner.run(work, Repair | None, "Trying cleaners"), strict=True
        ):
            finding.repair = repair

    def _repair_of(self, about: Examined, scenario: Scenario) -> Repair | None:
        if scenario.mechanism == WORST_CASE:
            scenario = next(iter(about.let_through), about.scenarios[0])
        try:
            return self._repair(about.fault, scenario)
        except NotApplicable:  # as when the only cells that it changes are in the other half
            return None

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

    def _repair(self, fault: Fault, scenario: Scenario) -> Repair:
        (choosing, measuring), options = self._halves, self._bench.options
        # A crash shows at the lowest rate, where any cleaner would look perfect.
        at = fault, scenario.mechanism, max(scenario.rate, options.gate_rate)

        def harm(trial: Trial) -> float:
            answered = trial.outcome(math.inf, options) is Outcome.TOLERATED
            return (
                round(trial.result.loss or 0, 9)
                if answered and isinstance(trial.result, Measurement)
                else math.inf
            )

        before, *harms = map(harm, choosing.trials(*at, [None, *self._recipes]))
        helps = min(harms) < (before if math.isinf(before) else before - LEAST_GAIN * abs(before))
        best = self._recipes[int(np.argmin(harms))] if helps else None
        trials = measuring.trials(*at, [None, best][: 1 + helps])
        without, left = (
            it.result if isinstance(it.result, Measurement) else None for it in (trials[0], trials[-1])
        )
        return Repair(
            cleaner=best.name if best else None,
            rate=at[2],
            outcome=trials[-1].outcome(scenario.budget, options),
            loss=left.loss if left else None,
            interval=left.interval if left else None,
            loss_before=without.loss if without else None,
            rows=len(measuring.rows),
        )
