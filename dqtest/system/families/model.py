"""A model as the rest of dqtest sees it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dqtest.arrays import Array
from dqtest.system.calling import Predict, one_output
from dqtest.table.cells.expected import Expected


@dataclass(kw_only=True)
class Model:
    """Whatever is None or empty is something that the model does not say."""

    predict: Predict
    probabilities: Predict | None = None
    margins: Predict | None = None
    stock: bool = False

    task: str | None = None
    classes: Array | None = None
    gives_probabilities: bool = False  # whether `predict` itself is sure to

    names: list[Hashable] | None = None
    width: int | None = None
    optional: list[Hashable] = field(default_factory=list)  # names that it takes, but can do without
    ignored: list[Hashable] = field(default_factory=list)  # names that it was fitted with, and never reads
    inner_names: list[Hashable] = field(default_factory=list)  # those of a model inside the user's code
    # By name, or by position for a model without names.
    columns: dict[Hashable, Expected] = field(default_factory=dict)
    # The levels of categorical columns, in order, where the model does not say which columns those are.
    unplaced_levels: list[list[Any]] = field(default_factory=list)


def named(names: Any, placeholder: str) -> list[Hashable] | None:
    """The names, unless they are the ones that a library makes up for an array."""
    names = [] if names is None else list(names)
    made_up = names == [placeholder.format(place) for place in range(len(names))]
    return None if made_up else [str(name) for name in names]


def by_column(names: list[Hashable] | None, expected: dict[int, Expected]) -> dict[Hashable, Expected]:
    return {place if names is None else names[place]: each for place, each in expected.items()}


def answering_method(model: Model, threshold: float | None, output_column: Any) -> Predict:
    if threshold is not None and model.probabilities is not None:
        return model.probabilities
    return model.predict if output_column is None else one_output(model.predict, output_column)


def coded_columns(expected: Mapping[Hashable, Expected]) -> list[Hashable]:
    """Those that the model takes as levels, even if they look like numbers or dates."""
    return [name for name, each in expected.items() if each.levels_are_certain or each.is_hashed]
