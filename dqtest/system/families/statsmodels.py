"""Fitted statsmodels results. Their `predict` takes columns by position unless there is a formula."""

from __future__ import annotations

from typing import Any

import pandas as pd

from dqtest.errors import DqtestError, listing
from dqtest.system.families.model import Model
from dqtest.system.stock import package_of


def is_statsmodels(thing: Any) -> bool:
    return package_of(type(thing)) == "statsmodels" and hasattr(thing, "model")


def adapt(results: Any) -> Model:
    fitted = results.model
    require_no_offset(fitted)
    if getattr(fitted, "formula", None) is not None:
        return Model(predict=results.predict)
    names = list(fitted.data.xnames or [])
    if not isinstance(fitted.data.orig_exog, pd.DataFrame | pd.Series):
        raise DqtestError(
            "The statsmodels model has neither a formula nor column names.",
            "Give a function of the rows as file.py:function. It builds the array as in training, as in "
            "results.predict(sm.add_constant(rows[COLUMNS].to_numpy(), has_constant='add')).",
        )

    def predict(rows: pd.DataFrame) -> Any:
        return results.predict(rows.assign(const=1.0)[names])

    # The column of add_constant is no input, whether the data has it or not.
    ignored = [name for name in names if name == "const"]
    return Model(predict=predict, names=names, width=len(names), ignored=ignored)


def require_no_offset(fitted: Any) -> None:
    """Unless it is told each row's, `predict` takes an exposure of 1 and an offset of 0."""
    needed = [name for name in ("exposure", "offset") if getattr(fitted, name, None) is not None]
    if not needed:
        return
    inputs = "rows" if getattr(fitted, "formula", None) is not None else "EXOG"
    arguments = ", ".join(f"{name}=rows[COLUMN]" for name in needed)
    raise DqtestError(
        f"The statsmodels model was fitted with an {listing(needed)}, and does not say from which column.",
        f"Give a function of the rows that returns results.predict({inputs}, {arguments}) as "
        "file.py:function, with each value computed as in training.",
    )
