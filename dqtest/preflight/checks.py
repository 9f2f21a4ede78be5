"""Signs that the system is misfed, or is not what it seems."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.metrics.choice import title_of
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer, Skill
from dqtest.metrics.tallies import COVERED, FLIPPED, RegressionTally
from dqtest.options import Options
from dqtest.preflight.candidates import Candidates
from dqtest.privacy import quoted, shown_values
from dqtest.system.calling import Answer, Predict, ask
from dqtest.system.system import System
from dqtest.table.column import Column
from dqtest.words import percent

LEAST_KNOWN = 0.5
NOISE_CALLS = 5
_SHARE_OF_THE_BUDGET = 0.2
_WORTH_SAYING = 0.95
_MANY_LEVELS = 100
_STOCK_ROWS = 200
_SUM_TOLERANCE = 0.01  # leaves room for probabilities that were rounded


def is_same_baseline(score: float, other: float, scorer: Scorer, options: Options) -> bool:
    """Whether two ways to feed the model score so alike that it does not matter which is production's."""
    return is_slight(float(Skill(score, scorer.constant, scorer.direction).lost(other)), options)


def is_slight(share: float, options: Options) -> bool:
    return abs(share) <= _SHARE_OF_THE_BUDGET * options.budget


def check_levels(candidates: Candidates, options: Options) -> Iterator[Inference]:
    """An encoder that ignores unknown levels scores a misspelt column as if it were empty."""
    for name, expected in candidates.expected.items():
        if not (expected.levels_are_certain and expected.present_levels):
            continue
        codes, found = pd.factorize(candidates.readings[name][0].values)
        counts, known = np.bincount(codes[codes >= 0]), set(expected.present_levels)
        is_known = np.array([each in known for each in found.tolist()], dtype=bool)
        if not len(counts) or (share := counts[is_known].sum() / counts.sum()) >= _WORTH_SAYING:
            continue
        says = f"{percent(1 - share)} of the values of {name} are levels that the model does not know"
        # New rows are meant to have new ids, and no message should list those.
        is_id = min(len(counts), len(expected.levels)) > _MANY_LEVELS or len(counts) > counts.sum() / 2 > 5
        is_allowed = "levels" in options.allow or candidates.is_misspelt_on_purpose(name)
        if share < LEAST_KNOWN and not is_allowed and not (is_id and len(expected.levels) > 20):
            shown = shown_values(Column(name, candidates.readings[name][0].values))
            has, knows = (quoted(values, shown) for values in (found[~is_known].tolist(), expected.levels))
            raise DqtestError(
                f"{says}." if is_id else f"{says}: it has {has}, and the model knows {knows}.",
                "Write them as they were in training, or pass --allow levels if production sees them so.",
            )
        yield Inference(f"{says}.", "--types")


def answers_repeat(predict: Predict, frame: pd.DataFrame, first: Answer, stock: bool) -> bool:
    try:
        if stock and ask(predict, frame[:_STOCK_ROWS]).matches(first.head(_STOCK_ROWS)):
            return True
        return ask(predict, frame).matches(first)
    except (Exception, SystemExit):
        return False


def measure_noise(system: System, scorer: Scorer, frame: pd.DataFrame, options: Options) -> Inference:
    """How far the system strays from its baseline with no fault at all."""
    losses, flips = [], []
    for _ in range(NOISE_CALLS):
        again = system.predict(frame)
        if not isinstance(again, Predictions):
            raise DqtestError(
                f"The model answers once on the clean data, and fails when asked again ({again.reason}).",
                "Give a system that can be called many times.",
            )
        sums = scorer.tally.terms(np.arange(len(frame)), again).sum(axis=0)
        losses.append(float(scorer.loss(scorer.score(again))))
        flips.append(sums[FLIPPED] / max(sums[COVERED], 1))
    noise = float(np.sqrt(np.mean(np.square(losses))))
    says = (
        f"Predictions do not repeat: from call to call {percent(float(np.mean(flips)))} change, "
        f"and {scorer.metric.title} moves by {percent(noise)}."
    )
    if not noise <= options.budget / 2 and "noise" not in options.allow:
        raise DqtestError(
            f"{says} That is over half the budget, and would pass for harm.",
            "Seed the model or turn off its sampling, raise --budget, or pass --allow noise.",
        )
    return Inference(f"{says} Each draw is scored by itself, which is slow.", "--allow noise")


def check_probabilities(values: Array, options: Options) -> None:
    values = values.astype(float)
    sums = values.sum(axis=1) if values.ndim == 2 else np.ones(1)
    in_range = values.min() >= -_SUM_TOLERANCE and values.max() <= 1 + _SUM_TOLERANCE
    if "probabilities" in options.allow or (in_range and np.abs(sums - 1).max() <= _SUM_TOLERANCE):
        return
    if values.ndim == 1:
        raise DqtestError(
            "The model returns scores that are not between 0 and 1, and does not say where to cut them.",
            "Give the score above which a row is positive with --threshold, or pass --task regression.",
        )
    found = f"a row's sum to {sums[np.abs(sums - 1).argmax()]:.3g}" if in_range else "some are outside 0 to 1"
    raise DqtestError(
        f"The model's probabilities must lie between 0 and 1 and sum to 1, but {found}.",
        "If they are several outputs, choose one with --output-column. "
        "If they are scores for each class, pass --allow probabilities.",
    )


def require_skill(scorer: Scorer, target: str | None, matched_by_order: bool) -> None:
    """A model that knows nothing cannot be hurt, so it would look robust."""
    metric, truth = scorer.metric, scorer.tally.truth[scorer.clean.kept]
    if (truth == truth[0]).all():
        same = (
            "The model gives every row the same answer" if target is None else f"{target} has only one value"
        )
        raise DqtestError(f"{same}, so there is no score to lose.", "Give data in which it varies.")
    if np.isnan(scorer.baseline):
        cause = "a target is 0" if metric.name == "mape" else "it gives NaN"
        raise DqtestError(f"{metric.title} is undefined on this data: {cause}.", "Choose another --metric.")
    title, baseline = metric.title, scorer.baseline
    if isinstance(scorer.tally, RegressionTally) and scorer.tally.scale and baseline > 0:
        # Robust R² forgives a bias, so it would accept predictions in the wrong units.
        r2 = float(scorer.tally.metric("r2", scorer.sums))
        if max(r2, scorer.tally.scale.unfitted_r2(truth, scorer.clean.values[scorer.clean.kept])) <= 0:
            title, baseline = title_of("r2"), r2
    if scorer.direction * (baseline - scorer.constant) > 1e-12:
        return
    fix = f"Check that {target or 'the data'} is what the model predicts, in the same units, and that the "
    fix += "columns are in the form that it saw."
    if matched_by_order:
        fix = "Its answers were matched to the labels by rule: say which is which with --label-map."
    elif metric.name == "mcc":
        fix += " If it is judged on its scores, pass --metric average_precision or --threshold."
    raise DqtestError(
        f"On the clean data the model is no better than a constant: {title} is "
        f"{baseline:.3g} against {round(scorer.constant, 12) + 0.0:.3g}.",
        fix,
    )
