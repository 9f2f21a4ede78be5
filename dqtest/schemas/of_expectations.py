"""A Great Expectations suite. It runs without a data context, so it contacts and changes nothing."""

from __future__ import annotations

import logging
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from great_expectations.core.batch import Batch
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validator import Validator

from dqtest.errors import DqtestError
from dqtest.privacy import error_text
from dqtest.schemas.schema import Validate, Validation, Weights
from dqtest.scope import without_logs

_BY_VALUE = {
    *(f"expect_column_values_to_{each}" for each in ("be_between", "be_of_type", "be_in_type_list")),
    *(
        f"expect_column_values_to_{negated}{each}"
        for negated in ("", "not_")
        for each in ("be_null", "be_in_set", "match_regex", "match_regex_list")
    ),
    *(f"expect_column_value_lengths_to_{each}" for each in ("be_between", "equal")),
    *(f"expect_column_values_to_{each}" for each in ("match_strftime_format", "be_dateutil_parseable")),
}
_OF_THE_LAYOUT = ("expect_table_", "expect_column_to_exist")
_COLUMN_KEYS = ("column", "column_A", "column_B", "column_list", "column_set")
# These shape a result and not its success. Some exist only in 0.18.
_IGNORED = ("result_format", "catch_exceptions", "include_config", "batch_id", "profiler_config")
_UNLESS_SET = ("auto", "parse_strings_as_datetimes", "allow_cross_type_comparisons")


class ExpectationsSchema:
    library = "Great Expectations"

    def __init__(self, stored: Sequence[Mapping[str, Any]]) -> None:
        """`stored` are a suite's expectations as JSON, in the form of 1.x or of 0.18."""
        self._all = [_loaded(each, place) for place, each in enumerate(stored)]
        self.size = len(self._all)
        self.columns = list(dict.fromkeys(name for each in self._all for name in _columns(each)))

    def validate(self, frame: pd.DataFrame) -> Validation:
        return _validation(self._all, frame)

    def weigh(self, name: Hashable, values: pd.Series[Any]) -> Weights:
        weights, present = Weights(), values.notna().to_numpy()
        chosen = [each for each in self._all if _is_by_value(each) and each.kwargs["column"] == name]
        for each, result, error in _results(chosen, pd.DataFrame({name: values}), "COMPLETE"):
            if error:
                weights.broken[_name(each)] = error
                continue
            weight = np.zeros(len(values))
            if "unexpected_index_list" in result.result:
                counted = present | each.type.endswith("be_null")
                weight -= (1 - each.kwargs.get("mostly", 1)) * counted
                weight[np.array(result.result["unexpected_index_list"], dtype=int)] += 1
            elif not result.success:  # a wrong dtype is not any one value's
                weight[:] = 1
            key = _name(each)
            while key in weights.of_check:
                key += " "
            weights.of_check[key] = weight
        return weights

    def across_rows(self, names: Collection[Hashable]) -> Validate | None:
        chosen = [
            each
            for each in self._all
            if not (_is_by_value(each) or each.type.startswith(_OF_THE_LAYOUT))
            and (each.kwargs.get("row_condition") or not _columns(each) or {*names} & {*_columns(each)})
        ]
        return (lambda frame: _validation(chosen, frame)) if chosen else None


def _loaded(stored: Mapping[str, Any], place: int) -> ExpectationConfiguration:
    """A suite would drop an expectation that it does not know, with only a line in the log."""
    kind = None
    try:
        kind = stored.get("type") or stored["expectation_type"]
        kwargs = {
            key: value
            for key, value in stored["kwargs"].items()
            if key not in _IGNORED and (value or key not in _UNLESS_SET)
        }
        loaded = ExpectationConfiguration(type=kind, kwargs=kwargs).to_domain_obj().configuration
    except Exception as error:
        raise DqtestError(
            f"Expectation {place + 1} ({kind}) could not be loaded: {' '.join(str(error).split())[:200]}.",
            "Mend or remove it. For one of your own, give the suite as file.py:name, which imports it.",
        ) from error
    loaded.meta = {"place": place}
    return loaded


def _columns(expectation: ExpectationConfiguration) -> list[Hashable]:
    given = [expectation.kwargs[key] for key in _COLUMN_KEYS if expectation.kwargs.get(key) is not None]
    return [name for each in given for name in ([each] if isinstance(each, str | int) else each)]


def _is_by_value(expectation: ExpectationConfiguration) -> bool:
    return expectation.type in _BY_VALUE and not expectation.kwargs.get("row_condition")


def _name(expectation: ExpectationConfiguration) -> str:
    columns = [] if expectation.type.startswith("expect_table_") else _columns(expectation)
    return ": ".join(filter(None, [", ".join(map(str, columns)), expectation.type]))


def _results(
    expectations: Sequence[ExpectationConfiguration], frame: pd.DataFrame, detail: str
) -> Iterator[tuple[ExpectationConfiguration, Any, str | None]]:
    if not expectations:
        return
    try:
        validator = Validator(
            execution_engine=PandasExecutionEngine(), batches=[Batch(data=cast(Any, frame))]
        )
        validator.metrics_calculator.show_progress_bars = False
        form = {
            "result_format": detail,
            "partial_unexpected_count": 0,
            "return_unexpected_index_query": False,
        }
        with without_logs(logging.CRITICAL):  # a failed metric logs the values that upset it
            results = validator.graph_validate(
                list(expectations), {"result_format": form, "catch_exceptions": True}
            )
    except Exception as error:
        yield from ((each, None, error_text(error, frame.columns)) for each in expectations)
        return
    by_place = {each.expectation_config.meta["place"]: each for each in results if each.expectation_config}
    for each in expectations:
        result = by_place[each.meta["place"]]
        yield each, result, _exception(result.exception_info or {}, frame.columns)


def _exception(info: Mapping[str, Any], columns: Iterable[Hashable]) -> str | None:
    """The details are at the top, or under the id of the metric that failed."""
    for each in [info] if "raised_exception" in info else info.values():
        if each["raised_exception"]:
            message = error_text(Exception(each["exception_message"]), columns)
            return message.partition(": ")[2] or "it raised"
    return None


def _validation(expectations: Sequence[ExpectationConfiguration], frame: pd.DataFrame) -> Validation:
    validation = Validation()
    for each, result, error in _results(expectations, frame, "BOOLEAN_ONLY"):
        if error:
            validation.broken[_name(each)] = error
        elif not result.success:
            validation.failed.append(_name(each))
    return validation
