"""Rejecting variants, which takes their results out of every run's totals, and undoing that."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts import audit
from apps.accounts.models import AuditEntry, User
from apps.augmentation.models import Variant
from apps.core.bulk import batches
from apps.core.errors import InputError
from apps.runs.counting import counting
from apps.runs.models import Result, Run

BATCH = 5000


def reject_variants(variants: QuerySet[Variant], reason: str, user: User | None) -> int:
    """Says how many were rejected. Those that are dropped or rejected already stay as they are."""
    if not (reason := reason.strip()):
        raise InputError("Give the reason for rejecting it, such as what it asks that the original does not.")
    return _move(variants.filter(state=Variant.State.KEPT), Variant.State.REJECTED, reason, user)


def restore_variants(variants: QuerySet[Variant], user: User | None) -> int:
    return _move(variants.filter(state=Variant.State.REJECTED), Variant.State.KEPT, "", user)


def exclude_rejected(run: Run) -> None:
    """For a locked run that has just been planned, during which a variant may have been rejected."""
    _mark(run, list(run.results.filter(variant__state=Variant.State.REJECTED).values_list("pk", flat=True)), True)


def _move(variants: QuerySet[Variant], state: Variant.State, reason: str, user: User | None) -> int:
    ids, rejected = list(variants.values_list("pk", flat=True)), state is Variant.State.REJECTED
    for batch in batches(ids, BATCH):
        with transaction.atomic():
            rows = Variant.objects.filter(pk__in=batch)
            AuditEntry.objects.bulk_create(
                audit.entry(
                    user, "rejected" if rejected else "restored", row, {"reason": row.reason}, {"reason": reason}
                )
                for row in rows
            )
            rows.update(state=state, reason=reason, rejected_by=audit.name_of(user) if rejected else "")
            _mark_everywhere(batch, rejected)
    return len(ids)


def _mark_everywhere(variant_ids: Collection[int], excluded: bool) -> None:
    # A run that is being planned catches up by itself, once it gets this lock.
    runs = Run.objects.filter(type=Run.Type.AUGMENTED)
    list(runs.filter(planned=False).select_for_update(no_key=True).order_by("pk").values_list("pk"))
    affected = Result.objects.filter(run__in=runs.filter(planned=True), variant__in=variant_ids)
    for pk in sorted(set(affected.values_list("run", flat=True))):
        run = Run.objects.locked(pk)
        _mark(run, list(run.results.filter(variant__in=variant_ids).values_list("pk", flat=True)), excluded)


def _mark(run: Run, result_ids: list[int], excluded: bool) -> None:
    for batch in batches(result_ids, BATCH):
        results = Result.objects.filter(pk__in=batch)
        with counting(run, results):
            results.update(excluded=excluded)
