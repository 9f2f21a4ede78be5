"""Scores every scenario of each fault."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any

from dqtest.arrays import in_parts
from dqtest.corruptions.corruption import Fault, Scope
from dqtest.corruptions.mechanisms import WHOLE_FRAME, WORST_CASE
from dqtest.engine.bench import Bench
from dqtest.engine.breaking import find_break
from dqtest.engine.choosing import Chosen, choose_paths, faults_at_once
from dqtest.engine.direct import Direct
from dqtest.engine.grading import Grid, firing_rate, grade, stopping_check
from dqtest.engine.paths import Path, Trial
from dqtest.engine.probing import probe
from dqtest.engine.screening import Screening
from dqtest.engine.selections import Everything, Orderings, Scattered, Selection, Series, Worst
from dqtest.engine.spillover import find_spillover
from dqtest.errors import NotApplicable
from dqtest.execution.board import Task
from dqtest.execution.digests import key_from
from dqtest.execution.once import Latest, Once
from dqtest.execution.runner import Runner
from dqtest.metrics.measure import Measurement
from dqtest.results.findings import Break, Examined, Learned
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Scenario
from dqtest.results.rules import budget_of, gate_of, why_excluded
from dqtest.system.failures import Failure
from dqtest.table.column import Column


class _Column:
    """What the faults that start at one column share."""

    def __init__(self, bench: Bench, column: Column) -> None:
        self._bench, self._column = bench, column
        self._orderings: Once[Orderings] = Once()

    def orderings(self, mechanisms: Sequence[str]) -> Orderings:
        return self._orderings.get(None, lambda: Orderings(self._bench, self._column, mechanisms))


def _bundles(bench: Bench, faults: Sequence[Fault], workers: int) -> Iterator[tuple[int, Sequence[int]]]:
    """The places of the faults whose paths are chosen together, each with its group.

    A column's faults are one group, since they share its orderings. Columns with few faults are joined.
    """
    scattered = sum(each.corruption.scope is Scope.SCATTERED for each in faults)  # they come first
    yield from ((place, (place,)) for place in range(scattered))
    if places := range(scattered, len(faults)):
        most = faults_at_once(bench, len(places), workers)
        by_column = [tuple(own) for _, own in groupby(places, lambda place: faults[place].columns[:1])]
        for columns in in_parts(by_column, most * len(by_column) / len(places)):
            group = sum(columns, ())
            yield from ((group[0], each) for each in in_parts(group, most))


class Examiner:
    """Turns an audit's faults, each with its mechanisms, into tasks."""

    def __init__(self, bench: Bench, planned: Sequence[tuple[Fault, Sequence[str]]]) -> None:
        self._bench, self._planned = bench, planned
        self._columns: Latest[_Column] = Latest()
        self._paths: Latest[list[Chosen]] = Latest()

    def run(self, runner: Runner, digest: str | None) -> list[Examined]:
        """`digest` is that of the bench."""
        tasks, faults = [], [fault for fault, _ in self._planned]
        for group, together in _bundles(self._bench, faults, runner.width):
            for place in together:
                fault, mechanisms = self._planned[place]
                labels = [column.label for column in fault.columns]
                key = key_from(digest, about=(fault.corruption, fault.severity, labels, mechanisms))
                work = partial(self.learn, place, together)
                tasks.append(Task(work, key, group, together, partial(self.probe, place)))
        return list(map(Examined.of, faults, runner.run(tasks, Learned, "Injecting faults")))

    def learn(self, place: int, together: Sequence[int]) -> Learned:
        faults = [self._planned[each][0] for each in together]
        paths = self._paths.get(together, lambda: choose_paths(self._bench, faults))
        examination = _Examination(self._bench, *self._planned[place])
        return examination.learn(paths[together.index(place)], self._shared)

    def probe(self, place: int) -> str:
        return probe(self._bench, self._planned[place][0])

    def _shared(self, column: Column) -> _Column:
        return self._columns.get(column, lambda: _Column(self._bench, column))


