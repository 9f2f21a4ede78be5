"""What the cleaners share that estimate each gap from the rest of its row."""

from __future__ import annotations

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask
from dqtest.cleaning.cleaner import Cleaner
from dqtest.cleaning.encoding import Encoding
from dqtest.cleaning.gaps import filled
from dqtest.cleaning.profile import gaps_in, profiles_of
from dqtest.errors import DqtestError
from dqtest.table.edits import with_columns

MOST_LEVELS = 30
MAX_WIDTH = 2000


class Estimating(Cleaner):
    """Subclasses work on a centred matrix, in which 0 is the best guess of one who knows nothing."""

    remembers = True
    categorical: Collection[Hashable]

    def _learn(self, frame: pd.DataFrame, labels: Array | None) -> None:
        self._start(frame)

    def _learn_and_clean(self, frame: pd.DataFrame, labels: Array | None) -> pd.DataFrame:
        completed = self._start(frame)
        return self._clean(frame, completed)

    def _clean(self, frame: pd.DataFrame, completed: Array | None = None) -> pd.DataFrame:
        encoding = self.encoding_
        gaps = {name: found for name in self.columns_ if (found := gaps_in(frame[name])).any()}
        wanted = [found for name, found in gaps.items() if name in encoding.spans]
        rows = np.flatnonzero(np.any(wanted, axis=0) if wanted else [])
        if completed is not None:
            completed = completed[rows]
        elif len(rows):
            completed = self._complete(self._centred(frame.take(rows)))
        changed = {}
        for name, where in gaps.items():
            points = None
            if completed is not None and name in encoding.spans:
                points = self._points(name, completed, where[rows])
            changed[name] = filled(encoding.profiles[name], frame[name], where, points)
        return with_columns(frame, changed)

    def _start(self, frame: pd.DataFrame) -> Array | None:
        self.encoding_ = Encoding(profiles_of(frame, self.categorical), MOST_LEVELS)
        if len(self.encoding_.means) > MAX_WIDTH:
            raise DqtestError(
                f"The columns and their levels come to {len(self.encoding_.means):,}, and "
                f"{type(self).__name__} takes {MAX_WIDTH:,}.",
                "Fill with the mean, median or mode, or give fewer columns.",
            )
        return self._study(self._centred(frame), frame) if self.encoding_.spans else None

    def _centred(self, frame: pd.DataFrame) -> Array:
        matrix = self.encoding_.matrix(frame)
        matrix -= self.encoding_.means
        return matrix

    def _study(self, matrix: Array, frame: pd.DataFrame) -> Array | None:
        """Learns from the training rows. It may return them completed, if that came with the work."""
        raise NotImplementedError

    def _complete(self, matrix: Array) -> Array:
        raise NotImplementedError

    def _points(self, name: Hashable, completed: Array, where: Mask) -> Array:
        span = self.encoding_.spans[name]
        return self.encoding_.points(name, completed[:, span][where] + self.encoding_.means[span])
