"""Sets an audit beside a snapshot or an earlier audit: which findings are new, worse, better or gone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from dqtest.corruptions.mechanisms import WORST_CASE
from dqtest.errors import listing
from dqtest.results.older import baseline_at_stake, converted, was_never_tried
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Comparison, FindingChange, Gate, Scenario, Status
from dqtest.results.regressions import Judge
from dqtest.results.snapshot import (
    Accepted,
    Snapshot,
    finding_id,
    harm_of,
    is_harmful,
    is_watched,
    of_accepted,
)
from dqtest.results.verdict import allowed_loss, unsettled
from dqtest.words import count, percent, score

_ROUNDING = 1e-5  # of the baseline in a snapshot


def why_incomparable(before: Snapshot, task: str, target: str | None, metric_title: str) -> str | None:
    if before.task != task:
        return f"the task was {before.task}, and is {task}"
    if before.metric_title != metric_title:
        return f"the loss was in {before.metric_title}, and is in {metric_title}"
    if before.target != target:
        return f"the labels were {before.target or 'absent'}, and are {target or 'absent'}"
    return None


class Comparer:
    """`scenarios` are those of the audit that can be compared; the default is all."""

    def __init__(self, before: Snapshot, audit: Audit, scenarios: Sequence[Scenario] | None = None) -> None:
        before = converted(before, audit)
        self._before, self._audit, self._judge = before, audit, Judge(before, audit)
        self._untried: list[Scenario] = []
        self._watched: dict[str, list[Scenario]] = {}
        self._others: dict[str, list[Scenario]] = {}
        for each in audit.scenarios if scenarios is None else scenarios:
            if each.gate is None and was_never_tried(each, before, audit):
                self._untried.append(each)
            elif is_watched(each, audit.options["gate_rate"]):
                self._watched.setdefault(finding_id(each), []).append(each)
            elif not (
                each.excluded or each.outcome is Outcome.NOT_APPLICABLE or each.mechanism == WORST_CASE
            ):
                self._others.setdefault(finding_id(each), []).append(each)
        self._scored = {each.id for each in audit.scenarios if each.outcome is not Outcome.NOT_APPLICABLE}

    @cached_property
    def verdicts(self) -> list[tuple[Scenario, Verdict]]:
        """For each watched scenario."""
        return list(self._judged())

    def _judged(self) -> Iterator[tuple[Scenario, Verdict]]:
        for id, scenarios in self._watched.items():
            accepted = bool(self._was_harmful(id, scenarios))
            for each in scenarios:
                if self._judge.is_worse(each, accepted):
                    yield each, Verdict.FAIL
                elif self._judge.is_unsettled(each) or self._judge.may_be_new(each):
                    yield each, Verdict.INCONCLUSIVE
                else:
                    yield each, Verdict.PASS

    def comparison(self, old: str, new: str, above_the_gate_rate: bool) -> Comparison:
        changes, unchanged = [], 0
        for id in dict.fromkeys([*self._watched, *self._others, *self._before.findings]):
            change = self._change(id, self._watched.get(id, []), gates=True)
            if change is None and above_the_gate_rate:
                change = self._change(id, self._others.get(id, []), gates=False)
            if change is None and id not in self._watched:
                change = self._removed(id)
            if change is not None:
                changes.append(change)
            elif self._was_harmful(id, self._watched.get(id, [])):
                unchanged += 1
        changes.sort(key=lambda each: (not each.gates, list(Status).index(each.status), -_size(each)))
        before, audit = self._before, self._audit
        comparison = Comparison(
            verdict=Verdict.PASS,
            reason="No finding is new, or worse by more than noise.",
            old=old,
            new=new,
            metric=audit.metric,
            metric_title=audit.metric_title,
            baseline_before=before.baseline,
            baseline_after=audit.baseline[audit.metric] or 0,
            baseline_tolerance=self._judge.baseline_tolerance,
            changes=changes,
            unchanged=unchanged,
            notes=list(self._notes()),
        )
        comparison = self._decided(comparison)
        differing = [name for name, value in before.options.items() if audit.options.get(name) != value]
        if differing and (comparison.verdict is not Verdict.PASS or above_the_gate_rate):
            comparison.notes.append(
                f"The audits differ in {listing(differing)}, so they are not comparable one to one: a change "
                "may come from the options and not from the model."
            )
        return comparison

    def updated(self, comparable: bool) -> Snapshot:
        """Today's findings, with the reasons, and the records of whatever this audit did not score."""
        today = of_accepted(self._audit)
        for id, accepted in self._before.findings.items():
            watched = self._watched.get(id, [])
            if self._removed(id) or (
                watched and self._is_gone(accepted, watched) and id not in today.findings
            ):
                continue
            unscored = {key: harm for key, harm in accepted.scenarios.items() if key not in self._scored}
            if unscored and comparable:
                today.options = self._before.options
            kept = today.findings.get(id, Accepted(columns=accepted.columns))
            kept.reason, kept.scenarios = accepted.reason, (unscored if comparable else {}) | kept.scenarios
            if kept.reason or kept.scenarios:
                today.findings[id] = kept
        return today

    def unscored(self) -> list[str]:
        """The recorded findings that this audit says nothing about."""
        return [
            id
            for id, accepted in self._before.findings.items()
            if accepted.scenarios and self._scored.isdisjoint(accepted.scenarios) and not self._removed(id)
        ]

    def _decided(self, comparison: Comparison) -> Comparison:
        regressions = Counter(it.status for it in comparison.changes if it.gates and it.status.is_regression)
        said = []
        if regressions:
            tally = [count(number, f"{status} finding") for status, number in regressions.items()]
            said.append(f"Less robust than {comparison.old}: {listing(tally)}.")
        was, now = comparison.baseline_before, comparison.baseline_after
        fall = was - now if self._audit.higher_is_better else now - was
        if fall > (comparison.baseline_tolerance + _ROUNDING) * baseline_at_stake(self._before, self._audit):
            was_and_now = " to ".join(score(self._audit.metric, each) for each in (was, now))
            said.append(
                f"The baseline {comparison.metric_title} went from {was_and_now}, which is past the "
                f"tolerance of {percent(comparison.baseline_tolerance)}."
            )
        if self._judge.drops_clean_rows:
            shares = [percent(each.rows_answered / each.rows) for each in (self._audit, self._before)]
            said.append("The system answers for {} of the clean rows, and did for {}.".format(*shares))
        if said:
            return replace(comparison, verdict=Verdict.FAIL, reason=" ".join(said))
        if doubtful := dict.fromkeys(finding_id(it) for it, _ in self.verdicts if self._judge.may_be_new(it)):
            reason = (
                f"The model has changed, and is over the budget in {listing(doubtful, limit=3)}. The "
                "snapshot measured losses from 0, so it cannot tell whether that is new. Record it again "
                "with the old model."
            )
            return replace(comparison, verdict=Verdict.INCONCLUSIVE, reason=reason)
        if undecided := [each for each, verdict in self.verdicts if verdict is Verdict.INCONCLUSIVE]:
            total = count(sum(each.gate is not None for each, _ in self.verdicts), "gated scenario")
            reason = unsettled(undecided, total, self._audit.rows, None).reason
            return replace(comparison, verdict=Verdict.INCONCLUSIVE, reason=reason)
        return comparison

    def _change(self, id: str, scenarios: Sequence[Scenario], gates: bool) -> FindingChange | None:
        accepted, harmful = self._before.findings.get(id), self._was_harmful(id, scenarios)
        if chosen := [each for each in scenarios if self._judge.is_worse(each, bool(harmful))]:
            status = Status.WORSE if harmful else Status.NEW
        elif accepted is None or not harmful:
            return None
        elif self._is_gone(accepted, scenarios):
            status, chosen = Status.GONE, harmful
        else:
            status = Status.BETTER
            chosen = [each for each in harmful if self._judge.is_better(each, accepted.scenarios[each.id])]
        changes = [
            FindingChange(
                id=id,
                columns=each.columns,
                corruption=each.corruption,
                status=status,
                gates=gates,
                scenario=each.id,
                before=self._judge.record_of(each),
                after=harm_of(each),
                reason=each.reason,
                accepted_because=accepted.reason if accepted else None,
            )
            for each in [each for each in chosen if each.gate is not Gate.OUTAGE] or chosen
        ]
        return max(changes, key=_size, default=None)

    def _was_harmful(self, id: str, scenarios: Sequence[Scenario]) -> list[Scenario]:
        records = self._before.findings[id].scenarios if id in self._before.findings else {}
        return [each for each in scenarios if each.id in records and is_harmful(records[each.id], each)]

    def _is_gone(self, accepted: Accepted, scenarios: Sequence[Scenario]) -> bool:
        """A loss that is only just under the budget today may be over it tomorrow."""
        return self._scored.issuperset(
            id for id, harm in accepted.scenarios.items() if harm.outcome.is_harmful
        ) and not any(
            is_harmful(harm_of(each), each) or (each.interval and each.interval[1] > allowed_loss(each))
            for each in scenarios
            if each.outcome is not Outcome.CAUGHT
        )

    def _removed(self, id: str) -> FindingChange | None:
        """A finding goes with its column."""
        accepted, inputs = self._before.findings.get(id), self._audit.fingerprints
        if accepted is None or not inputs or inputs.keys() >= set(accepted.columns):
            return None
        for scenario, harm in accepted.scenarios.items():
            if harm.outcome.is_harmful:
                return FindingChange(
                    id=id,
                    columns=accepted.columns,
                    corruption=id.rpartition("|")[2],
                    status=Status.GONE,
                    gates=True,
                    scenario=scenario,
                    before=harm,
                    after=None,
                    reason="the system does not take the column",
                    accepted_because=accepted.reason,
                )
        return None

    def _notes(self) -> Iterator[str]:
        before, audit = self._before, self._audit
        unlisted = (it for it, _ in self.verdicts if it.outcome.is_harmful and not self._judge.record_of(it))
        if self._judge.room > 1 and any(unlisted):
            yield (
                f"The snapshot measured a loss from 0, and so accepts up to "
                f"{percent(self._judge.room * audit.options['budget'])} of {audit.skill_title} "
                "without listing it. Update it to hold the model to the budget."
            )
        if names := dict.fromkeys(finding_id(each) for each in self._untried if each.outcome.is_harmful):
            yield (
                f"The snapshot's release never tried {listing(names, limit=3)}, so only what blocks "
                "without a snapshot counts there. Update it to watch the rest."
            )
        if before.rows != audit.rows:
            how = f"from {before.rows:,} rows to {audit.rows:,}"
        elif self._judge.changed_columns:
            how = f"in {listing(self._judge.changed_columns, limit=4)}"
        else:
            return
        yield (
            f"The data has changed, {how}. Losses on other rows are not comparable one to one: a change may "
            "come from the data and not from the model."
        )


def _size(change: FindingChange) -> float:
    """For ranking: how far the loss moved. A crash or lost rows come before any loss."""
    harms = [each for each in (change.before, change.after) if each]
    if any(each.outcome in (Outcome.CRASH, Outcome.ROWS_LOST) for each in harms):
        return float("inf")
    before, after = ((each.loss or 0) if each else 0 for each in (change.before, change.after))
    return abs(after - before)
