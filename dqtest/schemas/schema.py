"""What the engine asks of a schema, whatever its library."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from dqtest.arrays import Array


@dataclass
class Validation:
    failed: list[str] = field(default_factory=list)  # the names of the checks that reject the frame
    broken: dict[str, str] = field(default_factory=dict)  # those that could not be evaluated, and why


@dataclass
class Weights:
    """For each check that looks at one value at a time, a number for each value.

    The check rejects a column when its values' numbers add up to more than zero. So one call to the
    library settles every mix of those values.
    """

    of_check: dict[str, Array] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)


Validate = Callable[[pd.DataFrame], Validation]


class Schema(Protocol):
    library: str
    size: int  # how many checks it has
    columns: list[Hashable]  # those that it names

    def validate(self, frame: pd.DataFrame) -> Validation:
        """With every check."""

    def weigh(self, name: Hashable, values: pd.Series[Any]) -> Weights:
        """With the column's checks that look at one value at a time."""

    def across_rows(self, names: Collection[Hashable]) -> Validate | None:
        """The other checks that a change of values in these columns can upset, if there are any."""
