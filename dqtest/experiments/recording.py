"""Writes down what was audited, and how."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import sklearn

import dqtest
from dqtest.arrays import finite
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.corruptions.corruption import Corruption
from dqtest.corruptions.mechanisms import ALL_MECHANISMS, WORST_CASE
from dqtest.errors import listing
from dqtest.inference import Inference
from dqtest.metrics.tallies import ClassificationTally
from dqtest.option_readers import Exclusion
from dqtest.options import RECORDED, Options
from dqtest.preflight.baseline import Baseline
from dqtest.results.findings import Examined
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Scenario, SchemaGrade, format_for
from dqtest.results.verdict import decide
from dqtest.schemas.schema import Schema
from dqtest.system.cleaners import chain_name
from dqtest.system.loading import name_of
from dqtest.system.mlflow_models import origin_of
from dqtest.table.column import Column
from dqtest.table.fingerprints import fingerprint
from dqtest.table.table import Table
from dqtest.words import percent

if TYPE_CHECKING:
    from dqtest.retraining.problem import Problem
    from dqtest.system.learners import Learner

RARE = 0.1  # a positive class under this share gets the advice to judge the model on its scores


def record(model: Any, data: Any, baseline: Baseline, scenarios: list[Scenario], options: Options) -> Audit:
    """The audit as the budgets alone decide it, before its findings are summed up."""
    scorer, task, table = baseline.scorer, baseline.system.task, baseline.table
    labels = [] if baseline.labels is None else [Column(baseline.target, baseline.labels)]
    return Audit(
        format_version=format_for(scorer.metric.name),
        versions=versions(),
        **vars(decide(scenarios, options.fail_on, table.rows, len(table.named_entities or ()))),
        model=name_of(model),
        data=name_of(data),
        task=task.name,
        rows=table.rows,
        rows_answered=int(scorer.clean.kept.sum()),
        **_entities(table),
        fingerprints={each.label: fingerprint(each) for each in [*table.columns, *labels]},
        kinds=_kinds(table.columns),
        origin=origin_of(baseline.loaded),
        target=baseline.target,
        positive_label=str(task.classes.labels[task.positive])
        if task.classes and task.positive is not None
        else None,
        metric=scorer.metric.name,
        metric_title=scorer.metric.title,
        higher_is_better=scorer.direction > 0,
        nr_error=scorer.tally.error_name,
        baseline=baseline_scores(baseline),
        baseline_error=finite(scorer.baseline_error),
        constant=scorer.constant,
        groups=_group_scores(baseline),
        preflight=baseline.inferences,
        notes=_advice(baseline, options),
        not_run={},
        options=recorded_options(options),
        findings=[],
        scenarios=scenarios,
    )


def record_training(
    problem: Problem,
    learners: Sequence[Learner],
    data: str,
    inferences: list[Inference],
    options: Options,
    baseline: dict[str, float | None],
) -> Audit:
    """What a mismatch and a study both say of themselves."""
    table, classes = problem.table, problem.classes
    columns = [*table.columns, Column(problem.target, pd.Series(problem.labels))]
    sizes = zip(problem.group_names, np.bincount(problem.groups), strict=False)
    return Audit(
        format_version=format_for(problem.metric.name),
        versions=versions(),
        verdict=Verdict.PASS,
        reason="",
        rows_needed=None,
        model=listing(each.name for each in learners),
        data=data,
        task=problem.task,
        rows=table.rows,
        rows_answered=table.rows,
        **_entities(table),
        fingerprints={each.label: fingerprint(each) for each in columns},
        kinds=_kinds(table.columns),
        target=problem.target,
        positive_label=str(classes.labels[problem.positive])
        if classes and problem.positive is not None
        else None,
        metric=problem.metric.name,
        metric_title=problem.metric.title,
        higher_is_better=problem.scorer.direction > 0,
        nr_error=problem.scorer.tally.error_name,
        baseline=baseline,
        baseline_error=None,
        constant=problem.scorer.constant,
        groups={name: {"rows": int(rows), "baseline": None} for name, rows in sizes},
        preflight=inferences,
        notes=[],
        not_run={},
        options=recorded_options(options),
        findings=[],
        scenarios=[],
    )


def _entities(table: Table) -> dict[str, Any]:
    return (
        {"entity": list(map(str, table.entities.by)), "entities": len(table.entities)}
        if table.entities
        else {}
    )


def _kinds(columns: Sequence[Column]) -> dict[str, str]:
    return {each.label: str(each.kind) for each in columns}


def versions() -> dict[str, str]:
    return {each.__name__: each.__version__ for each in (dqtest, np, pd, sklearn)}


def baseline_scores(baseline: Baseline) -> dict[str, float | None]:
    scorer = baseline.scorer
    scores = {name: finite(scorer.tally.metric(name, scorer.sums)) for name in scorer.tally.names}
    return scores | {scorer.metric.name: scorer.baseline}


def _group_scores(baseline: Baseline) -> dict[str, dict[str, float | None]]:
    names, codes = baseline.table.group_codes()
    scores = zip(names, np.bincount(codes), np.asarray(baseline.scorer.in_groups.baseline), strict=False)
    return {name: {"rows": int(rows), "baseline": finite(score)} for name, rows, score in scores}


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


def not_run(
    baseline: Baseline, options: Options, corruptions: Sequence[Corruption], mechanisms: Sequence[str]
) -> dict[str, str]:
    """What the audit left out, each with the flag that brings it in."""
    sections = [
        (baseline.target is None, "scores against labels", "--target COL"),
        (options.schema is None, "your schema's blind spots", "--schema FILE"),
        (not options.cleaners and bool(options.corruptions), "repairs", "--cleaners a,b"),
        (
            not options.retrain and options.train is not None,
            "the train x test matrix and the study",
            "--retrain",
        ),
        (options.group is None, "loss per group", "--group COL"),
        (options.time is None and "burst" in mechanisms, "bursts in time order", "--time COL"),
        (WORST_CASE not in mechanisms, "worst-case scenarios", "--mechanisms worst_case"),
        (bool({*ALL_MECHANISMS} - {WORST_CASE, *mechanisms}), "other mechanisms", "--mechanisms"),
        (bool({*CATALOGUE} - {each.name for each in corruptions}), "other corruptions", "--corruptions"),
    ]
    return {section: flag for left_out, section, flag in sections if left_out}


def recorded_options(options: Options) -> dict[str, Any]:
    """The options that can change a number."""

    def recorded(value: Any) -> Any:
        if isinstance(value, tuple):
            return [recorded(each) for each in value]
        if isinstance(value, Exclusion):
            return vars(value)
        if callable(value) or isinstance(value, os.PathLike):
            return name_of(value)
        return value if isinstance(value, str | int | float | None) else str(value)

    given = {name: getattr(options, name) for name in RECORDED}
    named = {name: name_of(given[name]) for name in ("train", "schema", "fit") if given[name] is not None}
    named |= {"cleaner": chain_name(options.cleaner)} if options.cleaner is not None else {}
    lists = {name: list(map(chain_name, given[name])) for name in ("cleaners", "treatments")}
    lists |= {name: list(map(name_of, given[name])) for name in ("also", "also_data")}
    return {name: recorded(value) for name, value in given.items()} | named | lists


def schema_grade(schema: Schema, given: Any, examined: Sequence[Examined]) -> SchemaGrade:
    counted = [each for fault in examined for each in fault.scenarios if each.mechanism != WORST_CASE]
    return SchemaGrade(
        name=name_of(given),
        library=schema.library,
        checks=schema.size,
        caught=sum(each.would_be is not None for each in counted),
        blind_spots=sum(each.outcome.is_harmful for each in counted),
        needless_alarms=sum(bool(each.rejected_by) and each.outcome is Outcome.TOLERATED for each in counted),
        not_evaluated=sorted({name for each in examined for name in each.not_evaluated}),
    )
