"""Lists the faults of an audit, each with its mechanisms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from dqtest.arrays import generator, rows_at
from dqtest.corruptions.corruption import Corruption, Fault, Scope
from dqtest.corruptions.mechanisms import ALL_MECHANISMS, WORST_CASE
from dqtest.engine.bench import Bench
from dqtest.errors import DqtestError, unknown
from dqtest.results.rules import is_spared_by_scattered_gaps
from dqtest.table.column import Column, Kind

MAX_SCENARIOS = 2_000_000
MAX_ROW_DRAWS = 100_000_000
_RANKING_ROWS = 2000


def choose_mechanisms(wanted: Sequence[str]) -> Sequence[str]:
    for name in wanted:
        if name not in ALL_MECHANISMS:
            raise unknown("mechanism", name, ALL_MECHANISMS)
    # The worst case does not gate by default, so it cannot stand alone.
    return ("mcar", WORST_CASE) if tuple(wanted) == (WORST_CASE,) else wanted or ALL_MECHANISMS


def chosen_columns(bench: Bench) -> list[Column]:
    named = [bench.table.column(name) for name in bench.options.columns]
    return [column for column in bench.table.columns if column in named or not named]


def plan(
    bench: Bench, corruptions: Sequence[Corruption], mechanisms: Sequence[str]
) -> list[tuple[Fault, Sequence[str]]]:
    """Scattered gaps come first because they take longest; then the faults of each column."""
    options, columns = bench.options, chosen_columns(bench)
    # Each draw of scattered gaps is a call to the model, so they keep to one mechanism unless more are named.
    scattered = mechanisms if options.mechanisms else ["mcar"]
    by_first_column: dict[Column | None, list[Fault]] = {column: [] for column in [*columns, None]}
    for corruption in corruptions:
        for aim in _aims(corruption, columns, named=bool(options.corruptions)):
            by_first_column[aim[0] if aim else None] += [
                Fault(corruption, aim, s) for s in corruption.severities
            ]
    _require_a_feasible_grid(sum(map(len, by_first_column.values())), mechanisms, bench)
    first = [
        (fault, scattered)
        for corruption in corruptions
        if corruption.scope is Scope.SCATTERED
        for fault in _scattered(bench, corruption, columns)
    ]
    return [*first, *((fault, mechanisms) for faults in by_first_column.values() for fault in faults)]


def _require_a_feasible_grid(faults: int, mechanisms: Sequence[str], bench: Bench) -> None:
    scenarios = faults * len(mechanisms) * len(bench.options.scored_rates)
    if scenarios > MAX_SCENARIOS:
        raise DqtestError(
            f"This audit has about {scenarios:,} scenarios, and the limit is {MAX_SCENARIOS:,}.",
            "Choose fewer --columns, --corruptions, --mechanisms or --rates.",
        )
    if bench.table.rows * bench.options.repeats > MAX_ROW_DRAWS:
        raise DqtestError(
            f"The rows times the repeats are over the limit of {MAX_ROW_DRAWS:,}.",
            "Lower --repeats or --max-rows: with many rows, few repeats are needed.",
        )


def _aims(corruption: Corruption, columns: Sequence[Column], named: bool) -> Sequence[tuple[Column, ...]]:
    if corruption.scope is Scope.SCATTERED:
        return []
    if corruption.scope is Scope.FRAME:
        return [()]
    if corruption.scope is Scope.PAIR:
        kinds = [kind for kind in Kind if kind in corruption.kinds]
        return [pair for kind in kinds for pair in pairwise(each for each in columns if each.kind is kind)]
    # A corruption that the user named is tried on every column, so the report says where it does not fit.
    return [(column,) for column in columns if named or corruption.kind_of(column) in corruption.kinds]


def _scattered(bench: Bench, corruption: Corruption, columns: Sequence[Column]) -> Iterator[Fault]:
    columns = [each for each in columns if not is_spared_by_scattered_gaps(each, bench.options)]
    # Of the shares that come to the same columns, keep the largest. One column alone is just `missing`.
    shares = {
        rows_at(share, len(columns)): share
        for share in sorted(map(float, filter(None, corruption.severities)))
    }
    shares.pop(1, None)
    ranked = columns
    if min(shares, default=len(columns)) < len(columns):
        rows = np.sort(generator("ranking").permutation(bench.table.rows)[:_RANKING_ROWS])
        reliance = [each.mean() for each in bench.reliance(columns, rows)]
        ranked = [columns[at] for at in np.argsort(np.negative(reliance), kind="stable")]
    for size, share in sorted(shares.items(), reverse=True):
        yield Fault(corruption, tuple(ranked[:size]), share)
