"""What a reader is told, as plain text. The terminal, Markdown and JUnit only lay it out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from dqtest.corruptions.any_column import scattered_gaps
from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.errors import DqtestError, listing
from dqtest.metrics.choice import title_of
from dqtest.outputs import (
    mismatch_story,
    repair_story,
    routing_story,
    schema_story,
    spillover_story,
    study_story,
)
from dqtest.outputs.parts import Entry, Line, Section, Story, first_of, name_of
from dqtest.results.advice import recommendation
from dqtest.results.ids import Id
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Comparison, Finding, FindingChange, FindingKey, Harm, Status
from dqtest.words import count, is_worse_than_a_constant, loss_bound, percent, score

ERROR = "error"  # the verdict of a check that could not audit
MOST_ENTRIES = 5
MOST_CHANGES = 30


def of_audit(audit: Audit) -> Story:
    if audit.mismatch and audit.verb == "mismatch":
        return mismatch_story.of_mismatch(audit, audit.mismatch)
    if audit.study and audit.verb == "study":
        return study_story.of_study(audit, audit.study)
    if audit.guard:
        setting, sections, rest = schema_story.of_guard(audit, audit.guard)
        return Story(str(audit.verdict), audit.reason, [*_setting(audit), *setting], sections, rest)
    sections = [
        *findings_that_matter(audit),
        spillover_story.section(audit),
        schema_story.caught(audit),
        routing_story.section(audit),
        repair_story.swaps(audit),
        *(mismatch_story.sections(audit, audit.mismatch, most_worst=2) if audit.mismatch else []),
        *(study_story.sections(audit, audit.study) if audit.study else []),
    ]
    shown = [each for each in sections if each.entries]
    return Story(str(audit.verdict), audit.reason, list(_setting(audit)), shown, list(_rest(audit)))


def findings_that_matter(audit: Audit) -> list[Section]:
    ruinous = {scenario.id for scenario in audit.scenarios if is_worse_than_a_constant(scenario.loss)}
    failing = _folded([each for each in audit.findings if each.verdict is Verdict.FAIL], ruinous)
    exposure = _folded([each for each in _exposure(audit) if each.outcome is not Outcome.CRASH], ruinous)
    shown = min(len(failing), MOST_ENTRIES - bool(exposure))
    let_through = (
        "Blind spots that do not fail the gate"
        if audit.schema
        else "Over the budget, without failing the gate"
    )
    beside = asides(audit)
    failed = sorted((it for it in audit.scenarios if it.verdict is Verdict.FAIL), key=lambda it: -it.rate)
    failing_from = {each.key: each.rate for each in failed}
    return [
        _section("Fails the gate", failing, shown, beside, failing_from),
        _section(let_through, exposure, MOST_ENTRIES - shown, beside, {}),
    ]


def asides(audit: Audit) -> dict[str, str]:
    """What the snapshot and the schema add to a finding's summary, by its scenario."""
    changes = audit.snapshot.changes if audit.snapshot else []
    said = {it.scenario: " ".join(_against_the_snapshot(it)) for it in changes if it.status.is_regression}
    for id, sentence in schema_story.when_it_fires(audit).items() if audit.schema else ():
        said[id] = f"{said.get(id, '')} {sentence}".strip()
    return said


def next_step(finding: Finding) -> str | None:
    return " ".join(filter(None, [repair_story.next_step(finding), routing_story.remedy(finding)])) or None


def _exposure(audit: Audit) -> list[Finding]:
    """With a snapshot, the team has seen it."""
    harmful = [] if audit.snapshot else [each for each in audit.findings if each.outcome.is_harmful]
    return [each for each in harmful if each.verdict is not Verdict.FAIL]


def of_comparison(comparison: Comparison, most: int | None = None) -> Story:
    setting = [("Old", comparison.old), ("New", comparison.new), ("Baseline", _baselines(comparison))]
    gating = [each for each in comparison.changes if each.gates]
    others = [each for each in comparison.changes if not each.gates]
    sections = [
        _side_by_side("Findings that changed", "", gating, most or MOST_CHANGES),
        _side_by_side("Above the gate rate", "; these do not fail", others, most or MOST_ENTRIES),
    ]
    statuses = Counter(each.status for each in gating)
    in_all = ", ".join(
        [*(f"{statuses[each]:,} {each}" for each in Status), f"{comparison.unchanged:,} as before"]
    )
    return Story(
        str(comparison.verdict),
        comparison.reason,
        setting + [("Note", note) for note in comparison.notes],
        [each for each in sections if each.entries],
        [("In all", in_all)],
    )


