"""A pandera schema."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Mapping
from copy import deepcopy
from difflib import get_close_matches
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaError, SchemaErrorReason, SchemaErrors

from dqtest.errors import DqtestError, unknown
from dqtest.privacy import error_text
from dqtest.schemas.schema import Validate, Validation, Weights

_BY_VALUE = re.compile(
    r"(not_)?equal_to|(greater|less)_than(_or_equal_to)?|in_range|isin|notin"
    r"|str_(matches|contains|startswith|endswith|length)"
)


class PanderaSchema:
    library = "pandera"

    def __init__(self, schema: pa.DataFrameSchema) -> None:
        schema = self._schema = deepcopy(schema)
        parts = list(schema.columns.values())
        for place, check in (pair for each in [schema, *parts] for pair in enumerate(each.checks or ())):
            check.name = _given_name(check) or f"check {place + 1}"
            check.n_failure_cases = None if _is_by_value(check) else 1
        if any(each.drop_invalid_rows for each in [schema, *parts]):
            raise DqtestError(
                "The schema drops invalid rows, so it is a cleaner and rejects nothing.",
                "Call it inside the model's function, or turn drop_invalid_rows off.",
            )
        self.columns: list[Hashable] = [key for key, each in schema.columns.items() if not each.regex]
        self.size = len(schema.checks or ()) + sum(
            len(each.checks) + bool(each.dtype) + (not each.nullable) + bool(each.unique) for each in parts
        )
        self._is_indivisible = bool(schema.parsers or schema.dtype)

    def validate(self, frame: pd.DataFrame) -> Validation:
        return _validation(self._schema, frame)

    def weigh(self, name: Hashable, values: pd.Series[Any]) -> Weights:
        columns = {
            key: _with(column, checks=list(filter(_is_by_value, column.checks)), unique=False)
            for key, column in self._schema.columns.items()
            if _matches(key, column, [name]) and not (column.parsers or self._is_indivisible)
        }
        weights = Weights()
        schema = pa.DataFrameSchema(columns, coerce=self._schema.coerce)
        for error in _errors(schema, pd.DataFrame({name: values})) if columns else ():
            if error.reason_code is SchemaErrorReason.CHECK_ERROR:
                weights.broken[_name(error)] = _why(error)
                continue
            weight = weights.of_check.setdefault(_name(error), np.zeros(len(values)))
            cases = error.failure_cases
            of_the_dtype = error.reason_code is SchemaErrorReason.WRONG_DATATYPE and values.dtype != object
            if isinstance(cases, pd.DataFrame) and not of_the_dtype:
                weight[cases["index"].dropna().to_numpy(dtype=int)] = 1
            else:  # a wrong dtype is not any one value's
                weight[:] = 1
        return weights

    def across_rows(self, names: Collection[Hashable]) -> Validate | None:
        whole = self._schema
        if self._is_indivisible or any(each.groupby for it in whole.columns.values() for each in it.checks):
            return self.validate
        sees_all, columns, plain = bool(whole.checks or whole.unique), {}, not whole.unique
        for key, column in whole.columns.items():
            own = _matches(key, column, names)
            checks = [each for each in column.checks if own and (column.parsers or not _is_by_value(each))]
            prepares = bool(column.parsers or whole.coerce or column.coerce or column.default is not None)
            if checks or (own and (column.unique or column.parsers)) or (sees_all and prepares):
                columns[key] = _with(column, checks=checks)
                plain = plain and not (prepares or column.unique or column.regex)
        if not (columns or sees_all):
            return None
        if plain:
            calls = [(key, check) for key, column in columns.items() for check in column.checks]
            return partial(_first_failing, calls + [(None, check) for check in whole.checks or ()])
        part = pa.DataFrameSchema(columns, checks=whole.checks, unique=whole.unique, coerce=whole.coerce)
        return lambda frame: _validation(part, frame if sees_all else frame[list(names)])


def _first_failing(calls: list[tuple[Hashable, pa.Check]], frame: pd.DataFrame) -> Validation:
    """Where a schema prepares nothing, calling its checks gives the same answer several times as fast."""
    validation = Validation()
    for key, check in calls:
        name = str(check.name) if key is None else f"{key}: {check.name}"
        try:
            passed = (
                check.raise_warning
                or check(frame.copy(deep=False) if key is None else frame[key]).check_passed
            )
        except Exception as error:
            validation.broken[name] = error_text(error, frame.columns)
            continue
        if not passed:
            validation.failed.append(name)
            return validation
    return validation


def _given_name(check: pa.Check) -> str | None:
    return check.title or check.error if check.name == "<lambda>" else check.name


def _with(column: pa.Column, checks: list[pa.Check], **changes: Any) -> pa.Column:
    changed = deepcopy(column)  # a shallow copy shares the column's attributes
    changed.checks, changed.required = checks, False
    for name, value in changes.items():
        setattr(changed, name, value)
    return changed


def _matches(key: Any, column: pa.Column, names: Collection[Hashable]) -> bool:
    return any(re.match(str(key), str(name)) for name in names) if column.regex else key in names


def _is_by_value(check: pa.Check) -> bool:
    """A vectorised function of the user's may compare a value with its column, so it does not count."""
    built_in = bool(check.statistics and _BY_VALUE.fullmatch(check.name or ""))
    return not check.groupby and (check.element_wise or built_in)


def _errors(schema: pa.DataFrameSchema, frame: pd.DataFrame) -> list[SchemaError]:
    # The environment can turn validation off, and every schema would then look blind.
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            return list(errors.schema_errors)
        except SchemaError as error:
            return [error]
    return []


def _validation(schema: pa.DataFrameSchema, frame: pd.DataFrame) -> Validation:
    validation = Validation()
    for error in _errors(schema, frame):
        if error.reason_code is SchemaErrorReason.CHECK_ERROR:
            validation.broken[_name(error)] = _why(error)
        else:
            validation.failed.append(_name(error))
    return validation


def _name(error: SchemaError) -> str:
    """Without the check's arguments, which can be long lists of values."""
    check = error.check if isinstance(error.check, str) else getattr(error.check, "name", None) or "check"
    if check in ("column_in_dataframe", "column_in_schema"):
        return f"{error.failure_cases}: {check}"
    column = None if isinstance(error.schema, pa.DataFrameSchema) else getattr(error.schema, "name", None)
    return str(check) if column is None else f"{column}: {check}"


def _why(error: SchemaError) -> str:
    """pandera keeps what a check raised only as text, of which the type's name is safe."""
    return re.split(r"\W", str(error.failure_cases), maxsplit=1)[0]


def from_text(text: str, stored: Mapping[str, Any], is_json: bool) -> pa.DataFrameSchema:
    """pandera would skip a key that it does not know, and with it a mistyped check."""
    known = [*signature(pa.Column).parameters, *(name for name in dir(pa.Check) if name[0] != "_")]
    for key in (key for column in (stored.get("columns") or {}).values() for key in column or ()):
        if key not in known:
            raise unknown("check or setting of a column", key, known)
    settings = list(signature(pa.DataFrameSchema).parameters)
    for key in stored.keys() - settings:  # each version adds keys of its own, so only a near miss is refused
        if get_close_matches(str(key), settings, cutoff=0.85):
            raise unknown("setting of a schema", key, settings)
    schema: pa.DataFrameSchema = (pa.DataFrameSchema.from_json if is_json else pa.DataFrameSchema.from_yaml)(
        text
    )
    return schema
