"""What do gaps in the training data cost, and which treatment is best?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dqtest.arrays import finite
from dqtest.errors import DqtestError, listing
from dqtest.execution.board import Task
from dqtest.execution.runner import Runner, Watcher
from dqtest.experiments.recording import record_training
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.results import study
from dqtest.results.advice import recommendation
from dqtest.results.records import Audit
from dqtest.results.study_records import Studied, Study
from dqtest.results.trials import interval_of
from dqtest.retraining.course import Course, run_courses
from dqtest.retraining.plan import Plan
from dqtest.retraining.problem import Problem
from dqtest.retraining.reading import read_problem
from dqtest.retraining.splits import Split, make_splits
from dqtest.retraining.subject import Subject
from dqtest.retraining.trainer import Trainer
from dqtest.system.cleaners import distinct
from dqtest.system.code import with_code_loaded
from dqtest.system.learners import Learner, load_learners
from dqtest.system.loading import name_of
from dqtest.words import duration

MAX_FITS = 1_000_000
MAX_DATASETS = 100


def run_study(model: Any, data: Any, options: Options, watcher: Watcher) -> Audit:
    if len(given := [data, *options.also_data]) > MAX_DATASETS:
        raise DqtestError(f"There are more datasets than the limit of {MAX_DATASETS}.", "Give fewer.")
    inferences: list[Inference] = []
    loaded = with_code_loaded(options)
    plan, learners = Plan.of(loaded), load_learners(model, options, inferences)
    problems = [read_problem(learners, each, loaded, inferences) for each in given]
    if len({each.task for each in problems}) > 1:
        raise DqtestError("Some datasets look like classification, and some like regression.", "Pass --task.")
    names = distinct(list(map(name_of, given)))
    parts = [(name, it, make_splits(it, 1)[0]) for name, it in zip(names, problems, strict=True)]
    studying = Studying(parts, learners, plan)

    def announce(outlook: Inference) -> None:
        inferences[:] = dict.fromkeys([*inferences, *(it for each in problems for it in each.inferences)])
        watcher.announce([*inferences, outlook])

    found = studying.run(watcher, announce)
    if not any(each.best for each in found.advice):
        reasons = dict.fromkeys(each.reason for each in found.cells)
        raise DqtestError(
            f"No treatment has a loss to compare: {listing(reasons, 2)}.",
            "Check --target, --corruptions and --mechanisms, and that the model can learn from the data.",
        )
    audit = record_training(
        problems[0], learners, listing(names, 2), inferences, options, found.studied[0].metrics
    )
    effective = {"mechanisms": list(plan.mechanisms), "rates": list(plan.rates), "repeats": plan.repeats}
    return replace(
        audit,
        reason=recommendation(found, audit),
        study=found,
        options=audit.options | effective,
    )


class Studying:
    def __init__(
        self, parts: Sequence[tuple[str, Problem, Split]], learners: Sequence[Learner], plan: Plan
    ) -> None:
        self._plan = plan
        cells = sum(len(recipes) for *_, recipes in plan.faults) * len(plan.mechanisms) * len(plan.rates)
        if cells * len(plan.column_shares) * plan.repeats * len(learners) * len(parts) > MAX_FITS:
            raise DqtestError(
                f"The grid has more fits than the limit of {MAX_FITS:,}.", "Split it into several."
            )
        self._load = max((problem.load(learners) for _, problem, _ in parts), key=lambda each: each.cells)
        alone = self._load.is_alone(plan.options)
        self._courses = [
            Course(name, problem, [Trainer(it, problem, alone) for it in learners], split, plan)
            for name, problem, split in parts
        ]

    def require_references(self) -> None:
        for course in self._courses:
            for subject in course.subjects:
                course.reference(subject, {}, 0)

    def run(self, watcher: Watcher, announce: Callable[[Inference], None] | None = None) -> Study:
        """`announce` is told how long it will take, once that and all inferences are known."""
        courses, faults = self._courses, self._plan.faults
        subjects = [each for course in courses for each in course.subjects]
        shared = [*courses, *subjects, *(each for fault, _, recipes in faults for each in (fault, *recipes))]
        with Runner(self._plan.options, self._load, watcher, shared) as runner:
            timed = self._try_on_workers(runner, announce is not None) if runner.starts_on_workers else {}
            for course in courses:
                if filled := [each.name for each in course.subjects if each.needs_filling]:
                    says = (
                        f"The data has gaps, so the reference of {listing(filled)} gets the naive treatment."
                    )
                    course.problem.inferences.append(Inference(says, "--na-values"))
            if announce:
                announce(self._outlook(runner.width, timed))
            run_courses(courses, runner)
        return self._concluded()

    def _try_on_workers(self, runner: Runner, with_times: bool) -> dict[Subject, float]:
        """A model that dies of gaps must show that there, not here. Returns the seconds of a fit of each."""
        pairs = [(course, each) for course in self._courses for each in course.subjects]
        timings = [Task(partial(course.time_a_fit, each)) for course, each in pairs if with_times]
        trials: list[Task[float]] = [Task(each.takes_any_gaps) for _, each in pairs]
        found = runner.run([*trials, *timings], float, "Starting workers")
        for (_, subject), takes_them in zip(pairs, found, strict=False):
            subject.adopt_what_it_takes(bool(takes_them))
        return {subject: seconds for (_, subject), seconds in zip(pairs, found[len(pairs) :], strict=False)}

    def _outlook(self, width: int, timed: Mapping[Subject, float]) -> Inference:
        """It is shown and not stored, since it depends on the machine."""
        fits, seconds = np.sum([each.foresee(timed) for each in self._courses], axis=0)
        return Inference(
            f"It takes up to {int(fits):,} fits, and about {duration(seconds / width)}.", "--repeats"
        )

    def _concluded(self) -> Study:
        references = {
            (course.name, name): study.Reference(
                np.array(scores), course.fold.measures, course.problem.scorer
            )
            for course in self._courses
            for name, scores in course.references.items()
        }
        scored = [
            study.score_cell(it, references[it.condition[:2]])
            for course in self._courses
            for it in course.trials
        ]
        return Study(
            strike=self._plan.options.strike,
            repeats=self._plan.repeats,
            studied=list(self._studied(references)),
            advice=list(study.advise(scored)),
            winners=list(study.winners(scored)),
            biases=list(study.biases(scored)),
            sensitivities=list(study.sensitivities(scored, references)),
            cells=[each.cell for each in scored],
        )

    def _studied(self, references: dict[tuple[str, str], study.Reference]) -> Iterator[Studied]:
        for course in self._courses:
            unordered = {name for striker in course.strikers.values() for name in striker.unordered}
            for subject in course.subjects:
                reference = references[course.name, subject.name]
                draws = dict(zip(reference.measures[:-1], np.moveaxis(reference.scores, 1, 0), strict=False))
                yield Studied(
                    dataset=course.name,
                    model=subject.name,
                    training_rows=len(course.raw.train.frame),
                    test_rows=len(course.raw.test.frame),
                    settings={name: str(value) for name, value in sorted(subject.settings.items())},
                    metrics={name: finite(each[:, 0].mean()) for name, each in draws.items()},
                    intervals={name: interval_of(each) for name, each in draws.items()},
                    has_skill=reference.has_skill,
                    ranking=course.ranking,
                    importance=dict(zip(map(str, subject.ranked), map(finite, subject.errors), strict=True)),
                    importance_ratio=finite(subject.importance_ratio),
                    unordered=[str(name) for name in subject.ranked if name in unordered],
                )
