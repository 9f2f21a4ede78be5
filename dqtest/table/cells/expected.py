"""What a model knows about one of its columns, and the types that follow from it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype


@dataclass
class Expected:
    kind: str | None = None  # "number", "text", "date" or "flag", where the model leaves no doubt
    dtype: str | None = None
    categorical: bool = False  # whether the model takes the column only with a categorical dtype
    may_be_categorical: bool = False  # a part does, but the user's code before it may see to that
    may_be_objects: bool = False  # an encoder that was fitted on numbers as objects takes them only so
    is_hashed: bool = (
        False  # it takes text, integers and flags as they come, but no gaps, and lists no levels
    )
    levels: list[Any] = field(default_factory=list)
    # False if code that dqtest cannot see into stands before the levels, and may change the values first.
    levels_are_certain: bool = False

    @property
    def present_levels(self) -> list[Any]:
        return [level for level in self.levels if not pd.isna(level)]

    @property
    def sure_kind(self) -> str | None:
        if self.kind or not (self.levels_are_certain and self.present_levels):
            return self.kind
        return {
            **dict.fromkeys(["integer", "floating", "mixed-integer-float"], "number"),
            **dict.fromkeys(["datetime", "datetime64"], "date"),
            "boolean": "flag",
        }.get(infer_dtype(self.present_levels), "text")

    def cast(self, values: pd.Series[Any]) -> pd.Series[Any]:
        """The values in the dtype that the model takes, if they fit it."""
        if self.dtype is not None and values.dtype.kind in "iufb" and values.dtype != self.dtype:
            with suppress(TypeError, ValueError), np.errstate(all="ignore"):
                cast = values.astype(self.dtype)  # type: ignore[call-overload]
                values = cast if cast.dtype.kind == "f" or (cast == values).all() else values
        if not self.categorical or isinstance(values.dtype, pd.CategoricalDtype):
            return values
        # The model's levels first and in its order, so that each keeps the code that it had in training.
        known = pd.Index(self.present_levels)
        new = [level for level in pd.factorize(values, sort=True)[1] if level not in known]
        return values.astype(pd.CategoricalDtype([*known, *new]))
