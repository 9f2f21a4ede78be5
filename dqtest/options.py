"""Every option, declared once, for the CLI and the Python API."""

from __future__ import annotations

import codecs
import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dqtest.errors import DqtestError, listing, unknown

MAX_RATES = 100
MAX_REPEATS = 1000
MAX_FOOTER_ROWS = 100
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
KINDS = ("number", "text", "flag", "date", "category", "levels")
CHECKS = ("version", "levels", "noise", "probabilities")


@dataclass(frozen=True)
class Reader:
    """Turns what a user typed or passed into an option's value."""

    expects: str
    convert: Callable[[Any], Any]
    accepts: Callable[[Any], bool] = lambda _: True

    def read(self, name: str, given: Any) -> Any:
        try:
            value = self.convert(given)
            if self.accepts(value):
                return value
        except (TypeError, ValueError):
            pass
        raise DqtestError(f"{flag(name)} cannot be {given!r}.", f"Give {self.expects}.")


def _share(given: Any) -> float:
    if isinstance(given, str) and given.endswith("%"):
        return round(float(given[:-1]) / 100, 14)
    return float(given)


def _whole(given: Any) -> int:
    return int(given) if isinstance(given, str) else operator.index(given)


def _as_given(given: Any) -> Any:
    return given


def _pair(given: Any) -> tuple[Any, Any]:
    if isinstance(given, str):
        # A label such as <=50k holds the sign too, so the first one divides the pair.
        given = given.split("=", 1)
    left, right = given
    return left, right


def _known_encoding(name: Any) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError from error


def _one_of(*choices: str) -> Reader:
    return Reader(f"one of {listing(choices)}", str, choices.__contains__)


NAME = Reader("one name", _as_given, lambda name: isinstance(name, str) or not isinstance(name, Iterable))
NAME_OR_CODE = Reader("a name or a function", _as_given, lambda it: isinstance(it, str) or callable(it))
RATE = Reader("a share above 0 and up to 1, such as 0.1 or 10%", _share, lambda share: 0 < share <= 1)
SHARE = Reader("a share from 0 to 1, such as 0.95 or 95%", _share, lambda share: 0 <= share <= 1)
BUDGET = Reader("a share above 0, such as 0.05 or 5%", _share, lambda share: 0 < share < math.inf)
REPEATS = Reader(f"a whole number from 1 to {MAX_REPEATS}", _whole, lambda count: 1 <= count <= MAX_REPEATS)
JOBS = Reader("a whole number from 1, or -1 for every core", _whole, lambda count: count >= 1 or count == -1)
SEED = Reader("a whole number", _whole)
PATH = Reader("a path", Path)
NUMBER = Reader("a number", float, math.isfinite)
TEXT = Reader("text", _as_given, lambda it: isinstance(it, str))
ROW = Reader("a row's number, from 1 to 200", _whole, lambda row: 1 <= row <= 200)
ROWS = Reader("a whole number from 10", _whole, lambda count: count >= 10)
FOOTER = Reader(f"a whole number from 0 to {MAX_FOOTER_ROWS}", _whole, lambda it: 0 <= it <= MAX_FOOTER_ROWS)
DATA = Reader(
    "a file or a frame",
    _as_given,
    lambda it: isinstance(it, str | os.PathLike) or hasattr(it, "schema") or hasattr(it, "columns"),
)
ENCODING = Reader("an encoding's name, such as cp1252 or utf-16", _known_encoding)
SEPARATOR = Reader(
    f"one character, or one of {listing(SEPARATORS)}",
    lambda it: (SEPARATORS | {"\\t": "\t"}).get(it, it),
    lambda it: len(it) == 1,
)
LABEL_PAIR = Reader("pairs of the model's answer and the data's label, such as 0=stayed,1=left", _pair)
TYPE_PAIR = Reader(f"pairs such as zip=text, with one of {listing(KINDS)}", _pair, lambda it: it[1] in KINDS)
SWITCH = Reader("True or False", _as_given, lambda it: isinstance(it, bool))


