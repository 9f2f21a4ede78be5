"""What a reader is told about schemas: the user's, a basic one, and a guard."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dqtest.errors import listing
from dqtest.outputs.parts import Entry, Line, Section, first_of, name_of
from dqtest.results.records import Audit, Finding, Guard, Outcome, Proof, SchemaGrade, Verdict
from dqtest.words import count, percent

_MOST_CAUGHT = 3
_MOST_COLUMNS = 20


def grade_line(grade: SchemaGrade) -> Line:
    harmful = count(grade.caught + grade.blind_spots, "harmful scenario")
    return "Schema", (
        f"{grade.name} ({grade.library}, {count(grade.checks, 'check')}) catches {grade.caught:,} of "
        f"{harmful}, which leaves {count(grade.blind_spots, 'blind spot')}."
    )


def when_it_fires(finding: Finding) -> str:
    if finding.fires_at is None:
        return "The schema does not fire."
    if finding.fires_at <= (finding.breaking_rate or 0):
        return "The schema stops that under some mechanisms only."
    return f"The schema fires only from {percent(finding.fires_at)}."


def caught(audit: Audit) -> Section:
    found = [each for each in audit.findings if each.outcome is Outcome.CAUGHT and each.fires_at]
    entries = [
        Entry([percent(it.breaking_rate or 1), percent(it.fires_at or 1), _name(it), it.rejected_by or ""])
        for it in found[:_MOST_CAUGHT]
    ]
    remark = f"{first_of(_MOST_CAUGHT, len(found))}by the share of rows from which it would hurt"
    return Section("Caught by the schema", remark, ["Hurts", "Fires", "Finding", "Check"], entries)


def rest(audit: Audit) -> Iterator[Line]:
    if grade := audit.schema:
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


def of_guard(guard: Guard) -> tuple[list[Line], list[Section], list[Line]]:
    setting = [
        (
            "Guard",
            f"{count(len(guard.checks), 'check')} for batches of {guard.batch_rows:,} rows, derived from "
            f"{guard.rows_derived:,} rows, with a budget of {percent(guard.false_alarms)} false alarms.",
        )
    ]
    if guard.drifting:
        setting.append(
            ("Drift", f"Limits are wider where consecutive rows differ: {listing(guard.drifting, 5)}.")
        )
    by_column: dict[str, list[str]] = {}
    for check in guard.checks:
        name = f"{check.name} by {check.columns[1]}" if len(check.columns) > 1 else check.name
        by_column.setdefault(next(iter(check.columns), "(the frame)"), []).append(name)
    entries = [Entry([column, ", ".join(dict.fromkeys(names))]) for column, names in by_column.items()]
    shown = first_of(_MOST_COLUMNS, len(entries))
    headers = ["File", "Drawn batches", "Consecutive", "At the gate rate", "Above it"]
    sections = [
        Section(
            "Checks", f"{shown}only where the model is fragile", ["Column", "Checks"], entries[:_MOST_COLUMNS]
        ),
        Section(
            "Proof",
            f"on the other {guard.rows_held_out:,} rows, in batches of {guard.proofs[0].batch_rows:,}: "
            "clean ones rejected, and harmful scenarios caught",
            headers,
            list(map(_proof, guard.proofs)),
        ),
    ]
    return setting, sections, list(_left(guard))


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


def _left(guard: Guard) -> Iterator[Line]:
    missed = dict.fromkeys(tuple(id.rsplit("|", 3)[:2]) for id in guard.proofs[0].not_caught)
    if missed:
        names = (fault if where == "*" else f"{fault} in {where}" for where, fault in missed)
        yield "Uncaught", f"Under some mechanisms: {listing(names, limit=6)}."
    if only_here := [each.name for each in guard.checks if not each.in_expectations]:
        yield (
            "No equal",
            f"expectations.json lacks {count(len(only_here), 'check')}: {listing(dict.fromkeys(only_here))}.",
        )
    if len(guard.proofs) == 1:
        yield (
            "Not run",
            "the proof of expectations.json (it needs the gx extra, and column names that are text)",
        )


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


def _name(finding: Finding) -> str:
    return name_of(finding.corruption, finding.columns)


def _names(findings: Iterable[Finding]) -> str:
    return listing(dict.fromkeys(map(_name, findings)), limit=2)
