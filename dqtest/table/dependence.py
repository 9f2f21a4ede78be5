"""Finds rows that are not independent. docs/entities.md has the method.

Rows with one value of `age` are alike, but no more than those a year apart. Rows with one value of a
customer's id or income are far more alike than those with the next value. Each test here looks for that.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import fdtri

from dqtest.arrays import Array, generator, ratio
from dqtest.privacy import snake_case
from dqtest.table.column import Column, Kind
from dqtest.table.entities import Entities, stretches

LEAST_ENTITIES = 5
_OWNER = re.compile(
    r"(customer|cust|client|patient|user|subject|member|account|device|employee|household|student|person"
    r"|participant|merchant|session)_?(id|no|nr|num|number|key|code|name)?"
)
_ID = re.compile(r"(.*_)?(id|uid|guid|uuid)|id_.*")
_MANY_VALUES, _FINE_VALUES, _MOST_CATEGORIES = 20, 20, 100
_LARGEST_SHARE = 0.25  # a value that more rows hold is a default, such as 0 or "guest"
_LEAST_REPEATS = 1.1  # rows in the entity of a typical row
_LEAST_DESIGN_EFFECT, _CLEARLY_NOISIER = 1.8, 1.3
_LEAST_CORRELATION, _STRONG_CORRELATION = 0.1, 0.5
_BY_CHANCE = 1e-6
_MOST_KEYS, _MOST_PAIRED, _MOST_EVIDENCE = 30, 5, 50  # columns
_MOST_GROUPS, _MOST_ROWS = 500, 5000
_STRETCHES = 18  # few, so that each outlasts what makes its rows alike
_LEAST_WINDOWS, _SHORTEST_WINDOW = 40, 5


def find_entities(
    inputs: Sequence[Column],
    others: Sequence[Column],
    target: Column | None = None,
    categories: Collection[Hashable] = (),
    sampled: float = 1,
) -> Entities | None:
    """By an id that repeats, or else by values that rows share.

    `others` are the columns that the model does not take, and `categories` those whose values it was trained
    on. `sampled` is the share of the data's rows that these are, if they were drawn one by one.
    """
    evidence = [*filter(None, [target]), *filter(_is_fine, inputs)][:_MOST_EVIDENCE]

    def noisiness(found: Entities) -> float:
        return float(np.mean([found.design_effect(column.quantiles) for column in evidence] or [1]))

    ids = filter(None, (_by_id(column, column.name in categories, sampled) for column in (*others, *inputs)))
    by_id = max(ids, key=noisiness, default=None)
    if by_id and names_an_owner(by_id.by[0]) and noisiness(by_id) > _CLEARLY_NOISIER:
        return by_id
    # The id may be of products or orders, while the customers have none.
    by_values = _by_values(inputs, others, evidence, categories, sampled)
    if by_id and by_values and noisiness(by_values) > _CLEARLY_NOISIER * noisiness(by_id):
        return by_values
    return by_id or by_values


def _by_values(
    inputs: Sequence[Column],
    others: Sequence[Column],
    evidence: Sequence[Column],
    categories: Collection[Hashable],
    sampled: float,
) -> Entities | None:
    keys = [column for column in (*others, *inputs) if column.name not in categories and _repeats(column)]
    keys = [column for column in keys if _rows_together(column.counts, sampled) >= _LEAST_DESIGN_EFFECT]
    keys = sorted(keys, key=lambda column: -len(column.counts))[:_MOST_KEYS]
    correlations = {}
    for key in keys:
        may_be_an_id = key not in inputs and not _has_fractions(key)
        columns = [*evidence, *inputs][:_MOST_EVIDENCE] if may_be_an_id else evidence
        correlation = _correlation_within(key, [column for column in columns if column is not key])
        design_effect = 1 + (_rows_together(key.counts, sampled) - 1) * correlation
        least = _STRONG_CORRELATION if key in inputs and _repeats_by_nature(key) else _LEAST_CORRELATION
        if correlation >= least and design_effect >= _LEAST_DESIGN_EFFECT:
            correlations[key] = round(correlation, 1)
    best = max(correlations, key=correlations.__getitem__, default=None)
    if best is None or correlations[best] < _STRONG_CORRELATION:
        for first, second in combinations([key for key in keys if key.is_ordered][:_MOST_PAIRED], 2):
            if found := _by_pair(first, second, sampled):
                return found
    return None if best is None else Entities.of(best.codes, (best.name,))


def find_stretches(columns: Sequence[Column], order: Array) -> Entities | None:
    """Runs of rows, where those that follow each other in `order` are alike and not merely sorted."""
    evidence = list(filter(_is_fine, columns))[:_MOST_EVIDENCE]
    length = _SHORTEST_WINDOW
    while evidence and length * _LEAST_WINDOWS <= len(order):
        rows = np.arange(0, min(len(order) // length, _MOST_GROUPS) * length, max(length // 10, 1))
        ranks = np.column_stack([column.quantiles[order[rows]] for column in evidence])
        if _excess_correlation(rows // length, ranks, may_be_sorted=True) >= _LEAST_CORRELATION:
            return stretches(order, _STRETCHES)
        length *= 2
    return None


def names_an_owner(name: Hashable) -> bool:
    """
    >>> [names_an_owner(name) for name in ("CustomerID", "patient", "customer_age", "class_id")]
    [True, True, False, False]
    """
    return bool(_OWNER.fullmatch(snake_case(str(name))))


def _by_id(column: Column, is_category: bool, sampled: float) -> Entities | None:
    is_named = names_an_owner(column.name) or _ID.fullmatch(snake_case(column.label))
    if not is_named or column.kind not in (Kind.NUMBER, Kind.CATEGORY):
        return None
    if len(column.counts) < LEAST_ENTITIES or _has_fractions(column):
        return None
    # A few numbered patients are still patients, but a few regions, or ios and android, are categories.
    if len(column.counts) < _MANY_VALUES:
        is_numbered = all(re.search(r"\d", str(level)) for level in column.levels)
        if is_category or not (is_numbered and names_an_owner(column.name)):
            return None
    is_default = (column.counts > _LARGEST_SHARE * len(column)) & (len(column.counts) >= _MANY_VALUES)
    found = Entities.of(np.where(is_default[column.codes], -1, column.codes), (column.name,))
    return found if _rows_together(found.sizes, sampled) >= _LEAST_REPEATS else None


def _by_pair(first: Column, second: Column, sampled: float) -> Entities | None:
    """Where neither tells the entities apart, as age and tenure do not, the two together may."""
    width = len(second.counts) + 1
    keys = np.where((first.codes < 0) | (second.codes < 0), -1, first.codes * width + second.codes)
    cells, counts = np.unique(keys[keys >= 0], return_counts=True)
    pairs = counts @ (counts - 1)
    in_one_column = min(column.counts @ (column.counts - 1) for column in (first, second))
    if not pairs or _rows_together(counts, sampled) < _LEAST_DESIGN_EFFECT or pairs > 0.8 * in_one_column:
        return None
    by_cell = pd.Series(counts, cells)
    neighbours = max(
        counts @ by_cell.reindex(cells + step, fill_value=0).to_numpy()
        for step in (1, width - 1, width, width + 1)
    )
    independent = np.prod([column.counts @ column.counts / len(keys) for column in (first, second)])
    is_beyond_chance = pairs > 3 * max(neighbours, independent)
    return Entities.of(keys, (first.name, second.name)) if is_beyond_chance else None


def _repeats(column: Column) -> bool:
    counts = column.counts
    return bool(len(counts) >= _MANY_VALUES and 1 < counts.max() <= _LARGEST_SHARE * len(column))


def _rows_together(counts: Array, sampled: float) -> float:
    """In the group of a typical row. The mean is geometric, so that one large group does not decide it."""
    return 1 + float(np.expm1(counts @ np.log(counts) / counts.sum())) / sampled


def _is_fine(column: Column) -> bool:
    return column.kind is Kind.NUMBER and len(column.counts) >= _FINE_VALUES


def _repeats_by_nature(column: Column) -> bool:
    """As a category does, or a measurement that is rounded so far that most possible values occur."""
    is_few = len(column.counts) <= _MOST_CATEGORIES
    if column.kind is not Kind.NUMBER:
        return is_few and column.kind is Kind.CATEGORY
    values, counts = np.unique(column.finite, return_counts=True)
    steps = np.diff(values)
    is_filled = counts[1:] @ (steps < 3.5 * steps.min(initial=np.inf)) > counts.sum() / 2
    return bool(is_filled and (is_few or _has_fractions(column)))


def _has_fractions(column: Column) -> bool:
    return column.kind is Kind.NUMBER and bool((column.finite % 1).any())


def _correlation_within(key: Column, columns: Sequence[Column]) -> float:
    """On some of the rows of some of the key's values."""
    repeated = np.flatnonzero(key.counts > 1)
    if not columns or len(repeated) < _MANY_VALUES:
        return 0
    chosen = repeated[:: -(-len(repeated) // _MOST_GROUPS)]
    chances = np.zeros(len(key.counts))
    chances[chosen] = _MOST_ROWS / len(chosen) / key.counts[chosen]
    rows = np.flatnonzero(generator("entities").random(len(key)) < key.per_row(chances, gap=0))
    groups = np.unique(key.codes[rows], return_inverse=True)[1]
    return _excess_correlation(groups, np.column_stack([column.quantiles[rows] for column in columns]))


def _excess_correlation(groups: Array, ranks: Array, may_be_sorted: bool = False) -> float:
    """The highest share of a column's variance that sets groups apart from the next group; 0 if by chance.

    `groups` count up in the key's order, and `ranks` has a column for each column of the data.
    """
    sizes, rows = np.bincount(groups), len(groups)
    means = csr_array((1 / sizes[groups], (groups, np.arange(rows)))) @ ranks
    within = ((ranks - means[groups]) ** 2).sum(axis=0) / (rows - len(sizes))
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    rises = np.diff(means, axis=0)
    if may_be_sorted:
        # Such a column rises steadily, and falls back a few times if it is sorted within classes.
        rises -= np.median(rises, axis=0)
        rises = rises.clip(*np.quantile(rises, [0.15, 0.85], axis=0))
    steps = rises**2 * weights[:, None]
    between = steps.mean(axis=0)
    # Steps that share a group are correlated, which leaves two thirds of their degrees of freedom.
    is_significant = between > within * fdtri(2 / 3 * len(steps), rows - len(sizes), 1 - _BY_CHANCE)
    shares = ratio((between - within) / (2 * weights.mean()), ranks.var(axis=0))
    return min(float(np.max(np.nan_to_num(shares) * is_significant)), 1)
