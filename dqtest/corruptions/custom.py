"""A user's plain function as a corruption."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from dqtest.corruptions.corruption import SCALAR_KINDS, Corruption
from dqtest.errors import DqtestError, NotApplicable
from dqtest.privacy import error_text
from dqtest.table.column import Column


def from_function(function: Callable[..., Any]) -> Corruption:
    """`function(values)` or `function(values, rng)` returns the column with every row corrupted."""
    name = re.sub(r"\W", "", getattr(function, "__name__", "")) or "custom"
    parameters = list(inspect.signature(function).parameters.values())[1:]
    random = any(each.name == "rng" for each in parameters)

    def strike(column: Column, _: None, rng: Generator) -> pd.Series[Any]:
        try:
            values = function(column.values.copy(), **({"rng": rng} if random else {}))
        except NotApplicable:
            raise
        except (TypeError, AttributeError) as error:
            # This is what text methods do on numbers, and sums on text.
            raise NotApplicable(f"the function raised {type(error).__name__}") from error
        except Exception as error:
            raise DqtestError(
                f"The corruption {name} failed on {column.label} ({error_text(error, [column.label])}).",
                "Return None for a column that it does not fit, or choose columns with --columns.",
            ) from error
        if values is None:
            raise NotApplicable("the function declined the column")
        if np.shape(values) != (len(column),):
            raise DqtestError(
                f"The corruption {name} returned shape {np.shape(values)} for {len(column):,} rows.",
                "Return one value for each row; dqtest chooses which rows are struck.",
            )
        return pd.Series(values, dtype=getattr(values, "dtype", None))

    return Corruption(
        strike,
        name,
        what=f"Values of {{columns}} changed by {name}",
        incident="your own",
        next_step="Check for this fault before the model.",
        kinds=SCALAR_KINDS,
        random=random,
        users_own=True,
    )
