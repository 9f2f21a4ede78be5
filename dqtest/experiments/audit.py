"""Which data faults hurt this model, from what rate on, and would anything tell us?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from dqtest.corruptions.catalogue import choose_corruptions
from dqtest.corruptions.corruption import Corruption
from dqtest.corruptions.mechanisms import Mechanisms
from dqtest.engine.bench import Bench
from dqtest.engine.examine import Examiner
from dqtest.engine.repairs import CHEAP_CLEANERS, Repairer
from dqtest.engine.screening import Screen
from dqtest.engine.spillover import depends_on_the_batch
from dqtest.errors import DqtestError, listing
from dqtest.execution.digests import digest_of
from dqtest.execution.keeping import is_cached
from dqtest.execution.runner import Runner, Watcher
from dqtest.execution.sizing import MOST_DEFAULT_JOBS, Load
from dqtest.experiments.plan import choose_mechanisms, chosen_columns, plan
from dqtest.experiments.recording import baseline_scores, not_run, record, schema_grade
from dqtest.experiments.snapshots import SnapshotGate
from dqtest.metrics.choice import BUILT_IN
from dqtest.options import Options
from dqtest.preflight.baseline import Baseline, score_baseline
from dqtest.preflight.reference import suspect_memory
from dqtest.results.findings import Examined, cite_routes, sum_up
from dqtest.results.limits import Limit, choose_limits, enforce
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Spillover
from dqtest.results.rules import with_exact_names
from dqtest.results.verdict import Decision
from dqtest.routing.routes import find_routes
from dqtest.schemas.basic import BasicSchema
from dqtest.schemas.loading import frame_for, load_schema
from dqtest.system.cleaners import load_recipes
from dqtest.system.code import with_code_loaded
from dqtest.system.loading import name_of
from dqtest.system.stock import is_h2o

if TYPE_CHECKING:
    from dqtest.experiments.retrain import Retraining

_CELLS_AT_ONCE = 12_000_000  # over all jobs, each of which holds many copies of the table


class Audited(NamedTuple):
    audit: Audit
    baseline: Baseline
    bench: Bench
    examined: list[Examined]


def run_audit(
    model: Any,
    data: Any,
    options: Options,
    watcher: Watcher,
    for_a_guard: Callable[[Baseline], None] | None = None,
) -> Audited:
    """`for_a_guard` may refuse the baseline before the work starts."""
    if options.update_snapshot and options.snapshot is None:
        raise DqtestError("There is no snapshot to update.", "Name its file with --snapshot.")
    gate = None if options.snapshot is None else SnapshotGate(options.snapshot, options)
    loaded = with_code_loaded(options)
    corruptions, mechanisms = (
        choose_corruptions(loaded.corruptions),
        choose_mechanisms(options.mechanisms),
    )
    if options.retrain and options.train is None:
        raise DqtestError("--retrain has no rows to train on.", "Name their file with --train.")
    recipes = load_recipes(options.cleaners or CHEAP_CLEANERS, options)
    schema = None if options.schema is None else load_schema(options.schema)
    baseline = score_baseline(model, data, loaded, gate.metric if gate else None)
    if for_a_guard:
        for_a_guard(baseline)
    scorer, options = baseline.scorer, with_exact_names(options, baseline.table, corruptions)
    limits = choose_limits(options, baseline_scores(baseline), bool(scorer.tally.error(scorer.sums)))
    if gate:
        gate.require_comparable(baseline.system.task.name, baseline.target, scorer.metric.title)
    # Masking cannot be checked on a system whose answers do not repeat.
    engine = replace(options, engine=options.engine if baseline.repeats else "direct")
    bench = Bench(
        baseline.system, baseline.table, scorer, engine, Mechanisms(baseline.table), repeats=baseline.repeats
    )
    if schema is not None:
        accepted = frame_for(schema, baseline.table.frame, baseline.all_columns())
        bench = replace(bench, screen=Screen(schema, accepted, literal=options.engine == "direct"))
    elif not (options.corruptions or for_a_guard):
        bench = replace(
            bench, basic_screen=Screen(BasicSchema(bench.table), bench.table.frame, is_quick_on_numbers=True)
        )
    examiner = Examiner(bench, plan(bench, corruptions, mechanisms))
    is_unknown_code = baseline.repeats and not baseline.system.stock
    looks_across_rows = is_unknown_code and depends_on_the_batch(bench)
    repairer = Repairer(bench, baseline, recipes, looks_across_rows)
    swaps = repairer.swaps() if options.cleaners else []
    retraining = _retraining(model, data, baseline, replace(options, metric=loaded.metric), watcher)
    check: Callable[[bool], object] = bench.require_the_baseline if baseline.repeats else bool
    if options.timeout:
        check(False)
    watcher.announce(baseline.inferences)
    with Runner(options, _load(baseline, loaded), watcher, [examiner], check, [repairer]) as runner:
        examined = examiner.run(
            runner, _digest(bench, baseline) if baseline.repeats and is_cached() else None
        )
        # Only dqtest's own cleaners, fitted on rows that are read already, are safe in a fork.
        runner.stay_near(with_forks=not options.cleaners and options.train is None)
        if is_unknown_code:
            bench.require_the_baseline_still()
        unused = _unused(corruptions, examined)
        audit = record(model, data, baseline, [s for each in examined for s in each.scenarios], options)
        audit.not_run = not_run(baseline, options, corruptions, mechanisms)
        audit.spillover = _spillover(examined)
        audit.row_independent = not (looks_across_rows or audit.spillover) if baseline.repeats else None
        if bench.screen:
            audit.schema = schema_grade(bench.screen.schema, options.schema, examined)
        if unused and options.corruptions:
            audit.notes.append(f"No column fits {listing(each.name for each in unused)}.")
        audit.snapshot = gate.hold(audit) if gate else None
        decision = _decision(audit, limits)
        decision = decision if for_a_guard else _unless_memorised(decision, baseline, options)
        changes = audit.snapshot.changes if audit.snapshot else []
        regressed = {each.scenario for each in changes if each.status.is_regression}
        findings = sum_up(examined, scorer.metric, regressed)
        if options.cleaners or not (options.corruptions or for_a_guard):
            repairer.add_repairs(findings, examined, runner)
            if is_unknown_code and any(finding.repair for finding in findings):
                bench.require_the_baseline_still()
    audit = replace(audit, **vars(decision), findings=findings, cleaners=swaps)
    if not for_a_guard:
        audit.routing = find_routes(baseline, chosen_columns(bench))
        cite_routes(findings, audit.routing)
    if retraining:
        retraining.add_remedies(findings, audit.scenarios)
        audit.mismatch, audit.study = retraining.run()
    return Audited(audit, baseline, bench, examined)


def _retraining(
    model: Any, data: Any, baseline: Baseline, options: Options, watcher: Watcher
) -> Retraining | None:
    if not options.retrain:
        return None
    from dqtest.experiments.retrain import Retraining

    return Retraining(name_of(model), name_of(data), baseline, options, watcher)


def _spillover(examined: Sequence[Examined]) -> list[Spillover]:
    """What the fewest corrupted rows do comes first, and then what moves the most."""
    found = (fault.spillover for fault in examined if fault.spillover)
    return sorted(
        found,
        key=lambda spillover: (not spillover.rows_moved, spillover.rows_corrupted, -spillover.rows_moved),
    )


def _decision(audit: Audit, limits: Sequence[Limit]) -> Decision:
    """A snapshot overrules the budgets, and limits overrule both."""
    decision = Decision(audit.verdict, audit.reason, audit.rows_needed)
    if audit.snapshot:
        decision = Decision(audit.snapshot.verdict, audit.snapshot.reason)
    if broken := enforce(limits, audit.baseline, audit.scenarios):
        also = decision.verdict is Verdict.FAIL or audit.snapshot is not None
        return Decision(Verdict.FAIL, f"{broken} {decision.reason}" if also else broken)
    return decision


def _unless_memorised(decision: Decision, baseline: Baseline, options: Options) -> Decision:
    vouched = options.held_out or options.train is not None or baseline.target is None
    if decision.verdict is not Verdict.PASS or vouched:
        return decision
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


def _load(baseline: Baseline, options: Options) -> Load:
    # A user's schema or fault is copied to another process only if they ask for workers.
    is_plain = options.schema is None and not any(map(callable, options.corruptions))
    is_asked = options.jobs is not None or options.scheduler is not None
    is_stock = baseline.system.stock and not callable(options.metric)
    return Load(
        baseline.table.frame.size,
        is_stock=is_stock,
        can_travel=(is_plain or is_asked) and not is_h2o(baseline.loaded),
        most_jobs=min(max(_CELLS_AT_ONCE // baseline.table.frame.size, 2), MOST_DEFAULT_JOBS),
        can_fork=is_plain and is_stock and baseline.repeats,
    )


def _digest(bench: Bench, baseline: Baseline) -> str | None:
    """The bench is all that a fault's task reads. A larger audit finds the tasks of a smaller."""
    scores = baseline_scores(baseline)  # they show a setting that only a metric of the user's reads
    return digest_of(
        bench, scores, bool(bench.options.corruptions), without=["columns", "corruptions", "mechanisms"]
    )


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
