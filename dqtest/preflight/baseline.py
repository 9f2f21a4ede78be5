"""Brings a model and its data together, and scores the data as given."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array, Mask
from dqtest.corruptions.catalogue import CATALOGUE
from dqtest.errors import DqtestError, listing
from dqtest.inference import Inference
from dqtest.metrics.choice import Metric, choose_metric, default_metric
from dqtest.metrics.heavy_tails import RobustScale, dominant_tail
from dqtest.metrics.predictions import Predictions
from dqtest.metrics.scorer import Scorer
from dqtest.metrics.tallies import ClassificationTally, RegressionTally
from dqtest.options import Options
from dqtest.preflight import checks
from dqtest.preflight.cleaner import InFront
from dqtest.preflight.dataset import Dataset
from dqtest.preflight.entities import INDEX, choose_entities, choose_stretches
from dqtest.preflight.feeding import Feed, fails_on_clean_data, find_feed, settle_readings
from dqtest.preflight.left_out import AllRows, require_no_need_of_left_out_rows
from dqtest.preflight.lost_missing import refuse_lost_missing
from dqtest.preflight.meaning import find_task, own_classes
from dqtest.preflight.numeric_codes import listed_codes, probed_codes
from dqtest.preflight.overlap import in_training
from dqtest.preflight.roles import find_roles
from dqtest.preflight.rows import read_context, read_rows, require_rows
from dqtest.preflight.sampling import needs_stretches
from dqtest.preflight.spelling import require_harmless_spelling
from dqtest.preflight.target_scale import require_the_targets_scale
from dqtest.preflight.training import read_training
from dqtest.system.calling import Answer, Predict, ask
from dqtest.system.cleaners import Front
from dqtest.system.failures import FailureReader
from dqtest.system.families import adapt
from dqtest.system.families.model import Model, answering_method, coded_columns, with_one_output
from dqtest.system.loading import load_model
from dqtest.system.system import System
from dqtest.system.task import Task, scoring_method
from dqtest.table.cells.expected import Expected
from dqtest.table.cells.reader import Reader
from dqtest.table.names import find_column, name_key, respellings
from dqtest.table.table import MIN_ROWS, Table


@dataclass(frozen=True)
class Baseline:
    system: System
    table: Table
    scorer: Scorer
    target: str | None
    labels: pd.Series[Any] | None
    repeats: bool  # whether the system gives the same answers each time
    inferences: list[Inference]
    expected: Mapping[Hashable, Expected]
    all_columns: Callable[[], pd.DataFrame]  # the inputs, with the data's other columns in their places
    behind: Callable[[Front], System]  # the model behind another cleaner, in place of --cleaner
    front: Front
    training: Callable[[], Dataset | None]  # the rows of --train
    loaded: Any
    model: Model
    through: Callable[[Predict], Predict]  # a method of the model, behind its cleaner and its container
    contain: Callable[[pd.DataFrame], Any]

    @property
    def coded(self) -> list[Hashable]:
        return coded_columns(self.expected)


def score_baseline(given: Any, data: Any, options: Options, usual_metric: str | None = None) -> Baseline:
    """`usual_metric` is a snapshot's, whose choice between R² and robust R² holds without --metric."""
    loaded, inferences = load_model(given, options)
    bare, cleaner = with_one_output(adapt(loaded), options.output_column), InFront(options)
    model = cleaner.seen_through(bare)
    predict = answering_method(model, options.threshold)
    reader, target, feed, all_rows = _read(model, predict, cleaner.on_trial(model), data, options, inferences)
    repeats = checks.answers_repeat(feed.through(predict), feed.frame, feed.answer, model.stock)
    if repeats:
        feed = settle_readings(feed, predict, model.stock)
    inferences += feed.inferences
    own = [] if target is None else own_classes(model, feed.answer, options).tolist()
    labels = None if target is None else reader.labels(target, own)

    kept = _rows_to_keep(feed, labels, options, inferences)
    training, expected = cache(partial(read_training, feed, target, own, options)), feed.candidates.expected
    table = Table(feed.frame, read_context(reader, expected, options), options)
    entities = choose_entities(table, reader.frame, labels, coded_columns(expected), options, inferences)
    table = table.with_entities(entities or choose_stretches(table, labels, options, inferences))
    if cleaner.recipe is not None:
        front, kept = cleaner.fitted(feed, labels, kept, table.entities, training, inferences)
        feed = replace(feed, front=front)
    table = table if kept.all() else table.part(np.flatnonzero(kept))
    try:
        is_known = kept.all() and cleaner.recipe is None
        answer = feed.answer if is_known else ask(feed.through(predict), table.frame).checked()
    except Exception as error:
        raise fails_on_clean_data(error, feed.frame) from error
    require_rows(len(answer.rows), "rows that the system answers for")
    labels = None if labels is None else labels[kept].infer_objects()
    task, truth = find_task(model, answer, labels, options, inferences)
    classes = np.zeros(0) if task.classes is None else task.classes.labels
    wanted = options.metric or _default_metric(
        task, answer, None if labels is None else truth, usual_metric, inferences
    )
    metric = choose_metric(wanted, task.name, classes, task.positive, table.rows)

    score, failures = (
        _scoring_method(model, metric, task, feed, predict, options),
        FailureReader(table, options.expected_errors),
    )

    clean_rows = table.frame

    def behind(front: Front) -> System:
        fed = replace(feed, front=front)
        answering = fed.through(predict)
        scoring = answering if score is predict else score and fed.through(score)
        # Another cleaner may fail on the clean rows, which is a result and no reason to stop.
        control = clean_rows if front is feed.front else None
        return System(task, answering, scoring, bare.stock and front.row_wise, failures, control)

    system = behind(feed.front)
    try:
        clean = system.interpret(answer, table.frame)
    except Exception as error:
        raise fails_on_clean_data(error, feed.frame) from error
    tally = _tally(task, clean, None if labels is None else truth, metric)
    scorer = Scorer(tally, metric, table.blocks, table.group_codes()[1], table.rows_per_entity)
    name = None if target is None else str(target)
    if "missing" not in options.allow:
        # Behind a cleaner the trees never get a missing value, so the labels cannot tell.
        is_telling = labels is not None and cleaner.recipe is None
        refuse_lost_missing(loaded, system, table.frame, truth if is_telling else None)
    require_harmless_spelling(feed, kept, system, scorer, options)
    if repeats:
        require_no_need_of_left_out_rows(all_rows, kept, system, scorer, options)
    require_the_targets_scale(scorer, name, options)
    checks.require_skill(scorer, name, any(each.override == "--label-map" for each in inferences))
    if not repeats:
        inferences.append(checks.measure_noise(system, scorer, table.frame, options))
    if not clean.kept.all():
        says = f"The system drops {np.sum(~clean.kept):,} clean rows; coverage counts the others."
        inferences.append(Inference(says, "--min-coverage"))
    table = _with_codes(table, system, scorer, expected, repeats, options, inferences)
    return Baseline(
        system,
        table,
        scorer,
        name,
        labels,
        repeats,
        inferences,
        expected,
        partial(_all_columns, reader, table, kept),
        behind,
        feed.front,
        training,
        loaded,
        bare,
        feed.through,
        feed.container.convert,
    )


