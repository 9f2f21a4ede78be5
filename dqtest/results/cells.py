"""The cells of the train x test matrix, and the verdict on the worst of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dqtest.arrays import Array, finite, ratio
from dqtest.metrics.intervals import Uncertainty
from dqtest.metrics.paired import count_distinct, standard_errors
from dqtest.metrics.scorer import Scorer, Skill
from dqtest.options import Options
from dqtest.results.grid import Grid
from dqtest.results.matrix_records import Cell
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Gate, Scenario
from dqtest.results.verdict import FALSE_ALARMS, outcome_of, verdict_on
from dqtest.words import count, percent

_METRIC = "metric "


def cells_of(grid: Grid, scorer: Scorer, options: Options, gates: bool) -> list[Cell]:
    means = {name: each.mean(axis=3) for name, each in grid.scores.items()}
    drops = scorer.direction * (grid.scores["matched"] - grid.scores["mismatched"])
    # A model that knows nothing has no score to lose.
    skills = Skill(means["matched"][..., 0], scorer.constant, scorer.direction).size
    skilled = skills > 1e-12
    scale = np.where(skilled, skills, np.nan)
    losses = ratio(drops[..., 0].mean(axis=-1), scale) + 0.0
    errors = ratio(standard_errors(drops[..., 0], grid.overlap), scale)
    by_group = _group_losses(drops[..., 1:], grid.scores["matched"][..., 1:], scorer)
    tail = FALSE_ALARMS / max(count_distinct(drops[..., 0]), 1)
    untrained, crashes = (_reasons(each, grid.splits) for each in (grid.untrained, grid.crashes))
    distances = np.nan_to_num(grid.distances - np.einsum("iic->ic", grid.distances)[:, None], nan=-1)
    farthest, mean_distance = distances.argmax(axis=-1), np.nanmean(grid.distances, axis=-1)
    metrics = {name.removeprefix(_METRIC): each for name, each in means.items() if name.startswith(_METRIC)}

    cells = []
    for at in np.ndindex(losses.shape):
        model, train, test = at
        loss, returned, error = finite(losses[at]), finite(means["returned"][at]), finite(errors[at])
        uncertainty = None if error is None else Uncertainty(error, 0, grid.splits - 1)
        cell = Cell(
            model=grid.models[model],
            train=grid.cleaners[train],
            test=grid.cleaners[test],
            outcome=outcome_of(loss, returned, options.budget, options.min_coverage),
            metrics={name: finite(each[at]) for name, each in metrics.items()},
            coverage=finite(means["coverage"][at]),
            like_for_like=finite(means["like_for_like"][at]),
            loss=loss,
            interval=list(uncertainty.bounds(loss)) if uncertainty and loss is not None else None,
            returned=returned,
            groups=dict(zip(grid.groups, map(finite, by_group[at]), strict=True)),
            distance=finite(mean_distance[train, test]),
            farthest=grid.columns[farthest[train, test]] if distances[train, test].max() > 0 else None,
        )
        if at[:2] in untrained:
            cell.outcome, cell.reason = Outcome.NOT_APPLICABLE, f"training fails: {untrained[at[:2]]}"
        elif at in crashes:
            cell.outcome, cell.reason = Outcome.CRASH, crashes[at]
        elif (model, train, train) in crashes or returned is None:
            cell.outcome, cell.reason = Outcome.NOT_APPLICABLE, "it has no score under its own cleaning"
        elif not skilled[model, train, train]:
            cell.outcome, cell.reason = Outcome.NOT_APPLICABLE, "it is no better than a constant"
        if gates and cell.outcome is not Outcome.NOT_APPLICABLE and (train != test or at in crashes):
            cell.verdict = verdict_on(_as_scenario(cell, uncertainty, options), options.fail_on, tail)
        cells.append(cell)
    return cells


def worst_first(cells: Sequence[Cell]) -> list[Cell]:
    """The mismatches: those that fail, then by loss. Crashes and lost rows follow a loss over the budget."""
    order = [Outcome.SILENT, Outcome.CRASH, Outcome.ROWS_LOST, Outcome.TOLERATED]
    verdicts = [Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, None]
    return sorted(
        (it for it in cells if it.outcome in order and (it.train != it.test or it.outcome is Outcome.CRASH)),
        key=lambda it: (verdicts.index(it.verdict), order.index(it.outcome), -round(it.loss or 0, 12)),
    )


def decide_on(cells: Sequence[Cell], splits: int, budget: float) -> tuple[Verdict | None, str]:
    verdicts = Counter(each.verdict for each in cells if each.verdict)
    total = count(verdicts.total(), "mismatch", "es")
    if not verdicts:
        return None, "Nothing gates without --budget."
    if verdicts[Verdict.FAIL]:
        return Verdict.FAIL, f"Harmful beyond chance: {verdicts[Verdict.FAIL]:,} of {total}."
    if undecided := verdicts[Verdict.INCONCLUSIVE]:
        return Verdict.INCONCLUSIVE, (
            f"{count(splits, 'split')} cannot settle {undecided:,} of {total} against a budget of "
            f"{percent(budget)}. More --splits or more rows would decide."
        )
    return Verdict.PASS, f"None of the {total} fails, and the intervals rule out twice the budget."


def _group_losses(drops: Array, matched: Array, scorer: Scorer) -> Array:
    """A small group can be without a score in some splits."""
    base = np.nanmean(np.where(np.isnan(drops), np.nan, matched), axis=3)
    constants = np.broadcast_to(scorer.in_groups.constant, len(scorer.group_sums))[: base.shape[-1]]
    skills = Skill(base, constants, scorer.direction).size
    return ratio(np.nanmean(drops, axis=3), np.where(skills > 0, skills, np.nan)) + 0.0


def _reasons(by_split: Mapping[Any, str], splits: int) -> dict[tuple[int, ...], str]:
    times, reasons = Counter(at[:-1] for at in by_split), {at[:-1]: by_split[at] for at in sorted(by_split)}
    return {
        at: it if times[at] == splits else f"{it} (in {times[at]} of {splits} splits)"
        for at, it in reasons.items()
    }


def _as_scenario(cell: Cell, uncertainty: Uncertainty | None, options: Options) -> Scenario:
    """A mismatch gates by the rules of a routine fault."""
    return Scenario(
        **dict.fromkeys(["id", "corruption", "severity", "mechanism"], ""),  # type: ignore[arg-type]
        columns=[],
        rate=1,
        outcome=cell.outcome,
        budget=options.budget,
        gate=Gate.ROUTINE,
        loss=cell.loss,
        interval=cell.interval,
        uncertainty=uncertainty,
    )
