"""Finding questions, and changing a batch of them at once."""

from collections.abc import Sequence
from itertools import starmap

from django.db import transaction
from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.testsets.history import event, record
from apps.testsets.models import Question

MAX_SEARCHED_WORDS = 30


def matching(questions: QuerySet[Question], text: str) -> QuerySet[Question]:
    """Those that have every word of the text, in any case, or whose id it is."""
    words = [Q(search__contains=word) for word in text.casefold().split()[:MAX_SEARCHED_WORDS]]
    return questions.filter(Q(*words) | Q(uid=text.strip())) if words else questions


@transaction.atomic
def set_enabled(question_ids: Sequence[int], enabled: bool, user: User | None) -> int:
    """Returns how many were not that way already."""
    changing = Question.objects.filter(pk__in=question_ids).exclude(enabled=enabled)
    _record(changing, user, "enabled" if enabled else "disabled")
    return changing.update(enabled=enabled)


@transaction.atomic
def delete_questions(question_ids: Sequence[int], user: User | None) -> int:
    """They leave their sets too. Runs keep the versions that they used."""
    doomed = Question.objects.filter(pk__in=question_ids)
    _record(doomed, user, "deleted")
    return doomed.only("pk").delete()[1].get(Question._meta.label, 0)


def _record(questions: QuerySet[Question], user: User | None, action: str) -> None:
    record(user, action, starmap(event, questions.values_list("pk", "version__title")))
