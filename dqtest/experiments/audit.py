"""Which data faults hurt this model, from what rate on, and would anything tell us?"""

from __future__ import annotations

import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import sklearn

import dqtest
from dqtest.corruptions.catalogue import CATALOGUE, choose_corruptions
from dqtest.corruptions.corruption import Corruption
from dqtest.corruptions.mechanisms import WORST_CASE, Mechanisms
from dqtest.engine.bench import Bench
from dqtest.engine.examine import Examiner
from dqtest.engine.workers import run_tasks
from dqtest.errors import DqtestError, listing
from dqtest.experiments.plan import ALL_MECHANISMS, Task, choose_mechanisms, plan
from dqtest.experiments.snapshots import SnapshotGate
from dqtest.inference import Inference
from dqtest.metrics.choice import BUILT_IN
from dqtest.metrics.tallies import ClassificationTally
from dqtest.mlflow_calls import MODEL_URI
from dqtest.option_readers import Exclusion
from dqtest.options import RECORDED, Options
from dqtest.preflight.baseline import Baseline, score_baseline
from dqtest.preflight.reference import suspect_memory
from dqtest.results.findings import Examined, sum_up
from dqtest.results.limits import Limit, choose_limits, enforce
from dqtest.results.records import Audit, Outcome, Scenario, Verdict
from dqtest.results.rules import with_exact_names
from dqtest.results.verdict import Decision, decide
from dqtest.system.code import is_reference, load_object
from dqtest.table.column import Column
from dqtest.table.fingerprints import fingerprint
from dqtest.words import percent

Announce = Callable[[Sequence[Inference]], None]
Progress = Callable[[int, int], None]  # faults done, and faults in all

RARE = 0.1  # a positive class under this share gets the advice to judge the model on its scores
_MOST_DEFAULT_JOBS = 8
_WORTH_THREADS = 10_000  # cells, below which threads only get in each other's way


def run_audit(model: Any, data: Any, options: Options, announce: Announce, progress: Progress) -> Audit:
    if options.update_snapshot and options.snapshot is None:
        raise DqtestError("There is no snapshot to update.", "Name its file with --snapshot.")
    gate = None if options.snapshot is None else SnapshotGate(options.snapshot, options)
    with _without_warnings():
        loaded = _with_code_loaded(options)
        corruptions, mechanisms = (
            choose_corruptions(loaded.corruptions),
            choose_mechanisms(options.mechanisms),
        )
        baseline = score_baseline(model, data, loaded)
        scorer, options = baseline.scorer, with_exact_names(options, baseline.table, corruptions)
        limits = choose_limits(options, _baseline_scores(baseline), bool(scorer.tally.error(scorer.sums)))
        if gate:
            gate.require_comparable(baseline.system.task.name, baseline.target, scorer.metric.title)
        # Masking cannot be checked on a system whose answers do not repeat.
        engine = replace(options, engine=options.engine if baseline.repeats else "direct")
        bench = Bench(baseline.system, baseline.table, scorer, engine, Mechanisms(baseline.table))
        tasks = plan(bench, corruptions, mechanisms)
        announce(baseline.inferences)
        examined = _examine(bench, tasks, _jobs(options, baseline), progress)
        unused = _unused(corruptions, examined)
        audit = _record(model, data, baseline, [s for each in examined for s in each.scenarios], options)
    audit.not_run = _not_run(baseline, options, corruptions, mechanisms)
    if unused and options.corruptions:
        audit.notes.append(f"No column fits {listing(each.name for each in unused)}.")
    audit.snapshot = gate.hold(audit) if gate else None
    decision = _unless_memorised(_decision(audit, limits), baseline, options)
    changes = audit.snapshot.changes if audit.snapshot else []
    regressed = {each.scenario for each in changes if each.status.is_regression}
    return replace(audit, **vars(decision), findings=sum_up(examined, scorer.metric, regressed))


def _decision(audit: Audit, limits: Sequence[Limit]) -> Decision:
    """A snapshot overrules the budgets, and limits overrule both."""
    decision = Decision(audit.verdict, audit.reason, audit.rows_needed)
    if audit.snapshot:
        decision = Decision(audit.snapshot.verdict, audit.snapshot.reason)
    if broken := enforce(limits, audit.baseline, audit.scenarios):
        also = decision.verdict is Verdict.FAIL or audit.snapshot is not None
        return Decision(Verdict.FAIL, f"{broken} {decision.reason}" if also else broken)
    return decision


def _record(model: Any, data: Any, baseline: Baseline, scenarios: list[Scenario], options: Options) -> Audit:
    """The audit as the budgets alone decide it, before its findings are summed up."""
    scorer, task, table = baseline.scorer, baseline.system.task, baseline.table
    labels = [] if baseline.labels is None else [Column(baseline.target, baseline.labels, table.blocks)]
    return Audit(
        versions={each.__name__: each.__version__ for each in (dqtest, np, pd, sklearn)},
        **vars(decide(scenarios, options.fail_on, table.rows)),
        model=_name_of(model),
        data=_name_of(data),
        task=task.name,
        rows=table.rows,
        rows_answered=int(scorer.clean.kept.sum()),
        fingerprints={each.label: fingerprint(each) for each in [*table.columns, *labels]},
        target=baseline.target,
        positive_label=str(task.classes.labels[task.positive])
        if task.classes and task.positive is not None
        else None,
        metric=scorer.metric.name,
        metric_title=scorer.metric.title,
        higher_is_better=scorer.direction > 0,
        nr_error=scorer.tally.error_name,
        baseline=_baseline_scores(baseline),
        baseline_error=_finite(scorer.baseline_error),
        groups=_group_scores(baseline),
        preflight=baseline.inferences,
        notes=_advice(baseline, options),
        not_run={},
        options=_recorded(options),
        findings=[],
        scenarios=scenarios,
    )


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Corrupted data makes libraries warn thousands of times; a filter set to "error" would fake crashes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Libraries swap the filters as they run, which is not safe across threads.
        warnings.showwarning = lambda *_, **__: None
        yield


