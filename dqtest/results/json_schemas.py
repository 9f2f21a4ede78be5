"""The published JSON Schemas. `python -m dqtest.results.json_schemas DIR` writes them."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from dqtest.results.records import FORMAT_VERSION, Audit
from dqtest.results.snapshot import SNAPSHOT_VERSION, Snapshot


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schemas() -> dict[str, dict[str, Any]]:
    """By the name of the file."""
    return {
        "report.schema.json": _schema_of(Audit, "dqtest report", "format_version", FORMAT_VERSION),
        "snapshot.schema.json": _schema_of(Snapshot, "dqtest snapshot", "snapshot_version", SNAPSHOT_VERSION),
    }


def _schema_of(record: type, title: str, version: str, newest: int) -> dict[str, Any]:
    schema = TypeAdapter[Any](record).json_schema(schema_generator=_Untitled)
    # A later release may add fields, and its files must pass a copy of this schema.
    for each in (schema, *schema["$defs"].values()):
        each.pop("additionalProperties", None)
    schema["properties"][version] = {"enum": list(range(1, newest + 1))}
    schema["required"].insert(0, version)
    return {"$schema": _Untitled.schema_dialect, **schema, "title": title}


if __name__ == "__main__":
    for name, content in json_schemas().items():
        Path(sys.argv[1], name).write_text(json.dumps(content, indent=1) + "\n", "utf-8")
