"""Numbers and scenarios in plain words."""

from __future__ import annotations

from dqtest.results.records import Scenario

_WHICH_ROWS = {
    "mcar": "at random",
    "mar": "depending on {driver}",
    "mnar": "depending on the value",
    "mnar_low": "low values first",
    "mnar_tails": "extreme values first",
    "mnar_centre": "middle values first",
    "segment": "within a group of {driver}",
    "burst": "in one stretch",
    "worst_case": "the worst case",
}


def percent(share: float) -> str:
    """A share, to about two digits.

    >>> [percent(share) for share in (0.1, 0.0525, 0.00012, -0.000001, 0.996, 12.5)]
    ['10%', '5.2%', '0.012%', '0%', '99.6%', '1,250%']
    """
    points = round(100 * share, 3) + 0.0
    if 99.5 <= points < 99.95:
        return f"{points:.1f}%"
    return f"{points:.2g}%" if abs(points) < 10 or abs(points) >= 1e7 else f"{points:,.0f}%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def share_of_rows(scenario: Scenario, rate: float | None = None) -> str:
    """Such as "10% of rows (at random)"."""
    rate = scenario.rate if rate is None else rate
    if rate == 1:
        return "every row"
    return f"{percent(rate)} of rows ({_WHICH_ROWS[scenario.mechanism].format(driver=scenario.driver)})"
