"""The study of one dataset: strike, treat, refit and score, for every model."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice, product
from typing import Any

import numpy as np

from dqtest.arrays import Array, rows_at
from dqtest.cleaning.gaps import DeleteRows, DiscardColumns
from dqtest.corruptions.corruption import Corruption, Fault, Scope, Severity
from dqtest.errors import DqtestError, NotApplicable
from dqtest.execution.board import Task
from dqtest.execution.cache import Numbers
from dqtest.execution.digests import digest_of, key_from
from dqtest.execution.once import Latest, Once
from dqtest.execution.runner import Runner
from dqtest.execution.supervision import supervision
from dqtest.results.trials import Condition, Trials
from dqtest.retraining.fold import BLOCKS, Fold
from dqtest.retraining.plan import Plan
from dqtest.retraining.problem import Problem
from dqtest.retraining.splits import Split
from dqtest.retraining.striking import Strike, Striker
from dqtest.retraining.subject import Settings, Subject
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


@dataclass(frozen=True)
class _Scored:
    trained_on: float
    scores: Numbers
    failure: str | None


def run_courses(courses: Sequence[Course], runner: Runner) -> None:
    """Each stage takes all the datasets and models together, to keep many workers busy."""

    def stage(doing: str, kind: Any, parts: Sequence[Sequence[Task[Any]]]) -> list[list[Any]]:
        results = iter(runner.run([task for part in parts for task in part], kind, doing))
        return [list(islice(results, len(part))) for part in parts]

    subjects, tries = [(it, each) for it in courses for each in it.subjects], courses[0].plan.options.tune
    tuned = stage("Tuning", list[float], [each.tuning(tries) for _, each in subjects])
    for (_, subject), scores in zip(subjects, tuned, strict=True):
        subject.adopt_the_best(tries, scores)
    ranked = stage("Ranking columns", list[float], [each.ranking(it.ranking) for it, each in subjects])
    for (_, subject), scores in zip(subjects, ranked, strict=True):
        subject.adopt_the_ranking(scores)
    references = stage("Training references", Numbers, [it.reference_tasks(each) for it, each in subjects])
    for (course, subject), scores in zip(subjects, references, strict=True):
        course.references[subject.name] = scores
    planned = [each for course in courses for each in course.trial_tasks()]
    for (_, trials, repeat), found in zip(
        planned, runner.run([it[0] for it in planned], _Scored, "Training"), strict=True
    ):
        trials.trained_on[repeat], trials.by_repeat[repeat] = found.trained_on, found.failure or found.scores


class Course:
    def __init__(
        self, name: str, problem: Problem, trainers: Sequence[Trainer], split: Split, plan: Plan
    ) -> None:
        self.name, self.problem, self.plan, options = name, problem, plan, plan.options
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
        self._latest: Latest[tuple[Variants, Variant]] = Latest()
        self._scores: Once[Array | Failure] = Once()
        # Only where the training rows stay whole can one fit serve several test sets.
        kept = len(trainers) * max(len(it) + len(plan.column_shares) for *_, it in plan.faults)
        self._systems: Once[System | Failure] = Once(kept if options.strike == "test" else 0)

    def time_a_fit(self, subject: Subject) -> float:
        if supervision().is_away:
            subject.takes_any_gaps()  # a small fit, since a worker's first one pays for imports
        started = time.perf_counter()
        self.reference(subject, {}, 0)
        return time.perf_counter() - started

    def foresee(self, timed: Mapping[Subject, float]) -> tuple[int, float]:
        """How many fits there are at most, and about how many seconds of work; from a few of them."""
        plan, fits, seconds, tables = self.plan, 0, 0.0, 0
        for subject in self.subjects:
            taken = timed.get(subject) or self.time_a_fit(subject)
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

    def reference_tasks(self, subject: Subject) -> list[Task[Array]]:
        digest = self._digest(subject)
        return [
            Task(
                partial(self.reference, subject, subject.settings, it),
                key_from(digest, about=it),
                None if subject.trainer.is_random else subject,
                peers=subject,
            )
            for it in range(self.plan.repeats)
        ]

    def trial_tasks(self) -> Iterator[tuple[Task[_Scored], Trials, int]]:
        """Each with the trials and the repeat that it is for."""
        digests, tables = {each: self._digest(each) for each in self.subjects}, self._tables()
        of_fault = cache(lambda strike: digest_of(strike, tables[strike].ranked))
        for repeat, (strike, table) in product(range(self.plan.repeats), tables.items()):
            for recipe, (subject, by_name) in product(table.recipes, table.uses):
                if (trials := by_name.get(recipe.name)) is None or trials.reason is not None:
                    continue
                key = digests[subject] and key_from(
                    digests[subject], recipe.digest, of_fault(strike), about=repeat
                )
                work = partial(self.trial, subject, subject.settings, strike, table.ranked, recipe, repeat)
                same = (
                    (strike.columns, repeat * subject.trainer.is_random, subject)
                    if _discards(strike.corruption, recipe)
                    else (strike, repeat)
                )
                peers = subject, strike.corruption.name, strike.severity, strike.columns, recipe.name
                yield Task(work, key, group=(self, same), peers=peers), trials, repeat

    def trial(
        self,
        subject: Subject,
        settings: Settings,
        strike: Strike,
        ranked: list[Hashable],
        recipe: Recipe,
        repeat: int,
    ) -> _Scored:
        if _discards(strike.corruption, recipe):
            variants, struck = Variants(self.problem, keeps_test_rows=True), self.raw
        else:
            variants, struck = self._latest.get(
                (strike, repeat),
                lambda: (Variants(self.problem, keeps_test_rows=True), self._struck(strike, repeat, ranked)),
            )
        variant = self._treated(variants, struck, strike, recipe)
        scores = self._score(subject, settings, subject.usable(variants, variant), repeat)
        share = len(variant.train.frame) / len(self.raw.train.frame)
        return (
            _Scored(share, np.zeros(0), scores.reason)
            if isinstance(scores, Failure)
            else _Scored(share, scores, None)
        )

    def _digest(self, subject: Subject) -> str | None:
        return key_from(subject.digest, about=(subject.settings, self.raw.test.rows))

    def _sizes(self, corruption: Corruption) -> int:
        columns = len(self._columns) or self.problem.frame.shape[1]
        return (
            1
            if corruption.scope is Scope.TARGET
            else len({rows_at(it, columns) for it in self.plan.column_shares})
        )

    def _trials(
        self, subject: Subject, condition: Condition, strike: Strike, recipes: list[Recipe]
    ) -> Iterator[Trials]:
        for recipe in recipes:
            reason = self._why_not(subject, strike.corruption, strike.columns, recipe)
            # A usual treatment is left out where it has no meaning, and a named one says so.
            if self.plan.options.treatments or not reason:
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
        if self.plan.options.strike == "test" and len(steps) == 1 and isinstance(steps[0], DeleteRows):
            return "test rows need an answer, and cannot be discarded"
        return None

    def reference(self, subject: Subject, settings: Settings, repeat: int) -> Array:
        variant = subject.usable(Variants(self.problem, keeps_test_rows=True), self.raw)
        scores = self._score(subject, settings, variant, repeat)
        if isinstance(scores, Failure):
            raise DqtestError(
                f"{subject.name} fails on {self.name} as given ({scores.reason}).",
                "Check its settings, --drop and --types, or train it with --fit.",
            )
        return scores

    def _tables(self) -> dict[Strike, _Table]:
        plan, tables = self.plan, dict[Strike, _Table]()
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
        for share in self.plan.column_shares:
            top = set(fit[: rows_at(share, len(fit))])
            yield share, tuple(name for name in self.problem.frame.columns if name in top)

    def _struck(self, strike: Strike, repeat: int, ranked: list[Hashable]) -> Variant:
        sides = {side: it.struck(strike, repeat, ranked) for side, it in self.strikers.items()}
        return Variant(sides.get("train", self.raw.train), sides.get("test", self.raw.test))

    def _treated(self, variants: Variants, struck: Variant, strike: Strike, recipe: Recipe) -> Variant:
        if not _discards(strike.corruption, recipe):
            return variants.under(recipe, struck)
        # The struck columns go, whichever side they are on, so it is the same table in every draw.
        first, *rest = variants.steps_of(recipe)
        return variants.after([first.set_params(columns=strike.columns), *rest], self.raw)

    def _score(self, subject: Subject, settings: Settings, variant: Variant, repeat: int) -> Array | Failure:
        repeat *= subject.trainer.is_random
        key = subject.name, repr(settings), repeat, variant.train.digest

        def fit() -> System | Failure:
            return subject.trainer.attempt(variant.train, repeat, settings)

        return self._scores.get(
            (key, variant.test.digest), lambda: self.fold.score(self._systems.get(key, fit), variant.test)
        )

    def _time_to_treat(self) -> float:
        plan, started = self.plan, time.perf_counter()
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
