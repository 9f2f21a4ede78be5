"""What the options say about one scenario: its budget, and whether it gates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dqtest.corruptions.any_column import scattered_gaps
from dqtest.corruptions.catalogue import CATALOGUE, choose_corruptions
from dqtest.corruptions.corruption import Corruption, Fault, Scope
from dqtest.corruptions.mechanisms import ALL_MECHANISMS, WORST_CASE
from dqtest.errors import unknown
from dqtest.option_readers import Exclusion
from dqtest.options import Options
from dqtest.results.records import Gate
from dqtest.table.column import Column
from dqtest.table.table import Table


def with_exact_names(options: Options, table: Table, corruptions: Sequence[Corruption]) -> Options:
    """Spells names as scenarios do. A mistyped one is refused, since its rule would never apply."""
    own = [each.name for each in corruptions if each.users_own]

    def corruption(name: str) -> str:
        if name.partition("=")[0] not in [*CATALOGUE, *own]:
            raise unknown("corruption", name, [*CATALOGUE, *own])
        if "=" not in name:
            return name
        (found,) = choose_corruptions([name])
        return Fault(found, (), found.severities[0]).name

    def exclusion(rule: Exclusion) -> Exclusion:
        if rule.mechanism not in (None, *ALL_MECHANISMS):
            raise unknown("mechanism", rule.mechanism, ALL_MECHANISMS)
        return replace(
            rule,
            column=rule.column and table.column(rule.column).label,
            corruption=rule.corruption and corruption(rule.corruption),
        )

    return replace(
        options,
        column_budgets=tuple((table.column(name).label, share) for name, share in options.column_budgets),
        corruption_budgets=tuple((corruption(name), share) for name, share in options.corruption_budgets),
        exclude=tuple(map(exclusion, options.exclude)),
    )


def budget_of(fault: Fault, options: Options) -> float:
    """A fault in several columns gets the largest of their budgets."""
    by_corruption, by_column = dict(options.corruption_budgets), dict(options.column_budgets)
    usual = by_corruption.get(fault.name, by_corruption.get(fault.corruption.name, options.budget))
    return max((by_column.get(column.label, usual) for column in fault.columns), default=usual)


def is_spared_by_scattered_gaps(column: Column, options: Options) -> bool:
    rules = (each for each in options.exclude if each.column == column.label)
    return any(each.corruption in (None, "missing", scattered_gaps.name) for each in rules)


def why_excluded(fault: Fault, mechanism: str, options: Options) -> str | None:
    for rule in options.exclude:
        if rule.column is not None and fault.corruption.scope is Scope.SCATTERED:
            continue  # scattered gaps spare an excluded column
        if (
            rule.corruption in (None, fault.corruption.name, fault.name)
            and rule.mechanism in (None, mechanism)
            and (rule.column is None or any(rule.column == column.label for column in fault.columns))
        ):
            return rule.reason
    return None


def gate_of(fault: Fault, mechanism: str, rate: float, options: Options) -> Gate | None:
    if fault.reshapes_frame:
        return Gate.OUTAGE
    if mechanism == WORST_CASE and options.gate != "worst_case":
        return None
    if rate <= options.gate_rate and (fault.is_routine or options.corruptions or options.gate != "routine"):
        return Gate.ROUTINE
    return Gate.OUTAGE if rate == 1 and fault.is_routine and fault.corruption.is_gap else None
