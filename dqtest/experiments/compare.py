"""Is this model less robust than the last one?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dqtest.errors import DqtestError
from dqtest.results.comparison import Comparer, why_incomparable
from dqtest.results.older import in_r2
from dqtest.results.outcomes import Outcome
from dqtest.results.records import Audit, Comparison
from dqtest.results.snapshot import finding_id, is_watched, of_everything
from dqtest.words import count


def run_compare(old: Audit, new: Audit, names: tuple[str, str], tolerance: float | None) -> Comparison:
    """Judges both by the new one's budgets and gates."""
    for audit, name in zip((old, new), names, strict=True):
        if audit.verb in ("mismatch", "study"):
            raise DqtestError(
                f"{name} is a {audit.verb}, which has no findings.", "Give the reports of two audits."
            )
    if tolerance is not None:
        new = replace(new, options=new.options | {"baseline_tolerance": tolerance})
    metrics = {old.metric, new.metric}
    old, new = in_r2(old, new), in_r2(new, old)
    before = of_everything(old)
    tried = {each.id for each in old.scenarios}
    # A fault in a column that the old model did not take could not hurt it.
    added = new.fingerprints.keys() - old.fingerprints.keys()
    shared = [each for each in new.scenarios if each.id in tried or not added.isdisjoint(each.columns)]
    why = why_incomparable(before, new.task, new.target, new.metric_title)
    if not why and not any(each.gate and each.id in tried and each.columns for each in shared):
        why = None if all(each.id in tried for each in new.scenarios) else "they share no gated scenario"
    if why:
        raise DqtestError(
            f"{names[0]} and {names[1]} are not comparable: {why}.",
            "Audit both models on the same data, with the same options.",
        )
    before.gate_rate = new.options["gate_rate"]
    comparison = Comparer(before, new, shared).comparison(*names, above_the_gate_rate=True)
    comparison.notes += _caveats(old, new, {each.id for each in shared})
    if len(metrics) > 1:
        comparison.notes.append(
            "Only one audit is in robust R², so they are compared in R², which a few rows dominate. Audit "
            "both with --metric robust_r2 to compare the other rows too."
        )
    return comparison


def _caveats(old: Audit, new: Audit, shared: set[str]) -> Iterator[str]:
    for audit, which in ((old, "old"), (new, "new")):
        alone = dict.fromkeys(
            finding_id(each)
            for each in audit.scenarios
            if each.id not in shared
            and each.outcome is not Outcome.NOT_APPLICABLE
            and is_watched(each, audit.options["gate_rate"])
            and new.fingerprints.keys() >= set(each.columns)
        )
        if alone:
            yield (
                f"Scenarios that only the {which} audit scored are not comparable, and are left out: in "
                f"{count(len(alone), 'finding')}, such as {next(iter(alone))}."
            )
