"""Corruptions of numbers."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from pandas.api.types import is_integer_dtype

from dqtest.arrays import Array
from dqtest.corruptions.corruption import corruption
from dqtest.errors import NotApplicable
from dqtest.table.column import Column, Kind, Mapped

of_numbers = partial(corruption, kinds={Kind.NUMBER})
CHECK_RANGE = "Check the column's range before the model."
WATCH_DRIFT = "Each value looks valid, so watch the column's distribution for drift."


@of_numbers(
    what="Sentinels of {severity} in {columns}",
    incident="an upstream system writes a magic number for 'unknown'",
    next_step="Turn the sentinel into NaN, or check the column's range.",
    severities=(-1, -999),
    accepts=lambda _: True,
)
def sentinel(column: Column, value: float, *_: object) -> Array:
    return np.full(len(column), float(value))


@of_numbers(
    what="Zeros in place of values in {columns}",
    incident="a fillna(0) upstream, or a field's default",
    next_step="Keep gaps as NaN upstream, and alert on the share of zeros.",
)
def zero(column: Column, *_: object) -> Array:
    return np.zeros(len(column))


@of_numbers(
    what="Gaps in place of zeros in {columns}",
    incident="a sparse format or a protobuf message leaves zeros out",
    next_step="If a gap means zero in this column, fill it with zero.",
)
def zero_to_missing(column: Column, *_: object) -> pd.Series[Any]:
    return column.values.where(column.numbers != 0)


@of_numbers(
    what="Values of {columns} multiplied by {severity}",
    incident="cents arrive for euros, or a fraction for a percentage",
    next_step=CHECK_RANGE,
    severities=(100, 0.01),
    accepts=lambda factor: factor > 0,
)
def unit_scale(column: Column, factor: float, *_: object) -> Array:
    return column.numbers * factor


@of_numbers(
    what="Flipped signs in {columns}",
    incident="debits and credits change convention, or a difference is taken backwards",
    next_step=CHECK_RANGE,
)
def sign_flip(column: Column, *_: object) -> Array:
    return 0.0 - column.numbers


@of_numbers(
    what="Noisy values in {columns} ({severity} SD)",
    incident="a measurement gets less precise",
    next_step=WATCH_DRIFT,
    severities=(0.5,),
    accepts=lambda deviations: deviations > 0,
    random=True,
    in_deviations=True,
)
def noise(column: Column, deviations: float, rng: Generator) -> Array:
    return _moved(column, deviations * rng.standard_normal(len(column)))


@of_numbers(
    what="Shifted values in {columns} (by {severity} SD)",
    incident="a sensor is recalibrated, or a definition changes",
    next_step=WATCH_DRIFT,
    severities=(1,),
    accepts=lambda _: True,
    in_deviations=True,
)
def shift(column: Column, deviations: float, *_: object) -> Array:
    return _moved(column, deviations)


@of_numbers(
    what="Outliers in {columns} ({severity} SD out)",
    incident="a glitch, or a slip of the finger",
    next_step="Clip the column to its training range, or refuse values outside it.",
    severities=(10,),
    accepts=lambda deviations: deviations > 0,
    random=True,
    in_deviations=True,
)
def outliers(column: Column, deviations: float, rng: Generator) -> Array:
    return _moved(column, deviations * rng.choice([-1.0, 1.0], len(column)))


@of_numbers(
    what="Values of {columns} rounded to {severity} digits",
    incident="an export or a narrower type drops precision",
    next_step="Keep full precision upstream, or train on rounded values.",
    severities=(2,),
    accepts=lambda digits: digits in range(1, 16),
)
def rounding(column: Column, digits: float, *_: object) -> Array:
    rounded = [float(f"{level:.{int(digits)}g}") for level in column.levels.tolist()]
    return column.per_row(np.array(rounded), gap=np.nan)


@of_numbers(
    what="Numbers arriving as text in {columns}",
    incident="a JSON field is quoted, or a reader stops inferring types",
    next_step="Convert the column with pd.to_numeric before the model.",
)
def numbers_as_text(column: Column, *_: object) -> Mapped:
    return column.map_levels(str)


def _moved(column: Column, deviations: Array | float) -> Array:
    if not column.deviation:
        raise NotApplicable("the column does not vary")
    distance = deviations * column.deviation
    # Whole numbers stay whole, or the fault would be a change of type as well.
    return column.numbers + (np.round(distance) if is_integer_dtype(column.values) else distance)
