from typing import Any

from django.contrib import admin
from django.db.models import Exists, Model, OuterRef, QuerySet

from apps.backoffice.pages import id_in
from apps.testsets.models import Group, Membership, Question, TestSet

NONE = "none"


class LinkFilter(admin.SimpleListFilter):
    """Filters by a subquery on a link table, where Django's own filter would join and then need DISTINCT."""

    named: type[Model]
    links: Any
    column: str

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[Any, str]]:
        return [(NONE, f"In no {self.title}"), *self.named._default_manager.values_list("pk", "name")]

    def queryset(self, request: Any, queryset: QuerySet[Question]) -> QuerySet[Question]:
        if not (value := self.value()):
            return queryset
        if value == NONE:
            return queryset.filter(~Exists(self.links.objects.filter(question=OuterRef("pk"))))
        if not id_in(value):
            return queryset.none()
        return queryset.filter(pk__in=self.links.objects.filter(**{self.column: value}).values("question"))


class SetFilter(LinkFilter):
    title, parameter_name = "test set", "set"
    named, links, column = TestSet, Membership, "test_set"


class GroupFilter(LinkFilter):
    title = parameter_name = column = "group"
    named, links = Group, Question.groups.through
