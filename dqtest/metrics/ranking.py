"""Metrics of how well scores rank the positive rows. They need every row at once."""

from __future__ import annotations

import numpy as np

from dqtest.arrays import Array, Mask


def roc_auc(positive: Mask, scores: Array) -> float:
    hits, misses = _sorted_by_label(positive, scores)
    if not len(hits) or not len(misses):
        return np.nan
    beaten = np.searchsorted(misses, hits, "left").sum() + np.searchsorted(misses, hits, "right").sum()
    return float(beaten / (2 * len(hits) * len(misses)))


def average_precision(positive: Mask, scores: Array) -> float:
    hits, misses = _sorted_by_label(positive, scores)
    if not len(hits):
        return np.nan
    hits_above, misses_above = (len(each) - np.searchsorted(each, hits) for each in (hits, misses))
    return float(np.mean(hits_above / (hits_above + misses_above)))


def recall_at(positive: Mask, scores: Array, *, share: float) -> float:
    """The share of the positives that are in the top `share` of rows. Tied rows split the places left.

    >>> recall_at(np.array([True, True, False, False]), np.array([0.9, 0.5, 0.5, 0.1]), share=0.5)
    0.75
    """
    if not positive.any():
        return np.nan
    places = round(share * len(scores), 9)
    cut = np.sort(scores)[-int(np.ceil(places))]
    above, tied = scores > cut, scores == cut
    found = (positive & above).sum() + (places - above.sum()) * positive[tied].mean()
    return float(found / positive.sum())


def _sorted_by_label(positive: Mask, scores: Array) -> tuple[Array, Array]:
    return np.sort(scores.compress(positive)), np.sort(scores.compress(~positive))
