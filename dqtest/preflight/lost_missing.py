"""Notices that XGBoost was trained with `missing=`, which neither its files nor a bare booster keep."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask
from dqtest.errors import DqtestError, listing
from dqtest.system.failures import Failure
from dqtest.system.stock import package_of
from dqtest.system.system import System
from dqtest.table.edits import with_columns

_MANY_SPLITS = 30
_MOST_ROWS = 5000
_REPEATS = 5
_SURVEY_CODES = (9.0, 99.0, 999.0, 9999.0)
_CLEARLY_BETTER, _CLEARLY_WORSE = 3.5, -2.0  # in standard errors
_NINES = re.compile(r"-9+|99+")
_MARGIN = 1e-5  # XGBoost parts missing values from the rest at twice the largest value, plus this


@dataclass(frozen=True)
class _Feature:
    name: str
    values: Array  # the distinct ones in the data, sorted
    counts: Array
    has_nan: bool
    thresholds: Array
    learned: Mask  # by split: whether it sends missing values to the side that it would not by default

    def rows_with(self, value: float) -> int:
        return int(self.counts[self.values == value].sum())

    def saw_missing(self, marker: float) -> bool:
        """Whether training had missing values here."""
        return bool(self.learned.any()) or self.parts_missing(marker)

    def parts_missing(self, marker: float) -> bool:
        """Whether a split parts missing values from all the values but the marker."""
        largest = self.values[self.values != marker].max(initial=0)
        return bool(np.isclose(self.thresholds, 2 * largest + _MARGIN, rtol=2e-7, atol=0).any())

    def rules_out(self, marker: float) -> bool:
        """Whether the trees show no missing values here, though they surely would if the marker were one."""
        is_common = self.rows_with(marker) >= max(5, 0.02 * self.counts.sum())
        return is_common and len(self.thresholds) >= _MANY_SPLITS and not self.saw_missing(marker)

    def saw_as_number(self, marker: float) -> bool:
        """A threshold is a value from training, and never the lowest one."""
        is_lowest = len(self.values) > 1 and self.values[0] == marker and self.values[1] == marker + 1
        telling = [marker + 0.5, marker + 1] if is_lowest else [marker]
        return bool(np.isin(self.thresholds, telling).any())

    def outliers(self) -> list[float]:
        """The lowest and the highest value, if one repeats and is further off than the rest is wide."""
        if len(self.values) < 4:
            return []
        low, high = self.values[0], self.values[-1]
        ends = [(low, self.values[1:]), (high, self.values[:-1])]
        return [
            float(end)
            for end, rest in ends
            if np.abs(rest - end).min() > np.ptp(rest) and (self.rows_with(end) > 2 or _is_nines(end))
        ]

    def detached(self) -> list[float]:
        """The lowest and the highest value, if one repeats and is off the scale, as 9 is off 1 to 5."""
        if len(self.values) < 3:
            return []
        steps = np.diff(self.values)
        ends = [(self.values[0], steps[0] / steps[1:].max()), (self.values[-1], steps[-1] / steps[:-1].max())]
        return [float(end) for end, ratio in ends if ratio >= 2 and self.rows_with(end) >= _REPEATS]

    def unlikely_markers(self) -> list[float]:
        """Ordinary values, which are tried where training had missing values and the data has none."""
        if self.has_nan or not len(self.values):
            return []
        values = [*self.values[[0, -1, int(self.counts.argmax())]].tolist(), *_SURVEY_CODES]
        return [value for value in values if self.rows_with(value) >= _REPEATS and self.saw_missing(value)]

    def stands_out(self, marker: float) -> bool:
        """Whether the data or the trees speak for a marker, even without labels."""
        is_past_training = marker == self.values[-1] and self.parts_missing(marker)
        return is_past_training or marker in [*self.markers(), *self.detached()]

    def markers(self) -> list[float]:
        """The values that could stand for missing ones."""
        if self.has_nan or not len(self.values):  # NaN explains what the trees have learned
            codes = [value for value in self.detached() if value in _SURVEY_CODES]
            return [value for value in [*self.outliers(), *codes] if value != 0]
        ends = [float(end) for end in self.values[[0, -1]] if _is_nines(end) and end != 99]
        return [*self.outliers(), *ends, *(value for value in (-1.0, 0.0) if self.rows_with(value))]


def refuse_lost_missing(model: Any, system: System, inputs: pd.DataFrame, truth: Array | None) -> None:
    """Stops if a marker in the data, such as -999, may have meant a missing value in training.

    The labels decide where they can. Otherwise the trees do: they show in which columns training had
    missing values.
    """
    booster = _booster_without_settings(model)
    if booster is None or booster.num_features() != inputs.shape[1]:
        return
    features = _features(booster, inputs)
    holders: dict[float, list[_Feature]] = {}
    for feature in features:
        for marker in dict.fromkeys([*feature.markers(), *feature.unlikely_markers()]):
            holders.setdefault(marker, []).append(feature)
    for marker, suspects in holders.items():
        if any(feature.saw_as_number(marker) for feature in features):
            continue
        gain = _gain_as_missing(marker, system, inputs, truth)
        if gain is None or gain < _CLEARLY_WORSE:
            continue
        learned = [
            feature for feature in suspects if feature.saw_missing(marker) and feature.stands_out(marker)
        ]
        is_ruled_out = any(feature.rules_out(marker) for feature in features)
        if gain > _CLEARLY_BETTER or (learned and not is_ruled_out):
            raise _ambiguous(marker, [feature.name for feature in learned or suspects])


def _ambiguous(marker: float, names: list[str]) -> DqtestError:
    return DqtestError(
        f"The XGBoost model seems to have been trained with missing={marker:.10g}, which XGBoost's own files "
        f"and boosters do not keep. The data has {marker:.10g} in {listing(names, limit=3)}, and the "
        "predictions depend on whether that is a missing value.",
        "Give the pickled estimator, or a function that predicts as production does, as file.py:function. "
        f"If production reads {marker:.10g} as a number, pass --allow missing.",
    )


def _booster_without_settings(model: Any) -> Any:
    if getattr(model, "lost_its_settings", None) is True:
        return model.get_booster()
    is_bare = package_of(type(model)) == "xgboost" and type(model).__name__ == "Booster"
    return model if is_bare else None


def _features(booster: Any, inputs: pd.DataFrame) -> list[_Feature]:
    held = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    fields = ("split_indices", "split_conditions", "default_left", "left_children", "split_type")
    trees = [[tree[name] for name in fields] for tree in held.get("gbtree", held)["model"].get("trees", [])]
    if not trees:
        return []
    nodes = np.hstack(trees)
    places, thresholds, goes_left, _, _ = nodes[:, (nodes[3] >= 0) & (nodes[4] == 0)]
    # By default missing values go right, but left with the exact method, which a file does not record.
    left_by_default = any(
        (places == place).sum() >= _MANY_SPLITS and goes_left[places == place].all()
        for place in np.unique(places)
    )
    learned = goes_left != (left_by_default or goes_left.all())
    features = []
    for place, (name, cells) in enumerate(inputs.items()):
        if cells.dtype.kind in "iufb":
            numbers = cells.to_numpy(dtype=float, na_value=np.nan)
            values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
            own = places == place
            features.append(_Feature(str(name), values, counts, cells.hasnans, thresholds[own], learned[own]))
    return features


def _gain_as_missing(
    marker: float, system: System, inputs: pd.DataFrame, truth: Array | None
) -> float | None:
    """By how many standard errors the model errs less if the marker is missing. None if nothing changes."""
    is_marker = inputs.select_dtypes(["number", "bool"]) == marker
    rows = np.flatnonzero(is_marker.any(axis=1))[:_MOST_ROWS]
    given = inputs.iloc[rows]
    masked = {name: given[name].astype(float).replace(marker, np.nan) for name in is_marker}
    as_number, as_missing = system.predict(given), system.predict(with_columns(given, masked))
    if isinstance(as_number, Failure) or isinstance(as_missing, Failure):
        return None
    changed = as_number.differ_from(as_missing)
    if not changed.any():
        return None
    if truth is None:
        return 0.0
    errors = np.abs(np.array([as_number.values, as_missing.values], dtype=float) - truth[rows])[:, changed]
    if system.task.classes is not None:
        errors = np.sign(errors)
    # A sign test, which a few huge errors cannot sway.
    better, worse = np.sum(errors[1] < errors[0]), np.sum(errors[1] > errors[0])
    return float((better - worse) / np.sqrt(max(better + worse, 1)))


def _is_nines(value: float) -> bool:
    return _NINES.fullmatch(f"{value:.10g}") is not None
