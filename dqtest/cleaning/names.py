"""The catalogue of cleaners, and the names of their chains."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from sklearn.base import clone

from dqtest.cleaning.chain import Chain
from dqtest.cleaning.cleaner import Cleaner
from dqtest.cleaning.duplicates import DropDuplicates
from dqtest.cleaning.fancy import Fancy
from dqtest.cleaning.gaps import STATISTICS, DeleteRows, DiscardColumns, Fill
from dqtest.cleaning.mice import Mice
from dqtest.cleaning.neighbours import Neighbours
from dqtest.cleaning.outliers import DETECTORS, REPAIRS, Outliers
from dqtest.cleaning.own import Own
from dqtest.cleaning.softimpute import SoftImpute
from dqtest.errors import DqtestError, unknown


class Setting(NamedTuple):
    """The parameter that `name=value` sets."""

    parameter: str
    kind: type
    most: float


class Entry(NamedTuple):
    make: Callable[[], Cleaner] | None
    setting: Setting | None = None


CATALOGUE = {
    "native": Entry(None),
    "delete": Entry(DeleteRows),
    "discard_rows": Entry(DeleteRows),
    "discard_columns": Entry(DiscardColumns),
    "naive": Entry(partial(Fill, "naive")),
    **{each: Entry(partial(Fill, each)) for each in STATISTICS},
    "dummy": Entry(partial(Fill, "median", dummy=True)),
    **{f"{each}_dummy": Entry(partial(Fill, each, dummy=True)) for each in STATISTICS},
    "knn": Entry(Neighbours, Setting("k", int, 1000)),
    "knn_complete": Entry(partial(Neighbours, 20, complete=True), Setting("k", int, 1000)),
    "mice": Entry(Mice, Setting("rounds", int, 1000)),
    "softimpute": Entry(SoftImpute, Setting("shrinkage", float, 1)),
    **{
        f"{detector}_{repair}": Entry(
            partial(Outliers, detector, repair),
            Setting("limit", float, 0.5 if detector == "isolation" else 100),
        )
        for detector, repair in product(DETECTORS, REPAIRS)
    },
    "dedup": Entry(DropDuplicates),
    "dedup_key": Entry(DropDuplicates),
}

# The pipelines of "The effects of mismatched train and test data cleaning pipelines on regression models".
PIPELINES = [
    "+".join(filter(None, steps))
    for steps in product(
        ["delete", *STATISTICS, *(f"{each}_dummy" for each in STATISTICS)],
        ["", *(f"{detector}_{repair}" for detector in ("sd", "iqr") for repair in STATISTICS)],
        ["", "dedup_key"],
    )
]


def make_cleaner(
    given: Any, *, key: Collection[Hashable] = (), categorical: Collection[Hashable] = ()
) -> Chain:
    """An unfitted cleaner from a name, a pipeline's number, a function, a transformer, or a list of those.

    `key` has the columns for dedup_key, and `categorical` those whose numbers are codes.

    >>> make_cleaner("median+sd_clip=4").steps
    [Fill(), Outliers(detector='sd', limit=4.0)]
    """
    key = (key,) if isinstance(key, str) else tuple(key)
    steps = [step for part in parts_of(given, bool(key)) for step in _steps(part, key)]
    for step in steps:
        if categorical and not getattr(step, "categorical", True):
            step.set_params(categorical=tuple(categorical))
    return Chain(steps)


def parts_of(given: Any, has_key: bool) -> list[Any]:
    """The steps of a chain, as names or objects. Without a key, a numbered pipeline compares whole rows."""
    if isinstance(given, list | tuple):
        return [part for each in given for part in parts_of(each, has_key)]
    if isinstance(given, int | str) and str(given).strip().isdecimal():
        name = PIPELINES[_number(str(given))]
        given = name if has_key else name.replace("dedup_key", "dedup")
    return [part.strip() for part in given.split("+")] if isinstance(given, str) else [given]


def with_ranges_written_out(given: Sequence[Any]) -> Iterator[Any]:
    """
    >>> list(with_ranges_written_out(["mean", "12-14"]))
    ['mean', '12', '13', '14']
    """
    for each in given:
        ends = re.fullmatch(r"(\d+)-(\d+)", each) if isinstance(each, str) else None
        if ends:
            first, last = sorted(map(_number, ends.groups()))
            yield from map(str, range(first, last + 1))
        else:
            yield str(each) if isinstance(each, int) else each


def _number(text: str) -> int:
    if len(text) > 9 or int(text) >= len(PIPELINES):
        raise DqtestError(f"There is no pipeline {text}.", f"They run from 0 to {len(PIPELINES) - 1}.")
    return int(text)


def _steps(part: Any, key: tuple[Hashable, ...]) -> Sequence[Cleaner]:
    if isinstance(part, str):
        return _named(part, key)
    part = part() if isinstance(part, type) else part
    if isinstance(part, Cleaner) and hasattr(part, "columns_"):
        return [Own(part)]  # it is fitted, and an audit runs it as it is
    if isinstance(part, Chain):
        return [step for each in part.steps for step in _steps(each, key)]
    if isinstance(part, Cleaner):
        return [clone(part)]
    if any(each.__module__ == "fancyimpute.solver" for each in type(part).__mro__):
        return [Fancy(part)]
    if hasattr(part, "transform") or callable(part):
        return [Own(part)]
    raise DqtestError(
        f"A {type(part).__name__} is not a cleaner.",
        "Give a name, a function from a frame to a frame, or an object with fit and transform.",
    )


def _named(text: str, key: tuple[Hashable, ...]) -> list[Cleaner]:
    name, has_value, value = text.partition("=")
    if name not in CATALOGUE:
        raise unknown("cleaner", name, CATALOGUE)
    make, setting = CATALOGUE[name]
    if has_value and setting is None:
        raise DqtestError(f"The cleaner {name} takes no setting.", f"Write {name}.")
    if name == "dedup_key":
        if not key:
            raise DqtestError("dedup_key has no key.", "Name its columns with --key, or use dedup.")
        return [DropDuplicates(key)]
    if make is None:
        return []
    if not has_value or setting is None:
        return [make()]
    try:
        number = setting.kind(value)
    except ValueError:
        number = math.nan
    if not 0 < number <= setting.most:
        kind = "a whole number" if setting.kind is int else "a number"
        raise DqtestError(
            f"The {setting.parameter} of {name} cannot be {value!r}.",
            f"Give {kind} above 0 and up to {setting.most:,}.",
        )
    return [make().set_params(**{setting.parameter: number})]
