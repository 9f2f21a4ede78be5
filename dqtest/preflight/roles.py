"""Decides which columns the system is given, and which one holds the labels."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.candidates import Candidates
from dqtest.privacy import error_text
from dqtest.system.calling import Answer, Predict, ask
from dqtest.system.families.model import Model
from dqtest.table.cells.reader import Reader
from dqtest.table.dependence import names_an_owner
from dqtest.table.names import find_column, name_key

_TRIAL_ROWS = 500
_UNNAMED = re.compile(r"Unnamed: \d+|__index_level_\d+__|")
_INDEX_NAMES = ("index", "level_0")


@dataclass(frozen=True)
class Roles:
    target: Hashable | None
    inputs: list[list[Hashable]]  # lists of columns to offer the system, until it accepts one
    inferences: list[Inference]


def find_roles(model: Model, predict: Predict, reader: Reader, options: Options) -> Roles:
    columns: list[Hashable] = list(reader.frame.columns)
    inferences = []
    target = None if options.target is None else find_column(columns, options.target)
    dropped = [find_column(columns, name) for name in options.drop]
    context = [find_column(columns, name) for name in options.context]
    named = {target, *dropped, *context, *(model.names or model.inner_names)}
    unnamed = [name for name in columns if _UNNAMED.fullmatch(str(name)) and name not in named]
    if unnamed:
        says = f"Columns with no name, such as a saved index, are left out: {len(unnamed)}."
        inferences.append(Inference(says, "--names"))
    offered = [name for name in columns if name not in {target, *dropped, *unnamed}]
    undecided = target is None and options.labels

    if model.names is not None:
        choices = _by_name(model, model.names, columns, offered, target)
        unused = _unread(model, reader, [name for name in offered if name not in {*choices[0], *context}])
    else:
        offered = _in_the_inner_order(offered, model.inner_names)
        choices = [offered, [name for name in offered if name not in context]][: 2 if context else 1]
        unused = _unused_by_trial(model, predict, reader, choices, context) if undecided else []

    unused = [name for name in unused if not names_an_owner(name)] or unused
    if undecided and len(unused) > 1:
        raise DqtestError(
            f"The labels could be in any of {listing(unused, limit=20)}.",
            "Name their column with --target, or pass --no-labels if the data has none.",
        )
    if undecided and unused:
        target = unused[0]
        inferences.append(Inference(f"The labels are in {target}, which the model does not use.", "--target"))
    elif undecided:
        says = "No column is left for labels, so the clean predictions stand in."
        inferences.append(Inference(says, "--target"))
    inputs = [[name for name in choice if name != target or name in model.ignored] for choice in choices]
    if not inputs[0]:
        raise DqtestError("No input column is left for the model.", "Check --target and --drop.")
    if model.names is None and model.width:
        inputs = [_of_width(inputs, model.width)]
        inferences.append(
            Inference("The model has no column names, and gets them in the data's order.", "--drop")
        )
    return Roles(target if options.labels else None, inputs, inferences)


def _by_name(
    model: Model, names: list[Hashable], columns: list[Hashable], offered: list[Hashable], target: Hashable
) -> list[list[Hashable]]:
    needed = [name for name in names if name not in model.ignored]
    if target in needed:
        raise DqtestError(
            f"{target} is one of the model's inputs, so it cannot be the labels.",
            "Name another column with --target, or refit the model without its labels as an input.",
        )
    absent = [name for name in needed if name not in columns and name not in model.optional]
    if absent:
        others = {name_key(name): name for name in offered if name not in names}
        nearest = difflib.get_close_matches(name_key(absent[0]), others, n=1, cutoff=0.75)
        fix = f"Give data with the columns that the model was fitted on. This has {listing(columns)}."
        if nearest:
            fix = f"It has {others[nearest[0]]!r} where the model expects {absent[0]!r}: rename it."
        raise DqtestError(f"The data lacks the model's input {listing(absent)}.", fix)
    read = [name for name in needed if name in offered]
    # A wrapper may insist on the columns that the transformer inside it would do without.
    return [read, [name for name in names if name in columns]][: 2 if model.ignored else 1]


def _unread(model: Model, reader: Reader, names: list[Hashable]) -> list[Hashable]:
    """Those of `names` that could hold labels."""
    filled = [name for name in names if not reader.is_empty(name).all()] or names
    likely = [name for name in filled if name not in _INDEX_NAMES or not reader.frame[name].is_unique]
    return [name for name in likely if name not in model.ignored] or likely


def _in_the_inner_order(names: list[Hashable], inner: Sequence[Hashable]) -> list[Hashable]:
    """Some libraries go by position even when they know the names."""
    rank = {name_key(name): place for place, name in enumerate(inner)}
    known = iter(
        sorted((each for each in names if name_key(each) in rank), key=lambda each: rank[name_key(each)])
    )
    return [next(known) if name_key(name) in rank else name for name in names]


def _of_width(choices: list[list[Hashable]], width: int) -> list[Hashable]:
    for names in choices:
        if len(names) == width:
            return names
    raise DqtestError(
        f"The model takes {width} columns by position, and the data has {len(choices[0])}.",
        "Give its columns in their training order. Name the labels with --target, and others with --drop.",
    )


def _unused_by_trial(
    model: Model, predict: Predict, reader: Reader, choices: list[list[Hashable]], context: list[Hashable]
) -> list[Hashable]:
    """The columns without which the system answers as before, or starts to answer."""
    if model.width and len(choices[0]) <= model.width:
        if len(choices[0]) == model.width > 1:
            raise _labels_may_be_an_input()
        return []
    if model.width and min(map(len, choices)) > model.width + 1:
        return [name for name in choices[0] if name not in context]
    errors: list[BaseException] = []

    def attempt(sample: pd.DataFrame) -> Answer | None:
        try:
            return ask(predict, sample)
        except (Exception, SystemExit) as error:
            errors.append(error)
        with suppress(Exception, SystemExit):
            return ask(lambda frame: predict(frame.iloc[:, 0]), sample) if len(sample.columns) == 1 else None
        return None

    rows = slice(None, None, -(-len(reader.frame) // _TRIAL_ROWS))
    candidates = Candidates(model, reader, choices[0])
    for choice in candidates.choices():
        for sample in (candidates.frame(choice).iloc[rows][names] for names in choices):
            whole = attempt(sample)
            if whole is not None and not whole.matches(attempt(sample)):
                raise DqtestError(
                    "The model's answers change from call to call, which hides its unused column.",
                    "Name the labels with --target, or pass --no-labels.",
                )
            answers = {name: attempt(sample.drop(columns=[name])) for name in sample if name not in context}
            unused = [
                name for name, each in answers.items() if each and (whole is None or whole.matches(each))
            ]
            if whole is not None and _goes_by_position(model, attempt, sample, whole, unused):
                raise _labels_may_be_an_input()
            if unused or whole is not None:
                return unused
    raise DqtestError(
        "The model fails on the data, with or without any one column "
        f"({error_text(errors[0], [*reader.frame, *model.inner_names])}).",
        "Name the labels with --target, and the columns that it does not take with --drop.",
    ) from errors[0]


def _goes_by_position(
    model: Model,
    attempt: Callable[[pd.DataFrame], Answer | None],
    sample: pd.DataFrame,
    whole: Answer,
    unused: list[Hashable],
) -> bool:
    """Whether the system would read the labels as an input, if they stood in an input's place."""
    if len(sample.columns) < 2 or len(unused) > 1:
        return False
    if unused:
        others = [name for name in sample.columns if name != unused[0]]
        moved = [*others, *unused] if sample.columns[0] == unused[0] else [*unused, *others]
        return not whole.matches(attempt(sample[moved]))
    known = set(map(name_key, model.inner_names))
    unknown = (name for name in sample.columns if name_key(name) not in known)
    return any(whole.matches(attempt(sample.rename(columns={name: "(another)"}))) for name in unknown)


def _labels_may_be_an_input() -> DqtestError:
    return DqtestError(
        "The model takes columns by position and not by name, so it may read the labels as an input.",
        "Name the labels with --target, or pass --no-labels if every column is an input.",
    )
