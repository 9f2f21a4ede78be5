"""What a reader is told about cleaners in front of the fixed model."""

from __future__ import annotations

from collections import Counter

from dqtest.outputs.parts import Entry, Section, first_of
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Audit, Finding
from dqtest.words import count, loss_bound, loss_words, percent, score

MOST_SWAPS = 10


def next_step(finding: Finding) -> str | None:
    """A repair that works takes the place of the usual advice."""
    if (repair := finding.repair) is None:
        return finding.next_step
    if repair.cleaner is None:
        return f"No cleaner that was tried repairs it. {finding.next_step}"
    if repair.loss is None or repair.outcome not in (Outcome.SILENT, Outcome.TOLERATED):
        return f"The best cleaner, {repair.cleaner}, does not hold up on other rows. {finding.next_step}"
    before = "" if repair.loss_before is None else f", from {loss_bound(repair.loss_before)}"
    left = f"{loss_words(repair.loss, repair.interval)}{before}, at {percent(repair.rate)} of rows"
    if repair.outcome is Outcome.TOLERATED:
        return f"Clean with {repair.cleaner}. On other rows it leaves a loss of {left}."
    return f"On other rows the best cleaner, {repair.cleaner}, leaves a loss of {left}. {finding.next_step}"


def swaps(audit: Audit, most: int = MOST_SWAPS) -> Section:
    wins = Counter(each.repair.cleaner for each in audit.findings if each.repair)
    entries = []
    for each in sorted(audit.cleaners, key=lambda each: -wins[each.name])[:most]:
        name = each.name if each.name == each.steps else f"{each.name} ({each.steps})"
        if (value := each.metrics.get(audit.metric)) is None or each.loss is None:
            entries.append(Entry([name, "-", "-", "-", f"it fails ({each.reason})" if each.reason else "-"]))
            continue
        cells = [
            score(audit.metric, value),
            loss_words(each.loss, each.interval if each.loss else None),
            percent(each.coverage or 0),
        ]
        entries.append(Entry([name, *cells, count(wins[each.name], "finding")]))
    remark = f"{first_of(most, len(audit.cleaners))}on the data as given"
    headers = ["Cleaner", audit.metric_title, "Loss", "Rows", "Best repair of"]
    return Section("Cleaners in front of the model", remark, headers, entries)
