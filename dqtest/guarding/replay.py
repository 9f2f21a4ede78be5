"""Strikes some of an audit's rows with its faults again, without the model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dqtest.arrays import Array
from dqtest.corruptions.corruption import Fault, Scope
from dqtest.corruptions.mechanisms import WORST_CASE, Mechanisms
from dqtest.engine.bench import Bench
from dqtest.engine.selections import Orderings, Scattered, Selection
from dqtest.errors import NotApplicable
from dqtest.results.records import Scenario
from dqtest.table.edits import Edit

Wanted = tuple[Fault, Sequence[Scenario]]


@dataclass(frozen=True)
class Replayed:
    fault: Fault
    edits: list[Edit]
    selection: Selection
    scenarios: list[tuple[Scenario, int, int]]  # each with its series, and the count of rows struck


class Replay:
    def __init__(self, bench: Bench, rows: Array, seed: int, repeats: int) -> None:
        options, self.table = replace(bench.options, seed=seed, repeats=repeats), bench.table.part(rows, seed)
        self._bench = replace(bench, table=self.table, options=options, mechanisms=Mechanisms(self.table))
        self._columns = {each.name: each for each in self.table.columns}

    def of(self, wanted: Iterable[Wanted]) -> Iterator[Replayed]:
        """Leaves out whatever does not apply to these rows."""
        bench, ordered_by = self._bench, None
        first: Hashable = None
        for original, scenarios in wanted:
            fault = replace(original, columns=tuple(self._columns[each.name] for each in original.columns))
            selection: Selection
            if fault.corruption.scope is Scope.SCATTERED:
                selection = Scattered(
                    bench, fault.columns, list(dict.fromkeys(it.mechanism for it in scenarios))
                )
            else:
                if ordered_by is None or first != fault.columns[0].name:
                    names = [it for it in bench.options.mechanisms or Mechanisms.NAMES if it != WORST_CASE]
                    first, ordered_by = (
                        fault.columns[0].name,
                        Orderings(bench, fault.columns[0], names or ["mcar"]),
                    )
                selection = ordered_by
            series = {each.mechanism: place for place, each in enumerate(selection.series)}
            found = [
                (it, series[it.mechanism], *bench.counts([it.rate]))
                for it in scenarios
                if it.mechanism in series
            ]
            with suppress(NotApplicable):
                yield Replayed(fault, fault.edits(bench.options.seed, 1)[0], selection, found)  # type: ignore[arg-type]
