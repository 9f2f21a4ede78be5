"""What happens when the serving side is cleaned differently from the training side?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import generator
from dqtest.cleaning.duplicates import DropDuplicates, first_copies
from dqtest.cleaning.gaps import Fill
from dqtest.cleaning.profile import profiles_of
from dqtest.engine.workers import Progress, choose_jobs, without_warnings
from dqtest.errors import DqtestError, listing
from dqtest.experiments.recording import recorded_options, versions
from dqtest.inference import Announce, Inference
from dqtest.options import Options
from dqtest.preflight.baseline import Baseline
from dqtest.preflight.dataset import Dataset, read_dataset
from dqtest.results.matrix import analyse
from dqtest.results.records import Audit, Mismatch, Outcome, Verdict
from dqtest.retraining.grid import GridRun
from dqtest.retraining.problem import Problem, Trainer
from dqtest.retraining.splits import Split, given_splits, make_splits
from dqtest.system.cleaners import Recipe, distinct, load_recipes
from dqtest.system.code import is_reference, load_object
from dqtest.system.learners import Learner, learner_of, load_learner
from dqtest.system.loading import load, name_of
from dqtest.table.column import Column
from dqtest.table.fingerprints import fingerprint
from dqtest.words import count

SPLITS, SPLITS_IN_AN_AUDIT = 10, 5
TRAINING_ROWS_IN_AN_AUDIT = 10_000
MAX_MODELS = 20
MAX_SCORES = 50_000_000
_TRIAL_ROWS = 300


def run_mismatch(model: Any, data: Any, options: Options, announce: Announce, progress: Progress) -> Audit:
    if len(options.also) >= MAX_MODELS:
        raise DqtestError(f"There are more models than the limit of {MAX_MODELS}.", "Give fewer.")
    inferences: list[Inference] = []
    with without_warnings():
        loaded = (
            replace(options, metric=load_object(options.metric)) if is_reference(options.metric) else options
        )
        recipes = load_recipes(options.cleaners, options)
        learners = [
            load_learner(model, options.fit, options, inferences),
            *(
                load_learner(each, None, replace(options, model_key=None), inferences)
                for each in options.also
            ),
        ]
        names = distinct([each.name for each in learners])
        learners = [replace(each, name=name) for each, name in zip(learners, names, strict=True)]
        dataset = read_dataset(
            learners[0].known, data, options, inferences, partial(_trains, learners[0], loaded)
        )
        problem = Problem(dataset, learners, loaded)
        recipes = recipes or _usual_recipes(problem, learners, small=False)
        steps = [step for each in recipes for step in each.sketch.steps]
        splits = make_splits(
            problem, options.splits or SPLITS, any(isinstance(it, DropDuplicates) for it in steps)
        )
        found = _matrix(
            problem, learners, recipes, splits, lambda more: announce(inferences + more), progress
        )
    return _record(found, problem, name_of(data), inferences + problem.inferences, options)


class Retraining:
    """The small matrix of an audit: copies of the model are fitted on --train, and tested on the data."""

    def __init__(self, name: str, baseline: Baseline, options: Options) -> None:
        training = baseline.training()
        if training is None or training.labels is None or baseline.labels is None:
            raise DqtestError("--retrain needs labels in both --train and the data.", "Check --target.")
        rows = np.flatnonzero(training.labels.notna())
        rows = np.sort(generator(options.seed, "retrain").permutation(rows)[:TRAINING_ROWS_IN_AN_AUDIT])
        frame, group = _stacked(training.frame.take(rows), baseline.table.frame), baseline.table.group
        labels = pd.concat([training.labels.take(rows), baseline.labels], ignore_index=True).infer_objects()
        context = frame[[]].copy()
        if group is not None:  # only the test rows' groups count
            context[group.name] = group.values.take(np.r_[np.zeros(len(rows), int), : len(group)]).to_numpy()
        options = replace(options, time=None, driver=None, task=baseline.system.task.name)
        self._learners = [learner_of(baseline.loaded, name, load(options.fit, options, []))]
        self._problem = Problem(Dataset(frame, labels, context, training.coded), self._learners, options)
        named = [*[options.cleaner] * (options.cleaner is not None), *options.cleaners]
        self._recipes = load_recipes(named, options)
        if len(self._recipes) < 2:
            self._recipes = _usual_recipes(self._problem, self._learners, small=True, named=named)
        self._splits = given_splits(len(rows), len(frame), options.splits or SPLITS_IN_AN_AUDIT, options.seed)

    def run(self, progress: Progress) -> Mismatch:
        return _matrix(self._problem, self._learners, self._recipes, self._splits, lambda _: None, progress)


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The training rows' categories hold the data's."""
    levels = {name: dtype for name, dtype in first.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)}
    return pd.concat([first, second.astype(levels)], ignore_index=True)


