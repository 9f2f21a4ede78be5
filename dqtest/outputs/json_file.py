"""Strict JSON, with one finding, scenario, change, check or cell to a line."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, check_circular=False, default=vars).encode


def as_json(fields: Mapping[str, Any]) -> str:
    def entry(key: str, value: Any) -> str:
        if (
            key in ("findings", "scenarios", "changes", "checks", "cells", "advice", "studied", "routing")
            and value
        ):
            return f'  "{key}": [\n    ' + ",\n    ".join(map(_encode, value)) + "\n  ]"
        if key in ("mismatch", "study") and value:
            return f'  "{key}": ' + as_json(vars(value)).rstrip().replace("\n", "\n  ")
        return f'  "{key}": {_encode(value)}'

    return "{\n" + ",\n".join(entry(key, value) for key, value in fields.items()) + "\n}\n"
