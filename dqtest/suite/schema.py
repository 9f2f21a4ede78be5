"""The JSON Schema of a suite, for editors. `python -m dqtest.suite.schema` prints it."""

from __future__ import annotations

import json
from typing import Any

from dqtest.options import DECLARED, VERBS, Declaration
from dqtest.suite.reading import INPUTS, MAX_CHECKS, keys_of, presets

_INPUTS = {
    "model": "a model's file, an MLflow folder or URI, module:object or file.py:object",
    "data": "a file of rows that the model was not trained on",
}


def suite_schema() -> dict[str, Any]:
    options = {"$ref": "#/definitions/options"}
    verbs = {verb: {"allOf": [options, {"propertyNames": {"enum": keys_of(verb)}}]} for verb in VERBS}
    check = _closed(verbs | {"quick": options}) | {"oneOf": [{"required": [verb]} for verb in VERBS]}
    preset = {"enum": list(presets())}
    sections = {
        "presets": {"anyOf": [{"type": "array", "items": preset}, preset]},
        "defaults": options,
        "quick": options,
        "checks": {"type": "object", "additionalProperties": check, "maxProperties": MAX_CHECKS},
    }
    described = {
        name: {"description": _INPUTS[name], "type": ["string", "null"]}
        if name in INPUTS
        else _option(DECLARED[name])
        for name in keys_of(None)
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "dqtest suite",
        **_closed(sections),
        "definitions": {"options": _closed(described) | {"type": ["object", "null"]}},
    }


def _option(about: Declaration) -> dict[str, Any]:
    one, text = dict(about.reader.schema), {"type": "string"}
    forms: list[Any] = [one]
    if about.reader.keyed:
        forms = [{"type": "object", "additionalProperties": one}, {"type": "array", "items": text}, text]
    elif about.many:
        forms = [{"type": "array", "items": one}, one, text | {"pattern": ","}]
    return {"description": about.help.replace("%%", "%"), "anyOf": [*forms, {"type": "null"}]}


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False}


if __name__ == "__main__":
    print(json.dumps(suite_schema(), indent=1))
