"""What a reader is told about the train x test matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean

from dqtest.errors import listing
from dqtest.outputs.parts import Entry, Line, Section, Story, first_of
from dqtest.results.cells import worst_first
from dqtest.results.matrix_records import Cell, Mismatch, Standing
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Audit
from dqtest.results.verdict import FALSE_ALARMS
from dqtest.words import (
    count,
    is_worse_than_a_constant,
    loss_bound,
    loss_words,
    percent,
    score,
    with_interval,
)

MOST_COLUMNS = 8
MOST_MODELS = 3
MOST_RANKED = 5


def of_mismatch(audit: Audit, found: Mismatch) -> Story:
    splits = count(found.splits, "chronological split" if found.chronological else "split")
    trained = f"{audit.model} on {audit.data}: {audit.rows:,} rows, labels in {audit.target}"
    sides = "each side's own rows" if audit.options["statistics"] == "own" else "the training rows"
    cleaned = (
        f"{len(found.cleanings)} ways, fitted on {sides}{', the target too' * audit.options['clean_target']}"
    )
    setting = [("Trained", trained), ("Cleaned", f"{cleaned}; {splits}, {count(found.fits, 'fit')}")]
    rest = list(conclusions(audit, found))
    rest += [("Not run", f"{section} ({flag})") for section, flag in audit.not_run.items()]
    shown = [each for each in sections(audit, found, most_worst=3) if each.entries]
    return Story(str(audit.verdict), audit.reason, setting, shown, rest, gated=found.verdict is not None)


def sections(audit: Audit, found: Mismatch, most_worst: int) -> Iterator[Section]:
    yield worst(audit, found, most_worst)
    for standing in found.standings[:MOST_MODELS]:
        cells = [each for each in found.cells if each.model == standing.model]
        yield (_matrix if len(found.cleanings) <= MOST_COLUMNS else ranking)(audit, found, cells)


def worst(audit: Audit, found: Mismatch, most_worst: int) -> Section:
    alike: dict[object, list[Cell]] = {}
    # The matrix shows which rows a cleaning drops.
    cells = [it for it in found.cells if it.verdict or it.outcome is not Outcome.ROWS_LOST]
    for each in worst_first(cells):
        by_size = each.outcome in (Outcome.SILENT, Outcome.TOLERATED)
        key = round(each.loss or 0, 9) if by_size else each.reason
        alike.setdefault((each.outcome, each.verdict, key), []).append(each)
    harmful = [each for each in alike.values() if each[0].outcome.is_harmful]
    shown = harmful[:most_worst] + [each for each in alike.values() if not each[0].outcome.is_harmful]
    room = min(max(len(harmful) + 1, 2), most_worst)
    entries = [
        _entry(audit, found, each)
        for each in shown[:room]
        if (each[0].loss or 0) > 0 or each[0].outcome.is_harmful
    ]
    remark = f"by the loss of {audit.metric_title} against matching cleanings, on the same rows"
    return Section("The worst mismatches", remark, ["Loss", "Mismatch"], entries)


def conclusions(audit: Audit, found: Mismatch) -> Iterator[Line]:
    reasons: dict[tuple[str, str], dict[str, None]] = {}
    for each in found.cells:
        if each.train == each.test and each.outcome is Outcome.NOT_APPLICABLE:
            reasons.setdefault((each.model, str(each.reason)), {})[each.train] = None
    for (model, reason), names in list(reasons.items())[:MOST_RANKED]:
        yield "Left out", f"{model} under {listing(names, 3)}: {reason}"
    if not any(each.changed or each.dropped or each.trained_on < 1 for each in found.cleanings):
        yield "Note", "No cleaning changes any test row, so the test cleanings cannot differ."
    standings = found.standings[:MOST_MODELS]
    sayings: dict[str, Callable[[Mismatch, Standing], str | None]] = {
        "Variation": partial(_variation, audit),
        "Matching": _matching,
        "Safest": _safest,
    }
    for label, say in sayings.items():
        lines = [(each.model, line) for each in standings if (line := say(found, each))]
        for place, (model, line) in enumerate(lines):
            yield "" if place else label, f"{model}: {line}" if len(found.standings) > 1 else line
    if len(found.standings) > 1:
        yield "Ranking", _flips(found)
    yield from _distance(found)
    yield from _touched(found)


def _entry(audit: Audit, found: Mismatch, alike: Sequence[Cell]) -> Entry:
    cell, steps = alike[0], {each.name: each.steps for each in found.cleanings}
    train, test = (it if it == steps[it] else f"{it} ({steps[it]})" for it in (cell.train, cell.test))
    said = f"Trained under {train} and served under {test}, {cell.model}"
    if cell.outcome is Outcome.CRASH:
        said += f" crashes: {str(cell.reason).removesuffix('.')}."
    elif cell.outcome is Outcome.ROWS_LOST:
        said += f" answers for only {percent(cell.returned or 0)} of the rows."
    elif cell.loss is None:
        said += f" has no {audit.metric_title}."
    else:
        verb = "is" if is_worse_than_a_constant(cell.loss) else "loses"
        said += f" {verb} {loss_words(cell.loss, cell.interval)}."
        if len(groups := {name: each for name, each in cell.groups.items() if each is not None}) > 1:
            hardest = max(groups, key=groups.__getitem__)
            said += f" The group hit hardest is {hardest.strip()}, at {percent(groups[hardest])}."
    if len(alike) > 1:
        said += f" Likewise in {count(len(alike) - 1, 'more cell')}."
    is_a_loss = cell.loss is not None and cell.outcome is not Outcome.ROWS_LOST
    return Entry([loss_bound(cell.loss or 0) if is_a_loss else "-", said])


def _matrix(audit: Audit, found: Mismatch, cells: Sequence[Cell]) -> Section:
    size, fewer = len(found.cleanings), found.common_rows < 1

    def shown(cell: Cell) -> str:
        value = cell.metrics[audit.metric]
        if value is None:
            return "crash" if cell.outcome is Outcome.CRASH else "-"
        alike = fewer and cell.like_for_like is not None and size <= MOST_COLUMNS - 2
        return score(audit.metric, value) + (
            f" ({score(audit.metric, cell.like_for_like or 0)})" if alike else ""
        )

    entries = [
        Entry([cells[at].train, *map(shown, cells[at : at + size])]) for at in range(0, len(cells), size)
    ]
    remark = "a row for each training cleaning, a column for each test cleaning"
    if fewer:
        entries.append(Entry(["rows kept", *(percent(1 - each.dropped) for each in found.cleanings)]))
        if size <= MOST_COLUMNS - 2:
            remark = f"train x test; in brackets, on the {percent(found.common_rows)} of rows that all keep"
    headers = ["", *(each.name for each in found.cleanings)]
    return Section(f"{audit.metric_title} of {cells[0].model}", remark, headers, entries)


def ranking(audit: Audit, found: Mismatch, cells: Sequence[Cell]) -> Section:
    size, ranked = len(found.cleanings), []
    for place, cleaning in enumerate(found.cleanings):
        row = cells[place * size : (place + 1) * size]
        if scores := [it for each in row if (it := each.metrics[audit.metric]) is not None]:
            numbers = [fmean(scores), (min if audit.higher_is_better else max)(scores)]
            shown = [cleaning.name, *(score(audit.metric, it) for it in numbers), str(size - len(scores))]
            order = -len(scores), numbers[0] * (-1 if audit.higher_is_better else 1)
            ranked.append((order, Entry([*shown, cleaning.steps])))
    entries = [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])[:MOST_RANKED]]
    remark = f"{first_of(MOST_RANKED, len(ranked))}by {audit.metric_title} over all test cleanings"
    return Section(
        f"Training cleanings for {cells[0].model}",
        remark,
        ["Train", "Mean", "Worst", "Failed", "Steps"],
        entries,
    )


def _variation(audit: Audit, found: Mismatch, standing: Standing) -> str | None:
    if not (own := standing.variation):
        return None
    values = [
        it
        for each in found.cells
        if each.model == standing.model and (it := each.metrics[audit.metric]) is not None
    ]
    low, high = (score(audit.metric, pick(values)) for pick in (min, max))
    said = f"Scores run from {low} to {high}. Of that, {own['test']:.0%} is due to the test cleaning, "
    said += f"and {own['train']:.0%} to the training cleaning."
    if found.common_rows < 1 and (alike := standing.like_for_like):
        said += f" On the rows that all keep: {alike['test']:.0%} and {alike['train']:.0%}."
    return said


def _matching(found: Mismatch, standing: Standing) -> str | None:
    contests = [each for each in found.contests if each.model == standing.model]
    beaten = [each for each in contests if each.best != each.test]
    if not beaten:
        return "The matching training cleaning is best for every test cleaning." if contests else None
    sure = [each for each in beaten if each.p_value is not None and each.p_value < FALSE_ALARMS]
    said = f"Another training cleaning scores higher for {len(beaten)} of {len(contests)} test cleanings"
    if not sure:
        return f"{said}, but none beyond chance." if found.splits > 1 else f"{said}, in a single split."
    top = max(sure, key=lambda each: each.gain or 0)
    gain = with_interval(top.gain or 0, top.interval)
    return f"{said}, {len(sure)} beyond chance: for {top.test}, training under {top.best} gains {gain}."


def _safest(found: Mismatch, standing: Standing) -> str | None:
    if standing.safest is None or standing.variation is None:
        return None
    crashes = [
        it.test
        for it in found.cells
        if (it.model, it.train, it.outcome) == (standing.model, standing.safest, Outcome.CRASH)
    ]
    but = f" It still crashes under {listing(crashes, 3)}." if crashes else ""
    does = f"falls at most {percent(standing.regret)} short of the best" if standing.regret else "is the best"
    return f"Training under {standing.safest} {does}, whatever the test cleaning.{but}"


def _distance(found: Mismatch) -> Iterator[Line]:
    """Two samples always differ, so what counts is the rise over matching cleanings."""
    known = [each for each in found.cells if each.distance is not None]
    near = {each.train: each.distance or 0 for each in known if each.train == each.test}
    rises = [((each.distance or 0) - near[each.train], each) for each in known if each.train in near]
    rise, far = max(rises, key=lambda pair: pair[0], default=(0, None))
    if far is not None and rise > 0.001:
        yield (
            "Distance",
            (
                f"Jensen-Shannon, from training under {far.train} to testing under {far.test}: "
                f"{far.distance:.3f}, against {near[far.train]:.3f} by sampling alone. "
                f"It rises most in {far.farthest}."
            ),
        )


def _flips(found: Mismatch) -> str:
    real = [each for each in found.flips if each.tests]
    if real:
        top = min(real, key=lambda each: (each.p_value or 0, -(each.gain or 0)))
        chance = "beyond" if top.p_value is not None and top.p_value < FALSE_ALARMS else "which may be"
        return (
            f"It flips under {count(len({each.train for each in real}), 'training cleaning')}. "
            f"Trained under {top.train}, {top.leader} leads, but served under {top.tests[0]}, "
            f"{top.challenger} is {percent(top.gain or 0)} better, {chance} chance."
        )
    said = "No test cleaning changes which model leads."
    for each in found.flips[:1]:
        theirs, ours = each.looks_better or ("", "")
        said += f" Yet {each.challenger} under {theirs} looks better than {each.leader} under {ours}."
    return said


def _touched(found: Mismatch) -> Iterator[Line]:
    spreads = []
    for cleaning in found.cleanings:
        shares = {
            name.strip(): (each["changed"] or 0) + (each["dropped"] or 0)
            for name, each in cleaning.groups.items()
            if each["changed"] is not None
        }
        if len(shares) > 1 and any(shares.values()):
            most, least = (pick(shares, key=shares.__getitem__) for pick in (max, min))
            verb = (
                "changes" if not cleaning.dropped else "drops" if not cleaning.changed else "changes or drops"
            )
            said = f"{percent(shares[most])} of the rows of {most}, and {percent(shares[least])} of {least}"
            spreads.append((shares[most] - shares[least], f"{verb} {said}.", cleaning.name))
    by_sentence: dict[str, list[str]] = {}
    for _, said, name in sorted(spreads, key=lambda each: -each[0]):
        by_sentence.setdefault(said, []).append(name)
    for place, (said, names) in enumerate(list(by_sentence.items())[:MOST_MODELS]):
        yield "" if place else "Groups", f"{'Each of ' * (len(names) > 1)}{listing(names, 3)} {said}"
