"""Corruptions of categories and text."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.corruptions.corruption import corruption
from dqtest.errors import NotApplicable
from dqtest.table.column import Column, Kind, Mapped

# It sorts after any usual level, because XGBoost raises only on an unseen level that does.
UNSEEN = "~dqtest_unseen_level"

of_text = partial(corruption, kinds={Kind.CATEGORY})


@of_text(
    what="Unseen levels in {columns}",
    incident="a new product, country or code goes live",
    next_step="Train a level for rare and unknown values, or alert on new levels.",
    routine_for={Kind.CATEGORY},
    fits_codes=True,
)
def unseen_level(column: Column, *_: object) -> Array:
    if column.unseen_code is not None:
        return np.full(len(column), column.unseen_code)
    known = column.values.cat.categories if column.is_categorical else column.levels
    numbered = known.dtype.kind in "iuf" and len(known)
    return np.full(len(column), int(known.max()) + 1 if numbered else UNSEEN, dtype=object)


@corruption(
    what="Rows of the commonest level of {columns} remapped to the next",
    incident="a lookup table is renumbered, or two levels are merged",
    next_step="Each value looks valid, so watch the shares of the levels.",
    kinds={Kind.CATEGORY, Kind.FLAG},
    severities=("commonest",),
    fits_codes=True,
)
def remapped_level(column: Column, *_: object) -> pd.Series[Any]:
    if len(column.levels) < 2:
        raise NotApplicable("the column has fewer than two levels")
    first, second = column.commonest[:2]
    donor = np.argmax(column.codes == second)
    return column.values.take(np.where(column.codes == first, donor, np.arange(len(column))))


@of_text(
    what="Values of {columns} in {severity} case",
    incident="another client or database spells the same level in another case",
    next_step="Fold the case before the encoder.",
    severities=("upper", "lower"),
)
def letter_case(column: Column, case: str, *_: object) -> Mapped:
    return _respelled(column, str.upper if case == "upper" else str.lower)


@of_text(
    what="Trailing spaces in {columns}",
    incident="a fixed-width field is padded",
    next_step="Strip whitespace before the encoder.",
    severities=("trailing",),
)
def whitespace(column: Column, *_: object) -> Mapped:
    return _respelled(column, lambda text: text + " ")


@of_text(
    what="Typos in {columns}",
    incident="a value is typed by hand",
    next_step="Check values against the known levels.",
    severities=("doubled_letter",),
)
def typo(column: Column, *_: object) -> Mapped:
    return _respelled(column, lambda text: text[: len(text) // 2 + 1] + text[len(text) // 2 :])


@of_text(
    what="Garbled accents in {columns}",
    incident="UTF-8 is read as Windows-1252",
    next_step="Name the encoding wherever the text is read.",
)
def mojibake(column: Column, *_: object) -> Mapped:
    misread = codecs.getdecoder("cp1252")  # bytes.decode would look it up for each level
    return _respelled(column, lambda text: misread(text.encode("utf-8", "replace"), "replace")[0])


def _respelled(column: Column, respell: Callable[[str], str]) -> Mapped:
    return column.map_levels(lambda level: respell(level) if isinstance(level, str) else level)
