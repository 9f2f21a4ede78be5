"""Which texts in a column of labels are classes of their own."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Mask
from dqtest.errors import DqtestError
from dqtest.privacy import quoted
from dqtest.table.cells import numbers
from dqtest.table.cells.spelling import loosely
from dqtest.table.cells.text import Text
from dqtest.words import types_argument

MOST_NUMBERED_CLASSES = 20
# As in None/Mild/Severe, NA/EU and +/-. Nobody calls a class NaN or #REF!.
_POSSIBLE_CLASSES = ("none", "na", "n/a", "null", "-", "--")
_FREQUENT_ROWS, _FREQUENT_SHARE = 5, 0.02


def missing_labels(text: Text, classes: Collection[Any]) -> Mask:
    """The texts that stand for no label. A frequent one that could as well be a class is a refusal."""
    known, missing = set(map(loosely, classes)), ~text.is_value
    unsure = np.flatnonzero(text.is_gap_word | text.is_gap_mark)
    if not len(unsure):
        return missing
    has_spare_class = len(text.values) < len(known) and not numbers.fitting_marks(text.values)
    is_open = not known or (has_spare_class and known.isdisjoint(map(loosely, text.values)))
    for place in unsure:
        word = loosely(text.trimmed[place])
        # Nobody's exporter writes None for a missing value, so it is a class if the model has one to spare.
        if word in known or (has_spare_class and word == "none"):
            missing[place] = False
        elif is_open and word in _POSSIBLE_CLASSES and _are_words(text.values):
            _refuse_if_frequent(text, text.trimmed[place])
    return missing


def are_spelled_apart(text: Text, parsed: pd.Series[Any], task: str | None) -> bool:
    """Whether labels that are one number, as 1 and 01 are, stand for different classes."""
    count = parsed.nunique()
    if task == "regression" or (task is None and count > MOST_NUMBERED_CLASSES):
        return False
    if text.values.nunique() == count:
        return False
    if text.values.str.replace(r"\.0$", "", regex=True).nunique() == count:
        as_one, as_two = (types_argument({text.name: kind}) for kind in ("number", "text"))
        raise DqtestError(
            f"{text.name} writes a label both as a whole number and with .0, which may be one class or two.",
            f"Pass {as_one} for one, or {as_two} for two.",
        )
    return True


def _are_words(values: pd.Series[Any]) -> bool:
    if values.str.lower().isin(["true", "false"]).all():
        return False
    return bool(numbers.is_number(values).mean() < 0.5)


def _refuse_if_frequent(text: Text, word: str) -> None:
    rows = text.rows_with((text.trimmed == word).to_numpy(dtype=bool))
    if rows.sum() >= max(_FREQUENT_ROWS, _FREQUENT_SHARE * len(rows)):
        shown = quoted([word], allowed=[word])  # one of _POSSIBLE_CLASSES
        as_text = types_argument({text.name: "text"})
        raise DqtestError(
            f"{text.name} holds {shown} in {rows.sum():,} rows, which may be a class or a missing label.",
            f"Pass {as_text} if it is a class, or --na-values={word} to leave those rows out.",
        )
