"""Where a tree model sends a column's gaps and unseen levels; docs/routing.md describes each field."""

from __future__ import annotations

from dataclasses import dataclass

from dqtest.results.outcomes import Word


class Missing(Word):
    LEARNED = "learned"
    MAJORITY = "majority"
    ZERO = "zero"
    MINIMUM = "minimum"
    FIXED_SIDE = "fixed_side"
    IMPUTED = "imputed"
    ERROR = "error"
    UNKNOWN = "unknown"


class Unseen(Word):
    MISSING = "missing"
    MAJORITY = "majority"
    NO_LEVEL = "no_level"
    ERROR = "error"


@dataclass(kw_only=True)
class Route:
    column: str
    missing: Missing
    unseen: Unseen | None
    like: str | None = None
    percentile: float | None = None
    exactly: bool = False
    trees_say: Missing | None = None
    reason: str | None = None
    summary: str = ""


@dataclass(kw_only=True)
class Remedy:
    """Copies of the model, trained without and with gaps in the finding's column."""

    trained_at: float
    loss_before: float | None = None
    loss: float | None = None
    interval: list[float] | None = None
    clean_loss: float | None = None
    clean_interval: list[float] | None = None
    reason: str | None = None


NOT_SHOWN = "The trees do not show where gaps go"
_RULES = {
    Missing.LEARNED: "The trees learned where gaps go, from those in training",
    Missing.MAJORITY: "The trees learned no direction for gaps, and send them to the larger side",
    Missing.ZERO: "The trees read a gap as 0",
    Missing.MINIMUM: "The trees read a gap as under every value",
    Missing.FIXED_SIDE: "The trees learned no direction for gaps, and always send them to one side",
    Missing.IMPUTED: "A step before the trees fills the gaps",
    Missing.ERROR: "The system refuses gaps",
    Missing.UNKNOWN: NOT_SHOWN,
}


def in_words(route: Route, says: str | None = None) -> str:
    said = says or _RULES[route.missing]
    if route.trees_say:
        said += f", though by the trees alone the rule would be {route.trees_say}"
    return f"{said}: a missing {route.column} is scored {like}." if (like := likeness(route)) else f"{said}."


def likeness(route: Route) -> str | None:
    if route.like is None:
        return None
    said = f"{'like' if route.exactly else 'most like'} {route.like}"
    return said if route.percentile is None else f"{said}, {_place(route.percentile)}"


def _place(percentile: float) -> str:
    """
    >>> _place(2.2), _place(13), _place(0.1)
    ('the 2nd percentile', 'the 13th percentile', 'the bottom of its range')
    """
    if percentile in (0, 100):
        return f"{'above' if percentile else 'below'} its range"
    if (whole := round(percentile)) in (0, 100):
        return f"the {'top' if whole else 'bottom'} of its range"
    ending = "th" if 10 < whole < 14 else {1: "st", 2: "nd", 3: "rd"}.get(whole % 10, "th")
    return f"the {whole}{ending} percentile"
