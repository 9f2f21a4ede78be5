"""Strict JSON, with one finding, scenario, change, check or cell to a line."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, check_circular=False, default=vars).encode
_LISTS = ("findings", "scenarios", "changes", "checks", "cells", "advice", "studied", "routing")


def as_json(fields: Mapping[str, Any]) -> str:
    # Joined once, since the text can have hundreds of megabytes.
    return "".join([*_pieces(fields, "\n"), "\n"])


def _pieces(fields: Mapping[str, Any], margin: str) -> Iterator[str]:
    inner, between = f"{margin}  ", f",{margin}    "
    for place, (key, value) in enumerate(fields.items()):
        yield f'{"," if place else "{"}{inner}"{key}": '
        if key in _LISTS and value:
            for turn, record in enumerate(value):
                yield between if turn else f"[{inner}  "
                yield _encode(record)
            yield f"{inner}]"
        elif key in ("mismatch", "study") and value:
            yield from _pieces(vars(value), inner)
        else:
            yield _encode(value)
    yield f"{margin}}}"
