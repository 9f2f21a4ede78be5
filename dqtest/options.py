"""Every option, declared once, for the command line, the Python API and suites."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dqtest.errors import DqtestError, unknown
from dqtest.option_readers import (
    BUDGET,
    BUDGET_PAIR,
    CACHE,
    CHECKS,
    CLEANER,
    DATA,
    ENCODING,
    EXCLUSION,
    FOOTER,
    JOBS,
    KINDS,
    LABEL_PAIR,
    LIMIT_PAIR,
    MODEL,
    NAME,
    NAME_OR_CODE,
    NUMBER,
    PATH,
    POSITIVE,
    RATE,
    REPEATS,
    ROW,
    ROWS,
    SAFETY,
    SCHEDULER,
    SCHEMA,
    SEED,
    SEPARATOR,
    SHARE,
    SPLITS,
    SWITCH,
    TABLE,
    TEST_SHARE,
    TEXT,
    TRIES,
    TYPE_PAIR,
    Exclusion,
    Reader,
    one_of,
)

MAX_RATES = 100
HARMS = ("silent", "crash", "rows_lost")
# A suite cannot set these: a committed update_snapshot would accept every regression.
OF_THE_RUN = ("out", "mlflow", "tag_model", "update_snapshot")
OF_THE_MACHINE = ("jobs", "scheduler", "cache", "cache_size", "h2o_url")  # they change no result
VERBS = ("audit", "guard", "mismatch", "study")
# The options that not every verb has.
_ONLY_OF = {
    ("audit",): (
        *("at_most", "at_least", "gate", "retrain"),
        *("schema", "snapshot", "update_snapshot", "baseline_tolerance", "tag_model"),
    ),
    ("audit", "guard"): (
        *("labels", "train", "held_out", "cleaner", "expected_errors", "engine"),
        *("column_budgets", "corruption_budgets", "exclude", "gate_rate"),
    ),
    ("audit", "guard", "mismatch"): ("budget", "min_coverage"),
    ("audit", "guard", "study"): ("columns", "corruptions", "mechanisms", "driver", "rates", "repeats"),
    ("audit", "mismatch"): ("fail_on", "cleaners", "splits"),
    ("audit", "mismatch", "study"): ("fit",),
    ("audit", "study"): ("treatments",),
    ("guard",): ("batch_rows", "false_alarms"),
    ("mismatch",): ("clean_target",),
    ("mismatch", "study"): ("also", "test_share", "plain_splits"),
    ("study",): ("also_data", "column_shares", "strike", "safety", "ranking", "tune"),
}
# A study refits for every draw, so it has smaller defaults than an audit.
IN_A_STUDY: dict[str, Any] = {
    "corruptions": ("missing",),
    "mechanisms": ("mcar", "mnar"),
    "rates": (0.1, 0.4),
    "repeats": 3,
}


@dataclass(frozen=True)
class Declaration:
    default: Any
    reader: Reader
    shown_as: str
    help: str
    many: bool


def option(default: Any, reader: Reader, shown_as: str, help: str, *, many: bool = False) -> Any:
    return field(default=default, metadata={"declared": Declaration(default, reader, shown_as, help, many)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What an audit can be told. Build it with `Options.read`, which checks each value."""

    code: Path | None = option(
        None, PATH, "FILE", "the Python file with the classes that a script's pickle needs"
    )
    model_key: Any = option(None, NAME, "KEY", "the model's key, in a file that holds a dictionary")
    trust: tuple[str, ...] = option((), TEXT, "TYPES", "the types that a skops file may hold", many=True)
    h2o_url: str | None = option(None, TEXT, "URL", "a running H2O cluster (default: start one on 127.0.0.1)")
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
        (), one_of(*CHECKS), "CHECKS", f"go on past these failed checks: {', '.join(CHECKS)}", many=True
    )

    encoding: str = option("utf-8", ENCODING, "NAME", "the text's encoding")
    separator: str | None = option(
        None, SEPARATOR, "CHAR", "between cells, such as ; or tab (default: sniffed)"
    )
    decimal: str | None = option(None, one_of(".", ","), "MARK", "the decimal mark (default: sniffed)")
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
        None, one_of("classification", "regression"), "TASK",
        "classification or regression (default: as the model says)",
    )  # fmt: skip
    positive_label: Any = option(
        None, NAME, "LABEL", "the class that counts as flagged (default: 1, true or yes, else the rarer)"
    )
    drop: tuple[Any, ...] = option((), NAME, "COLS", "columns to leave out, such as ids", many=True)
    train: Any = option(None, DATA, "FILE", "the training rows, to leave out those that the data shares")
    held_out: bool = option(False, SWITCH, "", "vouch that the model was not trained on the data")
    group: Any = option(None, NAME, "COL", "add the loss per group of this column, and strike segments by it")
    time: Any = option(None, NAME, "COL", "order bursts, and make splits chronological, by this column")
    entity: Any = option(
        None, NAME, "COL",
        "the id of rows that belong together, such as a customer's, or none (default: inferred)",
    )  # fmt: skip
    key: tuple[Any, ...] = option(
        (), NAME, "COLS", "the columns that identify a row, for dedup_key", many=True
    )

    statistics: str = option(
        "train", one_of("train", "own"), "SIDE",
        "where cleaners are fitted: on the train side, or on each test set's own rows",
    )  # fmt: skip
    cleaner: Any = option(
        None, CLEANER, "CHAIN", "put this in front of the model, such as median+iqr_clip or file.py:function"
    )
    cleaners: tuple[Any, ...] = option(
        (), CLEANER, "CHAINS",
        "the cleanings to compare, such as delete,median,knn+iqr_clip or 0-97", many=True,
    )  # fmt: skip
    clean_target: bool = option(False, SWITCH, "", "repair the outliers of a regression's target too")
    retrain: bool = option(False, SWITCH, "", "add a small matrix and study, from copies fitted on --train")
    also: tuple[Any, ...] = option((), MODEL, "MODELS", "more models to compare with the first", many=True)
    fit: Any = option(
        None,
        NAME_OR_CODE,
        "FUNCTION",
        "file.py:function that takes (X, y) and returns the model fitted afresh",
    )
    splits: int | None = option(None, SPLITS, "N", "train and test splits (default: 10, and 5 in an audit)")
    test_share: float = option(0.3, TEST_SHARE, "SHARE", "the share of the rows that is tested on")
    plain_splits: bool = option(False, SWITCH, "", "let copies of a row, and inferred entities, span a split")

    treatments: tuple[Any, ...] = option(
        (),
        CLEANER,
        "CHAINS",
        "the treatments to compare, such as discard_rows,naive,knn (default: all)",
        many=True,
    )
    also_data: tuple[Any, ...] = option((), TABLE, "FILES", "more datasets with the same target", many=True)
    column_shares: tuple[float, ...] = option(
        (0.25, 0.75),
        RATE,
        "SHARES",
        "the shares of the columns to strike, the most important first",
        many=True,
    )
    strike: str = option(
        "train", one_of("train", "test", "both"), "SIDE", "the rows to strike: train, test or both"
    )
    safety: float = option(0.1, SAFETY, "SHARE", "the share of the training rows that stays whole")
    ranking: str | None = option(
        None, one_of("leave_out", "permutation"), "HOW",
        "leave_out or permutation (default: leave_out, up to 30 columns)",
    )  # fmt: skip
    tune: int = option(0, TRIES, "N", "tune each model first, with this many random settings")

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
    column_budgets: tuple[tuple[str, float], ...] = option(
        (), BUDGET_PAIR, "PAIRS", "COL=SHARE; it wins over the other budgets", many=True
    )
    corruption_budgets: tuple[tuple[str, float], ...] = option(
        (), BUDGET_PAIR, "PAIRS", "CORRUPTION=SHARE; it wins over the budget", many=True
    )
    at_most: tuple[tuple[str, float], ...] = option(
        (), LIMIT_PAIR, "PAIRS", "upper limits on metrics, such as nr=1.2", many=True
    )
    at_least: tuple[tuple[str, float], ...] = option(
        (), LIMIT_PAIR, "PAIRS", "lower limits on metrics, such as mcc=0.5", many=True
    )
    fail_on: tuple[str, ...] = option(HARMS, one_of(*HARMS), "OUTCOMES", "the outcomes that fail", many=True)
    exclude: tuple[Exclusion, ...] = option(
        (), EXCLUSION, "RULE",
        "scenarios that do not gate, as in 'column=age,corruption=missing,reason=WHY'", many=True,
    )  # fmt: skip
    gate: str = option(
        "routine", one_of("routine", "all", "worst_case"), "WHAT",
        "what decides the verdict: routine faults, all corruptions, or also the worst_case mechanism",
    )  # fmt: skip
    gate_rate: float = option(0.1, RATE, "RATE", "faults gate at or under this rate")
    min_coverage: float = option(0.95, SHARE, "SHARE", "the share of rows that must come back")
    expected_errors: tuple[Any, ...] = option(
        (), NAME_OR_CODE, "NAMES", "exception classes that the system raises on purpose", many=True
    )

    schema: Any = option(
        None, SCHEMA, "FILE", "a pandera schema or Great Expectations suite; harm that it rejects is caught"
    )
    snapshot: Path | None = option(
        None, PATH, "FILE", "fail only on findings that are new, or worse than in this file"
    )
    update_snapshot: bool = option(False, SWITCH, "", "accept today's findings, and write the file")
    baseline_tolerance: float | None = option(
        None, SHARE, "SHARE",
        "the share of the earlier baseline that may be lost (default: 0.05, or noise if that is more)",
    )  # fmt: skip

    batch_rows: int = option(1000, ROWS, "N", "the usual size of the batches that the guard will validate")
    false_alarms: float = option(0.01, RATE, "SHARE", "the share of clean batches that it may reject")

    engine: str = option(
        "auto", one_of("auto", "direct"), "ENGINE", "auto, or direct to score one corrupted frame at a time"
    )
    jobs: int | None = option(None, JOBS, "N", "local workers (default: every core, where that pays)")
    scheduler: Any = option(None, SCHEDULER, "ADDRESS", "run the tasks on this Dask cluster")
    timeout: float | None = option(
        None, POSITIVE, "SECONDS", "a call to the model that takes longer is a crash"
    )
    cache: Path | str | None = option(
        None, CACHE, "DIR",
        "reuse finished runs from this folder, or off (default: keep only a checkpoint of an unfinished run)",
    )  # fmt: skip
    cache_size: float = option(1000, POSITIVE, "MB", "above this, the tasks used longest ago are forgotten")
    out: Path | None = option(None, PATH, "DIR", "the folder for the report")
    mlflow: bool = option(False, SWITCH, "", "do not log the run to MLflow")
    tag_model: bool = option(False, SWITCH, "", "tag the registry version of a models:/ URI with the verdict")

    stated: frozenset[str] = field(default=frozenset(), compare=False)  # the options that the user gave

    @classmethod
    def read(cls, given: Mapping[str, Any], verb: str | None = None) -> Options:
        for name in (name for name, value in given.items() if verb and value is not None):
            if name in DECLARED and name not in options_of(verb):
                raise DqtestError(f"{name} is not an option of {verb}.", "Leave it out.")
        return cls.of(cls.read_values(given))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Options:
        return cls(**values, stated=frozenset(values))

    @staticmethod
    def read_values(given: Mapping[str, Any]) -> dict[str, Any]:
        """From typed or passed values. None means the default, and `no_x=True` means `x=False`."""
        negations = {f"no_{name}": name for name, about in DECLARED.items() if about.reader is SWITCH}
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in DECLARED and name not in negations:
                raise unknown("option", name, DECLARED)
            if value is None:
                continue
            if name in negations:
                values[negations[name]] = not SWITCH.read(negations[name], value)
            else:
                about = DECLARED[name]
                values[name] = (about.reader.read_list if about.many else about.reader.read)(name, value)
        return values

    def __post_init__(self) -> None:
        if len(self.rates) > MAX_RATES:
            raise DqtestError(
                f"--rates has {len(self.rates)} rates, and the limit is {MAX_RATES}.",
                "Give fewer: breaking rates are searched between the rates that you give.",
            )
        if self.tag_model and "mlflow" in self.stated and not self.mlflow:
            raise DqtestError(
                "--tag-model has no run to point to with --no-mlflow.", "Leave one of them out."
            )

    @property
    def logs(self) -> bool:
        return self.mlflow or self.tag_model

    @property
    def codec(self) -> str:
        return "utf-8-sig" if self.encoding == "utf-8" else self.encoding

    @property
    def context(self) -> list[Any]:
        """The columns that group, order and identify the rows, which the model need not take."""
        names = (self.group, self.time, self.driver, self.entity_column, *self.key)
        return [name for name in names if name is not None]

    @property
    def infers_entities(self) -> bool:
        return self.entity is None and not self.plain_splits

    @property
    def entity_column(self) -> Any:
        """`--entity none` says that the rows are independent."""
        return None if self.entity is False or str(self.entity).lower() == "none" else self.entity

    @property
    def scored_rates(self) -> list[float]:
        return sorted({*self.rates, self.gate_rate})


DECLARED: dict[str, Declaration] = {
    each.name: each.metadata["declared"] for each in fields(Options) if each.metadata
}
# They can change a result.
RECORDED = [name for name in DECLARED if name not in (*OF_THE_RUN, *OF_THE_MACHINE, *_ONLY_OF["guard",])]


def options_of(verb: str | None) -> list[str]:
    """Without a verb, those of all."""
    others = {name for verbs, names in _ONLY_OF.items() if verb and verb not in verbs for name in names}
    return [name for name in DECLARED if name not in others]
