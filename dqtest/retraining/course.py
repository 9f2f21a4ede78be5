"""The study of one dataset: strike, treat, refit and score, for every model."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np

from dqtest.arrays import Array, rows_at
from dqtest.cleaning.gaps import DeleteRows, DiscardColumns
from dqtest.corruptions.corruption import Corruption, Fault, Scope, Severity
from dqtest.errors import DqtestError, NotApplicable
from dqtest.results.trials import Condition, Trials
from dqtest.retraining.fold import BLOCKS, Fold
from dqtest.retraining.once import Once
from dqtest.retraining.plan import Plan
from dqtest.retraining.problem import Problem
from dqtest.retraining.splits import Split
from dqtest.retraining.striking import Strike, Striker
from dqtest.retraining.subject import Runner, Subject
from dqtest.retraining.trainer import Trainer
from dqtest.retraining.variants import Side, Variant, Variants
from dqtest.system.cleaners import Recipe
from dqtest.system.failures import Failure
from dqtest.system.system import System
from dqtest.table.names import find_column


@dataclass
class _Table:
    """One way to strike the data, and all that is trained on it."""

    recipes: list[Recipe]
    ranked: list[Hashable]
    uses: list[tuple[Subject, dict[str, Trials]]] = field(default_factory=list)


class Course:
    def __init__(
        self, name: str, problem: Problem, trainers: Sequence[Trainer], split: Split, plan: Plan
    ) -> None:
        self.name, self.problem, self._plan, options = name, problem, plan, plan.options
        self.fold = Fold(problem, split.test, BLOCKS)
        self.raw = Variant(Side.of(problem, split.train), self.fold.side)
        self.subjects = [Subject(problem, each, self.raw.train) for each in trainers]
        self.ranking = plan.ranking(problem.frame.shape[1])
        self._columns = [find_column(problem.frame.columns, it, "input column") for it in options.columns]
        self.strikers = {
            side: Striker(problem, getattr(self.raw, side), side, options.safety if side == "train" else 0)
            for side in (("train", "test") if options.strike == "both" else [options.strike])
        }
        self.references: dict[str, list[Array]] = {}
        self.trials: list[Trials] = []
        self._scores: Once[Array | Failure] = Once()
        # Only where the training rows stay whole can one fit serve several test sets.
        kept = len(trainers) * max(len(it) + len(plan.column_shares) for *_, it in plan.faults)
        self._systems: Once[System | Failure] = Once(kept if options.strike == "test" else 0)

    def foresee(self) -> tuple[int, float]:
        """How many fits there are at most, and about how many seconds of work; from a few of them."""
        plan, fits, seconds, tables = self._plan, 0, 0.0, 0
        for subject in self.subjects:
            started = time.perf_counter()
            self._reference(subject, 0)
            taken = time.perf_counter() - started
            own = subject.fits_to_prepare(plan.options.tune, self.ranking) + plan.repeats
            for corruption, _, recipes in plan.faults:
                sizes = self._sizes(corruption)
                conditions = sizes * len(plan.mechanisms) * len(plan.rates) * plan.repeats
                tables = max(tables, conditions * len(plan.faults))
                for recipe in (
                    it for it in recipes if not self._why_not(subject, corruption, subject.ranked, it)
                ):
                    same = plan.repeats * (sizes if _discards(corruption, recipe) else 1)
                    own += (
                        same if plan.options.strike == "test" or _discards(corruption, recipe) else conditions
                    )
            fits, seconds = fits + own, seconds + own * taken
        return fits, seconds + tables * self._time_to_treat()

    def run(self, run: Runner) -> None:
        for subject in self.subjects:
            subject.tune(self._plan.options.tune, run)
            subject.rank(self.ranking, run)
        repeats = range(self._plan.repeats)
        for subject in self.subjects:
            self.references[subject.name] = run(partial(self._reference, subject), repeats)
        tables = self._tables()
        run(
            lambda task: self._treat_and_score(*task),
            [(*it, repeat) for repeat in repeats for it in tables.items()],
        )

    def _sizes(self, corruption: Corruption) -> int:
        columns = len(self._columns) or self.problem.frame.shape[1]
        return (
            1
            if corruption.scope is Scope.TARGET
            else len({rows_at(it, columns) for it in self._plan.column_shares})
        )

    def _trials(
        self, subject: Subject, condition: Condition, strike: Strike, recipes: list[Recipe]
    ) -> Iterator[Trials]:
        for recipe in recipes:
            reason = self._why_not(subject, strike.corruption, strike.columns, recipe)
            # A usual treatment is left out where it has no meaning, and a named one says so.
            if self._plan.options.treatments or not reason:
                if (
                    _discards(strike.corruption, recipe)
                    and len(strike.columns) == self.problem.frame.shape[1]
                ):
                    reason = "it leaves no column to train on"
                yield Trials(condition, recipe.name, len(strike.columns), reason)

    def _why_not(
        self, subject: Subject, corruption: Corruption, columns: Sequence[Hashable], recipe: Recipe
    ) -> str | None:
        steps = recipe.sketch.steps
        if corruption.is_gap and not steps and not subject.accepts([*columns, *self.raw.train.gappy]):
            return "the model takes no gaps in these columns"
        if self._plan.options.strike == "test" and len(steps) == 1 and isinstance(steps[0], DeleteRows):
            return "test rows need an answer, and cannot be discarded"
        return None

    def _reference(self, subject: Subject, repeat: int) -> Array:
        variant = subject.usable(Variants(self.problem, keeps_test_rows=True), self.raw)
        scores = self._score(subject, variant, repeat)
        if isinstance(scores, Failure):
            raise DqtestError(
                f"{subject.name} fails on {self.name} as given ({scores.reason}).",
                "Check its settings, --drop and --types, or train it with --fit.",
            )
        return scores

    def _tables(self) -> dict[Strike, _Table]:
        plan, tables = self._plan, dict[Strike, _Table]()
        striker = next(iter(self.strikers.values()))
        for subject, (corruption, severity, recipes) in product(self.subjects, plan.faults):
            ranked = [each for each in subject.ranked if each in self._columns or not self._columns]
            for share, columns in self._aims(corruption, severity, ranked):
                for mechanism, rate in product(plan.mechanisms, plan.rates):
                    fault = Fault(corruption, (), severity).name
                    condition = Condition(self.name, subject.name, fault, mechanism, share, rate)
                    strike = Strike(fault, corruption, severity, mechanism, columns, rate)
                    trials = {it.treatment: it for it in self._trials(subject, condition, strike, recipes)}
                    self.trials += trials.values()
                    try:
                        if share is not None and not columns:
                            raise NotApplicable("it fits no column")
                        striker.require(strike)
                    except NotApplicable as reason:
                        for each in trials.values():
                            each.reason = f"not injected: {reason}"
                    else:
                        tables.setdefault(strike, _Table(recipes, ranked)).uses.append((subject, trials))
        return tables

    def _aims(
        self, corruption: Corruption, severity: Severity, ranked: list[Hashable]
    ) -> Iterator[tuple[float | None, tuple[Hashable, ...]]]:
        """In the frame's order, so that models which agree on the columns share the table."""
        if corruption.scope is Scope.TARGET:
            yield None, ()
            return
        fit = next(iter(self.strikers.values())).fitting(corruption, severity, ranked)
        for share in self._plan.column_shares:
            top = set(fit[: rows_at(share, len(fit))])
            yield share, tuple(name for name in self.problem.frame.columns if name in top)

    def _treat_and_score(self, strike: Strike, table: _Table, repeat: int) -> None:
        variants, struck = (
            Variants(self.problem, keeps_test_rows=True),
            self._struck(strike, repeat, table.ranked),
        )
        for recipe in table.recipes:
            for subject, by_name in table.uses:
                trials = by_name.get(recipe.name)
                if trials is not None and trials.reason is None:
                    variant = self._treated(variants, struck, strike, recipe)
                    scores = self._score(subject, subject.usable(variants, variant), repeat)
                    trials.trained_on[repeat] = len(variant.train.frame) / len(self.raw.train.frame)
                    trials.by_repeat[repeat] = scores.reason if isinstance(scores, Failure) else scores

    def _struck(self, strike: Strike, repeat: int, ranked: list[Hashable]) -> Variant:
        sides = {side: it.struck(strike, repeat, ranked) for side, it in self.strikers.items()}
        return Variant(sides.get("train", self.raw.train), sides.get("test", self.raw.test))

    def _treated(self, variants: Variants, struck: Variant, strike: Strike, recipe: Recipe) -> Variant:
        if not _discards(strike.corruption, recipe):
            return variants.under(recipe, struck)
        # The struck columns go, whichever side they are on, so it is the same table in every draw.
        first, *rest = variants.steps_of(recipe)
        return variants.after([first.set_params(columns=strike.columns), *rest], self.raw)

    def _score(self, subject: Subject, variant: Variant, repeat: int) -> Array | Failure:
        repeat *= subject.trainer.is_random
        key = subject.name, repr(subject.settings), repeat, variant.train.digest

        def fit() -> System | Failure:
            return subject.trainer.attempt(variant.train, repeat, subject.settings)

        return self._scores.get(
            (key, variant.test.digest), lambda: self.fold.score(self._systems.get(key, fit), variant.test)
        )

    def _time_to_treat(self) -> float:
        plan, started = self._plan, time.perf_counter()
        corruption, severity, recipes = plan.faults[0]
        names = self._columns or list(self.problem.frame.columns)
        columns = tuple(names[: rows_at(float(np.mean(plan.column_shares)), len(names))])
        strike = Strike("", corruption, severity, "mcar", columns, float(np.mean(plan.rates)))
        variants, struck = Variants(self.problem, keeps_test_rows=True), self._struck(strike, 0, names)
        for recipe in recipes:
            self._treated(variants, struck, strike, recipe)
        return time.perf_counter() - started


def _discards(corruption: Corruption, recipe: Recipe) -> bool:
    """Whether the treatment starts by discarding the struck columns."""
    return corruption.scope is not Scope.TARGET and isinstance(
        next(iter(recipe.sketch.steps), None), DiscardColumns
    )
