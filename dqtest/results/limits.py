"""Limits on metrics, such as NR at most 1.2. They hold whatever the budget or a snapshot accepts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dqtest.errors import DqtestError, unknown
from dqtest.metrics.choice import BUILT_IN, title_of
from dqtest.options import Options
from dqtest.results.outcomes import Verdict
from dqtest.results.records import Gate, Scenario
from dqtest.words import count

_OF_SCENARIOS = ("nr", "loss", "flip_rate", "coverage")


@dataclass(frozen=True)
class Limit:
    metric: str
    bound: float
    is_upper: bool

    def breach(self, value: float | None) -> str | None:
        if value is not None and (value <= self.bound if self.is_upper else value >= self.bound):
            return None
        shown = "undefined"
        if value is not None:
            # As few digits as put the value on its own side of the bound.
            rounded = (float(f"{value:.{digits}g}") for digits in range(3, 18))
            shown = f"{next(it for it in rounded if (it - self.bound) * (value - self.bound) > 0):,.15g}"
        side = "at most" if self.is_upper else "at least"
        return f"{title_of(self.metric)} is {shown}, and must be {side} {self.bound:,.15g}"


def choose_limits(options: Options, baseline: Mapping[str, float | None], makes_errors: bool) -> list[Limit]:
    limits = [
        Limit(name.lower() if name not in baseline else name, bound, is_upper)
        for pairs, is_upper in ((options.at_most, True), (options.at_least, False))
        for name, bound in dict(pairs).items()
    ]
    for name in (each.metric for each in limits):
        if name in BUILT_IN and name not in baseline:
            raise DqtestError(
                f"There is a limit on {name}, which this audit does not score.",
                f"Pass --metric {name}, or limit one of {', '.join([*baseline, *_OF_SCENARIOS])}.",
            )
        if name not in (*baseline, *_OF_SCENARIOS):
            raise unknown("metric", name, [*baseline, *_OF_SCENARIOS])
        if name == "nr" and not makes_errors:
            raise DqtestError(
                "There is a limit on NR, which is undefined: the baseline makes no error, or has no labels.",
                "Limit flip_rate or loss instead.",
            )
    return limits


def enforce(
    limits: Sequence[Limit], baseline: Mapping[str, float | None], scenarios: Sequence[Scenario]
) -> str | None:
    """Fails the scenarios that gate as routine faults and break a limit. Says what broke, if anything."""
    at_baseline = {each: each.breach(baseline[each.metric]) for each in limits if each.metric in baseline}
    said = [f"At the baseline, {breach}." for breach in at_baseline.values() if breach]
    # A limit that the clean data breaks would be blamed on every fault.
    limits = [each for each in limits if not at_baseline.get(each)]
    broken = 0
    answered = (each for each in scenarios if each.metrics and not each.rejected_by)
    for scenario in (each for each in answered if limits and each.gate is Gate.ROUTINE):
        values = vars(scenario) | scenario.metrics
        if breaches := [breach for each in limits if (breach := each.breach(values[each.metric]))]:
            scenario.breach, scenario.verdict, broken = "; ".join(breaches), Verdict.FAIL, broken + 1
    if broken:
        said.append(f"Past a limit: {count(broken, 'gated scenario')}.")
    return " ".join(said) or None
