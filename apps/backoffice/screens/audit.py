from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils.formats import localize
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.timezone import localtime

from apps.accounts.models import AuditEntry, User
from apps.accounts.roles import Ability
from apps.backoffice.base import ModelAdmin
from apps.backoffice.site import Menu, site


class WhoFilter(admin.SimpleListFilter):
    """Lists people, since finding the distinct names would read the whole trail."""

    title = parameter_name = "who"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return list(User.objects.order_by("username").values_list("username", "username"))

    def queryset(self, request: Any, queryset: QuerySet[AuditEntry]) -> QuerySet[AuditEntry]:
        return queryset.filter(who=self.value()) if self.value() else queryset


@admin.register(AuditEntry, site=site)
class AuditAdmin(ModelAdmin):
    view_ability = Ability.SEE_AUDIT
    menu = Menu("Audit trail", "history", 190)
    empty_title = "Nothing has been changed yet"
    empty_text = "Each change to a question, rubric, golden dialog, verdict or account will be listed here."

    list_display = ["time", "who", "what", "what_changed"]
    list_display_links = None
    list_filter = ["kind", WhoFilter, "when"]
    search_fields = ["object_name", "changes"]
    search_help_text = "Search names and values"
    ordering = ["-pk"]
    sortable_by = ()

    def get_urls(self) -> list[Any]:
        return super().get_urls()[:1]  # the list shows all there is to an entry

    @admin.display(description="When")
    def time(self, entry: AuditEntry) -> str:
        return format_html('<span class="ui-nowrap">{}</span>', localize(localtime(entry.when)))

    def what(self, entry: AuditEntry) -> str:
        html = '<span class="ui-muted">{} · {}</span><div class="ui-clamp" dir="auto">{}</div>'
        return format_html(html, capfirst(entry.kind), entry.action, entry.object_name)

    def what_changed(self, entry: AuditEntry) -> str:
        return render_to_string("backoffice/ui/changes.html", {"changes": entry.changes, "fold": True})