def _read(
    model: Model, predict: Predict, front: Front, data: Any, options: Options, inferences: list[Inference]
) -> tuple[Reader, Hashable | None, Feed, AllRows]:
    """As `_feed`, on a sample of the kind that the model needs."""
    said: list[Inference] = []
    reader, sampled_by = read_rows(model, model.stock, data, options, said)
    named, target, feed, all_rows = _feed(model, predict, front, reader, options, said)
    is_whole = set(sampled_by) <= {*named.frame, *named.frame.index.names, INDEX}
    if (
        sampled_by
        and is_whole
        and not model.stock
        and needs_stretches(feed, predict, named.frame, sampled_by)
    ):
        said = []
        reader, _ = read_rows(model, False, data, options, said, whole_entities=False)
        named, target, feed, all_rows = _feed(model, predict, front, reader, options, said)
    inferences += said
    return named, target, feed, all_rows


def _feed(
    model: Model,
    predict: Predict,
    front: Front,
    reader: Reader,
    options: Options,
    inferences: list[Inference],
) -> tuple[Reader, Hashable | None, Feed, AllRows]:
    """The rows that may have a label, under the names that the model uses; the target; and the inputs."""
    dropped = [find_column(reader.frame.columns, name) for name in options.drop]
    renames = respellings((name for name in reader.frame.columns if name not in dropped), model.names or [])
    while True:
        named = whole = reader.on(reader.frame.rename(columns=renames))
        try:
            roles = find_roles(model, front(predict), named, options)
            empty = np.zeros(len(named.frame), bool) if roles.target is None else named.is_empty(roles.target)
            if empty.any():
                named = named.on(named.frame[~empty])
                require_rows(len(named.frame), f"rows with a label in {roles.target}")
            feed = find_feed(model, predict, front, named, roles, options)
            break
        except DqtestError as error:
            # The user's own code says which names it wants only by failing without them.
            asked = respellings(
                (each for each in reader.frame.columns if each not in renames), _quoted(error)
            )
            if model.names is not None or not asked:
                raise
            renames |= asked
    if shown := [str(old) for old, new in renames.items() if str(old) != new]:
        inferences.append(Inference(f"The model spells {listing(shown, limit=3)} in another way.", "--names"))
    inferences += roles.inferences
    if empty.any():
        inferences.append(Inference(f"Rows with no label are left out: {empty.sum():,}.", "--no-labels"))

    def all_inputs() -> pd.DataFrame:
        return (find_feed(model, predict, front, whole, roles, options) if empty.any() else feed).frame

    return named, roles.target, feed, AllRows(all_inputs, ~empty)


