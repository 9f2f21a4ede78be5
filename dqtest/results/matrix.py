"""What the train x test matrix says: which side matters, whether matching is best, and what is safest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from dqtest.arrays import ROUNDING, Array, finite, ratio
from dqtest.metrics.intervals import Uncertainty
from dqtest.metrics.paired import count_distinct, holm, p_values, standard_errors
from dqtest.metrics.scorer import Scorer, Skill
from dqtest.options import Options
from dqtest.results.cells import cells_of, decide_on
from dqtest.results.grid import Grid
from dqtest.results.matrix_records import Cleaning, Contest, Flip, Mismatch, Standing


def analyse(grid: Grid, steps: Sequence[str], scorer: Scorer, options: Options, gates: bool) -> Mismatch:
    cells = cells_of(grid, scorer, options, gates)
    verdict, reason = decide_on(cells, grid.splits, options.budget)
    # From here on, a score is the skill above a constant, so higher is better.
    scores = Skill(grid.scores[f"metric {scorer.metric.name}"], scorer.constant, scorer.direction).size
    alike = scorer.direction * grid.scores["like_for_like"].mean(axis=-1)
    return Mismatch(
        verdict=verdict,
        reason=reason,
        splits=grid.splits,
        chronological=options.time is not None and not options.retrain,
        fits=int(grid.fitted.sum()),
        common_rows=float(grid.common.mean()),
        cleanings=list(_cleanings(grid, steps)),
        standings=[
            _standing(name, grid.cleaners, own, like)
            for name, own, like in zip(grid.models, scores.mean(axis=-1), alike, strict=True)
        ],
        contests=_contests(grid, scores),
        flips=_flips(grid, scores),
        cells=cells,
    )


def variation(matrix: Array) -> dict[str, float] | None:
    """The shares of the sum of squares of a [train, test] matrix, over the part that has every score.

    >>> variation(np.array([[1.0, 3.0], [1.0, 3.0]]))
    {'test': 1.0, 'train': 0.0, 'interaction': 0.0}
    """
    matrix = matrix[~np.isnan(matrix).all(axis=1)]
    matrix = matrix[:, ~np.isnan(matrix).any(axis=0)]
    if min(matrix.shape) < 2 or not matrix.std() > ROUNDING * np.abs(matrix).max():
        return None
    test, train = (round(float(matrix.mean(axis=axis).var() / matrix.var()), 10) for axis in (0, 1))
    return {"test": test, "train": train, "interaction": max(round(1 - test - train, 10), 0.0)}


def _cleanings(grid: Grid, steps: Sequence[str]) -> Iterator[Cleaning]:
    for place, (changed, dropped) in enumerate(np.nanmean(grid.touched, axis=1)):
        shares = zip(grid.groups, changed[1:], dropped[1:], strict=True)
        yield Cleaning(
            name=grid.cleaners[place],
            steps=steps[place],
            trained_on=float(grid.trained_on[place].mean()),
            changed=float(changed[0]),
            dropped=float(dropped[0]),
            groups={name: {"changed": finite(some), "dropped": finite(gone)} for name, some, gone in shares},
        )


def _standing(model: str, cleaners: Sequence[str], means: Array, like_for_like: Array) -> Standing:
    """The safest cleaning crashes least, and then falls least short of the best under any test cleaning."""
    safest, regret = None, None
    # Nothing is safe where no model beats a constant, and a model that never does is no choice.
    trains = np.flatnonzero(means.diagonal() > 0)
    usable = means[trains][:, (means[trains] > 0).any(axis=0)]
    if usable.size:
        best = np.nanmax(usable, axis=0)
        worst = np.nan_to_num(ratio(best - usable, np.abs(best))).max(axis=1)
        place = np.lexsort([worst.round(12), np.isnan(usable).sum(axis=1)])[0]
        safest, regret = cleaners[trains[place]], float(worst[place])
    return Standing(
        model=model,
        variation=variation(means),
        like_for_like=variation(like_for_like),
        safest=safest,
        regret=regret,
    )


def _contests(grid: Grid, scores: Array) -> list[Contest]:
    """For each test cleaning, the best training cleaning against the one that matches it."""
    contests, chances = [], []
    for model, test in np.ndindex(len(grid.models), len(grid.cleaners)):
        matched = scores[model, test, test]
        if np.isnan(matched).any():
            continue
        gains, scale = scores[model, :, test] - matched, abs(matched.mean())
        means = np.nan_to_num(gains.mean(axis=-1), nan=-np.inf)
        best = int(means.argmax()) if means.max() > ROUNDING * scale else test
        # The best was picked from all of them, so each has only its share of the chance.
        rivals = max(count_distinct(gains[np.isfinite(means)]), 1)
        gain, error = (
            finite(ratio(it, scale)) for it in (means[best], standard_errors(gains[best], grid.overlap))
        )
        interval = None
        if gain is not None and error is not None:
            interval = list(Uncertainty(error, 0, grid.splits - 1).bounds(gain, 0.025 / rivals))
        chances.append(
            min(rivals * float(p_values(gains[best], grid.overlap)), 1.0) if grid.splits > 1 else np.nan
        )
        names = {"model": grid.models[model], "test": grid.cleaners[test], "best": grid.cleaners[best]}
        contests.append(Contest(**names, gain=gain, interval=interval, p_value=None))
    for contest, chance in zip(contests, holm(np.array(chances)), strict=True):
        contest.p_value = finite(chance)
    return contests


def _flips(grid: Grid, scores: Array) -> list[Flip]:
    """Under each training cleaning: where another model overtakes the one that leads when matched."""
    flips, size = [], len(grid.cleaners)
    means = scores.mean(axis=-1)
    comparisons = size * size * len(grid.models) * (len(grid.models) - 1)
    for train in (each for each in range(size) if not np.isnan(means[:, each, each]).all()):
        leader = int(np.nanargmax(means[:, train, train]))
        for challenger in (each for each in range(len(grid.models)) if each != leader):
            theirs, ours = means[challenger, train], means[leader, train]
            gains = scores[challenger, train] - scores[leader, train]
            won = np.flatnonzero(theirs - ours > ROUNDING * np.abs(ours))
            won = won[np.argsort(-ratio(theirs - ours, np.abs(ours))[won], kind="stable")]
            # Scored under different test cleanings, it can look better without being so.
            seems = not np.isnan(theirs).all() and np.nanmax(theirs) > np.nanmin(ours)
            if not seems:
                continue
            chance = comparisons * p_values(gains[won], grid.overlap).min() if len(won) else np.nan
            flips.append(
                Flip(
                    train=grid.cleaners[train],
                    leader=grid.models[leader],
                    challenger=grid.models[challenger],
                    tests=[grid.cleaners[each] for each in won],
                    gain=finite(ratio(theirs - ours, np.abs(ours))[won[0]]) if len(won) else None,
                    p_value=finite(np.minimum(chance, 1)),
                    looks_better=None
                    if len(won)
                    else [grid.cleaners[it] for it in (np.nanargmax(theirs), np.nanargmin(ours))],
                )
            )
    return flips
