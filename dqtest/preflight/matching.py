"""Says which label each of the model's classes stands for. It goes by rule, and never by what scores best."""

from __future__ import annotations

import shlex
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.optimize import linear_sum_assignment

from dqtest.arrays import Array
from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.privacy import HIDDEN, quoted, shown_classes, shown_values
from dqtest.system.labels import Classes
from dqtest.table.column import Column
from dqtest.words import count

_STRAY_SHARE = 0.2  # of the rows outside the largest class, so that a rare class under two spellings shows
_CLEARLY_BETTER = 0.1  # of those rows too


def match_labels(
    own: Array, given: Array, target: Hashable, options: Options, *, complete: bool, second: Any
) -> tuple[Array, list[Inference]]:
    """The label for each of `own`, or `own` itself if the two sides spell them alike.

    `complete` is false if `own` is only what the system happened to answer. `second` is the label that
    the second class must have, if the user has said so.
    """
    if options.label_map:
        return _as_stated(own, given, target, options), []
    if not len(given):
        return own, []
    in_data = classes_of(given, own)
    labels, counts = in_data.labels, np.bincount(in_data.encode(given))
    is_known = Classes(own).encode(labels) < len(own)
    never_seen = in_data.encode(own) == len(labels)
    if second is not None and len(labels) == 2 and in_data.code(second) is not None:
        meant = labels[:: 1 if in_data.code(second) == 1 else -1]
        return meant, [Inference(f"The model's score is for {meant[1]}, the positive class.", "--label-map")]
    if is_known.all() or not (complete or never_seen.any()):
        return own, []
    if not complete and _are_codes(own, gaps=True) and own.min() >= 0 and own.max() == len(labels) - 1:
        return _in_sorted_order(own, labels[own.astype(int)])
    if len(own) == len(labels) and (_are_codes(own) or _are_codes(labels)):
        return _in_sorted_order(own, labels[np.argsort(np.argsort(own))])
    strays = counts[~is_known].sum()
    if not never_seen.any() and len(own) == 2:
        raise DqtestError(
            f"The model has two classes, {_some(own)}, but {target} has others in {count(strays, 'row')}: "
            f"{_some_of(labels[~is_known], given, target)}.",
            "Correct them, name them as gaps with --na-values, or check --target.",
        )
    if not never_seen.any() or strays <= _STRAY_SHARE * (counts.sum() - counts.max()):
        says = f"Labels that the model never answers count as its errors: {count(strays, 'row')}."
        return own, [Inference(says, "--na-values")]
    raise DqtestError(
        f"The model answers in {_some(own)}, but {target} holds {_some_of(labels, given, target)}.",
        f"Say which is which, as in --label-map {_example(own)}. Or check --target, or pass --no-labels.",
    )


def require_no_better_match(own: Array, truth: Array, called: Array, target: Hashable) -> None:
    """Codes that stand for other labels than assumed can still score above chance. That is a refusal."""
    if len(own) < 3 or not _are_codes(own, gaps=True):
        return
    size = max(truth.max(), called.max()) + 1
    confusion = np.bincount(called * size + truth, minlength=size**2).reshape(size, size)
    meant = linear_sum_assignment(confusion, maximize=True)[1]
    gained, lost = (
        np.sum((meant[called] == truth) & (called != truth)),
        np.sum((meant[called] != truth) & (called == truth)),
    )
    if gained - lost > max(
        _CLEARLY_BETTER * (len(truth) - np.bincount(truth).max()), 4 * np.sqrt(gained + lost)
    ):
        raise DqtestError(
            f"The model's codes {_some(own)} fit {target} far better in another order, so they may stand for "
            "other labels than they seem to.",
            f"Say what each code means, as in --label-map {_example(own)}.",
        )


