"""Output folders."""

from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import Count, F, Max, Q, QuerySet
from django.urls import reverse
from django.utils.html import format_html

from apps.accounts.roles import Ability
from apps.backoffice.base import ModelAdmin
from apps.backoffice.site import Request, site
from apps.core.errors import InputError
from apps.runs.models import OutputFolder, Run

NAME = '<a class="ui-name" href="{}" dir="auto">{}</a>'
LINK = '<a class="ui-link" href="{}" dir="auto">{}</a>'


@admin.register(OutputFolder, site=site)
class FolderAdmin(ModelAdmin):
    view_ability = Ability.SEE_RUNS
    add_ability = change_ability = delete_ability = Ability.RUN
    empty_text = "A folder holds runs that belong together, such as those of a release. The first run makes one."
    delete_note = "Only a folder without runs can be deleted."

    list_display = ["folder", "run_count", "last_run", "created", "links"]
    list_display_links = None
    search_fields = ["name"]
    ordering = ["name"]
    fields = ["name"]

    def get_queryset(self, request: Request) -> QuerySet[OutputFolder]:
        kept = Q(runs__deleted=False)
        folders = super().get_queryset(request)
        return folders.annotate(size=Count("runs", filter=kept), last=Max("runs__created", filter=kept))

    def changelist_view(self, request: Request, extra_context: Any = None) -> Any:
        return super().changelist_view(request, {"crumbs": self.crumbs()[:1]})

    def crumbs(self, obj: Any = None) -> list[tuple[str, str]]:
        return [("Runs", reverse("admin:runs_run_changelist")), *super().crumbs(obj)]

    @admin.display(ordering="name")
    def folder(self, folder: OutputFolder) -> str:
        return format_html(NAME, f"{reverse('admin:runs_run_changelist')}?folder__id__exact={folder.pk}", folder)

    @admin.display(description="Runs", ordering="size")
    def run_count(self, folder: Any) -> str:
        return f"{folder.size:,}"

    @admin.display(ordering="last")
    def last_run(self, folder: Any) -> Any:
        return folder.last

    @admin.display(description="")
    def links(self, folder: OutputFolder) -> str:
        report, settings = (
            reverse(name, args=[folder.pk]) for name in ["admin:folder_report", self.url_name("change")]
        )
        return format_html(f"{LINK} · {LINK}", report, "Report", settings, "Rename")

    @transaction.atomic
    def save_model(self, request: Request, obj: OutputFolder, form: Any, change: bool) -> None:
        obj.save()
        obj.runs.update(revision=F("revision") + 1)  # their reports name the folder

    def delete_queryset(self, request: Request, queryset: QuerySet[OutputFolder]) -> None:
        if run := Run._base_manager.filter(folder__in=queryset).order_by("deleted").first():
            remedy = "Try again once its deleted runs are gone." if run.deleted else "Move or delete those first."
            raise InputError(f"Nothing was deleted: “{run.folder}” still holds runs. {remedy}")
        queryset.delete()
