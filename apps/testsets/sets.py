from collections.abc import Iterable

from django.db import transaction
from django.db.models import Max

from apps.core.bulk import batches
from apps.testsets.models import Membership, TestSet


@transaction.atomic
def add_to_set(test_set: TestSet, question_ids: Iterable[int]) -> int:
    """Append the questions that the set does not have yet, and say how many those were."""
    present = set(test_set.memberships.values_list("question_id", flat=True))
    new = [pk for pk in dict.fromkeys(question_ids) if pk not in present]
    last = test_set.memberships.aggregate(last=Max("position"))["last"] or 0
    for batch in batches(enumerate(new, last + 1), 2000):
        Membership.objects.bulk_create(
            Membership(test_set_id=test_set.pk, question_id=pk, position=position) for position, pk in batch
        )
    return len(new)
