"""What the supervisor does every few seconds, outside the queue. Each is safe on several machines at once."""

from collections.abc import Callable

from apps.core.jobs import recover_jobs
from apps.runs.engine.tasks import wake_runs

TICKS: list[Callable[[], object]] = [recover_jobs, wake_runs]
