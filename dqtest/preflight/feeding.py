"""Finds the form in which the system takes the data, and makes sure that no other form is as likely."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple

import pandas as pd
from sklearn.exceptions import NotFittedError

from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.candidates import Candidates, Choice
from dqtest.preflight.checks import check_levels
from dqtest.preflight.codes import settle_codes
from dqtest.preflight.roles import Roles
from dqtest.privacy import error_text
from dqtest.system.calling import AmbiguousIndex, Answer, BadAnswer, Predict, Unaligned, ask
from dqtest.system.cleaners import Front
from dqtest.system.families.model import Model
from dqtest.table.cells.reader import Reader
from dqtest.table.cells.readings import Reading
from dqtest.table.files.typed import PolarsRows

_SCREENING_ROWS = 100


class Container(NamedTuple):
    """What the system is handed in place of a pandas frame."""

    convert: Callable[[pd.DataFrame], Any]
    says: str = ""


_FRAME = Container(lambda frame: frame)
_ARRAY = Container(pd.DataFrame.to_numpy, "The model takes an array, with the columns in the data's order.")
_COLUMN = Container(lambda frame: frame.iloc[:, 0], "The model takes its one column as a Series.")
_POLARS = Container(
    lambda frame: import_module("polars").from_pandas(frame), "The model takes a Polars frame."
)


@dataclass(frozen=True)
class Feed:
    candidates: Candidates
    choice: Choice
    container: Container
    frame: pd.DataFrame
    answer: Answer
    unknown_levels: list[Inference]
    front: Front

    @property
    def inferences(self) -> list[Inference]:
        how = [Inference(self.container.says, "--drop")] * bool(self.container.says)
        return [*said(self.candidates, self.choice), *how, *self.unknown_levels]

    def through(self, method: Callable[[Any], Any]) -> Predict:
        return self.front(_through(self.container, method))


def find_feed(
    model: Model, predict: Predict, front: Front, reader: Reader, roles: Roles, options: Options
) -> Feed:
    errors: list[BaseException] = []
    for candidates, containers in _to_try(model, front(predict), reader, roles):
        levels = list(check_levels(candidates, options))
        for choice in candidates.choices():
            frame = candidates.frame(choice)
            for container in containers:
                system = front(_through(container, predict))
                try:
                    if errors:
                        ask(system, frame[:_SCREENING_ROWS])
                    answer = ask(system, frame).checked()
                except DqtestError:
                    raise
                except (Exception, SystemExit) as error:
                    errors.append(error)
                    if isinstance(error, NotFittedError):
                        raise fails_on_clean_data(error, ()) from error
                else:
                    return Feed(candidates, choice, container, frame, answer, levels, front)
    stray = next(filter(None, map(reader.stray_text, roles.inputs[0])), None)
    raise stray or fails_on_clean_data(errors[0], [*reader.frame, *model.inner_names]) from errors[0]


def _to_try(
    model: Model, predict: Predict, reader: Reader, roles: Roles
) -> Iterator[tuple[Candidates, list[Container]]]:
    """Each list of inputs in the usual containers. Then, if the model fails on them all, in rarer forms."""
    usual = [_FRAME, _POLARS] if isinstance(reader.source, PolarsRows) else [_FRAME]
    if model.names is None:
        usual.append(_ARRAY)
    tried = []
    for names in roles.inputs:
        tried.append(Candidates(model, reader, names))
        yield tried[-1], [*usual, _COLUMN] if len(names) == 1 else usual
    if model.stock:
        return
    for candidates in tried:
        if (settled := settle_codes(candidates, {}, predict)) is not candidates:
            yield settled, [_FRAME]
    # Last, since Polars' threads rule out forks. A model that needs it has imported it.
    if "polars" in sys.modules:
        for candidates in tried:
            yield candidates, [_POLARS]


def settle_readings(feed: Feed, predict: Predict, stock: bool) -> Feed:
    """Refuses a column on whose two readings the model answers differently, unless one is vouched for."""
    for name, readings in feed.candidates.readings.items():
        chosen = feed.choice.get(name, 0)
        for place in (at for at in range(chosen + 1, len(readings)) if readings[at].is_rival):
            # A stock model parses nothing itself: where it takes text, it has said so.
            if stock and readings[chosen].values.dtype.kind in "iuf" and not readings[place].is_vouched_for:
                continue
            choice, answer = {**feed.choice, name: place}, None
            frame = feed.candidates.frame(choice)
            with suppress(Exception, SystemExit):
                answer = ask(feed.through(predict), frame).checked()
            if answer is None or answer.matches(feed.answer):
                continue
            if not readings[place].is_vouched_for:
                raise _ambiguous(name, [readings[chosen], readings[place]], readings)
            feed = replace(feed, choice=choice, frame=frame, answer=answer)
    return feed if stock else _with_codes_as_text(feed, predict)


def _with_codes_as_text(feed: Feed, predict: Predict) -> Feed:
    candidates = settle_codes(feed.candidates, feed.choice, feed.through(predict))
    if candidates is feed.candidates:
        return feed
    choice = {name: place for name, place in feed.choice.items() if place < len(candidates.readings[name])}
    frame = candidates.frame(choice)
    try:
        answer = ask(feed.through(predict), frame).checked()
    except Exception as error:
        raise fails_on_clean_data(error, feed.frame) from error
    return replace(feed, candidates=candidates, choice=choice, frame=frame, answer=answer)


def fails_on_clean_data(error: BaseException, columns: Iterable[Hashable]) -> DqtestError:
    if isinstance(error, NotFittedError):
        return DqtestError("The model is not fitted.", "Fit it, then save it.")
    if isinstance(error, Unaligned):
        fix = "Have a system that drops rows return a pandas Series with the index of the rows that it kept."
    elif isinstance(error, AmbiguousIndex):
        fix = "Have it keep the index of the rows that it is given, name and all, or their order."
    elif isinstance(error, BadAnswer):
        fix = "It must return a label, a number or probabilities for each row. "
        fix += "If it returns several outputs, choose one with --output-column."
    else:
        fix = (
            "Give the data as the model gets it in production, with any cleaning inside it or in --cleaner. "
        )
        fix += "Check --target, --drop and --types too. --debug shows the whole error."
    said = error if isinstance(error, BadAnswer) else error_text(error, columns)
    return DqtestError(f"The model fails on the data as given ({said}).", fix)


def _through(container: Container, method: Callable[[Any], Any]) -> Predict:
    return lambda frame: method(container.convert(frame))


def said(candidates: Candidates, choice: Choice) -> Iterator[Inference]:
    by_reading: dict[tuple[str, str], list[Hashable]] = {}
    for name, readings in candidates.readings.items():
        reading = readings[choice.get(name, 0)]
        if reading.how:
            by_reading.setdefault((reading.how, reading.option.partition(" ")[0]), []).append(name)
    for (how, option), names in by_reading.items():
        yield Inference(f"{listing(names, limit=3)} {'is' if len(names) == 1 else 'are'} read {how}.", option)


def _ambiguous(name: Hashable, two: list[Reading], readings: list[Reading]) -> DqtestError:
    first, second = (each.how or "as it is written" for each in two)
    options = dict.fromkeys(each.option for each in readings if " " in each.option)
    return DqtestError(
        f"{name} can be read {first} or {second}, and the model's answers depend on which.",
        f"Pass {' or '.join(options)}.",
    )
