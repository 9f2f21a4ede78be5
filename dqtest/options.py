"""Every option, declared once, for the CLI and the Python API."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dqtest.errors import DqtestError, listing, unknown

MAX_RATES = 100
MAX_REPEATS = 1000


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
FOLDER = Reader("a folder's path", Path)
SWITCH = Reader("True or False", _as_given, lambda it: isinstance(it, bool))


def option(default: Any, reader: Reader, shown_as: str, help: str, *, many: bool = False) -> Any:
    return field(
        default=default, metadata={"reader": reader, "shown_as": shown_as, "help": help, "many": many}
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    """What an audit can be told. Build it with `Options.read`, which checks each value."""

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
    out: Path | None = option(None, FOLDER, "DIR", "the folder for report.json")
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
    def scored_rates(self) -> list[float]:
        return sorted({*self.rates, self.gate_rate})


def _read_list(name: str, reader: Reader, given: Any) -> tuple[Any, ...]:
    if isinstance(given, str):
        given = [part.strip() for part in given.split(",") if part.strip()]
    items = list(given) if isinstance(given, Iterable) else [given]
    if not items and name not in ("drop", "expected_errors"):
        raise DqtestError(f"{flag(name)} is empty.", "Give at least one, or leave the option out.")
    return tuple(dict.fromkeys(reader.read(name, item) for item in items))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
