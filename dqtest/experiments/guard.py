"""What schema would stop the faults that hurt, without crying wolf?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dqtest.arrays import Array
from dqtest.errors import DqtestError, listing
from dqtest.execution.runner import Watcher
from dqtest.experiments.audit import run_audit
from dqtest.guarding.as_expectations import as_json_text, has_an_equal
from dqtest.guarding.as_pandera import as_source, literal
from dqtest.guarding.deriving import Design, derive
from dqtest.guarding.proof import prove
from dqtest.options import Options
from dqtest.preflight.baseline import Baseline
from dqtest.results.outcomes import Verdict
from dqtest.results.records import Audit, Guard, GuardCheck, Proof
from dqtest.schemas.loading import load_schema
from dqtest.table.table import Table
from dqtest.words import count, percent

LEAST_ROWS = 300
_BLOCKS = 24
# Clean batches, and struck ones for each scenario. Great Expectations takes twenty times as long for each.
_BATCHES = {"schema.py": (200, 3), "expectations.json": (10, 1)}


def run_guard(model: Any, data: Any, options: Options, watcher: Watcher) -> tuple[Audit, dict[str, str]]:
    """The audit with its guard, and the text of each of the guard's files."""
    audit, baseline, bench, examined = run_audit(model, data, options, watcher, _require_a_fit)
    with TemporaryDirectory() as folder:
        reference, held_out = _split(bench.table, options.batch_rows)
        design = derive(bench, examined, baseline.expected, reference)
        files, proofs = {"schema.py": as_source(design)}, []
        if all(isinstance(each, str) for each in design.inputs):  # Great Expectations knows no other names
            files["expectations.json"] = as_json_text(design)
        for name, text in files.items():
            Path(folder, name).write_text(text, "utf-8")
            if name == "schema.py" or find_spec("great_expectations"):
                schema = load_schema(Path(folder, name))
                proofs.append(prove(name, schema, bench, examined, held_out, *_BATCHES[name]))
    guard = Guard(
        batch_rows=options.batch_rows,
        false_alarms=options.false_alarms,
        rows_derived=len(reference),
        rows_held_out=len(held_out),
        drifting=[str(each) for each in design.drifting],
        checks=list(_checks(design)),
        files=list(files),
        proofs=proofs,
    )
    decisions = [_decision(each, options) for each in proofs]
    verdict, reason = next((each for each in decisions if each[0] is Verdict.FAIL), decisions[0])
    return replace(audit, verdict=verdict, reason=reason, rows_needed=None, guard=guard), files


def _require_a_fit(baseline: Baseline) -> None:
    if baseline.table.rows < LEAST_ROWS:
        raise DqtestError(
            f"The data has {baseline.table.rows:,} rows, and a guard needs at least {LEAST_ROWS}.",
            "Give more: with several batches' worth, its limits can be tight.",
        )
    literal(list(baseline.table.frame.columns))


def _split(table: Table, batch_rows: int) -> tuple[Array, Array]:
    """Every third stretch is held out, so that both parts have consecutive rows from every season."""
    order, stretch = table.in_time_order, min(batch_rows, table.rows // _BLOCKS)
    units = np.arange(table.rows)
    if entities := table.named_entities:
        units, stretch = entities.take(order).codes, round(stretch / table.rows_per_entity)
    held_out = units // max(stretch, 1) % 3 == 1
    return order[~held_out], order[held_out]


def _checks(design: Design) -> Iterator[GuardCheck]:
    for each in design.strict:
        stops = list(dict.fromkeys(each.stops))
        yield GuardCheck([str(each.column)], each.name, each.share, stops, has_an_equal(each, design))
    if design.in_order:
        yield GuardCheck([], "column_order", 0, design.in_order, in_expectations=True)
    for rule in design.rules:
        limit = design.limits.highest(rule, rule.allowed, design.batch_rows)
        yield GuardCheck(
            list(map(str, rule.columns)), rule.name, limit, rule.stops, has_an_equal(rule, design)
        )


def _decision(proof: Proof, options: Options) -> tuple[Verdict, str]:
    trials = [(proof.batches_rejected, proof.batches), (proof.windows_rejected, proof.windows)]
    alarms = f"rejects {sum(it[0] for it in trials):,} of {sum(it[1] for it in trials):,} clean batches"
    if proof.false_alarms_from:
        alarms += f", through {listing(proof.false_alarms_from, limit=3)}"
    # A single alarm can be a real fault in the rows that were taken for clean.
    if any(part > options.false_alarms * whole and (part > 1 or whole == 1) for part, whole in trials):
        return Verdict.FAIL, f"{proof.file} {alarms}. Derive it from more rows, or remove that check."
    at = f"at {percent(options.gate_rate)} of rows"
    if not proof.harmful:
        return Verdict.PASS, f"Nothing is harmful {at}. The guard {alarms}."
    found = f"catches {proof.caught:,} of the {count(proof.harmful, 'scenario')} harmful {at}"
    return Verdict.PASS, f"The guard {found}, and {alarms}."
