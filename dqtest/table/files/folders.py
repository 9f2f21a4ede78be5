"""A Parquet or Feather file, or a folder of them, as one Arrow dataset."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import dataset

from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference

_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}|__HIVE_DEFAULT_PARTITION__")
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def open_dataset(path: Path, form: str) -> tuple[Any, list[str], list[Inference]]:
    """The dataset, its partition keys, and what was inferred.

    Left to itself, Arrow takes the columns of the first file, and reads the key 01067 as 1067.
    """
    files = list(dataset.dataset(path, format=form).get_fragments())
    if not files:
        raise DqtestError(f"{path} holds no Parquet files.", "Give a folder of them, or one data file.")
    holders: dict[str, list[tuple[Any, Any]]] = {}
    for file in files:
        for field in file.physical_schema:
            holders.setdefault(field.name, []).append((file, field))
    everywhere = {name for name, held in holders.items() if len(held) >= len(files)}
    keys = [key for key in _partition_keys(path, files) if key.name not in everywhere]
    key_names = [key.name for key in keys]
    # pandas stores an index in some files, and only describes it in others.
    partial = [name for name in holders if name not in everywhere and name not in key_names]
    partial = [name for name in partial if not _UNNAMED_INDEX.fullmatch(name)]

    schema = files[0].physical_schema
    if len(files) > 1:
        fields = [
            _common_field(held) for name, held in holders.items() if name in everywhere or name in partial
        ]
        schema = pa.schema(fields, schema.metadata)
    found = dataset.dataset(
        path,
        pa.schema([*schema, *keys], schema.metadata),
        format=form,
        partitioning=dataset.partitioning(pa.schema(keys), flavor="hive"),
    )
    inferences = []
    if partial:
        says = f"Some files lack {listing(partial, limit=3)}, which is read as missing in their rows."
        inferences.append(Inference(says, "--drop"))
    return found, key_names, inferences


def _partition_keys(path: Path, files: list[Any]) -> list[Any]:
    """A key is an integer only if that loses nothing of how its folders spell it."""
    values: dict[str, set[str]] = {}
    for file in files:
        folder = Path(file.path).parent
        for part in (folder.absolute().relative_to(path.absolute()) if path.is_dir() else folder).parts:
            name, equals, value = part.partition("=")
            if equals:
                values.setdefault(unquote(name), set()).add(value)
    return [
        pa.field(name, pa.int64() if all(map(_PLAIN_INTEGER.fullmatch, texts)) else pa.string())
        for name, texts in values.items()
    ]


def _common_field(held: list[tuple[Any, Any]]) -> Any:
    """A type that holds a column's values from every file."""
    name = held[0][1].name
    if common := _unified([field for _, field in held]):
        return common
    # A writer guesses the type of a column that is empty, and may store categories as plain values.
    filled = [
        (file, field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field)
        for file, field in held
        if (column := file.to_table(columns=[name])[0]).null_count < len(column)
    ]
    if common := _unified([field for _, field in filled] or [pa.field(name, pa.float64())]):
        return common
    examples = {field.type: f"{field.type} in {Path(file.path).name}" for file, field in filled}
    raise DqtestError(
        f"The files give {name} different types: {listing(examples.values())}.",
        "Write it with one type in every file.",
    )


def _unified(fields: list[Any]) -> Any:
    try:
        schemas = [pa.schema([field]) for field in dict.fromkeys(fields)]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].with_nullable(True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return None
