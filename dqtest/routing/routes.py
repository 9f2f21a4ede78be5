"""Reads each column's rule from the trees, and holds it to what the model does. The probe wins."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.cleaning.cleaner import numbered
from dqtest.errors import DqtestError
from dqtest.metrics.predictions import Predictions
from dqtest.preflight.baseline import Baseline
from dqtest.results.routes import Missing, Route, Unseen, in_words
from dqtest.routing.likeness import add_likeness
from dqtest.routing.parts import TreeModel, find_trees
from dqtest.routing.probing import Probed, Prober, as_one_number, same
from dqtest.routing.trees import Trees, library_class
from dqtest.system.calling import ask
from dqtest.system.failures import Failure
from dqtest.system.families import adapt
from dqtest.system.families.model import Model
from dqtest.table.column import Column
from dqtest.table.edits import with_columns

_FAR = 1e30
_FEW_SPLITS = 30
# The value that a gap equals under each of the fixed rules.
_STAND_INS = {
    Missing.ZERO: [0.0],
    Missing.MINIMUM: [-_FAR, -np.inf],
    Missing.FIXED_SIDE: [_FAR, -_FAR, np.inf],
}


def find_routes(baseline: Baseline, columns: Sequence[Column]) -> list[Route]:
    """None for a system that does not end in trees, or whose answers do not repeat."""
    model = find_trees(baseline.loaded) if baseline.repeats else None
    if model is None:
        return []
    router = _Router(baseline, model)
    probes = router.prober.probe(columns)
    return list(map(router.route, columns, probes, router.features(probes)))


class _Router:
    def __init__(self, baseline: Baseline, model: TreeModel) -> None:
        self._baseline, self._model, self.prober = baseline, model, Prober(baseline)
        self._clean = self._features(self.prober.rows)

    def features(self, probes: Sequence[Probed]) -> list[pd.DataFrame | None]:
        """What reaches the trees of each frame with gaps that the system answers."""
        size, found = len(self.prober.rows), dict[int, pd.DataFrame | None]()
        answered = [at for at, each in enumerate(probes) if isinstance(each.gap, Predictions)]
        alike = [at for at in answered if probes[at].frame.dtypes.equals(self.prober.rows.dtypes)]
        if alike and self._baseline.system.stock:
            together = self._features(numbered(pd.concat([probes[at].frame for at in alike])))
            if together is not None and len(together) == size * len(alike):
                found = {at: together[place * size : (place + 1) * size] for place, at in enumerate(alike)}
        found |= {at: self._features(probes[at].frame) for at in answered if at not in found}
        return [found.get(at) for at in range(len(probes))]

    def route(self, column: Column, probed: Probed, features: pd.DataFrame | None) -> Route:
        route, says = Route(column=column.label, missing=Missing.UNKNOWN, unseen=None), None
        places = np.zeros(0) if features is None else self._gappy(column, features)
        if isinstance(probed.gap, Failure):
            route.missing, route.reason = Missing.ERROR, probed.gap.reason
            route.trees_say = self._said_before_an_error(probed)
        elif not probed.gap.kept.any():
            route.reason, says = "the rows are dropped", "Rows with a gap are dropped before the trees"
        elif features is not None and len(places):
            route.trees_say = self._said(column, places)
            route.missing = self._confirmed(route.trees_say, features, places)
            if route.missing is Missing.ZERO and self._model.steps:
                says = "The trees read a gap as 0, after the steps before them"
        elif features is not None:
            route.missing, says = self._before_the_trees(column, probed, features)
        if route.trees_say in (route.missing, Missing.UNKNOWN):
            route.trees_say = None
        route.unseen = _unseen(probed, route.missing, len(places) > 0)
        add_likeness(route, column, probed)
        route.summary = in_words(route, says)
        return route

    def _said(self, column: Column, places: Array) -> Missing:
        trees = self._trees
        if self._model.takes_zero_for_a_gap:
            return Missing.ZERO
        said, had_gaps = trees.rule(places), self._had_gaps(column)
        if had_gaps is False and (said is Missing.UNKNOWN or trees.is_estimated):
            return trees.fallback(places)
        if had_gaps and np.isin(places, trees.in_doubt).any():
            return Missing.LEARNED
        # A few splits can have learned the side that they would take anyway. Many mean that the gaps were
        # removed before training.
        could_learn = trees.otherwise in (Missing.MAJORITY, Missing.FIXED_SIDE)
        if had_gaps and (said is Missing.UNKNOWN or (could_learn and trees.splits_on(places) < _FEW_SPLITS)):
            return Missing.LEARNED
        return said

    def _before_the_trees(
        self, column: Column, probed: Probed, features: pd.DataFrame
    ) -> tuple[Missing, str | None]:
        """For a gap that does not reach the trees as one."""
        if (
            any(map(pd.isna, self._baseline.expected[column.name].levels))
            and self._baseline.front.cleaner is None
        ):
            return Missing.LEARNED, "Gaps have a level of their own, from those in training"
        if self._is_ignored(features) and self.prober.rows[column.name].nunique() > 1:
            return Missing.UNKNOWN, "The trees never get this column"
        if probed.gap_is_as_unseen and probed.unseen_frame is not None:
            as_unseen = self._features(probed.unseen_frame)
            if as_unseen is not None and numbered(as_unseen).equals(numbered(features)):
                return Missing.IMPUTED, "An encoder before the trees makes a gap no level at all"
        return Missing.IMPUTED, None

    def _is_ignored(self, features: pd.DataFrame) -> bool:
        return self._clean is not None and numbered(features).equals(numbered(self._clean))

    def _said_before_an_error(self, probed: Probed) -> Missing | None:
        """Only where something around the trees, such as a signature, refuses what they would take."""
        features = self._features(probed.frame)
        if features is None or self._score(self._estimator, features) is None:
            return None
        places = np.flatnonzero(features.isna().all())
        return self._trees.rule(places) if len(places) else None

    def _gappy(self, column: Column, features: pd.DataFrame) -> Array:
        """The features that the gap empties. One that is empty anyway counts if it has the column's name."""
        empty = features.isna().all().to_numpy()
        if self._clean is None or self._clean.shape[1] != len(empty):
            return np.flatnonzero(empty)
        own = np.array([str(name).rpartition("__")[2] == column.label for name in features.columns])
        return np.flatnonzero(empty & (own | ~self._clean.isna().all().to_numpy()))

    def _confirmed(self, said: Missing, features: pd.DataFrame, places: Array) -> Missing:
        checkable = said in _STAND_INS and not (
            self._trees.splits_on_levels(places) or self._model.takes_zero_for_a_gap
        )
        if not checkable and self._plain is None:
            return said
        own = self._score(self._estimator, features)
        overridden = self._plain is not None and not _agree(own, self._score(self._plain, features))
        if not (checkable or overridden):
            return said
        for rule in dict.fromkeys([*[said] * (not overridden), *_STAND_INS]):
            for value in _STAND_INS[rule]:
                filled = with_columns(
                    features, {it: pd.Series(value, features.index) for it in features.columns[places]}
                )
                if _agree(own, self._score(self._estimator, filled)):
                    return rule
        return Missing.IMPUTED if overridden else Missing.UNKNOWN

    def _had_gaps(self, column: Column) -> bool | None:
        if self._training is None:
            return None
        return bool(self._training[column.name].hasnans)

    @cached_property
    def _training(self) -> pd.DataFrame | None:
        """A row without a label taught nothing."""
        given = self._baseline.training()
        if given is None:
            return None
        return given.frame if given.labels is None else given.frame[given.labels.notna().to_numpy()]

    @cached_property
    def _trees(self) -> Trees:
        return self._model.read()

    @cached_property
    def _estimator(self) -> Model:
        return adapt(self._model.estimator)

    @cached_property
    def _plain(self) -> Model | None:
        """The library's own methods, if the user's class has others and they agree on the clean rows."""
        estimator, kind = self._model.estimator, library_class(self._model.estimator)
        if kind is None or kind is type(estimator) or self._clean is None:
            return None
        method = getattr(kind, "predict_proba" if self._estimator.probabilities else "predict", None)
        plain = Model(predict=partial(method or kind.predict, estimator))  # type: ignore[attr-defined]
        whole = self._clean.dropna()
        return plain if _agree(self._score(plain, whole), self._score(self._estimator, whole)) else None

    def _features(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        try:
            return self._model.features(self._baseline.contain(self._baseline.front.clean(rows)))
        except Exception:
            return None

    def _score(self, model: Model, features: pd.DataFrame) -> Array | None:
        unnamed = isinstance(features.columns, pd.RangeIndex)
        try:
            return ask(
                as_one_number(
                    model, lambda method: lambda rows: method(rows.to_numpy() if unnamed else rows)
                ),
                features,
            ).values
        except DqtestError:
            raise
        except Exception:
            return None


def _agree(first: Array | None, second: Array | None) -> bool:
    return first is not None and second is not None and same(first, second)


def _unseen(probed: Probed, rule: Missing, gap_reaches_trees: bool) -> Unseen | None:
    if probed.unseen is None or isinstance(probed.unseen, Failure):
        return None if probed.unseen is None else Unseen.ERROR
    if gap_reaches_trees and probed.gap_is_as_unseen:
        return Unseen.MAJORITY if rule is Missing.MAJORITY else Unseen.MISSING
    return Unseen.NO_LEVEL
