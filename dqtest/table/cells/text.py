"""A column of a file as text, and the typed columns that can be made from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from dqtest.arrays import Array, Mask
from dqtest.privacy import quoted
from dqtest.table.cells.spelling import loosely

# What exporters write for a gap. Some of these are real levels too: NA is Namibia's code.
GAP_WORDS = frozenset(["na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"])
# What people and spreadsheets put among numbers, and which nobody would take for a gap among words.
GAP_MARKS = frozenset(
    ["?", "-", "--", "\u2013", "\u2014", ".", "n.a.", "#div/0!", "#value!", "#ref!", "#num!"]
)


class Text:
    """Works on the distinct texts of a column, and spreads the results over its rows."""

    def __init__(self, cells: pd.Series[Any], stated_gaps: Collection[str] | None) -> None:
        """With `stated_gaps`, those and empty cells are the only gaps."""
        self.name, self._index = cells.name, cells.index
        self._codes, distinct = pd.factorize(cells.astype("string[pyarrow]"))
        self.written = pd.Series(distinct)
        # Normalising turns full-width digits and unbreakable spaces into the usual ones.
        normal = compute.utf8_normalize(pa.array(self.written), "NFKC")
        self.trimmed = pd.Series(compute.utf8_trim_whitespace(normal), dtype="string[pyarrow]")
        self.is_empty: Mask = self.trimmed.isin(["", *(stated_gaps or ())]).to_numpy(dtype=bool)
        self._guesses_gaps = stated_gaps is None

    @cached_property
    def is_gap_word(self) -> Mask:
        return self._is_among(GAP_WORDS)

    @cached_property
    def is_gap_mark(self) -> Mask:
        return self._is_among(GAP_MARKS)

    @cached_property
    def is_value(self) -> Mask:
        """Which texts are a value under any reading."""
        return ~(self.is_empty | self.is_gap_word | self.is_gap_mark)

    @cached_property
    def values(self) -> pd.Series[Any]:
        return self.trimmed[self.is_value].reset_index(drop=True)

    def spread(self, values: Array | pd.Series[Any] | Sequence[Any], present: Mask) -> pd.Series[Any]:
        """A column from one value for each text that is `present`, with gaps for the others."""
        distinct = pd.Series(values).set_axis(np.flatnonzero(present)).reindex(range(len(present)))
        return distinct.take(self._codes).set_axis(self._index).rename(self.name)  # type: ignore[call-overload,no-any-return]

    def as_written(self, gaps: Mask) -> pd.Series[Any]:
        return self.spread(self.written[~gaps].tolist(), ~gaps)

    def as_levels(self, levels: Sequence[Any], respell: bool) -> tuple[pd.Series[Any], Mask, Mask]:
        """The column in the model's levels, the texts that this respells, and the gap words that it keeps."""
        exact = {level: level for level in levels if isinstance(level, str)}
        texts = self.written.tolist()
        known = np.array([text in exact for text in texts], dtype=bool)
        respelled = np.zeros(len(texts), dtype=bool)
        # Levels that are not text have no spelling of their own, so they are always matched loosely.
        loose = _by_loose_key(
            [each for each in levels if not pd.isna(each) and (respell or each not in exact)]
        )
        for place in np.flatnonzero(~known & ~self.is_empty) if loose else ():
            level = loose.get(loosely(texts[place]))
            if level is not None:
                texts[place], known[place], respelled[place] = level, True, isinstance(level, str)
        if not self._guesses_gaps:
            known &= ~self.is_empty | (self.written == "").to_numpy(dtype=bool)
        present = known | ~(self.is_empty | self.is_gap_word)
        column = self.spread([text for text, kept in zip(texts, present, strict=True) if kept], present)
        if any(level is None for level in levels):
            column = column.astype(object).where(column.notna(), None)
        return column, respelled, known & self.is_gap_word

    def rows_with(self, texts: Mask) -> Mask:
        rows: Mask = texts[self._codes]
        return rows

    def first_misfit(self, fits: Callable[[pd.Series[Any]], Mask]) -> tuple[str, float] | None:
        """Where the first value that does not fit is, in words, and the share of the values that do fit."""
        misfits = self.is_value.copy()
        misfits[self.is_value] = ~fits(self.values)
        rows = self.rows_with(misfits)
        if not rows.any():
            return None
        text = self.trimmed[self._codes[rows.argmax()]]
        where = f"Row {self._index[int(rows.argmax())]} of {self.name} holds {quoted([text[:40]])}"
        return where, 1 - rows.sum() / self.rows_with(self.is_value).sum()

    def _is_among(self, words: Collection[str]) -> Mask:
        found = np.zeros(len(self.trimmed), dtype=bool)
        if self._guesses_gaps:
            short = (self.trimmed.str.len() <= max(map(len, words))).to_numpy(dtype=bool)
            found[short] = self.trimmed[short].str.lower().isin(list(words))
        return found


def _by_loose_key(levels: Sequence[Any]) -> dict[Hashable, Any]:
    """Leaves out levels that differ only in spelling: the model tells those apart."""
    keys = list(map(loosely, levels))
    times = Counter(keys)
    return {key: level for key, level in zip(keys, levels, strict=True) if times[key] == 1}
