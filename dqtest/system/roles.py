"""Decides which columns the system is given, and which one holds the labels."""

from __future__ import annotations

import difflib
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dqtest.errors import DqtestError, first_line, listing
from dqtest.options import Options
from dqtest.system.calling import Answer, Predict, ask
from dqtest.table.reading import find_column

_TRIAL_ROWS = 500


@dataclass(frozen=True)
class Roles:
    target: Hashable | None
    inputs: list[list[Hashable]]  # lists of columns to offer the system, until it accepts one


def find_roles(model: Any, predict: Predict, frame: pd.DataFrame, options: Options) -> Roles:
    target = None if options.target is None else find_column(frame, options.target)
    dropped = [find_column(frame, name) for name in options.drop]
    context = [
        find_column(frame, name) for name in (options.group, options.time, options.driver) if name is not None
    ]
    offered: list[Hashable] = [name for name in frame.columns if name != target and name not in dropped]
    undecided = target is None and options.labels

    known = getattr(model, "feature_names_in_", None)
    if known is not None:
        _require_features(list(known), frame, offered)
        choices = [[name for name in known if name in offered]]
        unused = [name for name in offered if name not in {*known, *context}]
    else:
        choices = [offered, [name for name in offered if name not in context]][: 2 if context else 1]
        unused = _unused_by_trial(predict, frame[:_TRIAL_ROWS], choices, context) if undecided else []

    if undecided and len(unused) > 1:
        raise DqtestError(
            f"The labels could be in any of {listing(unused, limit=20)}.",
            "Name their column with --target, or pass --no-labels if the data has none.",
        )
    if undecided and unused:
        target = unused[0]
    inputs = [[name for name in choice if name != target] for choice in choices]
    if not inputs[0]:
        raise DqtestError("No input column is left for the model.", "Check --target and --drop.")
    return Roles(target if options.labels else None, inputs)


def _require_features(known: list[str], frame: pd.DataFrame, offered: list[Hashable]) -> None:
    absent = [name for name in known if name not in frame.columns]
    if not absent:
        return
    others = {str(name).strip().lower(): name for name in offered if name not in known}
    nearest = difflib.get_close_matches(absent[0].lower(), others, n=1, cutoff=0.8)
    if nearest:
        fix = (
            f"It has {others[nearest[0]]!r} where the model expects {absent[0]!r}: use the model's spelling."
        )
    else:
        fix = f"Give data with the columns that the model was fitted on. This has {listing(frame.columns)}."
    raise DqtestError(f"The data lacks the model's input {listing(absent)}.", fix)


def _unused_by_trial(
    predict: Predict, sample: pd.DataFrame, choices: list[list[Hashable]], context: list[Hashable]
) -> list[Hashable]:
    """The columns without which the system answers as before, or starts to answer."""
    errors: list[BaseException] = []

    def attempt(names: list[Hashable]) -> Answer | None:
        try:
            return ask(predict, sample[names])
        except (Exception, SystemExit) as error:
            errors.append(error)
            return None

    for names in choices:
        whole = attempt(names)
        answers = {name: attempt([n for n in names if n != name]) for name in names if name not in context}
        unused = [
            name
            for name, answer in answers.items()
            if answer is not None and (whole is None or np.array_equal(answer.values, whole.values))
        ]
        if unused or whole is not None:
            return unused
    raise DqtestError(
        f"The model fails on the data, with or without any one column ({first_line(errors[0])}).",
        "Name the labels with --target, and the columns that it does not take with --drop.",
    ) from errors[0]
