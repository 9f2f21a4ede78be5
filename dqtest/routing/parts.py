"""Finds the tree model at the end of a system, and the steps that lead to it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from dqtest.routing.trees import Trees, library_class, read_trees
from dqtest.system.families import pyfunc
from dqtest.system.stock import is_h2o, package_of


@dataclass
class TreeModel:
    steps: list[Any]
    estimator: Any
    read: Callable[[], Trees]
    gets_sparse: bool = False

    def features(self, rows: Any) -> pd.DataFrame:
        """What the trees are given."""
        given = reduce(lambda cells, step: step.transform(cells), self.steps, rows)
        self.gets_sparse = hasattr(given, "toarray")
        return pd.DataFrame(given.toarray() if self.gets_sparse else given)

    @property
    def takes_zero_for_a_gap(self) -> bool:
        is_xgboost = package_of(library_class(self.estimator)) == "xgboost"
        return is_xgboost and (self.gets_sparse or getattr(self.estimator, "missing", None) == 0)


def find_trees(model: Any) -> TreeModel | None:
    steps: list[Any] = []
    model = model.__self__ if inspect.ismethod(model) else model
    if pyfunc.is_pyfunc(model):
        with suppress(NotImplementedError):
            model = model.get_raw_model()
    while True:
        if isinstance(model, Pipeline):
            *first, model = (step for _, step in model.steps if step not in (None, "passthrough"))
            steps += [step for step in first if not hasattr(step, "fit_resample")]
        elif isinstance(model, TransformedTargetRegressor):
            model = model.regressor_
        elif package_of(type(model)) == "sklearn" and hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            break
    if is_h2o(model):
        from dqtest.routing.h2o_trees import ALGORITHMS, read_h2o_trees
        from dqtest.system.h2o.models import remote as find_remote

        remote = find_remote(model)
        assert remote is not None
        return (
            TreeModel(steps, remote, partial(read_h2o_trees, remote))
            if remote.algorithm in ALGORITHMS
            else None
        )
    return TreeModel(steps, model, partial(read_trees, model)) if library_class(model) else None
