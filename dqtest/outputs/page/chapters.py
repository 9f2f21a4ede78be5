"""The parts of the page between the findings that matter and the table of everything."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dqtest.outputs import (
    mismatch_story,
    repair_story,
    routing_story,
    schema_story,
    spillover_story,
    story,
    study_story,
)
from dqtest.outputs.page import fault_maps, training_maps
from dqtest.outputs.page.heat_map import HeatMap, Key
from dqtest.outputs.parts import Entry, Line, Section, first_of, name_of
from dqtest.results.advice import recommendation
from dqtest.results.matrix_records import Mismatch
from dqtest.results.records import Audit, Comparison, Finding, Guard
from dqtest.results.study_records import Study
from dqtest.words import loss_bound, loss_words, percent

MOST_ROWS = 300  # of a table; the table of everything has the rest


@dataclass(frozen=True)
class Curves:
    """Where the script draws a study's losses."""

    title: str


@dataclass
class Chapter:
    id: str
    title: str
    lead: str = ""
    parts: list[Section | list[HeatMap] | Curves] = field(default_factory=list)
    lines: Sequence[Line] = ()
    key: Key = field(default_factory=list)
    setting: Sequence[Line] = ()


def of_audit(audit: Audit) -> Iterator[Chapter]:
    if audit.guard:
        yield _guard(audit, audit.guard)
    if audit.scenarios:
        yield Chapter(
            "rates",
            "Breaking rates",
            "The percentage of rows from which each fault silently costs more than the budget. "
            "A cell opens its finding; a blank one does not apply.",
            [fault_maps.breaking_rates(audit)],
            [*([] if audit.schema or audit.guard else schema_story.rest(audit)), *story.tally(audit)],
            fault_maps.rate_key(audit),
        )
    if audit.row_independent is False:
        yield Chapter("spillover", "Rows affect each other", "", [spillover_story.section(audit, MOST_ROWS)])
    if audit.schema:
        parts = [_blind_spots(audit), schema_story.caught(audit, MOST_ROWS)]
        lead = schema_story.grade_line(audit.schema)[1]
        yield Chapter("schema", "Schema", lead, [*parts], list(schema_story.rest(audit)))
    if audit.groups and audit.scenarios:
        yield Chapter(
            "groups",
            "Groups",
            f"Who bears the loss, by {audit.options['group']}.",
            [[fault_maps.groups(audit)]],
        )
    if audit.routing:
        yield Chapter("routing", "Routing", "", [_routes(audit)])
    if audit.cleaners or any(each.repair for each in audit.findings):
        yield Chapter("repairs", "Repairs", "", [_repairs(audit), repair_story.swaps(audit, MOST_ROWS)])
    if audit.mismatch:
        yield _mismatch(audit, audit.mismatch)
    if audit.study:
        yield _study(audit, audit.study)


def of_comparison(comparison: Comparison, title: str) -> Chapter:
    told = story.of_comparison(comparison, MOST_ROWS)
    return Chapter("comparison", title, "", [*told.sections], told.rest, setting=told.setting)


def _guard(audit: Audit, guard: Guard) -> Chapter:
    _, sections, rest = schema_story.of_guard(audit, guard, MOST_ROWS)
    return Chapter("guard", "The guard", "", [*reversed(sections)], rest)


def _blind_spots(audit: Audit) -> Section:
    fires = schema_story.when_it_fires(audit)
    spots = [each for each in audit.findings if each.outcome.is_harmful]
    entries = [
        _entry(it, percent(it.breaking_rate or 1), it.outcome.replace("_", " "), fires[it.scenario])
        for it in spots[:MOST_ROWS]
    ]
    remark = f"{first_of(MOST_ROWS, len(spots))}harm that the schema lets through"
    return Section("Blind spots", remark, ["Finding", "Hurts from", "Outcome", "Schema"], entries)


def _routes(audit: Audit) -> Section:
    gaps = [each for each in audit.findings if each.corruption == "missing"]
    rank = {each.columns[0]: place for place, each in enumerate(gaps)}
    entries = [
        Entry(
            [each.column, each.missing.replace("_", " "), routing_story.UNSEEN[each.unseen], each.summary],
            scenario=gaps[rank[each.column]].scenario if each.column in rank else None,
        )
        for each in sorted(audit.routing, key=lambda each: rank.get(each.column, len(rank)))[:MOST_ROWS]
    ]
    remark = first_of(MOST_ROWS, len(audit.routing)) + routing_story.source(audit)
    return Section(
        routing_story.TITLE, remark, ["Column", "Gaps", "Unseen levels", "What that means"], entries
    )


def _repairs(audit: Audit) -> Section:
    entries = [
        _entry(
            each,
            repair.cleaner or "none helps",
            percent(repair.rate),
            "-" if repair.loss_before is None else loss_bound(repair.loss_before),
            "-" if repair.loss is None or not repair.cleaner else loss_words(repair.loss, repair.interval),
            repair.outcome.replace("_", " "),
        )
        for each in audit.findings
        if (repair := each.repair)
    ]
    remark = f"{first_of(MOST_ROWS, len(entries))}measured on other rows than those that chose the cleaner"
    headers = ["Finding", "Cleaner", "At", "Loss before", "Loss after", "Outcome"]
    return Section("The best repair", remark, headers, entries[:MOST_ROWS])


def _mismatch(audit: Audit, found: Mismatch) -> Chapter:
    chapter = Chapter("mismatch", "Train × test", "", lines=list(mismatch_story.conclusions(audit, found)))  # noqa: RUF001
    if audit.scenarios:
        chapter.lead = "Copies of the model, trained under one cleaning and served under another."
        chapter.parts.append(mismatch_story.worst(audit, found, most_worst=story.MOST_ENTRIES))
    for place, standing in enumerate(found.standings):
        maps = training_maps.matrices(audit, found, place)
        chapter.parts.append(maps)
        if maps[0].is_dense:
            cells = [each for each in found.cells if each.model == standing.model]
            chapter.parts.append(mismatch_story.ranking(audit, found, cells))
    if audit.groups and not audit.scenarios:
        chapter.parts.append([training_maps.mismatch_groups(audit, found)])
    return chapter


def _study(audit: Audit, found: Study) -> Chapter:
    chapter = Chapter("study", "Treatments", lines=list(study_story.conclusions(audit, found)))
    chapter.lead = recommendation(found, audit) if audit.scenarios else ""
    chapter.parts += study_story.sections(audit, found, MOST_ROWS)
    if len({each.rate for each in found.cells}) > 1:
        chapter.parts.append(Curves(study_story.loss_title(audit)))
    if any(each.conditions > 1 for each in found.advice):
        chapter.parts.append([*training_maps.winners(found), *training_maps.sensitivities(audit, found)])
    return chapter


def _entry(finding: Finding, *cells: str) -> Entry:
    return Entry([name_of(finding.corruption, finding.columns), *cells], scenario=finding.scenario)
