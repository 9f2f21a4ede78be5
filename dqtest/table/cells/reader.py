"""Chooses the readings of each column, from what the model knows and what the user has stated."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.table.cells import numbers
from dqtest.table.cells.expected import Expected
from dqtest.table.cells.labels import are_spelled_apart, missing_labels
from dqtest.table.cells.moments import read_dates, read_numbered_dates
from dqtest.table.cells.readings import (
    Reading,
    Spellings,
    are_levels,
    as_dates,
    as_flags,
    as_numbers_or_codes,
    as_words,
    in_both_forms,
    timestamps_for_iso,
    types_option,
)
from dqtest.table.cells.spelling import FLAGS
from dqtest.table.cells.text import Text
from dqtest.table.files.source import Source
from dqtest.table.files.typed import ArrowRows, PandasRows
from dqtest.table.names import name_key

_ROWS_FOR_THE_MARK = 2000


class Reader:
    def __init__(self, frame: pd.DataFrame, source: Source, options: Options) -> None:
        self.frame, self.source, self._options = frame, source, options
        self._types = {name_key(name): kind for name, kind in options.types}

    def on(self, frame: pd.DataFrame) -> Reader:
        """A reader of other rows or names from the same source."""
        return Reader(frame, self.source, self._options)

    def readings(self, name: Hashable, expected: Expected) -> list[Reading]:
        values, stated = self.frame[name], self.stated_type(name)
        if stated == "levels":
            expected = replace(expected, levels_are_certain=True)
        elif stated == "category":
            expected = replace(expected, categorical=True)
        elif stated is not None:
            expected = Expected(
                stated, categorical=expected.categorical, may_be_categorical=expected.may_be_categorical
            )
        if self.is_written(name) or stated not in (None, "category") or _is_mistyped(values, expected):
            found = self._of_text(self._text(name), expected, as_written=stated == "text")
        else:
            if None in expected.levels and not isinstance(self.source, PandasRows):
                values = values.astype(object).where(values.notna(), None)
            found = [Reading(values), *timestamps_for_iso(values)]
            if values.dtype == object and infer_dtype(values) == "decimal":
                found.append(Reading(values.astype(float), "as floats"))
        if (both := found[0].spellings) is not None:
            if values.dtype.kind in "iufb":  # a stored number has no spelling: the model would get the number
                both = both._replace(written=values)
            cast = None if stated == "levels" else Spellings(*map(expected.cast, both))
            found[0] = replace(found[0], spellings=cast)
        first = expected.cast(found[0].values)
        if str(first.dtype) == "category" != str(found[0].values.dtype):
            if not expected.levels and stated is None:
                raise DqtestError(
                    f"The model takes {name} as category codes, and does not say which level has which.",
                    "Give a Parquet file with the categories of the training data. Or, if this file has "
                    f"every level and they were in sorted order, pass --types {name}=category.",
                )
            return [replace(found[0], values=first, how="as the model's categories")]
        if expected.may_be_categorical and str(first.dtype) != "category":
            as_categories = replace(expected, categorical=True).cast
            both = found[0].spellings and Spellings(*map(as_categories, found[0].spellings))
            found.insert(1, Reading(as_categories(first), "as the model's categories", spellings=both))
        if expected.may_be_objects and first.dtype.kind in "iufb":
            found.append(Reading(first.astype(object), "as Python objects, as in training"))
        return [replace(found[0], values=first), *found[1:]]

    def stated_type(self, name: Hashable) -> str | None:
        return self._types.get(name_key(name))

    def is_category(self, name: Hashable) -> bool:
        """Whether the data or the user says so."""
        return self.stated_type(name) == "category" or str(self.frame[name].dtype) == "category"

    def labels(self, name: Hashable, classes: Collection[Any], task: str | None = None) -> pd.Series[Any]:
        """The labels, missing where a row has none. `classes` and `task` are the model's, if it has any."""
        if not self.is_written(name):
            return self.frame[name]
        text, stated = self._text(name), self.stated_type(name)
        if stated == "text":
            return text.as_written(text.is_empty)
        missing = missing_labels(text, classes)
        if (missing == ~text.is_value).all() and not any(isinstance(label, str) for label in classes):
            number = self._numbers(text)
            is_open = not classes and stated is None
            if number and is_open and are_spelled_apart(text, number.values, self._options.task or task):
                return text.as_written(missing)
            if typed := number or as_flags(text, ("true", "false")):
                return typed.values
        return text.as_written(missing)

    def is_empty(self, name: Hashable) -> Any:
        if not self.source.written:
            return self.frame[name].isna().to_numpy()
        return (self.frame[name].str.strip() == "").to_numpy(dtype=bool)

    def stray_text(self, name: Hashable) -> DqtestError | None:
        """The error for a column of numbers with some text among them, which a model may well trip over."""
        if not self.is_written(name):
            return None
        misfit = self._text(name).first_misfit(numbers.is_number)
        return _not_a_number(misfit[0]) if misfit and misfit[1] >= 0.5 else None

    def is_written(self, name: Hashable) -> bool:
        """Whether the column comes as text that has no type of its own."""
        keys = self.source.written_columns if isinstance(self.source, ArrowRows) else ()
        return self.source.written or name_key(name) in map(name_key, keys)

    def _text(self, name: Hashable) -> Text:
        cells = self.frame[name]
        if not self.source.written:
            cells = cells.astype(object).map(_as_text).rename(cells.name)  # type: ignore[call-overload]
        return Text(cells, self._options.na_values)

    def _of_text(self, text: Text, expected: Expected, as_written: bool) -> list[Reading]:
        kind = expected.sure_kind
        if as_written:
            return [Reading(text.as_written(text.is_empty))]
        if expected.is_hashed and (flags := as_flags(text, ("true", "false"))):
            words = Reading(
                text.as_written(text.is_empty), "as text", types_option(text, "text"), is_rival=True
            )
            return [Reading(flags.values, "as true and false", types_option(text, "flag")), words]
        if kind == "text":
            return as_words(text, expected)
        if kind == "date":
            return self._sure_dates(text)
        if kind is not None:
            found = [as_flags(text, FLAGS), self._numbers(text)]
            reading = next(filter(None, found if kind == "flag" else found[::-1]), None)
            if reading is None:
                raise _not_a_number(
                    (text.first_misfit(numbers.is_number) or [f"{text.name} mixes 1.5 and 1,5"])[0]
                )
            if kind == "flag" and reading.values.isin([0, 1]).all():
                return [replace(reading, values=reading.values.astype(bool))]
            return [reading]
        return self._by_looks(text, expected)

    def _by_looks(self, text: Text, expected: Expected) -> list[Reading]:
        """For a column of which the model says nothing certain."""
        if number := self._numbers(text):
            return as_numbers_or_codes(text, number, expected, stated=self._options.decimal is not None)
        if flags := as_flags(text, ("true", "false")):
            return [flags, Reading(text.as_written(text.is_empty), "as text")]
        dates = (
            {} if are_levels(text.values, expected) else read_dates(text.values, self._options.date_format)
        )
        if dates:
            return as_dates(text, dates, stated=self._options.date_format is not None)
        return as_words(text, expected) + list(filter(None, [as_flags(text, FLAGS)]))

    def _numbers(self, text: Text) -> Reading | None:
        marks = numbers.fitting_marks(text.values)
        if len(marks) == 2:
            marks = self._options.decimal or self._mark_for(text)
        if not marks:
            return None
        how, option = "", "--decimal"
        plain = numbers.are_plain(text.values)
        if marks == "," and text.values.str.contains("[.,]").any():
            how, option = "with decimal commas", "--decimal ,"
        elif not plain:
            how = "as numbers, without their grouping or currency"
        elif text.is_gap_mark.any():
            how, option = (
                f"as numbers, with {text.trimmed[text.is_gap_mark].iloc[0]!r} as a gap",
                "--na-values",
            )
        return Reading(
            text.spread(numbers.parse(text.values, None if plain and marks == "." else marks), text.is_value),
            how,
            option,
        )

    def _mark_for(self, text: Text) -> str:
        """The decimal mark of a column such as 1,234, which reads under both."""
        marked = text.values[text.values.str.contains("[.,]")]
        # Where a point groups thousands, commas do not separate cells.
        if marked.empty or (self.source.separator == "," and "," not in marked.iloc[0]):
            return "."
        if self._shared_mark is None:
            mark = "," if "," in marked.iloc[0] else "."
            raise DqtestError(
                f"{text.name} holds numbers such as 1{mark}234, which may be a decimal or a thousand.",
                "Pass --decimal . or --decimal , to name the decimal mark.",
            )
        return self._shared_mark

    @cached_property
    def _shared_mark(self) -> str | None:
        if self.source.separator is None:  # true numbers in other columns say nothing about text in this one
            return None
        head = self.on(self.frame[:_ROWS_FOR_THE_MARK])
        return numbers.shared_mark(head._text(name).values for name in self.frame.columns)

    def _sure_dates(self, text: Text) -> list[Reading]:
        dates = read_dates(text.values, self._options.date_format) or read_numbered_dates(text.values, "date")
        if len(dates) != 1:
            doubt = (
                "could have the day or the month first" if dates else "is not all dates that dqtest can read"
            )
            raise DqtestError(
                f"{text.name} {doubt}.",
                "Give its form, as in --date-format %d/%m/%Y or --date-format %m/%d/%Y.",
            )
        ((order, moments),) = dates.items()
        return [
            replace(each, is_rival=False)
            for each in in_both_forms(text, moments, order, "--date-format")[::-1]
        ]


def _is_mistyped(values: pd.Series[Any], expected: Expected) -> bool:
    """Whether a typed column holds text where the model is sure that it takes none, or the reverse."""
    if expected.sure_kind is None or expected.is_hashed or isinstance(values.dtype, pd.CategoricalDtype):
        return False
    found = infer_dtype(values)
    if expected.sure_kind == "text":
        return (
            found in ("integer", "floating", "boolean")
            and infer_dtype(expected.present_levels) != "mixed-integer"
        )
    return found in ("string", "date")


def _as_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _not_a_number(where: str) -> DqtestError:
    return DqtestError(
        f"{where}, which is not a number.", "Correct it, or name it as a gap with --na-values."
    )
