"""What a reader is told about where the trees send gaps."""

from __future__ import annotations

from dqtest.errors import listing
from dqtest.outputs.parts import Entry, Section, first_of
from dqtest.results.records import LEAST_GAIN, Audit, Finding
from dqtest.results.routes import NOT_SHOWN, Route, Unseen, likeness
from dqtest.words import loss_bound, loss_words, percent

TITLE = "Where gaps and unseen levels go"
MOST_ROUTES = 6
UNSEEN = {
    None: "",
    Unseen.MISSING: "as a gap",
    Unseen.MAJORITY: "majority",
    Unseen.NO_LEVEL: "as no level",
    Unseen.ERROR: "error",
}


def section(audit: Audit) -> Section:
    """Columns whose gaps do harm come first, each on a line. The rest share one for each rule."""
    harmed = [it.columns[0] for it in audit.findings if it.corruption == "missing" and it.outcome.is_harmful]
    rank = {name: place for place, name in enumerate(harmed)}
    lines: dict[object, list[Route]] = {}
    for route in sorted(audit.routing, key=lambda each: rank.get(each.column, len(rank))):
        alone = route.like and rank.get(route.column, MOST_ROUTES) < MOST_ROUTES // 2
        lines.setdefault(
            route.column if alone else (route.missing, route.unseen, route.trees_say), []
        ).append(route)
    entries = []
    for first, *alike in list(lines.values())[:MOST_ROUTES]:
        rule = f"{first.missing}" + f" (the trees say {first.trees_say})" * bool(first.trees_say)
        like = None if alike else likeness(first)
        names = listing([each.column for each in (first, *alike)], 2)
        entries.append(Entry([rule, UNSEEN[first.unseen], names + f": scored {like}" * bool(like)]))
    remark = first_of(MOST_ROUTES, len(lines)) + source(audit)
    return Section(TITLE, remark, ["Gaps", "Unseen", "Columns"], entries)


def source(audit: Audit) -> str:
    is_open = any(each.summary.startswith(NOT_SHOWN) and not each.trees_say for each in audit.routing)
    hint = "; --train FILE settles the unknown" * (is_open and not audit.options["train"])
    return f"from the trees, and checked by prediction{hint}"


def remedy(finding: Finding) -> str | None:
    if (tried := finding.remedy) is None:
        return None
    trained = f"Trained with {percent(tried.trained_at)} of gaps there"
    if tried.loss is None or tried.clean_loss is None:
        return f"{trained}, it fails ({tried.reason})."
    before = "a crash" if tried.loss_before is None else loss_bound(tried.loss_before)
    clean = loss_words(tried.clean_loss, tried.clean_interval)
    after = loss_words(tried.loss, tried.interval)
    if tried.loss_before is not None and tried.loss > (1 - LEAST_GAIN) * tried.loss_before:
        return f"{trained}, it does no better: the loss goes from {before} to {after}."
    return f"{trained}, the loss goes from {before} to {after}, and is {clean} on clean rows."
