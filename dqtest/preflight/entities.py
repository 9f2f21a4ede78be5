"""Decides which rows belong together: by --entity, or by what the data shows."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.table.column import Column
from dqtest.table.dependence import LEAST_ENTITIES, find_entities, find_stretches
from dqtest.table.entities import Entities
from dqtest.table.names import find_column
from dqtest.table.table import Table
from dqtest.words import count

INDEX = "the index"  # where it has no name


def choose_entities(
    table: Table,
    data: pd.DataFrame,
    labels: pd.Series[Any] | None,
    categories: Collection[Hashable],
    options: Options,
    inferences: list[Inference],
) -> Entities | None:
    """`data` has the table's rows as they were read, with every column of the file."""
    if not options.infers_entities:
        return _as_stated(data, options)
    target = None if labels is None else Column(labels.name, labels)
    others = [name for name in data if name not in table.frame and (target is None or name != target.name)]
    found = find_entities(table.columns, untyped_columns(data[others]), target, categories)
    if found is not None:
        says = (
            f"Rows that share {listing(found.by)} belong together, so the {table.rows:,} rows count as "
            f"{len(found):,} independent entities."
        )
        inferences.append(Inference(says, "--entity"))
    return found


def choose_stretches(
    table: Table, labels: pd.Series[Any] | None, options: Options, inferences: list[Inference]
) -> Entities | None:
    """For rows with no entities, which may still follow each other in time."""
    if not options.infers_entities:
        return None
    target = [] if labels is None else [Column(labels.name, labels)]
    found = find_stretches([*target, *table.columns], table.in_time_order)
    if found is not None:
        says = (
            f"Rows that follow each other are alike, so the intervals take them as {len(found)} independent "
            "stretches."
        )
        inferences.append(Inference(says, "--entity"))
    return found


def untyped_columns(data: pd.DataFrame) -> list[Column]:
    """With the levels of an index, and with text as numbers where all of it is."""
    named = [(name, values) for name, values in data.items()]
    for place, name in enumerate(data.index.names):
        if name is not None or (data.index.nlevels == 1 and data.index.has_duplicates):
            named.append((INDEX if name is None else name, data.index.get_level_values(place).to_series()))
    return [Column(name, _as_numbers(values)) for name, values in named]


def _as_numbers(values: pd.Series[Any]) -> pd.Series[Any]:
    if not pd.api.types.is_string_dtype(values.dtype):
        return values
    with suppress(TypeError, ValueError):
        values = values.mask(values == "")
        codes, distinct = pd.factorize(values)
        numbers = np.asarray(distinct, dtype=object).astype(float)
        if len(np.unique(numbers)) == len(numbers):  # long ids lose digits
            return pd.Series(np.append(numbers, np.nan)[codes])
    return values


def _as_stated(data: pd.DataFrame, options: Options) -> Entities | None:
    if options.entity_column is None:
        return None
    name = find_column(data.columns, options.entity_column)
    found = Entities.of(Column(name, _as_numbers(data[name])).codes, (name,))
    if len(found) < LEAST_ENTITIES:
        raise DqtestError(
            f"--entity {name} has {count(len(found), 'distinct value')}, and a confidence interval needs at "
            f"least {LEAST_ENTITIES} entities.",
            "Give data of more entities. For the loss in each of a few groups, use --group.",
        )
    return found if len(found) < len(data) else None
