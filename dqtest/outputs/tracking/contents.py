"""The metrics and parameters of a report's run."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from typing import Any

from dqtest.corruptions.any_column import scattered_gaps
from dqtest.options import options_of
from dqtest.outputs import curves
from dqtest.outputs.key_numbers import key_numbers
from dqtest.results.records import Audit
from dqtest.words import one_line

Point = tuple[str, float, int]  # a metric's key, value and step

_LONGEST_NAME = 100
_LONGEST_PARAM = 500
_FINE_STEPS = 1_000_000


def metrics_of(audit: Audit) -> Iterator[Point]:
    yield from ((as_key(name), value, 0) for name, value in key_numbers(audit).items())
    series = dict(_series(audit))
    # A step is a whole number. Other units get other keys, so that no chart lays them over percentages.
    in_percent = all(round(100 * rate, 9).is_integer() for curve in series.values() for rate in curve)
    steps, unit = (100, "") if in_percent else (_FINE_STEPS, "_ppm")
    for (group, name), curve in series.items():
        yield from (
            (f"{group}{unit}/{as_key(name)}", loss, round(steps * rate))
            for rate, loss in sorted(curve.items())
        )


def params_of(audit: Audit) -> dict[str, str]:
    own = options_of(audit.verb)
    params = {name: value for name, value in audit.options.items() if name in own}
    params |= {
        it: getattr(audit, it) for it in ("model", "data", "task", "target", "metric", "positive_label")
    }
    return {
        name: one_line(_as_text(it))[:_LONGEST_PARAM] for name, it in params.items() if it not in (None, [])
    }


def as_key(name: str) -> str:
    """What every store takes, and different for different names.

    >>> as_key("missing in größe"), as_key("missing in a/b"), as_key("missing in a%b")
    ('missing in größe', 'missing in a_b aa5075c9', 'missing in a_b 50bf9d43')
    """
    safe = re.sub(r"[^\w .-]+|\.{2,}", "_", name)[:_LONGEST_NAME].strip(" .")
    return name if safe == name else f"{safe} {zlib.crc32(name.encode(errors='replace')):08x}"


def _series(audit: Audit) -> Iterator[tuple[tuple[str, str], curves.Curve]]:
    by_finding = curves.by_finding(audit)
    # Gaps are listed even where they do no harm, so that a sturdier model has a line in the same chart.
    gaps = [each for each in audit.findings if each.corruption == "missing"][: curves.MOST_FINDINGS]
    for each in (each for each in [*curves.worst_findings(audit), *gaps] if each.key in by_finding):
        # Which columns matter most differs between models, and how many does not.
        where = (
            f"{len(each.columns)} columns"
            if each.corruption == scattered_gaps.name
            else " and ".join(each.columns)
        )
        yield ("loss", " in ".join(filter(None, [each.corruption, where]))), by_finding[each.key]
    for corruption, curve in curves.by_corruption(audit).items():
        if len(curve) > 1:
            yield ("loss_in_any_column", corruption), curve
    for (corruption, treatment), curve in curves.by_treatment(audit.study).items() if audit.study else ():
        yield ("loss_in_training", f"{corruption} with {treatment}"), curve


def _as_text(value: Any, between: str = ",") -> str:
    return between.join(_as_text(each, "=") for each in value) if isinstance(value, list) else str(value)
