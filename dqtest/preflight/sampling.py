"""Takes a sample of data that is too large, without parting rows that belong together."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask, generator
from dqtest.errors import listing
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.entities import INDEX, untyped_columns
from dqtest.preflight.feeding import Feed
from dqtest.system.calling import Predict, ask
from dqtest.system.families.model import Model, coded_columns
from dqtest.table.dependence import find_entities
from dqtest.table.files.source import Keys, Source
from dqtest.table.fingerprints import row_hashes
from dqtest.table.names import find_column

_STRETCHES = 20  # few, since a lag feature is wrong at the start of each
_SLIGHT = 0.01  # of the predictions, or of their spread
_ENOUGH_ENTITIES, _LARGEST_SHARE = 40, 0.2


class Sample(NamedTuple):
    frame: pd.DataFrame
    entities: Sequence[Hashable] = ()  # the columns by which whole entities were taken, if they were


def take_sample(
    source: Source, model: Model, is_row_wise: bool, options: Options, inferences: list[Inference]
) -> Sample:
    """Whole entities if there are any; else random rows, or stretches if the model may look across rows."""
    frame, total = source.sample(options.max_rows, options.seed)
    if total <= len(frame):
        return Sample(frame)
    sample, how = Sample(frame), "at random"
    by = _entity_columns(frame, model, len(frame) / total, options)
    keys = _by_entity(frame, by, total, options) if by else None
    if keys:
        sample = Sample(source.lowest(options.max_rows, keys)[0], by)
        how = f"at random, with all the rows of each {listing(by)}"
    elif not is_row_wise:
        sample = Sample(
            source.lowest(options.max_rows, _by_stretch(options.max_rows, total, options.seed))[0]
        )
        how = f"in {_STRETCHES} stretches, since the model may look at the rows next to each"
    inferences.append(
        Inference(f"{len(sample.frame):,} of the {total:,} rows are taken {how}.", "--max-rows")
    )
    return sample


def needs_stretches(feed: Feed, predict: Predict, rows: pd.DataFrame, by: Sequence[Hashable]) -> bool:
    """Whether leaving out entities moves more predictions than leaving out a stretch, as under a lag feature.

    `rows` are the feed's, as they were read.
    """

    def moved(kept: Mask) -> float:
        try:
            part = ask(feed.through(predict), feed.frame[kept])
        except Exception:
            return np.inf
        positions = np.flatnonzero(kept)[part.rows]
        is_answered = np.isin(positions, feed.answer.rows)
        before = feed.answer.values[pd.Index(feed.answer.rows).get_indexer(pd.Index(positions[is_answered]))]
        after = part.values[is_answered]
        return float(np.mean(np.abs(before - after) if before.dtype.kind == "f" else before != after))

    hashes = _hashes(rows, by)
    scale = feed.answer.values.std() if feed.answer.values.dtype.kind == "f" else 1
    return moved(hashes < np.median(hashes)) > moved(np.arange(len(rows)) < len(rows) / 2) + _SLIGHT * scale


def _entity_columns(
    frame: pd.DataFrame, model: Model, sampled: float, options: Options
) -> Sequence[Hashable]:
    if not options.infers_entities:
        names = [*frame.columns, *frame.index.names]
        return [] if options.entity_column is None else [find_column(names, options.entity_column)]
    columns = untyped_columns(frame)
    found = find_entities(columns, [], None, coded_columns(model.columns), sampled)
    return found.by if found else []


def _hashes(frame: pd.DataFrame, by: Sequence[Hashable]) -> Array:
    """As floats or text, since one chunk may hold as integers what another, with a missing id, does not."""
    levels = {INDEX if name is None else name: place for place, name in enumerate(frame.index.names)}
    columns = (
        frame[name] if name in frame else frame.index.get_level_values(levels[name]).to_series()
        for name in by
    )
    return row_hashes(values.astype(float if values.dtype.kind in "iuf" else str) for values in columns)


def _by_entity(sample: pd.DataFrame, by: Sequence[Hashable], total: int, options: Options) -> Keys | None:
    """None if the entities are so large that whole ones would be too few to tell anything by."""
    ids, counts = np.unique(_hashes(sample, by), return_counts=True)
    if len(ids) * len(sample) / total < _ENOUGH_ENTITIES:
        return None
    # One such as "guest" would crowd out the others, so its rows are drawn one by one.
    huge = ids[counts * total / len(sample) > _LARGEST_SHARE * options.max_rows]
    rng = generator(options.seed, "entities")
    salt = rng.integers(2**63, dtype=np.uint64)

    def keys(chunk: pd.DataFrame, _: int) -> Array:
        hashes, cells = _hashes(chunk, by), chunk[[name for name in by if name in chunk]]
        is_alone = (cells.isna() | cells.isin([""])).any(axis=1).to_numpy() | np.isin(hashes, huge)
        return np.where(is_alone, rng.random(len(chunk)), pd.util.hash_array(hashes ^ salt) / 2**64)

    return keys


def _by_stretch(most: int, total: int, seed: int) -> Keys:
    """One in each of equal parts of the data, so that a sorted file is sampled evenly."""
    period = total / _STRETCHES
    start = generator(seed, "stretches").uniform(0, period - most / _STRETCHES)
    return lambda chunk, before: (before + np.arange(len(chunk)) - start) % period
