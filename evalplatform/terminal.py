"""A run's summary, for people at a terminal."""

from apps.reports.summary import RunSummary
from apps.runs.counts import Counts
from evalplatform.command import console


def show_run(summary: RunSummary) -> None:
    counts = Counts(**summary.model_dump(include=set(Counts.model_fields)))
    console.print(f"Run {summary.run}: {summary.label} · {summary.status.capitalize()} {summary.message}")
    console.print(f"Pass rate {counts.rate_text} ({counts.others_text})")
    console.print("The gate is met." if summary.gate_met else "The gate is not met. " + " ".join(summary.gate_misses))
