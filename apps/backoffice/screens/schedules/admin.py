"""The list of schedules, and their form."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from apps.accounts.roles import Ability
from apps.backoffice.base import ModelAdmin
from apps.backoffice.pages import operation
from apps.backoffice.screens.runs.starting_point import starting_point
from apps.backoffice.screens.schedules.form import ScheduleForm
from apps.backoffice.screens.schedules.overview import in_short, when
from apps.backoffice.screens.schedules.timing import TimingForm, on_the_clock
from apps.backoffice.site import Menu, Request, site
from apps.backoffice.templatetags.ui import badge
from apps.schedules.models import Schedule

NAMED_IN_SHORT = {"gate", "test_sets", "agent", "rubric_version", "folder"}


@admin.register(Schedule, site=site)
class ScheduleAdmin(ModelAdmin):
    view_ability = add_ability = change_ability = delete_ability = Ability.SCHEDULE
    menu = Menu("Schedules", "schedule", 150)
    empty_text = "Add one to run your tests every night or week, and an alert to hear when something breaks."
    delete_note = "Its runs are kept, and its baseline stays pinned."
    change_form_template = "backoffice/schedules/form.html"
    change_list_template = "backoffice/schedules/list.html"

    form = ScheduleForm
    list_display = ["schedule", "times", "next_run", "last_run"]
    list_display_links = None
    list_filter = ["paused"]
    search_fields = ["name"]

    def get_queryset(self, request: Request) -> QuerySet[Schedule]:
        return super().get_queryset(request).select_related("latest__run")

    @admin.display(ordering="name")
    def schedule(self, schedule: Schedule) -> str:
        return format_html('<a class="ui-name" href="{}">{}</a>', _page_of(schedule), schedule)

    @admin.display(description="When")
    def times(self, schedule: Schedule) -> str:
        return when(schedule)

    @admin.display(ordering="next_slot")
    def next_run(self, schedule: Schedule) -> str:
        if schedule.paused:
            return badge("Paused", "grey", "pause")
        return on_the_clock(schedule.next_slot, schedule.time_zone) if schedule.next_slot else "None"

    def last_run(self, schedule: Schedule) -> str:
        if not schedule.latest:
            return "None yet"
        return render_to_string("backoffice/schedules/outcome.html", {"firing": schedule.latest})

    def describe(self, schedule: Schedule) -> dict[str, object]:
        spec = schedule.spec.model_dump(exclude_defaults=True, exclude=NAMED_IN_SHORT)
        others = {name.replace("_", " "): value for name, value in spec.items()}
        return others | {"name": schedule.name, "when": when(schedule), **in_short(schedule)}

    def crumbs(self, obj: Any = None) -> list[tuple[str, str]]:
        return [*super().crumbs(), (str(obj), _page_of(obj))] if obj else super().crumbs()

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        form.start = starting_point(request.GET).but(replay=None)
        return form

    def save_model(self, request: Request, obj: Schedule, form: Any, change: bool) -> None:
        form.store(request.user)

    def response_add(self, request: Request, obj: Schedule, *_: Any) -> HttpResponse:
        return redirect(_page_of(obj))

    response_change = response_add


def _page_of(schedule: Schedule) -> str:
    return reverse("admin:schedule", args=[schedule.pk])


@operation("schedules/times/", "schedule_times", Ability.SCHEDULE)
def preview_times(request: Request) -> HttpResponse:
    return TemplateResponse(request, "backoffice/schedules/times.html", {"timing": TimingForm(request.POST)})
