"""Corruptions of the whole frame. They strike every row or none."""

from __future__ import annotations

from collections.abc import Hashable

import pandas as pd

from dqtest.corruptions.corruption import Scope, corruption
from dqtest.errors import NotApplicable

REQUIRE_COLUMNS = "Refuse a frame that lacks an expected column."
SELECT_BY_NAME = "Select the model's columns by name."


@corruption(
    what="Frames without {columns}",
    incident="a column is removed upstream",
    next_step=REQUIRE_COLUMNS,
    scope=Scope.LAYOUT,
)
def column_dropped(frame: pd.DataFrame, name: Hashable) -> pd.DataFrame:
    return frame.drop(columns=[name])


@corruption(
    what="Frames with {columns} renamed",
    incident="a migration renames a column",
    next_step=REQUIRE_COLUMNS,
    scope=Scope.LAYOUT,
)
def column_renamed(frame: pd.DataFrame, name: Hashable) -> pd.DataFrame:
    return frame.rename(columns={name: f"{name}_renamed"})


@corruption(
    what="Frames with an extra first column",
    incident="a saved index or a new field comes along with SELECT *",
    next_step=SELECT_BY_NAME,
    scope=Scope.FRAME,
)
def column_added(frame: pd.DataFrame) -> pd.DataFrame:
    wider = frame.copy()
    wider.insert(0, "dqtest_added_column", range(len(frame)))
    return wider


@corruption(
    what="Frames with the columns in reverse order",
    incident="a query or a dictionary lists the columns in another order",
    next_step=SELECT_BY_NAME,
    scope=Scope.FRAME,
)
def columns_reordered(frame: pd.DataFrame) -> pd.DataFrame:
    if len(frame.columns) < 2:
        raise NotApplicable("there is only one column")
    return frame.iloc[:, ::-1]
