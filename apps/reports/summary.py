"""A run in brief, the same for the terminal, `--json` and the API."""

from apps.core.values import Value
from apps.reports.gate import gate_misses
from apps.runs.models import Run


class RunSummary(Value):
    run: int
    label: str
    status: str
    message: str
    total: int
    passed: int
    failed: int
    error: int
    needs_judge: int
    unavailable: int
    not_run: int
    flaky: int
    pass_rate: float | None
    gate_met: bool
    gate_misses: list[str]


def summarise(run: Run) -> RunSummary:
    misses = gate_misses(run)
    return RunSummary(
        run=run.pk,
        label=run.label,
        status=run.status,
        message=run.message,
        total=run.counts.total,
        flaky=run.flaky,
        pass_rate=run.pass_rate,
        gate_met=not misses,
        gate_misses=misses,
        **run.counts.model_dump(),
    )