class _Examination:
    def __init__(self, bench: Bench, fault: Fault, mechanisms: Sequence[str]) -> None:
        self._bench, self._fault, self._mechanisms = bench, fault, mechanisms
        self._group_names = bench.table.group_codes()[0]
        self._grids: list[tuple[Selection, Grid]] = []

    def learn(self, chosen: Chosen, shared: Callable[[Column], _Column]) -> Learned:
        examined = Learned()
        try:
            self._examine(examined, chosen(), shared)
        except NotApplicable as reason:
            names = [WHOLE_FRAME] if self._fault.reshapes_frame else self._mechanisms
            examined.scenarios = [each for name in names for each in self._declined(name, str(reason))]
        return examined

    def _examine(self, examined: Learned, path: Path, shared: Callable[[Column], _Column]) -> None:
        fault, bench = self._fault, self._bench
        if fault.reshapes_frame:
            examined.breaks = self._score(examined, path, Everything(bench.table.rows))
            self._screen(examined, path)
            return
        scattered = fault.corruption.scope is Scope.SCATTERED
        drawn = [name for name in self._mechanisms if name != WORST_CASE]
        selection = (
            Scattered(bench, fault.columns, drawn) if scattered else shared(fault.columns[0]).orderings(drawn)
        )
        examined.breaks = self._score(examined, path, selection)
        self._add_worst_case(examined, path)
        self._blame_cast(examined, path)
        # Masking has shown that the rows are independent, and a crash leaves nothing to compare.
        was_scored = any(scenario.metrics for scenario in examined.scenarios)
        if isinstance(path, Direct) and was_scored and bench.repeats and not scattered:
            examined.spillover = find_spillover(bench, fault, path.edits[0])
        self._screen(examined, path)

    def _score(
        self, examined: Learned, path: Path, selection: Selection, listed: bool = True
    ) -> Break | None:
        rates = self._rates
        counts = self._bench.counts(rates)
        trials = iter(path.trials(selection, counts) if selection.series else [])
        grid = [self._scenarios(path, series, counts, trials) for series in selection.series]
        if listed:
            self._grids.append((selection, grid))
            examined.scenarios += [each for row in grid for each in row]
            for name, reason in selection.declined.items():
                examined.scenarios += self._declined(name, reason)
        return find_break(path, selection, grid)

    def _add_worst_case(self, examined: Learned, path: Path) -> None:
        """The finding gets its worst case even when that mechanism's scenarios are not asked for."""
        listed = WORST_CASE in self._mechanisms
        scattered = self._fault.corruption.scope is Scope.SCATTERED
        if not scattered and (vectors := path.vectors()):
            worst = self._score(examined, path, Worst(self._bench, vectors), listed)
            # Where the search is not exact, a mechanism can be the worst found.
            examined.worst_case = min((each.rate for each in (worst, examined.breaks) if each), default=None)
        elif listed:
            why = "each column has rows of its own" if scattered else "the system fails with every row struck"
            examined.scenarios += self._declined(WORST_CASE, why)

    def _blame_cast(self, examined: Learned, path: Path) -> None:
        harmful = [each for each in examined.scenarios if each.outcome.is_harmful]
        if not harmful or not any(edit.changes_dtype for edit in path.edits[0]):
            return
        outcome, examined.cast_loss = Outcome.TOLERATED, 0.0  # masking holds only if the cast is harmless
        if isinstance(path, Direct):
            cast = path.cast_alone()
            outcome = cast.outcome(path.budget, self._bench.options)
            examined.cast_loss = None if isinstance(cast.result, Failure) else cast.result.loss
        for scenario in harmful:
            scenario.cause = "cast" if outcome is scenario.outcome else "values"

    def _screen(self, examined: Learned, path: Path) -> None:
        bench, (selection, grid), breaks = self._bench, self._grids[0], examined.breaks
        if bench.basic_screen and breaks:
            screening = Screening(bench.basic_screen, path.fault, path.edits)
            examined.basic_schema = stopping_check(screening, selection, grid)
        if bench.screen is None:
            return
        screening = Screening(bench.screen, path.fault, path.edits)
        for each in self._grids:
            grade(screening, *each, thorough=bench.screen.literal)
        examined.not_evaluated = sorted(screening.broken) if examined.let_through else []
        if breaks and not path.fault.reshapes_frame:
            series = [each.mechanism for each in selection.series].index(breaks.scenario.mechanism)
            examined.fires_at = firing_rate(screening, selection, grid, series, bench.table.rows)
        elif grid:
            examined.fires_at = next((each.rate for each in grid[0] if each.rejected_by), None)

    @cached_property
    def _rates(self) -> list[float]:
        return [1.0] if self._fault.reshapes_frame else self._bench.options.scored_rates

    def _declined(self, mechanism: str, reason: str) -> list[Scenario]:
        budget = budget_of(self._fault, self._bench.options)
        return [
            self._scenario(mechanism, rate, outcome=Outcome.NOT_APPLICABLE, budget=budget, reason=reason)
            for rate in self._rates
        ]

    def _scenarios(
        self, path: Path, series: Series, counts: Sequence[int], trials: Iterator[Trial]
    ) -> list[Scenario]:
        options, mechanism = self._bench.options, series.mechanism
        excluded = why_excluded(path.fault, mechanism, options)
        return [
            self._scenario(
                mechanism,
                rate,
                driver=series.driver,
                outcome=trial.outcome(path.budget, options),
                budget=path.budget,
                excluded=excluded,
                gate=None if excluded else gate_of(path.fault, mechanism, rate, options),
                rows_struck=count,
                cells_changed=float(trial.cells_changed),
                refused=float(trial.refused),
                engine=path.name,
                **self._result(trial.result),
            )
            for rate, count, trial in zip(self._rates, counts, trials, strict=False)
        ]

    def _result(self, result: Measurement | Failure) -> dict[str, Any]:
        if isinstance(result, Failure):
            given = int(self._bench.scorer.clean.kept.sum())
            coverage = None if result.returned is None else result.returned / given
            return {"reason": result.reason, "coverage": coverage}
        return {
            "metrics": result.metrics,
            "loss": result.loss,
            "interval": result.interval,
            "uncertainty": result.uncertainty,
            "flip_rate": result.flip_rate,
            "coverage": result.coverage,
            "flagged_shift": result.flagged_shift,
            "groups": dict(zip(self._group_names, result.group_losses, strict=False)),
        }

    def _scenario(self, mechanism: str, rate: float, **found: Any) -> Scenario:
        fault = self._fault
        return Scenario(
            id=f"{fault.id}|{mechanism}|{rate:.12g}",
            columns=[column.label for column in fault.columns],
            corruption=fault.corruption.name,
            severity=fault.severity_text,
            mechanism=mechanism,
            rate=rate,
            **found,
        )
