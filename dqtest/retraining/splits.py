"""Which rows are trained on and which are tested, in each split."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from dqtest.arrays import Array, generator
from dqtest.cleaning.duplicates import first_copies
from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.option_readers import MAX_SPLITS
from dqtest.retraining.problem import Problem
from dqtest.table.fingerprints import cell_hashes, mixed
from dqtest.table.names import find_column
from dqtest.table.table import MIN_ROWS, Table

_TRAINING_SHARE = 0.8


@dataclass(frozen=True)
class Split:
    train: Array
    test: Array


def make_splits(problem: Problem, count: int) -> list[Split]:
    if problem.table.time is not None:
        return _checked(_chronological(problem, problem.table.time.numbers, count))
    splits, firsts, rows = [], _firsts(problem), np.arange(problem.table.rows)
    entities = problem.table.entities
    for place in range(count):
        seed = (problem.options.seed * MAX_SPLITS + place) % 2**32
        train, test = _random(problem, entities.first_rows if entities else rows, seed)
        # A row follows its first copy, or its entity's first row. Else a model is tested on what it has seen.
        order, tested = rows if entities else np.concatenate([train, test]), np.isin(firsts, test)
        splits.append(Split(order[~tested[order]], order[tested[order]]))
    return _checked(splits)


def given_splits(training_rows: int, tested: Table, count: int, seed: int) -> list[Split]:
    """For a table of the training rows and then those of `tested`: most of those, and some of these."""
    tests = [training_rows + rows for rows in tested.split(generator(seed, "tests"), count)]
    size = round(training_rows * (_TRAINING_SHARE if count > 1 else 1))
    trains = (generator(seed, "training", place).permutation(training_rows)[:size] for place in range(count))
    return _checked([Split(np.sort(train), np.sort(test)) for train, test in zip(trains, tests, strict=True)])


def overlap(splits: list[Split]) -> float:
    """Nadeau and Bengio's allowance for the rows that splits share."""
    return float(np.mean([len(each.test) / len(each.train) for each in splits]))


def _random(problem: Problem, rows: Array, seed: int) -> tuple[Array, Array]:
    share, strata = problem.options.test_share, None
    if problem.classes is not None:
        counts = np.unique(problem.truth[rows], return_counts=True)[1]
        if counts.min() > 1 and len(counts) <= min(share, 1 - share) * len(rows) - 1:
            strata = problem.truth[rows]
    if (1 - share) * problem.table.rows < MIN_ROWS or (1 - share) * len(rows) < 1:
        raise _too_few()
    train, test = train_test_split(rows, test_size=share, random_state=seed, stratify=strata)
    return train, test


def _firsts(problem: Problem) -> Array:
    own, key = np.arange(problem.table.rows), problem.options.key
    if entities := problem.table.entities:
        problem.firsts = entities.first_rows[entities.codes]
        return problem.firsts
    if problem.options.plain_splits:
        return own
    if key:
        firsts = first_copies(problem.context, [find_column(problem.context.columns, it) for it in key], None)
    else:
        firsts = first_copies(problem.frame, (), problem.truth)
    copies = int((firsts != own).sum())
    if not copies:
        return own
    if not key and _copies_by_chance(problem) > copies / 4:
        says = (
            "Rows repeat about as often as their few values make likely, so equal ones can be on both sides."
        )
        problem.inferences.append(Inference(says, "--key"))
        return own
    says = f"Rows that repeat another{' by key' * bool(key)} stay on its side of each split: {copies:,}."
    problem.inferences.append(Inference(says, "--plain-splits"))
    problem.firsts = firsts
    return firsts


def _copies_by_chance(problem: Problem) -> int:
    """With each column shuffled by itself."""
    columns = [*(values for _, values in problem.frame.items()), pd.Series(problem.truth)]
    rng = generator("copies")
    hashes = mixed(rng.permutation(cell_hashes(each)) for each in columns)
    return len(hashes) - len(np.unique(hashes))


def _chronological(problem: Problem, times: Array, count: int) -> list[Split]:
    """The last rows are cut into stretches, and each is tested after training on all that came before."""
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    if len(order) < len(times):
        problem.inferences.append(
            Inference(f"Rows with no time are left out: {len(times) - len(order):,}.", "--time")
        )
    wanted = np.linspace((1 - problem.options.test_share) * len(order), len(order), count + 1)[:-1].astype(
        int
    )
    # Rows of one moment stay together.
    cuts = (
        np.unique([*np.searchsorted(times[order], times[order][wanted]), len(order)]) if len(order) else [0]
    )
    cuts = [each for each in cuts if each > 0]
    if len(cuts) < 2:
        raise DqtestError("--time leaves no earlier rows to train on.", "Name a column with more moments.")
    if len(cuts) <= count:
        says = f"The moments of --time allow only {len(cuts) - 1} of the {count} splits."
        problem.inferences.append(Inference(says, "--test-share"))
    return [Split(order[:start], order[start:end]) for start, end in pairwise(cuts)]


def _checked(splits: list[Split]) -> list[Split]:
    if min(min(len(each.train), len(each.test)) for each in splits) < MIN_ROWS:
        raise _too_few()
    return splits


def _too_few() -> DqtestError:
    return DqtestError(
        f"One side of a split has fewer than {MIN_ROWS} rows.",
        "Give more rows, fewer --splits or another --test-share.",
    )
