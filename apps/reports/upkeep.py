"""What the supervisor does for reports, so that nobody waits for a large run's figures."""

from django.db.models import F

from apps.reports.action_required import action_required
from apps.reports.artifacts.downloads import forget_stale_zips
from apps.runs.counts import Counts
from apps.runs.models import Run

SMALL = 2000  # results, whose figures take no time to speak of
RECENT = 20
_warm: dict[int, int] = {}


def warm_reports() -> None:
    """One run at a time, so that the supervisor's other chores are not held up."""
    forget_stale_zips()
    large = Run.objects.alias(size=sum(map(F, Counts.model_fields))).filter(size__gt=SMALL, finished__isnull=False)
    for run in large.order_by("-finished")[:RECENT]:
        if _warm.get(run.pk) != run.revision:
            _warm[run.pk] = run.revision
            action_required(run)
            return
