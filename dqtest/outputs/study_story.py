"""What a reader is told about a study."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from statistics import StatisticsError, correlation, fmean

from dqtest.errors import listing
from dqtest.metrics.choice import title_of
from dqtest.outputs.parts import Entry, Line, Section, Story
from dqtest.results.advice import in_words
from dqtest.results.records import Audit
from dqtest.results.study_records import Advice, Study, StudyCell
from dqtest.words import count, loss_bound, loss_words, percent, score

MOST_LINES = 8
MOST_CORRUPTIONS = 3
MOST_ADVICE = 12
_SIDES = {"train": "the training rows", "test": "the test rows", "both": "the training and the test rows"}
_LEAST_FOR_A_TREND = 10


def of_study(audit: Audit, found: Study) -> Story:
    first, options = found.studied[0], audit.options
    rows = (
        f"{first.training_rows:,} rows to train on and {first.test_rows:,} to test, labels in {audit.target}"
    )
    shares = sorted({each.column_share for each in found.cells if each.column_share})
    columns = f"{listing(map(percent, shares))} of the columns, at " * bool(shares)
    struck = f"{_SIDES[found.strike]}: {columns}{listing(map(percent, options['rates']))} of rows"
    one = len({each.dataset for each in found.studied}) == 1
    setting = [
        ("Studied", f"{audit.model} on {audit.data}" + f": {rows}" * one),
        ("Struck", f"{struck}, by {listing(options['mechanisms'])}; {count(found.repeats, 'repeat')}"),
        *_references(audit, found),
    ]
    shown = list(sections(audit, found))
    shown += [_by_condition(audit, found, each) for each in overall_advice(found)[:1]]
    return Story(
        str(audit.verdict), audit.reason, setting, shown, list(conclusions(audit, found)), gated=False
    )


def sections(audit: Audit, found: Study, most: int = MOST_CORRUPTIONS) -> Iterator[Section]:
    sensitivities = found.with_skill(found.sensitivities)
    for advice in overall_advice(found)[:most]:
        entries = []
        for each in advice.treatments:
            drops = [
                it.s[audit.metric]
                for it in sensitivities
                if (it.corruption, it.treatment) == (advice.corruption, each.name)
            ]
            apart = [
                it.pd
                for it in found.biases
                if (it.corruption, it.treatment) == (advice.corruption, each.name)
            ]
            standing = (
                "best" if each.name == advice.best else "a tie" if each.name in advice.ties else "worse"
            )
            cells = [
                each.name,
                loss_words(each.loss, each.interval),
                loss_bound(each.worst_loss),
                "-" if each.nr is None else f"{each.nr:.3f}",
                f"{fmean(it or 0 for it in drops):.2g}" if drops else "-",
                percent(fmean(apart)) if apart else "-",
                f"{each.wins:.3g}" if each.wins < 100 else f"{each.wins:,.0f}",
                f"in {advice.conditions - each.unscored:,} of them"
                if each.unscored
                else standing * (found.repeats > 1),
            ]
            entries.append(Entry(cells))
        headers = ["Treatment", loss_title(audit), "At worst", "NR", "S", "PD", "Wins", ""]
        remark = f"the mean over {count(advice.conditions, 'condition')}, against a refit on untouched rows"
        yield Section(
            f"Treatments for {advice.corruption} in {_SIDES[found.strike]}", remark, headers, entries
        )


def loss_title(audit: Audit) -> str:
    return f"Loss of {audit.skill_title}"


def overall_advice(found: Study) -> list[Advice]:
    return [it for it in found.advice if it.best and it.model is None and it.dataset is None]


def _references(audit: Audit, found: Study) -> Iterator[Line]:
    if len({each.dataset for each in found.studied}) > 1:
        return
    for place, each in enumerate(found.studied[:MOST_LINES]):
        shown = dict.fromkeys([audit.metric, *list(each.metrics)[:2]])
        titles = {name: audit.metric_title if name == audit.metric else title_of(name) for name in shown}
        scores = ", ".join(
            f"{title} {score(it, value)}"
            for it, title in titles.items()
            if (value := each.metrics[it]) is not None
        )
        said = f"{scores}. " if each.has_skill else f"{scores}, as a constant might, so it is left out. "
        said += f"It needs {listing(list(each.importance)[:3])} most"
        said += "." if each.importance_ratio is None else f"; Importance Ratio {each.importance_ratio:.2f}."
        yield "" if place else "Reference", f"{each.model}: {said}" if len(found.studied) > 1 else said


def _by_condition(audit: Audit, found: Study, advice: Advice) -> Section:
    names = [each.name for each in advice.treatments][:MOST_LINES]
    rows: dict[tuple[float, float], dict[str, list[StudyCell]]] = {}
    for each in (each for each in found.cells if each.corruption == advice.corruption):
        rows.setdefault((each.column_share or 0, each.rate), {}).setdefault(each.treatment, []).append(each)

    def mean_loss(cells: list[StudyCell]) -> str:
        losses = [each.loss for each in cells if each.loss is not None]
        return f"{fmean(losses):z.1%}{'*' * (len(losses) < len(cells))}" if losses else "-"

    entries = [
        Entry(
            [
                percent(share) if share else "-",
                percent(rate),
                *(mean_loss(by_name.get(it, [])) for it in names),
            ]
        )
        for (share, rate), by_name in sorted(rows.items())[: 3 * MOST_LINES]
    ]
    partial = "; * some are unscored" * any("*" in cell for entry in entries for cell in entry.cells)
    remark = f"under {advice.corruption}, by the share of columns and of rows{partial}"
    return Section(loss_title(audit), remark, ["Columns", "Rate", *names], entries)


def conclusions(audit: Audit, found: Study) -> Iterator[Line]:
    if not (overall := overall_advice(found)):
        return
    for place, advice in enumerate(overall[1:MOST_ADVICE]):
        yield "" if place else "Also", in_words(advice, found, audit)
    if len(overall) > MOST_ADVICE:
        yield "", f"The report has {len(overall) - MOST_ADVICE} more."
    parts = [
        it
        for it in found.advice
        if it.best and (it.model or it.dataset) and it.corruption == overall[0].corruption
    ]
    for label in ("model", "dataset"):
        by_best: dict[str, list[str]] = {}
        for each in (each for each in parts if getattr(each, label)):
            by_best.setdefault(str(each.best), []).append(getattr(each, label))
        if label == "dataset" and sum(map(len, by_best.values())) > MOST_CORRUPTIONS + 1:
            yield "By data", ", ".join(f"{best} for {len(names)}" for best, names in by_best.items())
        elif by_best:
            yield (
                f"By {label.removesuffix('set')}",
                "; ".join(f"{best} for {listing(names, 3)}" for best, names in by_best.items()),
            )
    if chances := [each.by_chance for each in found.biases if each.by_chance is not None]:
        apart, chance = percent(fmean(each.pd for each in found.biases)), percent(fmean(chances))
        said = f"PD is {apart} on average."
        yield "Bias", f"{said} With {found.repeats} repeats, chance alone gives about {chance}."
    yield from _trend(found, overall[0])
    reasons: dict[tuple[str, str], int] = {}
    for cell in (each for each in found.cells if each.reason and each.metrics[audit.metric] is None):
        key = cell.treatment, str(cell.reason).partition(" (in ")[0]
        reasons[key] = reasons.get(key, 0) + 1
    for place, ((treatment, reason), times) in enumerate(list(reasons.items())[:MOST_CORRUPTIONS]):
        yield "" if place else "Unscored", f"{treatment} in {count(times, 'condition')}: {reason}"
    if unordered := dict.fromkeys(name for each in found.studied for name in each.unordered):
        yield "Note", f"With no centre and no tails, {listing(unordered, 3)} got mnar."
    yield (
        "Key",
        (
            f"NR is {title_of(audit.nr_error)} over the reference's. S is how much worse "
            f"{audit.metric_title} gets. PD is the gap in error between biased and random faults."
        ),
    )


def _trend(found: Study, advice: Advice) -> Iterator[Line]:
    ratios = {(it.dataset, it.model): it.importance_ratio for it in found.studied if it.importance_ratio}
    if len({dataset for dataset, _ in ratios}) < _LEAST_FOR_A_TREND:
        return
    said = []
    for name in (each.name for each in advice.treatments):
        cells = [it for it in found.cells if (it.corruption, it.treatment) == (advice.corruption, name)]
        pairs = [
            (ratios[it.dataset, it.model], nr)
            for it in cells
            if (nr := it.metrics["nr"]) and (it.dataset, it.model) in ratios
        ]
        with suppress(StatisticsError):
            said.append(f"{name} {correlation([x for x, _ in pairs], [y for _, y in pairs]):.2f}")
    yield "Trend", f"The correlation of NR with the Importance Ratio: {', '.join(said)}"
