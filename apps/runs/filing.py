"""Where a run is kept, what it is called, and whether it is a baseline."""

from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import InputError
from apps.runs.models import OutputFolder, Run


@transaction.atomic
def refile(run: Run, folder: OutputFolder, label: str, user: User | None) -> None:
    run = Run.objects.locked(run.pk)
    audit.record(user, "edited", run, {"folder": run.folder, "label": run.label}, {"folder": folder, "label": label})
    run.folder, run.label, run.revision = folder, label, run.revision + 1
    run.save(update_fields=["folder", "label", "revision"])


@transaction.atomic
def pin(run: Run, pinned: bool, user: User | None) -> None:
    """A baseline is what later runs are compared with, and it is never deleted."""
    run = Run.objects.locked(run.pk)
    if pinned and not Run.objects.conclusive().filter(pk=run.pk).exists():
        raise InputError("Only a run that ended in Success, under approved rubrics, can be a baseline.")
    audit.record(user, "pinned" if pinned else "unpinned", run)
    run.is_baseline, run.revision = pinned, run.revision + 1
    run.save(update_fields=["is_baseline", "revision"])