def of_error(error: DqtestError) -> Story:
    return Story(ERROR, error.cause, [("Fix", error.fix)])


def _setting(audit: Audit) -> Iterator[Line]:
    labels = f"labels in {audit.target}" if audit.target else "no labels"
    if audit.rows_answered < audit.rows:
        labels = f"{audit.rows_answered:,} of them answered, {labels}"
    system = " behind ".join(filter(None, [audit.model, audit.options["cleaner"]]))
    yield "Audited", f"{system} on {audit.data}: {audit.rows:,} rows, {labels}"
    scores = [
        f"{audit.metric_title if name == audit.metric else title_of(name)} {score(name, value)}"
        for name, value in sorted(audit.baseline.items(), key=lambda item: item[0] != audit.metric)
        if value is not None
    ]
    own = [*audit.options["column_budgets"], *audit.options["corruption_budgets"]]
    budget = f"{percent(audit.options['budget'])} of {audit.skill_title}"
    if audit.skill_title != audit.metric_title and audit.constant is not None:
        budget += f" (its distance from the {score(audit.metric, audit.constant)} of a constant prediction)"
    if own:
        budget += f", but {listing((f'{percent(share)} for {name}' for name, share in own), limit=3)}"
    yield "Baseline", f"{', '.join(scores)}. The budget is {budget}."
    if audit.schema:
        yield schema_story.grade_line(audit.schema)
    if audit.snapshot:
        yield from _snapshot(audit.snapshot)
    for note in audit.notes:
        yield "Note", note


def _snapshot(comparison: Comparison) -> Iterator[Line]:
    same = count(comparison.unchanged, "accepted finding")
    if not comparison.recorded:
        yield "Snapshot", f"{comparison.old}: {same} as before. {_baselines(comparison)}"
    for status in (Status.GONE, Status.BETTER):
        if names := [
            name_of(each.corruption, each.columns) for each in comparison.changes if each.status is status
        ]:
            yield status.title(), f"{listing(names, limit=3)}. Update the snapshot to hold on to that."
    for note in comparison.notes:
        yield "Note", note


def _baselines(comparison: Comparison) -> str:
    metric, title = comparison.metric, comparison.metric_title
    before, after = (score(metric, each) for each in (comparison.baseline_before, comparison.baseline_after))
    return (
        f"{title} was {before} and is {after}, with a tolerance of {percent(comparison.baseline_tolerance)}."
    )


def _folded(findings: Sequence[Finding], ruinous: Collection[str]) -> list[list[Finding]]:
    """Findings that tell one story: all that hurts one column, or columns that break in one loud way.

    The scenarios that are `ruinous` leave the model worse than a constant. One wild value can do that in
    every column, so they share one story and leave room for the others.
    """
    by_column: dict[object, list[Finding]] = {}
    for each in findings:
        where = "scattered" if each.corruption == scattered_gaps.name else tuple(each.columns)
        is_ruinous = each.scenario in ruinous and each.outcome is Outcome.SILENT
        by_column.setdefault("ruinous" if is_ruinous else (each.outcome, where), []).append(each)
    stories: dict[object, list[Finding]] = {}
    for key, (first, *rest) in by_column.items():
        loud = first.outcome in (Outcome.CRASH, Outcome.ROWS_LOST)
        corruption = "missing" if first.corruption == scattered_gaps.name else first.corruption
        error = str(first.reason).partition(":")[0] if first.outcome is Outcome.CRASH else None
        stories.setdefault((first.outcome, corruption, error) if loud else key, []).extend([first, *rest])
    return list(stories.values())


