"""The heat maps of a train x test matrix, and of a study."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean

from dqtest.outputs.page.heat_map import SIGNS, HeatMap, Ramp, Tile, loss_key, loss_shade, loss_tile
from dqtest.outputs.study_story import overall_advice
from dqtest.results.matrix_records import Cell, Mismatch
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit
from dqtest.results.study_records import Study
from dqtest.words import percent, score

_MOST_BY_GROUP = 30
_CRASH_KEY = (SIGNS[Outcome.CRASH], "crashes")


def matrices(audit: Audit, found: Mismatch, place: int) -> list[HeatMap]:
    """The losses and the scores of one model."""
    names = [each.name for each in found.cleanings]
    start = place * len(names) ** 2
    cells = found.cells[start : start + len(names) ** 2]
    scores = [each.metrics[audit.metric] for each in cells]
    ramp = Ramp("g", [each for each in scores if each is not None], rising=audit.higher_is_better)
    crash_key = [_CRASH_KEY] * any(each.outcome is Outcome.CRASH for each in cells)

    def as_map(title: str, remark: str, tiles: Sequence[Tile | None]) -> HeatMap:
        return HeatMap(
            f"{title} of {cells[0].model}",
            remark,
            names,
            [(name, list(tiles[at * len(names) : (at + 1) * len(names)])) for at, name in enumerate(names)],
            axes=("trained under", "served under"),
            families=[each.steps.partition("+")[0] for each in found.cleanings],
            first_row=start,
        )

    losses = as_map("Loss", "against matching cleanings, on the rows that both keep", list(map(_loss, cells)))
    losses.key = loss_key() + crash_key
    losses.key += [(SIGNS[Outcome.ROWS_LOST], "loses rows")] * any(
        it.outcome is Outcome.ROWS_LOST for it in cells
    )
    losses.key += [(Tile("", "h0", fails=True), "fails the gate")] * (
        not losses.is_dense and any(each.verdict is Verdict.FAIL for each in cells)
    )
    tiles = [
        SIGNS.get(cell.outcome) if it is None else Tile(score(audit.metric, it), ramp.shade(it))
        for cell, it in zip(cells, scores, strict=True)
    ]
    scored = as_map(audit.metric_title, "on the rows that the test cleaning keeps", tiles)
    scored.key = ramp.key([score(audit.metric, each) for each in ramp.ends]) * scored.is_dense + crash_key
    return [losses, scored]


def mismatch_groups(audit: Audit, found: Mismatch) -> HeatMap:
    mismatches = [each for each in found.cells if each.train != each.test and each.loss]
    worst = sorted(mismatches, key=lambda each: -(each.loss or 0))[:_MOST_BY_GROUP]
    several = len(found.standings) > 1
    rows = [
        (
            f"{each.model}: " * several + f"{each.train} → {each.test}",
            [loss_tile(loss) for loss in [each.loss, *map(each.groups.get, audit.groups)]],
        )
        for each in worst
    ]
    return HeatMap(
        "Loss per group", "the worst mismatches, as train → test", ["all", *audit.groups], rows, loss_key()
    )


def winners(found: Study) -> Iterator[HeatMap]:
    for corruption, names in _treatments(found).items():
        rows: list[tuple[str, list[Tile | None]]] = []
        parts = [each for each in found.winners if each.corruption == corruption]
        ramp = Ramp("g", [0, 1])
        for each in parts:
            total = sum(each.wins.values())
            if total and (each.by == "rate" or sum(it.by == each.by for it in parts) > 1):
                value = each.value if isinstance(each.value, str) else percent(each.value)
                shares = [each.wins.get(name, 0) / total for name in names]
                tiles = [Tile(percent(round(it, 2)) if it else "·", ramp.shade(it)) for it in shares]
                rows.append((f"{each.by.replace('_', ' ')} {value}", list(tiles)))
        yield HeatMap(
            f"Winners under {corruption}", "the share of conditions in which each scores best", names, rows
        )


def sensitivities(audit: Audit, found: Study) -> Iterator[HeatMap]:
    references = {(it.dataset, it.model): it.metrics[audit.metric] for it in found.studied if it.has_skill}
    several = len({model for _, model in references}) > 1
    for corruption, names in _treatments(found).items():
        rows: dict[str, dict[str, list[tuple[float | None, float]]]] = {}
        for each in (each for each in found.sensitivities if each.corruption == corruption):
            if reference := references.get((each.dataset, each.model)):
                share = [f"{percent(each.column_share)} of columns"] if each.column_share else []
                row = rows.setdefault(", ".join([*[each.model] * several, each.mechanism, *share]), {})
                row.setdefault(each.treatment, []).append((each.s[audit.metric], abs(reference)))
        yield HeatMap(
            f"Sensitivity to {corruption}",
            f"S, how much worse {audit.metric_title} gets, over all rates and datasets; shaded by the loss",
            names,
            [
                (name, [_mean_drop(row.get(it, []), max(map(len, row.values()))) for it in names])
                for name, row in rows.items()
            ],
            loss_key(),
        )


def _mean_drop(drops: Sequence[tuple[float | None, float]], datasets: int) -> Tile | None:
    """None unless every dataset has one: a mean over fewer is not like for like."""
    known = [(drop, reference) for drop, reference in drops if drop is not None]
    if len(known) < datasets:
        return None
    mean = fmean(drop for drop, _ in known)
    text = f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:z.3f}"
    return Tile(text, loss_shade(fmean(drop / reference for drop, reference in known)))


def _treatments(found: Study) -> dict[str, list[str]]:
    """For each corruption, the best first."""
    return {each.corruption: [it.name for it in each.treatments] for each in overall_advice(found)}


def _loss(cell: Cell) -> Tile | None:
    tile = None if cell.outcome is Outcome.NOT_APPLICABLE else SIGNS.get(cell.outcome) or loss_tile(cell.loss)
    return tile and tile._replace(fails=cell.verdict is Verdict.FAIL)
