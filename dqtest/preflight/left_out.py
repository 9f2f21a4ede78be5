"""Stops where leaving rows out, such as those with no label, changes the score of the others.

A lag feature would then come from another row than in production.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from dqtest.arrays import Mask
from dqtest.errors import DqtestError
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.options import Options
from dqtest.preflight.checks import is_same_baseline
from dqtest.system.system import System


class AllRows(NamedTuple):
    inputs: Callable[[], pd.DataFrame]
    labelled: Mask


def require_no_need_of_left_out_rows(
    rows: AllRows, kept: Mask, system: System, scorer: Scorer, options: Options
) -> None:
    """`kept` marks the labelled rows that are audited."""
    audited = rows.labelled.copy()
    audited[rows.labelled] = kept
    if system.stock or audited.all() or "left-out" in options.allow:
        return
    try:
        frame = rows.inputs()
    except DqtestError:  # production could not have scored such rows either
        return
    among_all, alone = system.predict(frame), system.predict(frame[audited])
    if not isinstance(among_all, Predictions) or not isinstance(alone, Predictions):
        return
    with_them, without = scorer.score(among_all[np.flatnonzero(audited)]), scorer.score(alone)
    if np.isnan(with_them) or is_same_baseline(with_them, without, scorer, options):
        return
    raise DqtestError(
        f"The model looks across rows, and needs the {np.sum(~audited):,} that the audit would leave out "
        "(those with no label, in --train, or set aside to fit --cleaner). "
        f"{scorer.metric.title} on the others is {with_them:.3f} with them, and {without:.3f} without.",
        "Give whole customers or an unbroken stretch of time with a label in every row, or audit every row "
        "with --no-labels. To go on without those rows, pass --allow left-out.",
    )