def option(default: Any, reader: Reader, shown_as: str, help: str, *, many: bool = False) -> Any:
    return field(
        default=default, metadata={"reader": reader, "shown_as": shown_as, "help": help, "many": many}
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    """What an audit can be told. Build it with `Options.read`, which checks each value."""

    code: Path | None = option(
        None, PATH, "FILE", "the Python file with the classes that a script's pickle needs"
    )
    model_key: Any = option(None, NAME, "KEY", "the model's key, in a file that holds a dictionary")
    trust: tuple[str, ...] = option((), TEXT, "TYPES", "the types that a skops file may hold", many=True)
    output_column: Any = option(None, NAME, "NAME", "the output to score, if the model returns several")
    threshold: float | None = option(
        None, NUMBER, "P", "flag rows whose probability is over this (default: as the model predicts)"
    )
    label_map: tuple[tuple[Any, Any], ...] = option(
        (),
        LABEL_PAIR,
        "PAIRS",
        "ANSWER=LABEL for each class (default: by spelling, else sorted order)",
        many=True,
    )
    allow: tuple[str, ...] = option(
        (), _one_of(*CHECKS), "CHECKS", f"go on past these failed checks: {', '.join(CHECKS)}", many=True
    )

    encoding: str = option("utf-8", ENCODING, "NAME", "the text's encoding")
    separator: str | None = option(
        None, SEPARATOR, "CHAR", "between cells, such as ; or tab (default: sniffed)"
    )
    decimal: str | None = option(None, _one_of(".", ","), "MARK", "the decimal mark (default: sniffed)")
    sheet: str | None = option(None, TEXT, "NAME", "the sheet of a workbook")
    header_row: int | None = option(None, ROW, "N", "the row with the column names (default: found)")
    footer_rows: int | None = option(None, FOOTER, "N", "rows at the end that are not data (default: found)")
    names: tuple[str, ...] = option((), TEXT, "COLS", "the column names of a file with no header", many=True)
    na_values: tuple[str, ...] | None = option(
        None,
        TEXT,
        "WORDS",
        "what is written for a gap, beside nothing (default: NA, null and such)",
        many=True,
    )
    types: tuple[tuple[Any, str], ...] = option(
        (), TYPE_PAIR, "PAIRS", f"COL=TYPE, with {', '.join(KINDS)} (default: as the model knows)", many=True
    )
    date_format: str | None = option(None, TEXT, "FORMAT", "such as %%d/%%m/%%Y (default: found)")
    max_rows: int = option(200_000, ROWS, "N", "above this many rows, take a seeded sample")

    target: Any = option(None, NAME, "COL", "the column of labels (default: the one the model does not use)")
    labels: bool = option(True, SWITCH, "", "ignore any labels, and compare with the clean predictions")
    task: str | None = option(
        None, _one_of("classification", "regression"), "TASK",
        "classification or regression (default: as the model says)",
    )  # fmt: skip
    positive_label: Any = option(
        None, NAME, "LABEL", "the class that counts as flagged (default: 1, true or yes, else the rarer)"
    )
    drop: tuple[Any, ...] = option((), NAME, "COLS", "columns to leave out, such as ids", many=True)
    train: Any = option(None, DATA, "FILE", "the training rows, to leave out those that the data shares")
    held_out: bool = option(False, SWITCH, "", "vouch that the model was not trained on the data")
    group: Any = option(None, NAME, "COL", "add the loss per group of this column, and strike segments by it")
    time: Any = option(None, NAME, "COL", "order bursts by this column (default: the order of the rows)")

    columns: tuple[Any, ...] = option((), NAME, "COLS", "the columns to corrupt (default: all)", many=True)
    corruptions: tuple[Any, ...] = option(
        (), NAME_OR_CODE, "NAMES",
        "such as missing, unit_scale=1000 or file.py:function; named ones gate (default: all)", many=True,
    )  # fmt: skip
    mechanisms: tuple[str, ...] = option(
        (), NAME, "NAMES", "which rows are struck, such as mcar, mar or mnar (default: all)", many=True
    )
    driver: Any = option(None, NAME, "COL", "the column that drives mar (default: the most associated)")
    rates: tuple[float, ...] = option(
        (0.01, 0.05, 0.1, 0.25, 0.5, 1.0), RATE, "RATES", "the shares of rows to strike", many=True
    )
    repeats: int = option(10, REPEATS, "N", "draws per scenario")
    seed: int = option(0, SEED, "N", "seeds every draw")

    metric: Any = option(
        None, NAME_OR_CODE, "NAME",
        "the score behind the loss, such as average_precision or file.py:function (default: mcc or r2)",
    )  # fmt: skip
    budget: float = option(0.05, BUDGET, "SHARE", "the loss that is accepted")
    gate: str = option(
        "routine", _one_of("routine", "all", "worst_case"), "WHAT",
        "what decides the verdict: routine faults, all corruptions, or also the worst_case mechanism",
    )  # fmt: skip
    gate_rate: float = option(0.1, RATE, "RATE", "faults gate at or under this rate")
    min_coverage: float = option(0.95, SHARE, "SHARE", "the share of rows that must come back")
    expected_errors: tuple[Any, ...] = option(
        (), NAME_OR_CODE, "NAMES", "exception classes that the system raises on purpose", many=True
    )

    engine: str = option(
        "auto", _one_of("auto", "direct"), "ENGINE", "auto, or direct to score one corrupted frame at a time"
    )
    jobs: int | None = option(None, JOBS, "N", "threads (default: every core, where that pays)")
    out: Path | None = option(None, PATH, "DIR", "the folder for report.json")
    mlflow: bool = option(False, SWITCH, "", "do not log the run to MLflow")

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Options:
        """Options from typed or passed values. None means the default, and `no_x=True` means `x=False`."""
        declared = {each.name: each.metadata for each in fields(cls)}
        negations = {f"no_{name}": name for name, about in declared.items() if about["reader"] is SWITCH}
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in declared and name not in negations:
                raise unknown("option", name, declared)
            if value is None:
                continue
            if name in negations:
                values[negations[name]] = not SWITCH.read(negations[name], value)
            elif declared[name]["many"]:
                values[name] = _read_list(name, declared[name]["reader"], value)
            else:
                values[name] = declared[name]["reader"].read(name, value)
        return cls(**values)

    def __post_init__(self) -> None:
        if len(self.rates) > MAX_RATES:
            raise DqtestError(
                f"--rates has {len(self.rates)} rates, and the limit is {MAX_RATES}.",
                "Give fewer: breaking rates are searched between the rates that you give.",
            )

    @property
    def codec(self) -> str:
        return "utf-8-sig" if self.encoding == "utf-8" else self.encoding

    @property
    def context(self) -> list[Any]:
        """The columns that group and order the rows, which the model need not take."""
        return [name for name in (self.group, self.time, self.driver) if name is not None]

    @property
    def scored_rates(self) -> list[float]:
        return sorted({*self.rates, self.gate_rate})


def _read_list(name: str, reader: Reader, given: Any) -> tuple[Any, ...]:
    if isinstance(given, str):
        given = [part.strip() for part in given.split(",") if part.strip()]
    given = given.items() if isinstance(given, Mapping) else given
    items = list(given) if isinstance(given, Iterable) else [given]
    if not items and name in ("columns", "corruptions", "mechanisms", "rates"):
        raise DqtestError(f"{flag(name)} is empty.", "Give at least one, or leave the option out.")
    return tuple(dict.fromkeys(reader.read(name, item) for item in items))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
