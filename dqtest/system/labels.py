"""Matches the labels in the data with the classes that a system answers in."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import DqtestError, listing, unknown

MAX_CLASSES = 1000
_USUALLY_POSITIVE = (1.0, "yes", "y")


class Classes:
    """Gives each class a code. True, 1, 1.0 and "1" are one class, unless the model tells them apart."""

    def __init__(self, *sources: Array) -> None:
        """Earlier sources set the order and the spelling."""
        self._exact: dict[Hashable, int] = {}
        self._loose: dict[Hashable, int] = {}
        for source in sources:
            new = [label for label in pd.unique(source).tolist() if self.code(label) is None]
            if len(self._exact) + len(new) > MAX_CLASSES:
                raise DqtestError(
                    f"The labels and predictions hold over {MAX_CLASSES:,} classes, which is the limit.",
                    "Check --target, and pass --task regression if the labels are amounts.",
                )
            for label in new:
                self._loose.setdefault(_loosely(label), len(self._exact))
                self._exact[label] = len(self._exact)
        self.labels: Array = pd.Index(list(self._exact)).to_numpy()

    def __len__(self) -> int:
        return len(self.labels)

    def code(self, label: Any) -> int | None:
        return self._exact.get(label, self._loose.get(_loosely(label)))

    def encode(self, labels: Array) -> Array:
        """Codes, with `len(self)` for a label that is not a class."""
        places, distinct = pd.factorize(labels)
        codes = [self.code(label) for label in distinct.tolist()]
        return np.array([len(self) if code is None else code for code in codes], dtype=np.intp)[places]

    def positive(self, wanted: Any, truth: Array) -> int | None:
        """The code of the class that counts as flagged, if there are two."""
        if wanted is not None:
            if self.code(wanted) is None:
                raise unknown("class", wanted, self.labels)
            if len(self) > 2:
                raise DqtestError(
                    f"--positive-label needs two classes, and there are {len(self)}.", "Leave it out."
                )
            return self.code(wanted)
        if len(self) != 2:
            return None
        usual = [code for code in map(self.code, _USUALLY_POSITIVE) if code is not None]
        # Of 1 and 2, neither is the obvious one.
        if usual and self.code(2) is None:
            return usual[0]
        return int(np.sum(truth == 1) <= np.sum(truth == 0))

    def require_overlap(self, truth: Array, called: Array, known: int, target: Hashable) -> None:
        """Refuses labels that are spelled otherwise than the first `known` classes, which are the model's."""
        in_data, answered = (np.bincount(codes, minlength=len(self)) for codes in (truth, called))
        strays = in_data[known:].sum(), answered[in_data == 0].sum()
        # Measured against the minority, so that a rare class under two spellings is noticed.
        minorities = (counts.sum() - counts.max() for counts in (in_data, answered))
        if all(stray > 0.2 * minority for stray, minority in zip(strays, minorities, strict=True)):
            raise DqtestError(
                f"The model answers in {listing(map(repr, self.labels[:known].tolist()), limit=5)}, but "
                f"{target} holds {listing(map(repr, self.labels[in_data > 0].tolist()), limit=5)}.",
                "Write the labels as the model does, name another column with --target, or pass --no-labels.",
            )


def _loosely(label: Any) -> Hashable:
    text = str(label).strip().casefold()
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(text, text))
    return text