def _matrix(
    problem: Problem,
    learners: Sequence[Learner],
    recipes: Sequence[Recipe],
    splits: list[Split],
    announce: Callable[[list[Inference]], None],
    progress: Progress,
) -> Mismatch:
    options, fits = problem.options, len(learners) * len(recipes) * len(splits)
    if len(recipes) < 2:
        raise DqtestError("A mismatch needs two cleanings.", "Name more, as in --cleaners delete,median,knn.")
    if fits * len(recipes) * (1 + len(problem.group_names)) > MAX_SCORES:
        raise DqtestError(
            f"Models, cells, splits and groups come to over the limit of {MAX_SCORES:,} scores.",
            "Give fewer.",
        )
    jobs = choose_jobs(options.jobs, all(each.stock for each in learners), problem.frame.size)
    trainers = [Trainer(each, problem, alone=jobs == 1) for each in learners]
    plan = f"{count(len(learners), 'model')} x {len(recipes)} cleanings x {count(len(splits), 'split')}"
    announce([*problem.inferences, Inference(f"It takes up to {fits:,} fits: {plan}.", "--splits")])
    grid = GridRun(problem, trainers, recipes, splits).run(jobs, partial(progress, doing="Training"))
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


def _usual_recipes(
    problem: Problem, learners: Sequence[Learner], small: bool, named: Sequence[Any] = ()
) -> list[Recipe]:
    """Those that have something to do in this data."""
    frame, options = problem.frame, problem.options
    gappy = [it for it in profiles_of(frame, problem.coded).values() if it.had_gaps]
    if gappy:
        labels = pd.Series(problem.labels, name=problem.target)
        dataset = Dataset(frame, labels, problem.context, problem.coded)
        useful = {
            "native": any(_trains(each, options, dataset, filled=False) for each in learners),
            "delete": True,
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


def _trains(learner: Learner, options: Options, dataset: Dataset, filled: bool = True) -> bool:
    """Whether a few rows can be trained on, those with gaps first."""
    gaps = dataset.frame.isna().any(axis=1).to_numpy()
    order = generator("trial").permutation(len(gaps))
    rows = np.union1d(order[gaps[order]][: _TRIAL_ROWS // 3], order[:_TRIAL_ROWS])
    problem = Problem(dataset, [learner], options)
    frame = problem.frame.take(rows)
    with suppress(Exception, SystemExit):
        frame = Fill("mode").fit_transform(frame) if filled else frame
        Trainer(learner, problem, alone=True).train(frame, problem.truth[rows])
        return True
    return False


def _record(
    found: Mismatch, problem: Problem, data: str, inferences: list[Inference], options: Options
) -> Audit:
    table, classes = problem.table, problem.classes
    first = next(it for it in found.cells if it.train == it.test and it.outcome is Outcome.TOLERATED)
    columns = [*table.columns, Column(problem.target, pd.Series(problem.labels), table.blocks)]
    sizes = zip(problem.group_names, np.bincount(problem.groups), strict=False)
    return Audit(
        versions=versions(),
        verdict=found.verdict or Verdict.PASS,
        reason=found.reason,
        rows_needed=None,
        model=listing(each.model for each in found.standings),
        data=data,
        task=problem.task,
        rows=table.rows,
        rows_answered=table.rows,
        fingerprints={each.label: fingerprint(each) for each in columns},
        target=problem.target,
        positive_label=str(classes.labels[problem.positive])
        if classes and problem.positive is not None
        else None,
        metric=problem.metric.name,
        metric_title=problem.metric.title,
        higher_is_better=problem.scorer.direction > 0,
        nr_error=problem.scorer.tally.error_name,
        baseline=first.metrics,
        baseline_error=None,
        groups={name: {"rows": int(rows), "baseline": None} for name, rows in sizes},
        preflight=inferences,
        notes=[],
        not_run={} if options.group else {"whose rows are touched": "--group COL"},
        options=recorded_options(options),
        mismatch=found,
        findings=[],
        scenarios=[],
    )
