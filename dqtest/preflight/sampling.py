"""Takes a sample of data that is too large, without parting rows that belong together."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from dqtest.arrays import Array, generator
from dqtest.errors import listing
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.entities import untyped_columns
from dqtest.system.families.model import Model, coded_columns
from dqtest.table.dependence import LEAST_ENTITIES, find_entities
from dqtest.table.files.source import Keys, Source
from dqtest.table.fingerprints import row_hashes
from dqtest.table.names import find_column

_STRETCHES = 20  # few, since a lag feature is wrong at the start of each
_ENOUGH_ENTITIES = 8 * LEAST_ENTITIES


def take_sample(
    source: Source, model: Model, is_row_wise: bool, options: Options, inferences: list[Inference]
) -> pd.DataFrame:
    """Whole entities if there are any; else random rows, or stretches if the model may look across rows."""
    frame, total = source.sample(options.max_rows, options.seed)
    if total <= len(frame):
        return frame
    how, by = "at random", _entity_columns(frame, model, len(frame) / total, options)
    # Of a few huge entities, whole ones would be too few to tell anything by.
    if by and len(np.unique(_hashes(frame, by))) * len(frame) / total >= _ENOUGH_ENTITIES:
        frame = source.lowest(options.max_rows, _by_entity(by, options.seed))[0]
        how = f"at random, with all the rows of each {listing(by)}"
    elif not is_row_wise:
        frame = source.lowest(options.max_rows, _by_stretch(options.max_rows, total, options.seed))[0]
        how = f"in {_STRETCHES} stretches, since the model may look at the rows next to each"
    inferences.append(Inference(f"{len(frame):,} of the {total:,} rows are taken {how}.", "--max-rows"))
    return frame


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
    named = frame if set(by) <= set(frame.columns) else frame.reset_index()
    columns = (named[name] for name in by)
    return row_hashes(values.astype(float if values.dtype.kind in "iuf" else str) for values in columns)


def _by_entity(by: Sequence[Hashable], seed: int) -> Keys:
    salt, rng = generator(seed, "entities").integers(2**63, dtype=np.uint64), generator(seed, "sample")

    def keys(chunk: pd.DataFrame, _: int) -> Array:
        ids = chunk.reindex(columns=[name for name in by if name in chunk.columns])
        is_alone = (ids.isna() | ids.isin([""])).any(axis=1).to_numpy()
        return np.where(
            is_alone, rng.random(len(chunk)), pd.util.hash_array(_hashes(chunk, by) ^ salt) / 2**64
        )

    return keys


def _by_stretch(most: int, total: int, seed: int) -> Keys:
    """One in each of equal parts of the data, so that a sorted file is sampled evenly."""
    period = total / _STRETCHES
    start = generator(seed, "stretches").uniform(0, period - most / _STRETCHES)
    return lambda chunk, before: (before + np.arange(len(chunk)) - start) % period
