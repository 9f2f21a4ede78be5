"""What an audit finds. These records are report.json; docs/report.md describes each field."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from dqtest.inference import Inference
from dqtest.metrics.choice import ZERO_FOR_A_CONSTANT, skill_title
from dqtest.metrics.intervals import Uncertainty
from dqtest.mlflow_calls import Origin
from dqtest.results.matrix_records import Mismatch
from dqtest.results.outcomes import Outcome, Verdict, Word
from dqtest.results.routes import Missing, Remedy, Route
from dqtest.results.study_records import Study

# In format 1 a loss is a share of the baseline, and in format 2 of its skill above a constant. For MCC and R²
# the two are equal, so those reports stay in format 1, which older releases read.
FORMAT_VERSION = 2
LEAST_GAIN = 0.1  # the share of the loss that a cleaner or a remedy must remove to be said to help

FindingKey = tuple[str, ...]  # a corruption, then its columns


class Gate(Word):
    ROUTINE = "routine"
    OUTAGE = "outage"


class Status(Word):
    NEW = "new"
    WORSE = "worse"
    BETTER = "better"
    GONE = "gone"

    @property
    def is_regression(self) -> bool:
        return self in (Status.NEW, Status.WORSE)


@dataclass(kw_only=True)
class Scenario:
    id: str
    columns: list[str]
    corruption: str
    severity: str | None
    mechanism: str
    driver: str | None = None
    rate: float
    outcome: Outcome
    budget: float
    gate: Gate | None = None
    excluded: str | None = None
    verdict: Verdict | None = None
    breach: str | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)
    loss: float | None = None
    interval: list[float] | None = None
    uncertainty: Uncertainty | None = None
    flip_rate: float | None = None
    coverage: float | None = None
    flagged_shift: float | None = None
    groups: dict[str, float | None] = field(default_factory=dict)
    rows_struck: int = 0
    cells_changed: float = 0.0
    refused: float = 0.0
    validated: bool = False
    rejected_by: str | None = None
    would_be: Outcome | None = None
    engine: str | None = None
    reason: str | None = None
    cause: str | None = None

    @property
    def key(self) -> FindingKey:
        """That of its finding."""
        return self.corruption, *self.columns


@dataclass(kw_only=True)
class Repair:
    """Measured on other rows than those that chose the cleaner, at the finding's fault."""

    cleaner: str | None
    rate: float
    outcome: Outcome
    loss: float | None
    interval: list[float] | None
    loss_before: float | None
    rows: int


@dataclass(kw_only=True)
class Finding:
    columns: list[str]
    corruption: str
    severity: str | None
    outcome: Outcome
    breaking_rate: float | None
    mechanism: str | None
    worst_case: float | None
    verdict: Verdict | None
    scenario: str
    reason: str | None
    cause: str | None
    cast_loss: float | None
    fires_at: float | None
    rejected_by: str | None
    basic_schema: str | None
    summary: str
    incident: str
    next_step: str | None
    repair: Repair | None = None
    routing: Missing | None = None
    remedy: Remedy | None = None

    @property
    def key(self) -> FindingKey:
        return self.corruption, *self.columns


@dataclass(kw_only=True)
class Spillover:
    """A fault in some rows that changes the predictions for other rows."""

    columns: list[str]
    fault: str
    rows_corrupted: int
    rows_moved: int


@dataclass(frozen=True)
class Harm:
    """What one scenario did. `error` is the loss's standard error."""

    outcome: Outcome
    loss: float | None = None
    error: float | None = None
    coverage: float | None = None


@dataclass(kw_only=True)
class FindingChange:
    id: str
    columns: list[str]
    corruption: str
    status: Status
    gates: bool
    scenario: str
    before: Harm | None
    after: Harm | None
    reason: str | None = None
    accepted_because: str | None = None


@dataclass(kw_only=True)
class Comparison:
    verdict: Verdict
    reason: str
    old: str
    new: str
    metric: str
    metric_title: str
    baseline_before: float
    baseline_after: float
    baseline_tolerance: float
    changes: list[FindingChange]
    unchanged: int
    recorded: bool = False
    notes: list[str]


@dataclass(kw_only=True)
class SchemaGrade:
    """The counts are of scenarios, the worst case aside."""

    name: str
    library: str
    checks: int
    caught: int
    blind_spots: int
    needless_alarms: int
    not_evaluated: list[str]


@dataclass
class GuardCheck:
    columns: list[str]
    name: str
    fires_over: float
    stops: list[str]
    in_expectations: bool


@dataclass(kw_only=True)
class Proof:
    file: str
    batch_rows: int
    batches: int
    batches_rejected: int
    windows: int
    windows_rejected: int
    false_alarms_from: list[str]
    harmful: int
    caught: int
    harmful_above: int
    caught_above: int
    not_caught: list[str]


@dataclass(kw_only=True)
class Guard:
    batch_rows: int
    false_alarms: float
    rows_derived: int
    rows_held_out: int
    drifting: list[str]
    checks: list[GuardCheck]
    files: list[str]
    proofs: list[Proof]


@dataclass(kw_only=True)
class Swap:
    """A cleaner in front of the fixed model, on the data as given."""

    name: str
    steps: str
    outcome: Outcome
    reason: str | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)
    loss: float | None = None
    interval: list[float] | None = None
    coverage: float | None = None


@dataclass(kw_only=True)
class Audit:
    format_version: int = 1
    versions: dict[str, str]
    verdict: Verdict
    reason: str
    rows_needed: int | None
    model: str
    data: str
    task: str
    rows: int
    rows_answered: int
    entity: list[str] = field(default_factory=list)
    entities: int | None = None
    row_independent: bool | None = None
    spillover: list[Spillover] = field(default_factory=list)
    command: str | None = None
    origin: Origin | None = None
    fingerprints: dict[str, str]
    kinds: dict[str, str] = field(default_factory=dict)
    target: str | None
    positive_label: str | None
    metric: str
    metric_title: str
    higher_is_better: bool
    nr_error: str
    baseline: dict[str, float | None]
    baseline_error: float | None
    constant: float | None = None
    groups: dict[str, dict[str, int | float | None]]
    preflight: list[Inference]
    notes: list[str]
    not_run: dict[str, str]
    options: dict[str, Any]
    snapshot: Comparison | None = None
    schema: SchemaGrade | None = None
    guard: Guard | None = None
    routing: list[Route] = field(default_factory=list)
    cleaners: list[Swap] = field(default_factory=list)
    mismatch: Mismatch | None = None
    study: Study | None = None
    findings: list[Finding]
    scenarios: list[Scenario]

    @property
    def skill_title(self) -> str:
        """What its losses are a share of."""
        return self.metric_title if self.format_version == 1 else skill_title(self.metric, self.metric_title)

    @property
    def verb(self) -> str:
        if self.scenarios or not (self.mismatch or self.study):
            return "guard" if self.guard else "audit"
        return "mismatch" if self.mismatch else "study"


def format_for(metric: str) -> int:
    return 1 if metric in ZERO_FOR_A_CONSTANT else FORMAT_VERSION


def plain(value: Any) -> Any:
    """A record as dicts, lists, text and numbers."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return {key: plain(each) for key, each in (value if isinstance(value, dict) else vars(value)).items()}
