"""Names with settings, such as random_forest(n_estimators=400). Nothing in them is run."""

from __future__ import annotations

import ast
import re
from typing import Any

from dqtest.errors import DqtestError

_CALL = re.compile(r"(?s)\s*(\w+)\s*(\(.*\))?\s*")


def called_name(given: Any) -> str | None:
    found = _CALL.fullmatch(given) if isinstance(given, str) else None
    return found[1] if found else None


def is_synthetic(data: Any) -> bool:
    return called_name(data) == "synthetic" and "(" in data


def settings_in(text: str, example: str) -> dict[str, Any]:
    """
    >>> settings_in("mlp(hidden_layer_sizes=(8, 4))", "")
    {'hidden_layer_sizes': (8, 4)}
    """
    try:
        call = ast.parse(text.strip(), mode="eval").body
        if isinstance(call, ast.Name):
            return {}
        if isinstance(call, ast.Call) and not call.args:
            return {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        pass
    raise DqtestError(f"{text} cannot be read.", f"Write its settings as in {example}.")
