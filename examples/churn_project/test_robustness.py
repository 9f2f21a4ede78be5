"""The same verbs on objects, through the dq fixture."""

import pytest
from train import customers, train


@pytest.fixture(scope="module")
def model():
    return train()


def test_a_new_plan_does_little_harm(dq, model):
    report = dq.audit(model, customers(4000, seed=3), columns=["plan"], corruptions=["unseen_level"])
    assert report.baseline["mcc"] > 0.6
