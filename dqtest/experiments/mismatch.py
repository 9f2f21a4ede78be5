"""What happens when the serving side is cleaned differently from the training side?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dqtest.cleaning.duplicates import first_copies
from dqtest.cleaning.profile import profiles_of
from dqtest.errors import DqtestError, listing
from dqtest.execution.board import Task
from dqtest.execution.runner import Runner, Watcher
from dqtest.experiments.recording import record_training
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.results.matrix import analyse
from dqtest.results.matrix_records import Mismatch
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit
from dqtest.retraining.grid import GridRun
from dqtest.retraining.problem import Problem
from dqtest.retraining.reading import read_problem
from dqtest.retraining.splits import Split, make_splits
from dqtest.retraining.trainer import Trainer
from dqtest.retraining.trial import takes
from dqtest.retraining.variants import Side
from dqtest.system.cleaners import Recipe, load_recipes
from dqtest.system.code import with_code_loaded
from dqtest.system.learners import Learner, load_learners
from dqtest.system.loading import name_of
from dqtest.words import count

SPLITS = 10
MAX_SCORES = 50_000_000


def run_mismatch(model: Any, data: Any, options: Options, watcher: Watcher) -> Audit:
    inferences: list[Inference] = []
    recipes, learners = load_recipes(options.cleaners, options), load_learners(model, options, inferences)
    problem = read_problem(learners, data, with_code_loaded(options), inferences)
    recipes = recipes or usual_recipes(problem, learners, watcher, small=False)
    splits = make_splits(problem, options.splits or SPLITS)
    found = measure_matrix(problem, learners, recipes, splits, watcher, inferences)
    first = next(it for it in found.cells if it.train == it.test and it.outcome is Outcome.TOLERATED)
    return replace(
        record_training(
            problem, learners, name_of(data), inferences + problem.inferences, options, first.metrics
        ),
        verdict=found.verdict or Verdict.PASS,
        reason=found.reason,
        not_run={} if options.group else {"whose rows are touched": "--group COL"},
        mismatch=found,
    )


def measure_matrix(
    problem: Problem,
    learners: Sequence[Learner],
    recipes: Sequence[Recipe],
    splits: list[Split],
    watcher: Watcher,
    said: Sequence[Inference] = (),
) -> Mismatch:
    options, fits = problem.options, len(learners) * len(recipes) * len(splits)
    if len(recipes) < 2:
        raise DqtestError("A mismatch needs two cleanings.", "Name more, as in --cleaners delete,median,knn.")
    if fits * len(recipes) * (1 + len(problem.group_names)) > MAX_SCORES:
        raise DqtestError(
            f"Models, cells, splits and groups come to over the limit of {MAX_SCORES:,} scores.",
            "Give fewer.",
        )
    load = problem.load(learners)
    trainers = [Trainer(each, problem, alone=load.is_alone(options)) for each in learners]
    plan = f"{count(len(learners), 'model')} x {len(recipes)} cleanings x {count(len(splits), 'split')}"
    if not options.retrain:
        watcher.announce(
            [*said, *problem.inferences, Inference(f"It takes up to {fits:,} fits: {plan}.", "--splits")]
        )
    work = GridRun(problem, trainers, recipes, splits)
    with Runner(options, load, watcher, [work]) as runner:
        grid = work.run(runner)
    for place, learner in enumerate(learners):
        if not grid.fitted[place].any():
            raise DqtestError(
                f"{learner.name} cannot be trained under any cleaning ({grid.untrained[place, 0, 0]}).",
                "Check its settings, --cleaners, --drop and --types, or train it with --fit.",
            )
    gates = "budget" in options.stated and not options.retrain
    found = analyse(grid, [each.steps for each in recipes], problem.scorer, options, gates)
    if not options.retrain:
        _require_a_comparison(found)
    return found


def _require_a_comparison(found: Mismatch) -> None:
    matched = [each for each in found.cells if each.train == each.test]
    if not any(each.outcome is Outcome.TOLERATED for each in matched):
        reasons = listing(dict.fromkeys(each.reason for each in matched), 2)
        raise DqtestError(
            f"Even matching cleanings have no score to lose: {reasons}.",
            "Check --target and --task, and that the model can learn it from these columns.",
        )


def _any_takes_the_gaps(problem: Problem, learners: Sequence[Learner], watcher: Watcher) -> bool:
    side = Side.of(problem, np.arange(len(problem.frame)))
    trials = [partial(takes, Trainer(it, problem, alone=True), side, side.gappy) for it in learners]
    load = problem.load(learners)
    if not load.is_stock:
        with Runner(problem.options, load, watcher, trials) as runner:
            if runner.starts_on_workers:  # a model that dies of gaps must show that there, not here
                return any(runner.run(list(map(Task, trials)), bool, "Trying the gaps"))
    return any(trial() for trial in trials)


def usual_recipes(
    problem: Problem, learners: Sequence[Learner], watcher: Watcher, small: bool, named: Sequence[Any] = ()
) -> list[Recipe]:
    """Those that have something to do in this data."""
    frame, options = problem.frame, problem.options
    gappy = [it for it in profiles_of(frame, problem.coded).values() if it.had_gaps]
    if gappy:
        useful = {
            "native": _any_takes_the_gaps(problem, learners, watcher),
            "delete": small
            or "budget" not in options.stated,  # it would fail a gate by the rows that it drops
            "mean": not small and any(each.is_ordered for each in gappy),
            "median": True,
            "dummy": any(each.takes_dummy for each in gappy),
            "mice": not small,
            "median+iqr_clip": not small,
        }
        names, first = [name for name in useful if useful[name]], "median+"
    else:
        names, first = ["native", "sd_median", "iqr_clip", *["iqr_median"] * (not small)], ""
        problem.inferences.append(Inference("The data has no gaps.", "--na-values"))
    if not small and (
        options.key or 0 < np.mean(first_copies(frame, (), problem.truth) != frame.index) < 0.5
    ):
        names.append(f"{first}dedup{'_key' * bool(options.key)}")
    problem.inferences.append(Inference(f"The cleanings are {listing(names)}.", "--cleaners"))
    return load_recipes([*named, *names], options)
