"""Matches the labels in the data with the classes that a system answers in."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import DqtestError, unknown
from dqtest.table.cells.spelling import loosely

MAX_CLASSES = 1000
_USUALLY_POSITIVE = (1, "y")


class Classes:
    """A code for each class. True, 1, "1" and "Yes" are one class, unless the first source has them apart."""

    def __init__(self, *sources: Array) -> None:
        """Earlier sources set the order and the spelling."""
        self._exact: dict[Hashable, int] = {}
        self._loose: dict[Hashable, int] = {}
        for source in sources:
            distinct = pd.unique(source).tolist()
            if len(distinct) > MAX_CLASSES:
                raise DqtestError(
                    f"The labels and predictions hold over {MAX_CLASSES:,} classes, which is the limit.",
                    "Check --target, and pass --task regression if the labels are amounts.",
                )
            for label in distinct:
                if self.code(label) is not None and source is not sources[0]:
                    continue
                self._loose.setdefault(loosely(label), len(self._exact))
                self._exact[label] = len(self._exact)
        self.labels: Array = pd.Index(list(self._exact)).to_numpy()

    def __len__(self) -> int:
        return len(self.labels)

    def code(self, label: Any) -> int | None:
        return self._exact[label] if label in self._exact else self._loose.get(loosely(label))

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