def _with_code_loaded(options: Options) -> Options:
    def loaded(item: Any) -> Any:
        return load_object(item) if is_reference(item) else item

    return replace(
        options, metric=loaded(options.metric), corruptions=tuple(map(loaded, options.corruptions))
    )


def _unless_memorised(decision: Decision, baseline: Baseline, options: Options) -> Decision:
    vouched = options.held_out or options.train is not None or baseline.target is None
    if decision.verdict is not Verdict.PASS or vouched:
        return decision
    with _without_warnings():
        doubt = suspect_memory(baseline.table, baseline.scorer)
    if doubt is None:
        return decision
    return Decision(
        Verdict.INCONCLUSIVE,
        f"Nothing fails, but the model may have been trained on these rows, which hides harm: its "
        f"{BUILT_IN[doubt.metric].title} is {doubt.baseline:.2f}, and quick cross-validated models reach "
        f"{doubt.reference:.2f}. Pass --train FILE to leave its training rows out, or --held-out if "
        "there are none.",
    )


def _jobs(options: Options, baseline: Baseline) -> int:
    if options.jobs is not None:
        return options.jobs if options.jobs > 0 else int(joblib.cpu_count())
    pays = (
        baseline.system.stock and baseline.table.frame.size > _WORTH_THREADS and not callable(options.metric)
    )
    return min(int(joblib.cpu_count()), _MOST_DEFAULT_JOBS) if pays else 1


def _examine(bench: Bench, tasks: Sequence[Task], jobs: int, progress: Progress) -> list[Examined]:
    total, done, counting = sum(len(task.faults) for task in tasks), 0, threading.Lock()
    progress(0, total)

    def work(task: Task) -> list[Examined]:
        nonlocal done
        results = []
        for examined in Examiner(bench, task.faults, task.mechanisms):
            results.append(examined)
            with counting:
                done += 1
                progress(done, total)
        return results

    return [each for results in run_tasks(work, tasks, jobs, bench.stop) for each in results]


def _unused(corruptions: Sequence[Corruption], examined: Sequence[Examined]) -> list[Corruption]:
    """The corruptions that fit no column. For a user's own that is a mistake, and no audit."""
    scenarios = [scenario for each in examined for scenario in each.scenarios]
    used = {each.corruption for each in scenarios if each.outcome is not Outcome.NOT_APPLICABLE}
    unused = [each for each in corruptions if each.name not in used]
    for own in (each for each in unused if each.users_own):
        reasons = dict.fromkeys(each.reason for each in scenarios if each.corruption == own.name)
        raise DqtestError(
            f"The corruption {own.name} fits no column: {listing(reasons)}.",
            "It must take a pandas Series, and return it with every value corrupted.",
        )
    return unused


def _name_of(thing: Any) -> str:
    if isinstance(thing, str | os.PathLike):
        return str(thing) if MODEL_URI.match(str(thing)) else Path(thing).name
    return str(getattr(thing, "__name__", type(thing).__name__) if callable(thing) else type(thing).__name__)


def _finite(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def _baseline_scores(baseline: Baseline) -> dict[str, float | None]:
    scorer = baseline.scorer
    scores = {name: _finite(scorer.tally.metric(name, scorer.sums)) for name in scorer.tally.names}
    return scores | {scorer.metric.name: scorer.baseline}


def _group_scores(baseline: Baseline) -> dict[str, dict[str, float | None]]:
    names, codes = baseline.table.group_codes()
    scores = zip(names, np.bincount(codes), baseline.scorer.group_baselines, strict=False)
    return {name: {"rows": int(rows), "baseline": _finite(score)} for name, rows, score in scores}


def _advice(baseline: Baseline, options: Options) -> list[str]:
    tally = baseline.scorer.tally
    if options.metric is not None or not isinstance(tally, ClassificationTally) or tally.positive is None:
        return []
    share = float(np.mean(tally.truth[tally.clean.kept] == tally.positive))
    if share >= RARE:
        return []
    return [
        f"Only {percent(share)} of rows are positive. To judge the ranking, try --metric average_precision."
    ]


def _not_run(
    baseline: Baseline, options: Options, corruptions: Sequence[Corruption], mechanisms: Sequence[str]
) -> dict[str, str]:
    """What the audit left out, each with the flag that brings it in."""
    sections = [
        (baseline.target is None, "scores against labels", "--target COL"),
        (options.group is None, "loss per group", "--group COL"),
        (options.time is None and "burst" in mechanisms, "bursts in time order", "--time COL"),
        (WORST_CASE not in mechanisms, "worst-case scenarios", "--mechanisms worst_case"),
        (bool({*ALL_MECHANISMS} - {WORST_CASE, *mechanisms}), "other mechanisms", "--mechanisms"),
        (bool({*CATALOGUE} - {each.name for each in corruptions}), "other corruptions", "--corruptions"),
    ]
    return {section: flag for left_out, section, flag in sections if left_out}


def _recorded(options: Options) -> dict[str, Any]:
    """The options that can change a number."""

    def recorded(value: Any) -> Any:
        if isinstance(value, tuple):
            return [recorded(each) for each in value]
        if isinstance(value, Exclusion):
            return vars(value)
        if callable(value) or isinstance(value, os.PathLike):
            return _name_of(value)
        return value if isinstance(value, str | int | float | None) else str(value)

    train = None if options.train is None else _name_of(options.train)
    return {name: train if name == "train" else recorded(getattr(options, name)) for name in RECORDED}
