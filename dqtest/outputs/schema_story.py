"""What a reader is told about schemas: the user's, a basic one, and a guard."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dqtest.errors import listing
from dqtest.outputs.parts import Entry, Line, Section, first_of, name_of
from dqtest.results.ids import Id
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Finding, Guard, Proof, SchemaGrade
from dqtest.words import count, percent

_MOST_CAUGHT = 3
_MOST_COLUMNS = 20
_SEARCH_ERROR = 1.15


def grade_line(grade: SchemaGrade) -> Line:
    harmful = count(grade.caught + grade.blind_spots, "harmful scenario")
    return "Schema", (
        f"{grade.name} ({grade.library}, {count(grade.checks, 'check')}) catches {grade.caught:,} of "
        f"{harmful}, which leaves {count(grade.blind_spots, 'blind spot')}."
    )


def when_it_fires(audit: Audit) -> dict[str, str]:
    """A sentence for the scenario of each blind spot."""
    shown = {
        Id.read(each.scenario).of_series: each.scenario for each in audit.findings if each.outcome.is_harmful
    }
    said = dict.fromkeys(shown.values(), "The schema does not fire on that at any rate.")
    findings = {each.scenario: each for each in audit.findings}
    for each in reversed(audit.scenarios):
        if each.rejected_by and (id := shown.get(Id.read(each.id).of_series)):
            finding = findings[id]
            rate = finding.fires_at if finding.mechanism == each.mechanism and finding.fires_at else each.rate
            later = rate > Id.read(id).rate
            said[id] = (
                f"The schema fires only from {percent(rate)}."
                if later
                else "The schema fires only at other rates."
            )
    return said


def caught(audit: Audit, most: int = _MOST_CAUGHT) -> Section:
    found = [each for each in audit.findings if each.outcome is Outcome.CAUGHT and each.fires_at]
    entries = [
        Entry(
            [percent(it.breaking_rate or 1), percent(it.fires_at or 1), _name(it), it.rejected_by or ""],
            scenario=it.scenario,
        )
        for it in found[:most]
    ]
    remark = f"{first_of(most, len(found))}by the share of rows from which it would hurt"
    return Section("Caught by the schema", remark, ["Hurts", "Fires", "Finding", "Check"], entries)


def rest(audit: Audit) -> Iterator[Line]:
    if grade := audit.schema:
        late = [it for it in audit.findings if it.outcome is Outcome.CAUGHT and _is_late(it)]
        if late:
            names = (
                f"{_name(it)} ({percent(it.breaking_rate or 1)} to {percent(it.fires_at or 1)})"
                for it in late
            )
            yield (
                "Too late",
                f"Between the scored rates, these hurt before it fires: {listing(names, limit=2)}.",
            )
        if harmless := [
            each for each in audit.findings if each.outcome is Outcome.TOLERATED and each.fires_at
        ]:
            yield (
                "Needless",
                (
                    f"It rejects {count(grade.needless_alarms, 'harmless scenario')}, and faults that "
                    f"hurt at no rate: {_names(harmless)}."
                ),
            )
        if grade.not_evaluated:
            yield (
                "No credit",
                f"Some faults made these checks raise: {listing(grade.not_evaluated, limit=3)}.",
            )
    elif not (audit.options["corruptions"] or audit.snapshot):
        yield from _basic([each for each in audit.findings if each.outcome.is_harmful])


def of_guard(
    audit: Audit, guard: Guard, most: int = _MOST_COLUMNS
) -> tuple[list[Line], list[Section], list[Line]]:
    setting = [
        (
            "Guard",
            f"{count(len(guard.checks), 'check')} for batches of {guard.batch_rows:,} rows, derived from "
            f"{guard.rows_derived:,} rows, with a budget of {percent(guard.false_alarms)} false alarms.",
        )
    ]
    if guard.drifting:
        setting.append(
            (
                "Drift",
                f"Limits are wider where consecutive rows differ: {listing(guard.drifting, 5)}. "
                "They allow only for the seasons in these rows.",
            )
        )
    if guard.rows_held_out < 2 * guard.batch_rows:
        rows = f"{6 * guard.batch_rows:,}"
        setting.append(
            ("Note", f"Under two batches are held out, so the proof is weak. {rows} rows would mend that.")
        )
    by_column: dict[str, list[str]] = {}
    for check in guard.checks:
        name = f"{check.name} by {check.columns[1]}" if len(check.columns) > 1 else check.name
        by_column.setdefault(next(iter(check.columns), "(the frame)"), []).append(name)
    entries = [Entry([column, ", ".join(dict.fromkeys(names))]) for column, names in by_column.items()]
    shown = first_of(most, len(entries))
    headers = ["File", "Drawn batches", "Consecutive", "At the gate rate", "Above it"]
    sections = [
        Section("Checks", f"{shown}only where the model is fragile", ["Column", "Checks"], entries[:most]),
        Section(
            "Proof",
            f"on the other {guard.rows_held_out:,} rows, in batches of {guard.proofs[0].batch_rows:,}: "
            "clean ones rejected, and harmful scenarios caught",
            headers,
            list(map(_proof, guard.proofs)),
        ),
    ]
    return setting, [each for each in sections if each.entries], list(_left(audit, guard))


def _proof(proof: Proof) -> Entry:
    shares = [
        (proof.batches_rejected, proof.batches),
        (proof.windows_rejected, proof.windows),
        (proof.caught, proof.harmful),
        (proof.caught_above, proof.harmful_above),
    ]
    cells = [
        f"{part:,} of {whole:,}" + (f" ({percent(part / whole)})" if part else "") for part, whole in shares
    ]
    return Entry([proof.file, *cells])


def _left(audit: Audit, guard: Guard) -> Iterator[Line]:
    missed = dict.fromkeys(Id.read(id)[:2] for id in guard.proofs[0].not_caught)
    if missed:
        names = (fault if where == "*" else f"{fault} in {where}" for where, fault in missed)
        yield "Uncaught", f"Under some mechanisms: {listing(names, limit=6)}."
    if listed := [each.columns[0] for each in guard.checks if each.name in ("unknown_level", "isin")]:
        yield "Levels", f"The files list those of {listing(dict.fromkeys(listed))} (--exclude)."
    if len(guard.files) == 1:
        yield "Left out", "expectations.json: Great Expectations needs column names that are text."
    elif only_here := [each.name for each in guard.checks if not each.in_expectations]:
        lacks = f"{count(len(only_here), 'check')}: {listing(dict.fromkeys(only_here))}"
        yield "No equal", f"expectations.json lacks {lacks}."
    not_run = [
        f"other {name} (--{name})" for name in ("columns", "corruptions", "mechanisms") if audit.options[name]
    ]
    not_run += ["the proof of expectations.json (the gx extra)"] * (len(guard.proofs) < len(guard.files))
    if not_run:
        yield "Not run", ", ".join(not_run)


def _basic(harmful: list[Finding]) -> Iterator[Line]:
    if not harmful:
        return
    missed = sorted(
        (it for it in harmful if not it.basic_schema), key=lambda it: it.verdict is not Verdict.FAIL
    )
    but = f", but not {_names(missed)}" if missed else ""
    yield (
        "A schema",
        (
            f"of types, gaps, levels and ranges would stop {len(harmful) - len(missed):,} of the "
            f"{count(len(harmful), 'harmful finding')}{but}. dqtest guard writes a better one."
        ),
    )


def _is_late(finding: Finding) -> bool:
    return (finding.fires_at or 0) > _SEARCH_ERROR * (finding.breaking_rate or 1)


def _name(finding: Finding) -> str:
    return name_of(finding.corruption, finding.columns)


def _names(findings: Iterable[Finding]) -> str:
    return listing(dict.fromkeys(map(_name, findings)), limit=2)
