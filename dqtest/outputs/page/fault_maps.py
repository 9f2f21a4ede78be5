"""The heat maps of an audit."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable

from dqtest.corruptions.any_column import scattered_gaps
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.outputs.curves import by_finding, worst_findings
from dqtest.outputs.page.heat_map import LEVELS, SIGNS, HeatMap, Key, Tile, loss_key, loss_tile, step_names
from dqtest.outputs.parts import name_of
from dqtest.outputs.study_story import loss_title
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Finding
from dqtest.words import percent, score

_RATE_LIMITS = (0.025, 0.05, 0.1, 0.25)
_MOST_FINDINGS = 100
_KINDS = {"number": "Numbers", "category": "Categories", "flag": "Flags", "date": "Dates"}
_ORDER = {name: place for place, name in enumerate(CATALOGUE)}


def breaking_rates(audit: Audit) -> list[HeatMap]:
    """One for each kind of column, since each has faults of its own. The most fragile columns come first."""
    bands: dict[str, dict[str, dict[str, Tile]]] = {}
    injected = [it for it in enumerate(audit.findings) if it[1].outcome is not Outcome.NOT_APPLICABLE]
    for place, finding in sorted(injected, key=lambda it: _gravity(it[1])):
        if finding.corruption == scattered_gaps.name or not finding.columns:
            row = f"{len(finding.columns):,} columns" if finding.columns else "the frame"
            places = [("Across columns", row)]
        else:
            places = [(_KINDS.get(audit.kinds.get(it, ""), "Columns"), it) for it in finding.columns]
        for band, row in places:
            bands.setdefault(band, {}).setdefault(row, {}).setdefault(
                finding.corruption, _tile(finding, place)
            )
    maps = []
    for band, rows in sorted(bands.items(), key=lambda it: it[0] == "Across columns"):
        names = _in_order(name for tiles in rows.values() for name in tiles)
        maps.append(HeatMap(band, "", names, [(row, list(map(it.get, names))) for row, it in rows.items()]))
    return maps


def rate_key(audit: Audit) -> Key:
    ends = step_names(_RATE_LIMITS)
    found = {each.outcome for each in audit.findings}
    said = {Outcome.CRASH: "crashes", Outcome.ROWS_LOST: "loses rows", Outcome.CAUGHT: "caught"}
    return [
        *((Tile("", f"h{LEVELS - 1 - level}"), name) for level, name in enumerate(ends)),
        (Tile("·", "h0"), "tolerated"),
        *((sign, said[outcome]) for outcome, sign in SIGNS.items() if outcome in found),
        *[(Tile("", "h0", fails=True), "fails the gate")]
        * any(it.verdict is Verdict.FAIL for it in audit.findings),
    ]


def losses(audit: Audit) -> HeatMap:
    curves = by_finding(audit)
    worst = [(each, curves[key]) for each in worst_findings(audit) if (key := each.key) in curves]
    rates = sorted({rate for _, curve in worst for rate in curve})
    rows = [
        (name_of(it.corruption, it.columns), [loss_tile(curve.get(at)) for at in rates])
        for it, curve in worst
    ]
    remark = "by the share of rows struck, under the most harmful mechanism"
    return HeatMap(loss_title(audit), remark, list(map(percent, rates)), rows, loss_key())


def groups(audit: Audit) -> HeatMap:
    scenarios = {each.id: each for each in audit.scenarios}
    sizes = [Tile(f"{each['rows'] or 0:,.0f}", "h0") for each in audit.groups.values()]
    scores = [each["baseline"] for each in audit.groups.values()]
    rows: list[tuple[str, list[Tile | None]]] = [
        ("Rows", [Tile(f"{audit.rows:,}", "h0"), *sizes]),
        (
            f"Baseline {audit.metric_title}",
            [
                None if it is None else Tile(score(audit.metric, it), "h0")
                for it in [audit.baseline[audit.metric], *scores]
            ],
        ),
    ]
    for place, finding in sorted(enumerate(audit.findings), key=lambda it: _gravity(it[1])):
        shown = scenarios[finding.scenario]
        if Outcome.SILENT in (shown.outcome, shown.would_be) and len(rows) < _MOST_FINDINGS:
            name = f"{name_of(finding.corruption, finding.columns)}, {percent(shown.rate)}"
            by_group = [shown.loss, *map(shown.groups.get, audit.groups)]
            rows.append((name, [loss_tile(each, place) for each in by_group]))
    remark = "each finding at its own rate; a group's loss is a share of its own baseline"
    return HeatMap(loss_title(audit), remark, ["all", *audit.groups], rows, loss_key())


def _gravity(finding: Finding) -> tuple[bool, bool, float]:
    return (
        finding.verdict is not Verdict.FAIL,
        finding.outcome is not Outcome.SILENT,
        finding.breaking_rate or 2,
    )


def _tile(finding: Finding, place: int) -> Tile:
    fails, rate = finding.verdict is Verdict.FAIL, finding.breaking_rate
    if finding.outcome in SIGNS:
        return SIGNS[finding.outcome]._replace(opens=place, fails=fails)
    if rate is None:
        return Tile("·", "h0", place, fails)
    text = "<1" if rate < 0.01 else percent(rate).removesuffix("%")
    return Tile(text, f"h{LEVELS - 1 - bisect_left(_RATE_LIMITS, rate)}", place, fails)


def _in_order(corruptions: Iterable[str]) -> list[str]:
    return sorted(set(corruptions), key=lambda name: (_ORDER.get(name, -1), name))
