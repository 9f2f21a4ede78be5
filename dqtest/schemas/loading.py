"""Turns what the user gave as --schema into a schema, and proves it on the clean data."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from dqtest.errors import DqtestError, first_line, listing
from dqtest.files import read_text
from dqtest.schemas.schema import Schema
from dqtest.system.code import is_reference, load_object
from dqtest.system.stock import package_of

MAX_BYTES = 4 << 20
_FORMS = "Give a pandera schema or model, or a Great Expectations suite: as file.py:name, YAML or JSON."


def load_schema(given: Any) -> Schema:
    # Before the user's file imports it: older releases send analytics.
    os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
    if isinstance(given, str | os.PathLike):
        given = _read(str(given))
    if isinstance(given, Mapping) and isinstance(given.get("expectations"), list):
        return _of_expectations(given["expectations"])
    if package_of(type(given)) == "great_expectations" and hasattr(given, "expectations"):
        return _of_expectations([each.configuration.to_json_dict() for each in given.expectations])
    import pandera.pandas as pa

    from dqtest.schemas.of_pandera import PanderaSchema

    if isinstance(given, type) and issubclass(given, pa.DataFrameModel):
        given = given.to_schema()
    if not isinstance(given, pa.DataFrameSchema):
        raise DqtestError(f"The schema is a {type(given).__module__}.{type(given).__name__}.", _FORMS)
    return PanderaSchema(given)


def frame_for(schema: Schema, inputs: pd.DataFrame, data: pd.DataFrame) -> pd.DataFrame:
    """The columns on which the schema accepts the clean rows. `data` has all, in the file's order."""
    named = [name for name in data if name in inputs or name in schema.columns]
    as_fed = [*inputs, *(name for name in named if name not in inputs)]
    tried = []
    for names in dict.fromkeys([tuple(as_fed), tuple(named), tuple(inputs), tuple(data)]):
        tried.append(validation := schema.validate(data[list(names)]))
        if not (validation.failed or validation.broken):
            return data[list(names)]
    nearest = min(tried, key=lambda each: len(each.failed) + len(each.broken))
    if nearest.failed:
        raise DqtestError(
            f"The schema rejects the clean data: {listing(dict.fromkeys(nearest.failed))}.",
            "Mend the schema or the data. See also --types, and --max-rows, above which rows are sampled.",
        )
    errors = (f"{name} ({why})" for name, why in nearest.broken.items())
    raise DqtestError(
        f"On the clean data, the schema could not evaluate {listing(errors, limit=3)}.",
        "Mend or remove the check, or give data with the columns that it needs.",
    )


def _read(given: str) -> Any:
    path = Path(given)
    if path.suffix == ".py" or (is_reference(given) and not path.exists()):
        return load_object(f"{given}:schema" if path.suffix == ".py" else given)
    text = read_text(path, "schema", MAX_BYTES)
    import yaml

    try:
        is_json = path.suffix.lower() == ".json"
        stored = json.loads(text) if is_json else yaml.safe_load(text)
        if not isinstance(stored, dict) or not (
            stored.get("expectations") or stored.get("columns") or stored.get("checks")
        ):
            raise ValueError("it has neither columns nor expectations")
        if isinstance(stored.get("expectations"), list):
            return stored
        from dqtest.schemas.of_pandera import from_text

        return from_text(text, stored, is_json)
    except DqtestError as error:
        raise error.at(str(path)) from None
    except Exception as error:
        raise DqtestError(f"The schema {path} could not be loaded ({first_line(error)}).", _FORMS) from error


def _of_expectations(stored: list[Any]) -> Schema:
    try:
        from dqtest.schemas.of_expectations import ExpectationsSchema
    except ImportError as error:
        raise DqtestError(
            f"This schema needs Great Expectations 1 ({first_line(error)}).", "Run pip install 'dqtest[gx]'."
        ) from error
    return ExpectationsSchema(stored)