def _quoted(error: DqtestError) -> list[Hashable]:
    found = re.findall(r"'([^'\n]+)'|\"([^\"'\n]+)\"|(?m:^- (.+)$)", str(error.__cause__ or ""))
    return [name for name in map("".join, found) if name_key(name)]


def _rows_to_keep(
    feed: Feed, labels: pd.Series[Any] | None, options: Options, inferences: list[Inference]
) -> Mask:
    kept = np.ones(len(feed.frame), dtype=bool) if labels is None else labels.notna().to_numpy()
    if not kept.all():
        says = f"Rows whose label is a word for a gap are left out: {np.sum(~kept):,}."
        inferences.append(Inference(says, "--na-values"))
        require_rows(int(kept.sum()), "rows with a label")
    if options.train is None or options.held_out:
        return kept
    shared = in_training(feed, options) & kept
    inferences.append(
        Inference(f"Rows that are also in --train are left out: {shared.sum():,}.", "--held-out")
    )
    if np.sum(kept & ~shared) < MIN_ROWS:
        raise DqtestError(
            f"{shared.sum():,} of the {kept.sum():,} rows are in --train, which leaves too few to audit.",
            "Give rows that the model was not trained on. If these match only by chance, pass --held-out.",
        )
    return kept & ~shared


def _default_metric(
    task: Task, answer: Answer, truth: Array | None, recorded: str | None, inferences: list[Inference]
) -> str:
    if task.classes is not None:
        return "mcc"
    predicted = task.decode(answer.values)
    truth = predicted if truth is None else truth[answer.rows]
    # A model that tells nothing but the far rows from the others has no skill on those others to lose.
    if dominant_tail(truth) and not RobustScale.of(truth).fitted(truth, predicted).slope:
        return "r2"
    return default_metric(task.name, truth, inferences, recorded)


def _with_codes(
    table: Table,
    system: System,
    scorer: Scorer,
    expected: Mapping[Hashable, Expected],
    repeats: bool,
    options: Options,
    inferences: list[Inference],
) -> Table:
    """Marks the columns whose numbers are categories. The model is tried on them only if a fault cares."""
    codes = listed_codes(table, expected)
    named = (CATALOGUE.get(str(name).partition("=")[0]) for name in options.corruptions or CATALOGUE)
    if repeats and any(corruption and corruption.fits_codes for corruption in named):
        codes |= probed_codes(table, system, scorer, skip=codes)
    if codes:
        says = f"The model takes the numbers in {listing(codes, limit=3)} as categories."
        inferences.append(Inference(says, "--exclude"))
    return table.with_codes(codes)


def _all_columns(reader: Reader, table: Table, kept: Mask) -> pd.DataFrame:
    columns = {}
    for name in reader.frame.columns:
        with suppress(DqtestError):  # a column that the model does not take need not be readable
            is_input = name in table.frame
            columns[name] = (
                table.frame[name] if is_input else reader.readings(name, Expected())[0].values[kept]
            )
    return pd.concat(
        [each.set_axis(table.frame.index) for each in columns.values()], axis=1, keys=list(columns)
    )


def _scoring_method(
    model: Model, metric: Metric, task: Task, feed: Feed, predict: Predict, options: Options
) -> Predict | None:
    method = scoring_method(model, metric, task, predict)
    if method is not None and method is not predict and method is model.probabilities:
        try:
            sample = ask(feed.through(method), feed.frame[:1000]).checked()
        except Exception as error:
            raise fails_on_clean_data(error, feed.frame) from error
        checks.check_probabilities(sample.values, options)
    return method


def _tally(
    task: Task, clean: Predictions, truth: Array | None, metric: Metric
) -> ClassificationTally | RegressionTally:
    scorable = clean.kept if truth is None else np.ones(len(truth), dtype=bool)
    truth = clean.values if truth is None else truth
    if task.classes is not None:
        return ClassificationTally(truth, clean, scorable, len(task.classes), task.positive)
    scale, known = None, truth[clean.kept]
    if metric.name == "robust_r2":
        scale = RobustScale.of(known).fitted(known, clean.values[clean.kept])
    return RegressionTally(truth, clean, scorable, scale=scale)
