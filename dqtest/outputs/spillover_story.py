"""What a reader is told when one row's values change the predictions for other rows."""

from __future__ import annotations

from dqtest.errors import listing
from dqtest.outputs.parts import Entry, Section, first_of
from dqtest.results.records import Audit, Spillover
from dqtest.words import count, percent

TITLE = "One row can change the predictions for others"
MOST_COLUMNS = 3
_ADVICE = (
    "Unless that is intended, as with a lag feature, take statistics such as a mean or a maximum from the "
    "training data and not from the batch, and fix each column's dtype before the model."
)


def section(audit: Audit, most: int = MOST_COLUMNS) -> Section:
    """Each column with the fault that shows it best."""
    by_column: dict[tuple[str, ...], Spillover] = {}
    for spillover in audit.spillover:
        if not any((name,) in by_column for name in spillover.columns):
            by_column.setdefault(tuple(spillover.columns), spillover)
    shown = list(by_column.values())[:most]
    entries = [
        Entry(
            [percent(found.rows_moved / audit.rows), _in_words(found)],
            _ADVICE if found is shown[-1] else None,
        )
        for found in shown
    ]
    if audit.row_independent is False and not entries:
        entries = [
            Entry(["-", "A clean row's prediction depends on which other rows are in its batch."], _ADVICE)
        ]
    remark = f"{first_of(most, len(by_column))}with the share of the clean rows whose prediction changes"
    return Section(TITLE, remark, ["Rows", "Finding"], entries)


def _in_words(found: Spillover) -> str:
    if not found.rows_moved:
        return (
            f"A row with a fault in {listing(found.columns)} ({found.fault}) gets a prediction that "
            "depends on the rest of its batch. Clean rows keep theirs."
        )
    return (
        f"Corrupting {listing(found.columns)} in {count(found.rows_corrupted, 'row')} ({found.fault}) "
        f"changes the predictions for {count(found.rows_moved, 'other row')}."
    )
