"""One fitted model's scores under every test cleaning, from its answers for the distinct rows."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from dqtest.arrays import Array, Mask, ratio
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.tallies import KEPT, dense
from dqtest.retraining.problem import Problem
from dqtest.retraining.served import Answers, Served, as_members


class Measure:
    """Scores many sets of units against one truth."""

    def __init__(self, problem: Problem, truth: Array, answers: Predictions) -> None:
        self._metric, self._answers, self.tally = problem.metric, answers, problem.tally(truth, answers)
        self._terms = self.tally.terms(np.arange(len(truth)), answers)

    def sums(self, members: csr_array, counted: Mask | None = None, units: Array | None = None) -> Array:
        """The columns of `members` stand for `units`, of which only the `counted` ones count."""
        terms = self._terms if units is None else self._terms[units]
        if counted is not None:
            terms = terms * counted[:, None]
        return dense(members @ terms)

    def scores(self, members: csr_array, counted: Mask | None = None, units: Array | None = None) -> Array:
        if self._metric.function is None:
            return self.tally.metric(self._metric.name, self.sums(members, counted, units))
        scores = np.full(members.shape[0], np.nan)
        for place, (start, end) in enumerate(pairwise(members.indptr)):
            rows = members.indices[start:end]
            rows = rows if counted is None else rows[counted[rows]]
            rows = rows if units is None else units[rows]
            if len(rows := rows[self._answers.kept[rows]]):
                scores[place] = self._metric.function(self.tally.truth[rows], self._answers[rows])
        return scores


class Scoring:
    """Each array that it returns has a value for each test cleaning."""

    def __init__(self, problem: Problem, served: Served, answers: Answers) -> None:
        self._problem, self._served = problem, served
        self._failed = np.array([side in answers.failures for side in served.sides])
        self._own = self._given = Measure(problem, served.truth, answers.predictions)
        if problem.options.clean_target:  # to compare two cleanings, the truth must not differ too
            self._given = Measure(problem, served.raw.truth[served.row_of], answers.predictions)
        self._kept, self._keepers = served.kept, served.keepers
        if not answers.predictions.kept.all():
            self._kept = served.kept & answers.predictions.kept[served.at]
            self._keepers = as_members(list(map(np.flatnonzero, self._kept)), self._kept.shape[1])

    def on_their_own(self) -> dict[str, Array]:
        served, own, main = self._served, self._own, self._problem.metric
        sums = own.sums(served.members)
        scores = {name: own.tally.metric(name, sums) for name in own.tally.names}
        scores[main.name] = own.scores(served.members) if main.function else own.tally.metric(main.name, sums)
        common = served.kept.all(axis=0) & self._kept[~self._failed].all(axis=0)
        return self._unless_failed(
            {
                **{f"metric {name}": each for name, each in scores.items()},
                "coverage": sums[:, KEPT] / len(common),
                "like_for_like": self._given.scores(served.members, common[served.row_of]),
            }
        )

    def against(self, matched: int, merged: Mask) -> dict[str, Array]:
        """Each test cleaning and the matched one, on the rows that both keep, and in each group."""
        served, kept = self._served, self._kept[matched] & ~self._failed[matched]
        groups = self._problem.groups[served.raw.rows]
        parts = [kept, *(kept & (groups == each) for each in range(len(self._problem.group_names)))]
        mismatched = [self._given.scores(served.members, rows[served.row_of]) for rows in parts]
        same = [self._given.scores(self._keepers, rows, served.at[matched]) for rows in parts]
        return self._unless_failed(
            {
                "mismatched": np.column_stack(mismatched),
                "matched": np.column_stack(same),
                "returned": ratio(self._keepers @ (kept + 0.0) + (merged & kept).sum(axis=1), kept.sum()),
            }
        )

    def _unless_failed(self, found: dict[str, Array]) -> dict[str, Array]:
        return {name: np.where(self._failed, np.nan, each.T).T for name, each in found.items()}
