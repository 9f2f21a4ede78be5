"""The grid of a study: the user's options, with a study's own defaults."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dqtest.corruptions.catalogue import choose_corruptions
from dqtest.corruptions.corruption import Corruption, Scope, Severity
from dqtest.corruptions.mechanisms import Mechanisms
from dqtest.corruptions.training import IN_TRAINING
from dqtest.errors import DqtestError, unknown
from dqtest.options import IN_A_STUDY, Options
from dqtest.system.cleaners import Recipe, load_recipes

FOR_GAPS = ("discard_rows", "discard_columns", "naive", "knn", "mice", "softimpute", "native")
_FOR_OTHERS = {"duplicated_rows": ("native", "dedup"), "label_noise": ("native",)}
_FOR_VALUES = ("native", "iqr_clip", "iqr_median")
MOST_COLUMNS_TO_LEAVE_OUT = 30


@dataclass(frozen=True)
class Plan:
    faults: Sequence[tuple[Corruption, Severity, list[Recipe]]]  # each with its treatments
    mechanisms: Sequence[str]
    column_shares: Sequence[float]
    rates: Sequence[float]
    repeats: int
    options: Options

    @classmethod
    def of(cls, options: Options) -> Self:
        given = {
            name: getattr(options, name) if name in options.stated else it for name, it in IN_A_STUDY.items()
        }
        for name in given["mechanisms"]:
            if name not in Mechanisms.NAMES:
                raise unknown("mechanism of a study", name, Mechanisms.NAMES)
        named, faults = load_recipes(options.treatments, options), []
        for each in choose_corruptions(given["corruptions"], IN_TRAINING):
            _require_a_fit(each, options)
            is_gap = each.is_gap or each.name == "zero_to_missing"
            usual = FOR_GAPS if is_gap else _FOR_OTHERS.get(each.name, _FOR_VALUES)
            faults += [
                (each, severity, named or load_recipes(usual, options)) for severity in each.severities
            ]
        shares, rates = sorted(options.column_shares), sorted(given["rates"])
        return cls(faults, given["mechanisms"], shares, rates, given["repeats"], options)

    def ranking(self, columns: int) -> str:
        return self.options.ranking or (
            "leave_out" if columns <= MOST_COLUMNS_TO_LEAVE_OUT else "permutation"
        )


def _require_a_fit(corruption: Corruption, options: Options) -> None:
    if corruption.scope is Scope.SCATTERED:
        raise DqtestError("A study always scatters its faults over columns.", "Write --corruptions missing.")
    if corruption.scope in (Scope.LAYOUT, Scope.FRAME):
        raise DqtestError(
            f"{corruption.name} changes a whole frame, so it has no rate to study.",
            "Use dqtest audit for it. The treatment discard_columns shows what a column is worth.",
        )
    if corruption.scope is Scope.TARGET and options.strike != "train":
        raise DqtestError(f"{corruption.name} can only strike training rows.", "Leave out --strike.")
