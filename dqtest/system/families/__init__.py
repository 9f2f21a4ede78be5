"""One small adapter for each family of models: how production calls it, and what it knows."""

from __future__ import annotations

from dataclasses import replace
from inspect import ismethod
from typing import Any

from dqtest.system.families import estimator, pyfunc, statsmodels
from dqtest.system.families.model import Model
from dqtest.system.stock import is_h2o


def adapt(thing: Any) -> Model:
    if ismethod(thing) and thing.__name__ in ("predict", "predict_proba"):
        owner = adapt(thing.__self__)
        return replace(owner, predict=owner.predict if thing.__name__ == "predict" else thing)
    if is_h2o(thing):
        from dqtest.system.h2o.models import adapt as adapt_h2o

        return adapt_h2o(thing)
    if statsmodels.is_statsmodels(thing):
        return statsmodels.adapt(thing)
    return pyfunc.adapt(thing) if pyfunc.is_pyfunc(thing) else estimator.adapt(thing)
