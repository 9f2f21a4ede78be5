"""Follows each input column through a model's parts, to the step that knows its levels."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomTreesEmbedding
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer

from dqtest.system.families import boosters
from dqtest.system.families.model import named
from dqtest.system.stock import package_of
from dqtest.table.cells.expected import Expected

_LIBRARIES = {"sklearn", "imblearn", "xgboost", "lightgbm", "catboost"}
_NO_MODELS = {"pandas", "numpy", "scipy", "logging"}
_DEEPEST = 12
_MOST_MEMBERS = 20  # of a list, such as a forest's trees


class Origin(NamedTuple):
    """The input column whose values a step is given."""

    column: Hashable
    certain: bool  # false once the user's own code may have changed them


Origins = list[Origin | None] | None  # for each of a step's inputs; None if they cannot be followed


class Tracer:
    def __init__(self, model: Any, inputs: Sequence[Hashable]) -> None:
        self.columns: dict[Hashable, Expected] = {}
        self.names: list[Hashable] = []  # of the first part that has any
        self.unplaced_levels: list[list[Any]] = []
        self._seen: set[int] = set()
        self._trace(model, [Origin(each, True) for each in inputs] or None, depth=0)

    def _trace(self, part: Any, origins: Origins, depth: int) -> Origins:
        """Notes what `part` knows, and returns the origins of its output."""
        if part is None or type(part) is str:  # passthrough
            return origins
        if depth > _DEEPEST or id(part) in self._seen:
            return None
        self._seen.add(id(part))
        if _is_plain(part):
            return self._look_into(part, origins, depth)
        # Any other object may raise when it is looked at, and then it tells nothing.
        with suppress(Exception):
            uncertain = origins and [origin and origin._replace(certain=False) for origin in origins]
            return self._look_into(part, uncertain, depth)
        return None

    def _look_into(self, part: Any, origins: Origins, depth: int) -> Origins:
        if isinstance(part, Pipeline):
            for _, step in part.steps:
                if not hasattr(step, "fit_resample"):  # a sampler acts only in training
                    origins = self._trace(step, origins, depth + 1)
            return origins
        own = names_of(part)
        self.names = self.names or own or []
        if origins is None or len(origins) != (getattr(part, "n_features_in_", None) or len(origins)):
            origins = [Origin(name, False) for name in own] if own else None
        if origins is not None:
            with suppress(_Opaque):
                return self._through(part, origins, own, depth)
        passes_on = _is_plain(part) and not hasattr(part, "estimators_features_")
        for member in _members(part):
            self._trace(member, origins if passes_on else None, depth + 1)
        return None

    def _through(self, part: Any, origins: list[Origin | None], own: Any, depth: int) -> Origins:
        if isinstance(part, ColumnTransformer) and hasattr(part, "transformers_"):
            output: list[Origin | None] = []
            for name, branch, columns in part.transformers_:
                size = part.output_indices_[name].stop - part.output_indices_[name].start
                given = [origins[place] for place in selected(columns, own or range(len(origins)))]
                passed = self._trace(branch, given, depth + 1) if size else None
                output += passed if passed and len(passed) == size else [None] * size
            return output
        if isinstance(part, FunctionTransformer) and part.func is None:
            return origins
        if isinstance(part, SimpleImputer | SelectorMixin) and hasattr(part, "n_features_in_"):
            if isinstance(gap := getattr(part, "missing_values", None), str):
                for origin in origins:
                    self._note(origin, Expected(levels=[gap]))
            by_name = dict(zip(own or [f"x{place}" for place in range(len(origins))], origins, strict=True))
            return [by_name.get(name) for name in part.get_feature_names_out()]
        if isinstance(part, KBinsDiscretizer | RandomTreesEmbedding):  # their encoders know bins, not values
            return None
        if isinstance(getattr(part, "categories_", None), list) and len(part.categories_) == len(origins):
            for origin, levels in zip(origins, part.categories_, strict=True):
                listed = (pd.Index(levels) if levels.dtype.kind == "M" else levels).tolist()
                dtype = "float32" if levels.dtype == np.float32 else None
                found = Expected(dtype=dtype, levels=listed, levels_are_certain=True)
                found.may_be_objects = levels.dtype == object and found.sure_kind in ("number", "flag")
                self._note(origin, found)
        elif hasattr(type(part), "build_analyzer"):
            self._note(origins[0], Expected("text"))
        elif booster := boosters.adapt(part):
            for origin, column in zip(origins, booster.names or range(len(origins)), strict=False):
                if column in booster.columns:
                    self._note(origin, booster.columns[column])
            if all(each is None or each.certain for each in origins):
                self.unplaced_levels = booster.unplaced_levels
        else:
            raise _Opaque
        return None

    def _note(self, origin: Origin | None, found: Expected) -> None:
        if origin is None:
            return
        known = self.columns.setdefault(origin.column, Expected())
        known.levels = list(dict.fromkeys([*known.levels, *found.levels]))
        known.may_be_categorical |= found.categorical and bool(found.levels)
        known.may_be_objects |= found.may_be_objects
        if origin.certain:
            known.is_hashed |= found.is_hashed
            known.kind, known.dtype = known.kind or found.kind, known.dtype or found.dtype
            known.categorical |= found.categorical
            known.levels_are_certain |= found.levels_are_certain


class _Opaque(Exception):
    """The part knows nothing itself, though its members may."""


def _is_plain(part: Any) -> bool:
    return package_of(type(part)) in _LIBRARIES or issubclass(type(part), list | tuple)


def names_of(part: Any) -> list[Hashable] | None:
    booster = boosters.adapt(part)
    if booster is not None:
        return booster.names
    names = getattr(part, "feature_names_in_", None)
    # A proxy, such as a skrub expression, has every attribute.
    return named(names, "Column_{}") if isinstance(names, np.ndarray | pd.Index | list | tuple) else None


def selected(columns: Any, names: Sequence[Hashable]) -> list[int]:
    """The positions that a ColumnTransformer's choice of columns stands for."""
    places = pd.Series(range(len(names)), index=list(names))
    ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.atleast_1d(columns).tolist()
    by_name = any(isinstance(each, str) for each in ends)
    chosen = columns if isinstance(columns, slice) else ends
    return list((places.loc if by_name else places.iloc)[chosen])


def _members(part: Any) -> Iterator[Any]:
    """The objects that a wrapper or a function holds, among which a model may be."""
    if inspect.isfunction(part):
        cells = [cell.cell_contents for cell in part.__closure__ or () if not repr(cell).endswith("empty>")]
        used = [part.__globals__[name] for name in part.__code__.co_names if name in part.__globals__]
        held = [*cells, *used, *(part.__defaults__ or ())]
    elif inspect.ismethod(part):
        held = [part.__self__]
    elif isinstance(part, partial):
        held = [part.func, *part.args, *part.keywords.values()]
    elif isinstance(part, dict | list | tuple):  # another mapping may fetch its values from anywhere
        held = list(islice(part.values() if isinstance(part, dict) else part, _MOST_MEMBERS))
    else:
        held = list(getattr(part, "__dict__", {}).values())
    return filter(_may_hold_a_model, held)


def _may_hold_a_model(thing: Any) -> bool:
    """By its type alone, so that none of its code runs."""
    kind = type(thing)
    if kind is FunctionType:
        return "site-packages" not in thing.__code__.co_filename
    if issubclass(kind, ModuleType | type) or package_of(kind) in _NO_MODELS:
        return False
    return bool(kind.__dictoffset__) or issubclass(kind, MethodType | dict | list | tuple)
