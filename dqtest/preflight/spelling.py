"""Stops where the data spells its categories otherwise than the model, and that changes the score.

The file may have been respelled in saving, or production may really send `DE` to a model that knows `de`.
Only the user knows which.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Mask
from dqtest.errors import DqtestError, listing
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.options import Options
from dqtest.preflight.candidates import Candidates
from dqtest.preflight.checks import is_same_baseline, is_slight
from dqtest.preflight.feeding import Feed
from dqtest.system.system import System
from dqtest.words import types_argument


def require_harmless_spelling(
    feed: Feed, kept: Mask, system: System, scorer: Scorer, options: Options
) -> None:
    """`kept` marks the rows of the feed that are audited."""
    spellings = feed.candidates.spellings(feed.choice)
    if not spellings or np.isnan(scorer.baseline):
        return

    def score(columns: Mapping[Hashable, pd.Series[Any]]) -> float | None:
        frame = feed.frame.copy()
        for name, values in columns.items():
            frame[name] = values
        predictions = system.predict(frame[kept])
        if isinstance(predictions, Predictions) and predictions.kept.any():
            return scorer.score(predictions)
        return None

    written = score({name: pair.written for name, pair in spellings.items()})
    respelled = score({name: pair.respelled for name, pair in spellings.items()})
    if respelled is None or respelled == written:
        return
    title = scorer.metric.title
    if written is None:
        as_written = "the model fails on the data as written"
    elif is_same_baseline(respelled, written, scorer, options):
        return
    else:
        as_written = f"{written:.3f} as written"
    to_respell, to_keep = (types_argument(dict.fromkeys(spellings, kind)) for kind in ("levels", "text"))
    fix = f"If production sends the model's spelling, pass {to_respell}. "
    fix += "If it sends the data's, "
    fix += "correct that first." if written is None else f"pass {to_keep}."
    raise DqtestError(
        f"The data spells categories of {listing(spellings)} otherwise than the model: "
        f"{title} is {respelled:.3f} in the model's spelling, and {as_written}.",
        fix,
    )


def require_no_merged_categories(candidates: Candidates, options: Options) -> None:
    """A model that is trained afresh has no baseline to compare, and minds only spellings that merge."""
    for name, pair in candidates.spellings({}).items():
        counts = pair.written.groupby([pair.respelled, pair.written], observed=True).size()
        merged = counts.sum() - counts.groupby(level=0, observed=True).max().sum()
        if not is_slight(merged / len(pair.written), options):
            raise DqtestError(
                f"{name} has a second spelling of a category in {merged:,} rows.",
                f"Pass {types_argument({name: 'levels'})} to train on the model's spelling, "
                f"or {types_argument({name: 'text'})} to keep the spellings apart.",
            )
