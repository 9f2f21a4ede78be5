"""Snapshots and reports as files. One that is not whole is refused."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from dqtest.errors import DqtestError
from dqtest.files import read_text, write_whole
from dqtest.options import DECLARED, RECORDED
from dqtest.results.ids import Id
from dqtest.results.records import FORMAT_VERSION, Audit, plain
from dqtest.results.snapshot import SNAPSHOT_VERSION, Snapshot

MAX_SNAPSHOT_BYTES = 64 << 20
MAX_REPORT_BYTES = 2 << 30

Record = TypeVar("Record")


def read_snapshot(path: Path) -> Snapshot:
    fix = "Mend it or restore it from version control; or delete it, and pass --update-snapshot."
    stored = _parsed(read_text(path, "snapshot", MAX_SNAPSHOT_BYTES), str(path), fix)
    _require_version(stored, "snapshot", "snapshot_version", SNAPSHOT_VERSION, str(path))
    snapshot = _checked(Snapshot, stored, str(path), fix)
    for id in (id for accepted in snapshot.findings.values() for id in accepted.scenarios):
        try:
            Id.read(id)
        except ValueError:
            raise DqtestError(f"In {path}, {id!r} is not a scenario's id.", fix) from None
    return snapshot


def write_snapshot(snapshot: Snapshot, path: Path) -> None:
    """Sorted, with one scenario to a line, so that a diff shows what changed."""
    stored = plain(snapshot)
    stored["fingerprints"] = dict(sorted(snapshot.fingerprints.items()))
    stored["findings"] = dict(sorted(stored["findings"].items()))
    for accepted in stored["findings"].values():
        accepted["scenarios"] = {
            id: {name: value for name, value in harm.items() if value is not None}
            for id, harm in sorted(accepted["scenarios"].items())
        }
    write_whole(path, _spread(stored, levels=4) + "\n", "--snapshot")


def read_report(path: Path) -> Audit:
    return parse_report(read_text(path, "report", MAX_REPORT_BYTES), str(path))


def parse_report(text: str, name: str) -> Audit:
    fix = "Give a report.json as dqtest wrote it."
    stored = _parsed(text, name, fix)
    _require_version(stored, "report", "format_version", FORMAT_VERSION, name)
    if "scenarios" not in stored:
        raise DqtestError(f"{name} is not the report of one audit.", "Give a check's own report.json.")
    audit = _checked(Audit, stored, name, fix)
    audit.options = {option: plain(DECLARED[option].default) for option in RECORDED} | audit.options
    if misfit := _misfit(audit):
        raise DqtestError(f"{name} is damaged at {misfit}.", fix)
    return audit


def _misfit(audit: Audit) -> str | None:
    """Where parts that are each valid do not belong together, as after an edit or a merge."""
    if audit.baseline.get(audit.metric) is None:
        return f"baseline: it has no {audit.metric}"
    if "dqtest" not in audit.versions:
        return "versions: it has none for dqtest"
    keys = {each.id: each.key for each in audit.scenarios}
    shown = {each.key for each in audit.findings if keys.get(each.scenario) == each.key}
    if len(shown) < len(audit.findings) or shown != set(keys.values()):
        return "findings: they are not those of its scenarios"
    found = audit.mismatch
    if found and not 0 < len(found.cells) == len(found.standings) * len(found.cleanings) ** 2:
        return "mismatch: its cells do not fill the matrix"
    if not (audit.scenarios or found or (audit.study and audit.study.cells)):
        return "scenarios: there are none"
    return None


def _spread(value: Any, levels: int, indent: str = "") -> str:
    """JSON in which only the outer mappings have a line for each key."""
    if not (levels and value and isinstance(value, dict)):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    lines = [f"{inner}{_spread(key, 0)}: {_spread(each, levels - 1, inner)}" for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _parsed(text: str, name: str, fix: str) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # A merge can leave a finding in twice, and JSON would keep the second in silence.
        if len(found := dict(pairs)) < len(pairs):
            twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise ValueError(f"{twice!r} is there twice")
        return found

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not a number")

    try:
        return json.loads(text, object_pairs_hook=once_each, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise DqtestError(f"{name} is not valid JSON: {error}.", fix) from None


def _require_version(stored: Any, what: str, key: str, newest: int, name: str) -> None:
    version = stored.get(key) if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise DqtestError(
            f"{name} is not a dqtest {what}: it has no whole number as its {key}.",
            f"Give the path of a {what}.",
        )
    if version > newest:
        raise DqtestError(f"{name} has format {version}, and this dqtest reads {newest}.", "Upgrade dqtest.")


def _checked(record: type[Record], stored: Any, name: str, fix: str) -> Record:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(record).validate_python(stored)
    except ValidationError as error:
        first = error.errors()[0]
        where = " > ".join(map(str, first["loc"]))
        raise DqtestError(f"{name} is damaged at {where}: {first['msg'].lower()}.", fix) from None
