"""A model as the rest of dqtest sees it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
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
    output_classes: list[Array] = field(default_factory=list)  # of each output, if it predicts several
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


def with_one_output(model: Model, wanted: Any) -> Model:
    """The model of one of its outputs: in predictions, probabilities and margins alike."""
    if wanted is None:
        return model
    classes = model.classes
    if classes is not None and len(classes) > 2 and classes.tolist() == list(range(len(classes))):
        classes = None  # those of a multilabel classifier number its outputs
    classes = {str(place): own for place, own in enumerate(model.output_classes)}.get(str(wanted), classes)
    return replace(
        model,
        predict=one_output(model.predict, wanted),
        probabilities=model.probabilities and one_output(model.probabilities, wanted),
        margins=model.margins and one_output(model.margins, wanted),
        classes=classes,
    )


def answering_method(model: Model, threshold: float | None) -> Predict:
    return model.predict if threshold is None or model.probabilities is None else model.probabilities


def coded_columns(expected: Mapping[Hashable, Expected]) -> list[Hashable]:
    """Those that the model takes as levels, even if they look like numbers or dates."""
    return [name for name, each in expected.items() if each.levels_are_certain or each.is_hashed]
