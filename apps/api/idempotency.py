"""Starting a run once, however often it is asked for."""

import json
from collections.abc import Callable

from django.db import transaction
from ninja.errors import HttpError

from apps.accounts.models import User
from apps.api.models import IdempotencyKey
from apps.core.values import Value, digest
from apps.runs.models import Run


def start_once(key: str | None, asked: Value, user: User, start: Callable[[], Run]) -> Run:
    """A twin request waits at the key's unique index until this one commits. A refused one leaves its key free."""
    if not key:
        return start()
    request = digest(json.dumps(asked.model_dump(mode="json", exclude_defaults=True), sort_keys=True))
    with transaction.atomic():
        record, is_new = IdempotencyKey.objects.get_or_create(owner=user, key=key, defaults={"request": request})
        if is_new:
            record.run = start()
            record.save(update_fields=["run"])
    if record.request != request:
        raise HttpError(409, f"This Idempotency-Key started run {record.run_id} with another body. Use a new key.")
    if not (run := Run.objects.filter(pk=record.run_id).first()):
        raise HttpError(409, f"This Idempotency-Key started run {record.run_id}, which was deleted. Use a new key.")
    return run
