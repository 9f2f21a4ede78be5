"""Recognises models that are made of library parts alone.

Those score each row on its own and can be called from several threads. Nothing is assumed about any
other code.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from inspect import isroutine
from typing import Any

import numpy as np
from sklearn.preprocessing import FunctionTransformer

_MODEL_PACKAGES = {"sklearn", "xgboost", "lightgbm", "catboost"}
_DATA_PACKAGES = {"builtins", "numpy", "pandas", "scipy", "ctypes", "_loss", "_catboost"}


def is_stock(model: Any) -> bool:
    if isroutine(model) or package_of(type(model)) not in _MODEL_PACKAGES:
        return False
    waiting, seen = [model], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | int | float | type) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, FunctionTransformer) and not isinstance(part.func, np.ufunc | None):
            return False  # even a library's function, such as scale(), can look across rows
        if _keeps_state(part):
            return False
        if isroutine(part) or isinstance(part, partial):
            if package_of(getattr(part, "func", part)) not in _MODEL_PACKAGES | _DATA_PACKAGES:
                return False
        elif isinstance(part, Mapping):
            waiting += part.values()
        elif isinstance(part, list | tuple | set):
            waiting += part
        elif package_of(type(part)) in _MODEL_PACKAGES:
            waiting += getattr(part, "__dict__", {}).values()
        elif package_of(type(part)) not in _DATA_PACKAGES:
            return False
    return True


def _keeps_state(part: Any) -> bool:
    """An imputer that samples advances its generator, and these distances share a buffer or use the batch."""
    settings = getattr(part, "__dict__", {})
    metric = settings.get("metric")
    return (
        bool(settings.get("sample_posterior"))
        or (isinstance(metric, str) and metric in ("mahalanobis", "seuclidean"))
        or type(part).__name__.startswith("MahalanobisDistance")
    )


def package_of(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def is_h2o(model: Any) -> bool:
    """One of its own estimators, or dqtest's handle on a model in its cluster."""
    return package_of(type(model)) == "h2o" or type(model).__module__.startswith("dqtest.system.h2o")
