"""A scenario's id: `columns|fault|mechanism|rate`. Only the columns can hold a `|` themselves."""

from __future__ import annotations

from typing import NamedTuple


class Id(NamedTuple):
    """Snapshots and proofs keep a scenario by its id alone.

    >>> found = Id.read("a|b|sentinel=-1|mar|0.05")
    >>> found.columns, found.of_fault, found.of_series, found.rate
    ('a|b', 'a|b|sentinel=-1', 'a|b|sentinel=-1|mar', 0.05)
    """

    columns: str
    fault: str
    mechanism: str
    rate: float

    @classmethod
    def read(cls, text: str) -> Id:
        """Raises ValueError for anything else."""
        columns, fault, mechanism, rate = text.rsplit("|", 3)
        return cls(columns, fault, mechanism, float(rate))

    @property
    def of_fault(self) -> str:
        return f"{self.columns}|{self.fault}"

    @property
    def of_series(self) -> str:
        return f"{self.of_fault}|{self.mechanism}"
