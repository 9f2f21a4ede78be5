"""What a study says: each cell's scores, the treatment to use, the winners, PD and S."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from dqtest.arrays import ROUNDING, Array, finite, ratio
from dqtest.metrics.choice import BUILT_IN
from dqtest.metrics.scorer import Scorer, Skill
from dqtest.results.study_records import Advice, Bias, Sensitivity, StudyCell, Treatment, Winners
from dqtest.results.trials import Condition, Trials, interval_of, pooled, uncertainty_of
from dqtest.results.verdict import FALSE_ALARMS

Item = TypeVar("Item")
PERCENTILES = (5, 95)


@dataclass(frozen=True)
class Reference:
    """The refits on the untouched data: [repeat, measure, all test rows and then each block left out]."""

    scores: Array
    measures: list[str]  # the main metric first, and the error last
    scorer: Scorer

    @cached_property
    def skill(self) -> Array:
        """On all test rows, and then with each block left out."""
        return Skill(self.scores[:, 0].mean(axis=0), self.scorer.constant, self.scorer.direction).size

    @cached_property
    def has_skill(self) -> bool:
        error = self.skill[1:].std() * np.sqrt(len(self.skill) - 2)
        return bool(self.skill[0] - 2 * error > ROUNDING)

    @property
    def weight(self) -> float:
        """In a mean over models. Half of a skill near nothing is a large share and a small loss."""
        most = abs(self.scorer.perfect - self.scorer.constant)
        return abs(float(self.skill[0])) / (most if np.isfinite(most) else 1)


@dataclass(frozen=True)
class Scored:
    cell: StudyCell
    condition: Condition
    draws: dict[str, Array]  # each measure, nr and loss; none if a repeat failed
    weight: float
    drop: float | None  # in the main score, where treatments can be ranked by it


def score_cell(trials: Trials, reference: Reference) -> Scored:
    found, draws = [trials.by_repeat[each] for each in sorted(trials.by_repeat)], {}
    failures, reason = [each for each in found if isinstance(each, str)], trials.reason
    if failures:
        reason = failures[0] + f" (in {len(failures)} of {len(found)} repeats)" * (len(failures) < len(found))
    elif found:
        scores, base = np.array(found), reference.scores
        draws = dict(zip(reference.measures, np.moveaxis(scores, 1, 0), strict=True))
        draws["nr"] = ratio(scores[:, -1], base[:, -1])
        drops = reference.scorer.direction * (base[:, 0] - scores[:, 0])
        draws["loss"] = ratio(drops, np.abs(reference.skill) * reference.has_skill) + 0.0
        reason = (
            None if reference.has_skill else "the model cannot be told from a constant, so it has no loss"
        )
    names = [*reference.measures[:-1], "nr"]
    shown = {name: draws[name] for name in names if name in draws and np.isfinite(draws[name][:, 0]).all()}
    cell = StudyCell(
        **trials.condition._asdict(),
        treatment=trials.treatment,
        columns=trials.columns,
        reason=reason,
        metrics={name: float(shown[name][:, 0].mean()) if name in shown else None for name in names},
        intervals={name: interval_of(each) for name, each in shown.items()},
        percentiles={name: np.percentile(each[:, 0], PERCENTILES).tolist() for name, each in shown.items()},
        loss=finite(draws["loss"][:, 0].mean()) if draws else None,
        interval=interval_of(draws["loss"]) if draws else None,
        trained_on=float(np.mean(list(trials.trained_on.values()))) if trials.trained_on else None,
    )
    # A rise in an error means something even where a constant would do better.
    is_ranked = draws and (reference.has_skill or reference.scorer.direction < 0)
    drop = finite(drops[:, 0].mean()) if is_ranked else None
    return Scored(cell, trials.condition, draws, reference.weight, drop)


def advise(scored: Sequence[Scored]) -> Iterator[Advice]:
    """For each corruption: over everything, then for each model and each dataset if there are several."""
    for corruption, cells in _grouped(scored, lambda it: it.cell.corruption).items():
        yield _advice(cells, corruption, None, None)
        for part in ("model", "dataset"):
            groups = _grouped(cells, attrgetter(f"cell.{part}"))
            for name, some in groups.items() if len(groups) > 1 else ():
                yield _advice(some, corruption, *((name, None) if part == "model" else (None, name)))


def winners(scored: Sequence[Scored]) -> Iterator[Winners]:
    for by in ("column_share", "rate", "model", "dataset"):
        for (corruption, value), cells in _grouped(
            scored, attrgetter("cell.corruption", f"cell.{by}")
        ).items():
            if value is not None:
                yield Winners(
                    corruption=corruption, by=by, value=value, wins=dict(_wins(cells).most_common())
                )


def biases(scored: Sequence[Scored]) -> Iterator[Bias]:
    """PD: how far the error under a biased mechanism is from that under mcar, as a share of the latter."""
    errors = {(it.condition, it.cell.treatment): it.draws["error"][:, 0] for it in scored if it.draws}
    pairs = defaultdict(list)
    for (condition, treatment), biased in errors.items():
        random = errors.get((condition._replace(mechanism="mcar"), treatment))
        if condition.mechanism != "mcar" and random is not None and random.mean() > 0:
            # Few repeats make two equal errors differ too, by the mean of a half-normal.
            chance = (
                np.sqrt(2 / np.pi * (biased - random).var(ddof=1) / len(random))
                if len(random) > 1
                else np.nan
            )
            key = condition.dataset, condition.corruption, condition.mechanism, treatment
            pairs[key].append(np.array([abs(biased.mean() - random.mean()), chance]) / random.mean())
    for (dataset, corruption, mechanism, treatment), found in pairs.items():
        apart, chance = np.array(found).T
        mean, interval = float(apart.mean()), None
        if len(apart) > 1:
            reach = float(stdtrit(len(apart) - 1, 0.975) * apart.std(ddof=1) / np.sqrt(len(apart)))
            interval = [max(mean - reach, 0), mean + reach]
        yield Bias(
            dataset=dataset,
            corruption=corruption,
            mechanism=mechanism,
            treatment=treatment,
            pd=mean,
            interval=interval,
            percentiles=np.percentile(apart, PERCENTILES).tolist(),
            by_chance=finite(chance.mean()),
        )


def sensitivities(
    scored: Sequence[Scored], references: Mapping[tuple[str, str], Reference]
) -> Iterator[Sensitivity]:
    """S: the reference less the mean over the rates. For an error it is the rise."""
    for (condition, treatment), cells in _grouped(
        scored, lambda it: (it.condition._replace(rate=0), it.cell.treatment)
    ).items():
        reference, drops = references[condition.dataset, condition.model], {}
        for place, name in enumerate(reference.measures[:-1] if all(it.draws for it in cells) else []):
            direction = (
                reference.scorer.direction if not place else 1 if BUILT_IN[name].higher_is_better else -1
            )
            mean = np.mean([it.draws[name][:, 0] for it in cells])
            drops[name] = finite(direction * (reference.scores[:, place, 0].mean() - mean) + 0.0)
        where = {name: value for name, value in condition._asdict().items() if name != "rate"}
        if drops:
            yield Sensitivity(**where, treatment=treatment, s=drops)


def _grouped(items: Iterable[Scored], key: Callable[[Scored], Item]) -> dict[Item, list[Scored]]:
    groups: dict[Item, list[Scored]] = {}
    for each in items:
        groups.setdefault(key(each), []).append(each)
    return groups


def _wins(cells: Sequence[Scored]) -> Counter[str]:
    """Treatments with equal scores share a win."""
    wins: Any = Counter()
    ranked = (scored for scored in cells if scored.drop is not None)
    for rivals in _grouped(ranked, attrgetter("condition")).values():
        least = min(rival.drop or 0 for rival in rivals)
        best = [rival.cell.treatment for rival in rivals if (rival.drop or 0) <= least + ROUNDING]
        wins.update(dict.fromkeys(best, 1 / len(best)))
    return wins  # type: ignore[no-any-return]


def _advice(cells: Sequence[Scored], corruption: str, model: str | None, dataset: str | None) -> Advice:
    """The best is one of those that work in the most conditions. Each other is held to it where both do."""
    by_treatment = _grouped(cells, lambda it: it.cell.treatment)
    scored = {
        name: {it.condition: it for it in some if it.cell.loss is not None}
        for name, some in by_treatment.items()
    }
    conditions, wins = {each for some in scored.values() for each in some}, _wins(cells)
    losses = {name: _mean_loss(list(some.values())) for name, some in scored.items() if some}
    order = sorted(losses, key=lambda name: (-len(scored[name]), round(losses[name][:, 0].mean(), 12)))
    treatments = []
    for name in order:
        shared = [each for each in scored[name] if each in scored[order[0]]]
        own, best = ([scored[each][it] for it in shared] for each in (name, order[0]))
        gap = _mean_loss(own) - _mean_loss(best) if shared else None
        ratios = [nr for it in scored[name].values() if (nr := it.cell.metrics["nr"]) is not None]
        treatments.append(
            Treatment(
                name=name,
                loss=float(losses[name][:, 0].mean()),
                interval=interval_of(losses[name]),
                nr=float(np.mean(ratios)) if ratios else None,
                worst_loss=max(it.cell.loss or 0 for it in scored[name].values()),
                wins=wins[name],
                unscored=len(conditions) - len(scored[name]),
                behind=None if gap is None else float(gap[:, 0].mean()),
                p_value=None if gap is None else _chance(gap, len(order) - 1),
            )
        )
    ties = [it.name for it in treatments[1:] if it.p_value is None or it.p_value >= FALSE_ALARMS]
    return Advice(
        corruption=corruption,
        model=model,
        dataset=dataset,
        conditions=len(conditions),
        best=order[0] if order else None,
        ties=[name for name in ties if len(scored[name]) == len(scored[order[0]])],
        treatments=treatments,
    )


def _mean_loss(cells: Sequence[Scored]) -> Array:
    return pooled([each.draws["loss"] for each in cells], [each.weight for each in cells])


def _chance(gaps: Array, rivals: int) -> float | None:
    """Of so large a gap if there is none. Any of the rivals could have been the one that came first."""
    if (mean := gaps[:, 0].mean()) <= ROUNDING:
        return 1.0
    if (uncertainty := uncertainty_of(gaps)) is None:
        return None
    return min(rivals * float(stdtr(uncertainty.degrees, -mean / max(uncertainty.error, ROUNDING))), 1.0)