def _section(
    title: str,
    stories: Sequence[Sequence[Finding]],
    room: int,
    asides: Mapping[str, str],
    failing_from: Mapping[FindingKey, float],
) -> Section:
    entries = []
    for first, *alike in stories[:room]:
        sentences = list(filter(None, [first.summary, asides.get(first.scenario)]))
        corruptions = dict.fromkeys(each.corruption for each in alike if each.corruption != first.corruption)
        if corruptions:
            sentences.append(f"Also {listing(corruptions, 3)}.")
        elsewhere = (
            name for each in alike if each.corruption != scattered_gaps.name for name in each.columns
        )
        if columns := dict.fromkeys(name for name in elsewhere if name not in first.columns):
            sentences.append(f"Likewise in {listing(columns, 3)}.")
        rate = percent(_from_which_rate(first, failing_from))
        entries.append(Entry([rate, " ".join(sentences)], next_step(first), first.scenario))
    remark = f"{first_of(room, len(stories))}by the share of rows from which it hurts"
    return Section(title, remark, ["From", "Finding"], entries)


def _from_which_rate(finding: Finding, failing_from: Mapping[FindingKey, float]) -> float:
    """A limit, or the worst case where it gates, can fail below the breaking rate."""
    in_the_worst_case = Id.read(finding.scenario).mechanism == WORST_CASE
    rates = finding.breaking_rate, failing_from.get(finding.key), in_the_worst_case and finding.worst_case
    return min(filter(None, rates), default=finding.worst_case or 1)


def _against_the_snapshot(change: FindingChange) -> Iterator[str]:
    before, after = change.before, change.after
    if before and after and before.outcome is Outcome.CRASH and after.outcome is Outcome.SILENT:
        yield "In the snapshot it was a crash, which at least was loud."
    elif before and after and change.status is Status.WORSE and after.outcome is not Outcome.CRASH:
        yield f"The snapshot accepts {_harm(before)}."
    else:
        yield "The snapshot does not accept that."
    if change.accepted_because:
        yield f'Its reason was "{change.accepted_because}".'


def _side_by_side(title: str, aside: str, changes: Sequence[FindingChange], room: int) -> Section:
    entries = []
    for each in changes[:room]:
        _, fault, mechanism, rate = Id.read(each.scenario)
        at = "every row" if rate == 1 else f"{percent(rate)}, {mechanism}"
        went_quiet = each.before and each.before.outcome is Outcome.CRASH and each.status.is_regression
        after = (
            _harm(each.after)
            + ", now silent" * bool(went_quiet)
            + (f" ({each.reason})" if each.reason else "")
        )
        cells = [str(each.status), name_of(fault, each.columns), at, _harm(each.before), after]
        entries.append(Entry(cells, scenario=each.scenario))
    remark = f"{first_of(room, len(changes))}each at the scenario that moved most{aside}"
    return Section(title, remark, ["Change", "Finding", "At", "Old", "New"], entries)


def _harm(harm: Harm | None) -> str:
    if harm is None:
        return "-"
    if harm.coverage is not None:
        return f"{percent(1 - harm.coverage)} of rows lost"
    return harm.outcome.replace("_", " ") if harm.loss is None else f"{loss_bound(harm.loss)} loss"


def _rest(audit: Audit) -> Iterator[Line]:
    if audit.snapshot and audit.snapshot.verdict is not Verdict.PASS:
        yield "To accept", "pass --update-snapshot (in pytest, --dq-update-snapshot), and commit the file"
    yield from schema_story.rest(audit)
    yield from mismatch_story.conclusions(audit, audit.mismatch) if audit.mismatch else ()
    if audit.study:
        yield "Training", recommendation(audit.study, audit)
    yield from tally(audit)
    if audit.not_run:
        yield "Not run", ", ".join(f"{section} ({flag})" for section, flag in audit.not_run.items())


def tally(audit: Audit) -> Iterator[Line]:
    if crashes := [each for each in _exposure(audit) if each.outcome is Outcome.CRASH]:
        yield (
            "Raises on",
            listing(dict.fromkeys(each.corruption for each in crashes), 6) + " (none fails the gate)",
        )
    for reason, number in Counter(each.excluded for each in audit.scenarios if each.excluded).items():
        yield "Excluded", f"{count(number, 'scenario')}: {reason}"
    outcomes = Counter(each.outcome for each in audit.findings)
    kinds = ", ".join(f"{outcomes[each]:,} {each.replace('_', ' ')}" for each in Outcome if outcomes[each])
    yield (
        "In all",
        f"{count(len(audit.findings), 'finding')} from {count(len(audit.scenarios), 'scenario')}: {kinds}",
    )
