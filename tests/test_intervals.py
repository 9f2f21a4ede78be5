import numpy as np
import pytest
from simulation import coverage

from dqtest.metrics.intervals import block_shares, uncertainties


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.slow
def test_intervals_cover_when_rows_and_corruptions_are_redrawn(task):
    options = {"corruptions": "missing,stale,noise", "mechanisms": "mcar,mnar,burst", "rates": [0.01, 0.1, 1]}
    held = coverage(task, rows=500, runs=250, columns="a", budget=1e9, **options)
    assert len(held) == 27
    assert 0.94 <= held.mean() <= 0.975
    assert held.min() >= 0.91  # three standard errors of the simulation under 0.95


@pytest.mark.slow
def test_intervals_cover_for_a_metric_that_is_not_a_sum():
    def mean_miss(y_true, y_pred):
        return np.abs(y_true - y_pred).mean()

    options = {"corruptions": "missing,stale", "mechanisms": "mcar", "rates": [0.1, 1], "metric": mean_miss}
    held = coverage("regression", rows=500, runs=200, columns="a", budget=1e9, **options)
    assert held.min() >= 0.91 and held.mean() <= 0.985


def test_the_error_of_a_mean_is_the_textbook_one():
    values = np.random.default_rng(0).normal(size=40)
    left_out = (values.sum() - values) / 39
    nothing = np.zeros(1)
    (found,) = uncertainties(
        block_shares(left_out[None]), nothing, np.zeros((1, 1)), nothing + np.nan, nothing
    )
    assert found.error == pytest.approx(values.std(ddof=1) / 40**0.5)
