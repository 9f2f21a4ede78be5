"""Whether one scenario got worse or better by more than noise. docs/snapshots.md has the reasoning."""

from __future__ import annotations

import math
from functools import cached_property

from scipy.special import stdtrit

from dqtest.results.ids import Id
from dqtest.results.older import baseline_at_stake, loss_factor
from dqtest.results.outcomes import Outcome, Verdict
from dqtest.results.records import Audit, Gate, Harm, Scenario
from dqtest.results.snapshot import RETRAINING, Snapshot, is_harmful
from dqtest.results.verdict import PASS_BUDGETS, allowed_loss, tail_of, verdict_on

BASELINE_ERRORS = 2.5
LEAST_BASELINE_TOLERANCE = 0.05
_USUAL_DEGREES = 39


class Judge:
    """Holds the scenarios of an audit to what an earlier one recorded."""

    def __init__(self, before: Snapshot, audit: Audit) -> None:
        self._before, self._audit = before, audit
        self._tail, self._fail_on = tail_of(audit.scenarios), audit.options["fail_on"]
        shared = before.fingerprints.keys() & audit.fingerprints.keys()
        self.changed_columns = sorted(
            name for name in shared if before.fingerprints[name] != audit.fingerprints[name]
        )
        self._same_rows = bool(shared) and not self.changed_columns
        # A snapshot lists only what was over the budget as its own release measured that.
        self.room = max(loss_factor(before, audit), 1) if before.snapshot_version == 1 else 1
        self._series: dict[str, dict[float, Harm]] = {}
        self._crashes_from: dict[str, float] = {}
        for accepted in before.findings.values():
            for id, harm in accepted.scenarios.items():
                at = Id.read(id)
                self._series.setdefault(at.of_series, {})[at.rate] = harm
                if harm.outcome is Outcome.CRASH:
                    self._crashes_from[at.of_fault] = min(at.rate, self._crashes_from.get(at.of_fault, 1))

    @property
    def baseline_tolerance(self) -> float:
        """The share of the earlier baseline, or of its skill if that is less, that may be lost."""
        options, before = self._audit.options, self._before
        if options["baseline_tolerance"] is not None:
            return float(options["baseline_tolerance"])
        noise = BASELINE_ERRORS * self._error_of_change(before.baseline_error, self._audit.baseline_error)
        return float(max(LEAST_BASELINE_TOLERANCE, noise / baseline_at_stake(before, self._audit)))

    @property
    def drops_clean_rows(self) -> bool:
        """Whether it answers for fewer of the clean rows. Scores on those that are left can look fine."""
        before, audit = self._before, self._audit
        was, now = before.rows_answered / before.rows, audit.rows_answered / audit.rows
        errors = [math.sqrt(share * (1 - share) / it.rows) for share, it in ((was, before), (now, audit))]
        noise = 0 if self._same_rows else BASELINE_ERRORS * math.hypot(*errors)
        return bool(now + noise < was * audit.options["min_coverage"])

    def record_of(self, scenario: Scenario) -> Harm | None:
        """Its own record; or else, up to the gate rate, that of the next higher rate."""
        at = Id.read(scenario.id)
        records = self._series.get(at.of_series, {})
        covering = [each for each in records if at.rate <= each <= max(self._before.gate_rate, at.rate)]
        return records[min(covering)] if covering else None

    def is_worse(self, scenario: Scenario, accepted: bool) -> bool:
        """`accepted` is whether its finding was harmful already."""
        if not scenario.outcome.is_harmful:
            return False
        record, loud = self.record_of(scenario), scenario.outcome is not Outcome.SILENT
        if loud and (scenario.gate is Gate.OUTAGE or scenario.outcome is Outcome.CRASH):
            crashed_from = self._crashes_from.get(Id.read(scenario.id).of_fault, math.inf)
            fails = verdict_on(scenario, self._fail_on, self._tail) is Verdict.FAIL
            return fails and crashed_from > max(scenario.rate, self._before.gate_rate)
        if loud and Outcome.ROWS_LOST in self._fail_on and self._loses_more_rows(scenario, record):
            return True
        if Outcome.SILENT not in self._fail_on or scenario.loss is None or scenario.uncertainty is None:
            return False
        if scenario.uncertainty.bounds(scenario.loss, self._tail)[0] <= self._accepted(scenario):
            return False
        if not accepted or record is None or record.loss is None:
            return True
        return scenario.loss - record.loss > self._noise(scenario, record)

    def may_be_new(self, scenario: Scenario) -> bool:
        """Whether it blocks by today's measure, where the snapshot's release would not have listed it.

        If the model has changed, nothing can say whether it had that loss before.
        """
        is_unlisted = self.room > 1 and self.record_of(scenario) is None and scenario.gate is not None
        fails = is_unlisted and verdict_on(scenario, self._fail_on, self._tail) is Verdict.FAIL
        return fails and self._has_changed

    @cached_property
    def _has_changed(self) -> bool:
        before, audit = self._before, self._audit
        records = {id: harm for found in before.findings.values() for id, harm in found.scenarios.items()}
        pairs = [(before.baseline, audit.baseline[audit.metric])]
        pairs += [(records[now.id].loss or 0, now.loss) for now in audit.scenarios if now.id in records]
        return not all(
            math.isclose(was, now or 0, rel_tol=1e-3, abs_tol=1e-4 * self.room) for was, now in pairs
        )

    def _accepted(self, scenario: Scenario) -> float:
        """The loss that it may have had without being a finding."""
        return allowed_loss(scenario) * (self.room if self.record_of(scenario) is None else 1)

    def is_better(self, scenario: Scenario, record: Harm) -> bool:
        if not is_harmful(record, scenario) or scenario.loss is None or record.loss is None:
            return False
        kept_more = (scenario.coverage or 0) - (record.coverage or 1) > self._coverage_noise(scenario, record)
        return kept_more or record.loss - scenario.loss > self._noise(scenario, record)

    def is_unsettled(self, scenario: Scenario) -> bool:
        """Whether its interval, undecided as before, now reaches twice as far."""
        if scenario.gate is None or verdict_on(scenario, self._fail_on, self._tail) is Verdict.PASS:
            return False
        record = self.record_of(scenario)
        if self._before.snapshot_version == 1 and self._audit.entities and self._same_rows:
            # Its release took these very rows for independent, so the wider interval alone is no news.
            accepted = max((record and record.loss) or 0, self._accepted(scenario))
            if scenario.loss is not None and scenario.loss <= accepted + RETRAINING * allowed_loss(scenario):
                return False
        if scenario.interval is None:
            return scenario.outcome is Outcome.SILENT and (record is None or record.error is not None)
        reached = (record.loss or 0) + 2 * (record.error or 0) if record else 0
        return scenario.interval[1] > 2 * max(reached, PASS_BUDGETS * self._accepted(scenario))

    def _noise(self, scenario: Scenario, record: Harm) -> float:
        now = scenario.uncertainty
        error = self._error_of_change(record.error, now.error if now else None)
        quantile = float(stdtrit(now.degrees if now else _USUAL_DEGREES, 1 - self._tail))
        # Wild values cost the square of a coefficient, which each training moves.
        beyond_all = 0 if scenario.gate else max(min(record.loss or 0, scenario.loss or 0) - 1, 0)
        return quantile * error + RETRAINING * allowed_loss(scenario) + beyond_all

    def _error_of_change(self, before: float | None, after: float | None) -> float:
        # On the same rows, both numbers share the luck of the sample.
        return (max if self._same_rows else math.hypot)(before or 0, after or 0)

    def _loses_more_rows(self, scenario: Scenario, record: Harm | None) -> bool:
        kept = record.coverage if record else None
        least = self._audit.options["min_coverage"] if kept is None else kept
        return least - (scenario.coverage or 0) > self._coverage_noise(scenario, record)

    def _coverage_noise(self, scenario: Scenario, record: Harm | None) -> float:
        """The count of rows struck is exact, so only the share of them that is lost varies."""
        rows = self._audit.rows
        lost = min(max(1 - (scenario.coverage or 0), 0) / scenario.rate, 1)
        error = math.sqrt(lost * (1 - lost) * scenario.rate / rows)
        rounding = 1 / min(rows, self._before.rows) + 1e-4 if record else 0
        return float(stdtrit(_USUAL_DEGREES, 1 - self._tail)) * error + rounding
