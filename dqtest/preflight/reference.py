"""Whether the baseline is too good to be from rows that the model has not seen.

A model barely notices faults in rows that it has memorised, so it would pass. Quick models that are
cross-validated on the same rows show what can be scored without memory. They are tried cheapest first,
and one that comes close ends the doubt.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dqtest.arrays import Array, generator
from dqtest.metrics.intervals import block_shares
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.metrics.tallies import ClassificationTally, dense
from dqtest.table.column import Column
from dqtest.table.table import Table

# Suspicion needs all three: a far smaller shortfall from a perfect score, a real gap, and one beyond chance.
SHORTFALL_RATIO = 0.55
LEAST_GAP = 0.02
STANDARD_ERRORS = 3

_FEW_ROWS, _QUICK_ROWS, _MOST_ROWS = 1000, 3000, 10_000
_BINS, _LEVELS, _MOST_FEATURES = 8, 20, 600
_FOLDS = 5
_MOST_BOOSTED_CLASSES = 10


@dataclass(frozen=True)
class Suspicion:
    metric: str
    baseline: float
    reference: float


def suspect_memory(table: Table, scorer: Scorer) -> Suspicion | None:
    metric = "mcc" if isinstance(scorer.tally, ClassificationTally) else "r2"
    rows = generator("reference").permutation(np.flatnonzero(scorer.clean.kept))[:_MOST_ROWS]
    best = 0.0  # a reference that is worse than a constant says nothing about how hard the task is
    for ours, theirs in _contests(table, scorer, metric, rows):
        best = max(best, theirs[0])
        error = np.sqrt((block_shares(ours[1:] - theirs[1:]) ** 2).sum())
        if not _is_far_above(ours[0], best) or (
            theirs[0] > 0 and ours[0] - theirs[0] <= STANDARD_ERRORS * error
        ):
            return None
    if len(rows) < _FEW_ROWS:
        # The model probably had more rows to learn from, so credit the references with one more doubling.
        on_half = max(
            0, *(theirs[0] for _, theirs in _contests(table, scorer, metric, rows[: len(rows) // 2]))
        )
        if best > on_half and not _is_far_above(ours[0], 1 - (1 - best) ** 2 / (1 - on_half)):
            return None
    return Suspicion(metric, float(scorer.tally.metric(metric, scorer.sums)), float(best))


def _is_far_above(score: float, reference: float) -> bool:
    return 1 - score < SHORTFALL_RATIO * (1 - reference) and score - reference > LEAST_GAP


def _contests(table: Table, scorer: Scorer, metric: str, rows: Array) -> Iterator[tuple[Array, Array]]:
    """The model's scores and each reference's, on the same rows."""
    for guesses in _references(table, scorer, rows):
        used = rows[: len(guesses)]
        clean = scorer.clean[used]
        answers = Predictions(_as_answers(guesses, scorer, used), clean.kept, np.zeros((len(used), 0)))
        yield _scores(scorer, metric, used, clean), _scores(scorer, metric, used, answers)


def _scores(scorer: Scorer, metric: str, rows: Array, answers: Predictions) -> Array:
    """On all of `rows`, and then with each block left out."""
    membership = scorer.blocks[rows] == np.unique(scorer.blocks[rows])[:, None]
    by_block = dense(membership.astype(float) @ scorer.tally.terms(rows, answers))
    left_out = np.vstack([np.zeros_like(by_block[0]), by_block])
    return np.asarray(scorer.tally.metric(metric, by_block.sum(axis=0) - left_out))


def _as_answers(guesses: Array, scorer: Scorer, rows: Array) -> Array:
    if not isinstance(scorer.tally, ClassificationTally):
        return guesses
    if scorer.tally.classes > 2:
        return np.asarray(guesses.argmax(axis=1))
    # It flags as many rows as the model does, so that a tuned threshold is not taken for memory.
    return np.asarray(np.argsort(np.argsort(-guesses[:, 1])) < scorer.clean.values[rows].sum(), dtype=np.intp)


def _references(table: Table, scorer: Scorer, rows: Array) -> Iterator[Array]:
    """Out-of-fold numbers, or a score for each class, for the first so many of `rows`."""
    classes = scorer.tally.classes if isinstance(scorer.tally, ClassificationTally) else 0
    truth = scorer.tally.truth[rows]
    wanted = truth[:, None] == np.arange(classes) if classes else truth
    quick = rows[:_QUICK_ROWS]
    if len(table.columns) * _BINS <= _MOST_FEATURES:
        features = np.hstack([_expanded(each, quick) for each in table.columns])
        yield _ridge_left_out(features, wanted[: len(quick)].astype(float))

    from sklearn import ensemble, linear_model

    plain = np.column_stack([np.nan_to_num(each.numbers[rows], nan=-1e30) for each in table.columns])
    plain = plain.clip(-1e30, 1e30)
    kind = "Classifier" if classes else "Regressor"
    if classes <= _MOST_BOOSTED_CLASSES:
        leaf = min(20, max(2, len(rows) // 100))
        boosted = getattr(ensemble, f"HistGradientBoosting{kind}")(
            learning_rate=0.2, max_iter=60, min_samples_leaf=leaf, early_stopping=False, random_state=0
        )
        # On so few rows its threads mostly wait for each other, and on a busy machine they wait long.
        with threadpool_limits(1, "openmp"):
            guesses = _out_of_fold(boosted, plain, truth, classes)
        yield guesses
    linear = linear_model.LogisticRegression(C=100, max_iter=300) if classes else linear_model.Ridge(1e-3)
    features = np.hstack([_expanded(each, rows, bins=False) for each in table.columns])
    yield _out_of_fold(linear, features, truth, classes)
    yield _out_of_fold(
        getattr(ensemble, f"ExtraTrees{kind}")(40, random_state=0, n_jobs=-1), features, truth, classes
    )


def _expanded(column: Column, rows: Array, bins: bool = True) -> Array:
    """A column as features for a linear model: its standard score and its bins, or its commonest levels."""
    if not column.is_ordered:
        return np.asarray(column.codes[rows, None] == column.commonest[:_LEVELS], dtype=float)
    standard = (column.numbers[rows] - (column.finite.mean() if len(column.finite) else 0)) / (
        column.deviation or 1
    )
    features = [np.nan_to_num(standard).clip(-10, 10)[:, None]]
    if bins:
        features.append((column.quantiles[rows, None] * _BINS).astype(int) == np.arange(_BINS))
    return np.hstack(features)


def _ridge_left_out(features: Array, wanted: Array) -> Array:
    """Each row's prediction from a ridge regression on the other rows, in closed form."""
    centred, mean = features - features.mean(axis=0), wanted.mean(axis=0)
    solved = np.linalg.inv(centred.T @ centred + np.eye(centred.shape[1])) @ centred.T
    leverage = np.einsum("ij,ji->i", centred, solved) + 1 / len(centred)
    residuals = wanted - mean - centred @ (solved @ (wanted - mean))
    return np.asarray(wanted - (residuals.T / (1 - leverage)).T)


def _out_of_fold(model: Any, features: Array, truth: Array, classes: int) -> Array:
    guesses = np.zeros((len(truth), classes) if classes else len(truth))
    for fold in range(_FOLDS):
        held = np.arange(len(truth)) % _FOLDS == fold
        if not classes:
            guesses[held] = model.fit(features[~held], truth[~held]).predict(features[held])
        elif len(np.unique(truth[~held])) > 1:
            model.fit(features[~held], truth[~held])
            guesses[np.ix_(held, model.classes_)] = model.predict_proba(features[held])
    return guesses