def _as_stated(own: Array, given: Array, target: Hashable, options: Options) -> Array:
    codes, loose = Classes(own), classes_of(given, own)
    pairs = [_divided(answer, label, codes, loose) for answer, label in options.label_map]
    # Two spellings that the user names are two classes.
    in_data = classes_of(given, np.array([*own.tolist(), *(label for _, label in pairs)], dtype=object))
    meant = own.astype(object)
    for answer, label in pairs:
        if (code := codes.code(answer)) is None:
            raise DqtestError(
                f"--label-map has {answer}={label}, but the model answers in {_some(own)}.",
                "Write each pair as ANSWER=LABEL, with the model's answer first.",
            )
        meant[code] = label if (found := in_data.code(label)) is None else in_data.labels[found]
    stated = Classes(meant)
    left_out = [label for label in in_data.labels.tolist() if stated.code(label) is None]
    if left_out and any(in_data.code(each) is None for each in meant):
        raise DqtestError(
            f"--label-map gives no answer for {_some_of(np.array(left_out), given, target)} of {target}.",
            "Check its spelling, and give a pair for each of the model's classes.",
        )
    return meant


def _divided(answer: Any, label: Any, answers: Classes, labels: Classes) -> tuple[Any, Any]:
    """A pair such as <=50K=low, divided at the sign with a class before it, and best a label after."""
    pairs = [(answer, label)]
    if isinstance(answer, str) and isinstance(label, str):
        parts = f"{answer}={label}".split("=")
        pairs += [("=".join(parts[:at]), "=".join(parts[at:])) for at in range(1, len(parts))]
    return min(pairs, key=lambda pair: (answers.code(pair[0]) is None, labels.code(pair[1]) is None))


def _in_sorted_order(own: Array, meant: Array) -> tuple[Array, list[Inference]]:
    pairs = zip(own.tolist(), shown_classes(meant.tolist()), strict=False)
    shown = listing((f"{answer}={label}" for answer, label in pairs), 4) or HIDDEN
    return meant, [Inference(f"The model's answers are the labels in sorted order: {shown}.", "--label-map")]


def _are_codes(labels: Array, gaps: bool = False) -> bool:
    """Whole numbers that count from 0 or 1, or -1 and 1, or true and false."""
    if infer_dtype(labels) not in ("integer", "floating", "boolean", "mixed-integer-float"):
        return False
    numbers = sorted(labels.astype(float).tolist())
    counted = numbers[0] in (0, 1) and np.array_equal(np.diff(numbers), np.ones(len(numbers) - 1))
    return counted or numbers == [-1, 1] or (gaps and all(each.is_integer() for each in numbers))


def classes_of(labels: Array, own: Array) -> Classes:
    """In sorted order. Spellings of one label are merged only if the model's classes have them as one."""
    distinct = np.asarray(pd.factorize(labels, sort=True)[1])
    if not len(own) or (len(own) == len(distinct) and _are_codes(own)):
        return Classes(distinct)
    exact = set(own.tolist())
    is_exact = np.array([label in exact for label in distinct.tolist()], dtype=bool)
    merged = set(Classes(distinct[is_exact], distinct).labels.tolist())
    return Classes(distinct[[label in merged for label in distinct.tolist()]])


def in_one_spelling(labels: pd.Series[Any], own: Array) -> pd.Series[Any]:
    """The labels, with one spelling for each of the model's classes."""
    given = np.asarray(labels)
    classes = classes_of(given, own)
    if len(classes) == labels.nunique():
        return labels
    return pd.Series(classes.labels[classes.encode(given)], labels.index, name=labels.name)


def _example(own: Array) -> str:
    return shlex.quote(",".join(f"{answer}=LABEL" for answer in shown_classes(own.tolist())[:3] or ["CLASS"]))


def _some(classes: Array) -> str:
    return quoted(classes.tolist(), shown_classes(classes.tolist()), most=5)


def _some_of(labels: Array, given: Array, target: Hashable) -> str:
    """`given` is the whole column, which may be another than the user meant."""
    return quoted(labels.tolist(), shown_values(Column(target, pd.Series(given))), most=5)
