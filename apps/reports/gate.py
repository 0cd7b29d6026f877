"""The gate: whether a run is good enough for exit code 0, a green JUnit report and no alert."""

from decimal import Decimal

from django.db.models import Count

from apps.core.text import counted
from apps.runs.counts import Counts, percent
from apps.runs.models import Run


def gate_counts(run: Run) -> Counts:
    """By each test's first attempt that did not break off, so that rerunning until green proves nothing."""
    return Counts.of(dict(run.results.in_gate().values_list("verdict").annotate(Count("pk"))))


def gate_misses(run: Run) -> list[str]:
    """Each reason why the gate is not met, as a sentence. Empty when it is met."""
    if run.status != Run.Status.SUCCESS:
        return [f"The run's status is {run.get_status_display()}, not Success."]
    gate, counts, misses = run.spec.gate, gate_counts(run), []
    if run.trial:
        misses.append("It is a trial: its rubric is not approved.")
    if counts.unavailable and not gate.allow_unavailable:
        misses.append(f"{counted(counts.unavailable, 'result is', 'results are')} unavailable.")
    if not counts.passed:
        misses.append("Nothing passed." if counts == run.counts else "Nothing passed on a first attempt.")
    elif counts.passed < Decimal(str(gate.min_pass_rate)) * counts.counted:
        which = "pass rate" if counts == run.counts else "pass rate of first attempts"
        misses.append(f"The {which} is {counts.rate_text}, and {percent(gate.min_pass_rate)} is required.")
    return misses
