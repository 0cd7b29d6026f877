"""What the supervisor does every few seconds, outside the queue. Each is safe on several machines at once."""

from collections.abc import Callable

from apps.core.jobs import recover_jobs
from apps.reports.upkeep import warm_reports
from apps.runs.engine.tasks import wake_runs
from apps.schedules.delivering import forget_old_deliveries, send_alerts
from apps.schedules.firing import fire_schedules
from apps.schedules.news import report_firings
from apps.schedules.waiting_rubrics import announce_rubrics
from apps.transfer.uploads import forget_old_uploads

TICKS: list[Callable[[], object]] = [
    recover_jobs,
    wake_runs,
    report_firings,
    fire_schedules,
    announce_rubrics,
    send_alerts,
    forget_old_deliveries,
    forget_old_uploads,
    warm_reports,
]
