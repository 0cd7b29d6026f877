"""A schedule's page: its next times, what it runs, how its runs went, and its buttons."""

from contextlib import suppress

from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from apps.accounts.roles import Ability
from apps.augmentation.models import AugmentationSettings
from apps.backoffice.pages import Button, operation, page, render
from apps.backoffice.paging import page_of
from apps.backoffice.screens.schedules.timing import next_times
from apps.backoffice.site import Request
from apps.connections.models import Agent, LanguageModel
from apps.core.errors import InputError
from apps.judging.models import RubricVersion
from apps.runs.counts import percent
from apps.runs.models import OutputFolder
from apps.runs.spec import BUILTIN
from apps.runs.starting import draft_run
from apps.schedules import editing
from apps.schedules.clock import in_words
from apps.schedules.delivering import alerts_of
from apps.schedules.firing import run_now, spec_to_run
from apps.schedules.models import Schedule
from apps.testsets.models import TestSet


def when(schedule: Schedule) -> str:
    return f"{in_words(schedule.cron)} ({schedule.time_zone})"


def in_short(schedule: Schedule) -> dict[str, str]:
    spec, gate = schedule.spec, schedule.spec.gate
    names = dict(TestSet.objects.filter(pk__in=spec.test_sets).values_list("pk", "name"))
    sets = ", ".join(names.get(pk, "(deleted)") for pk in spec.test_sets)
    strictness = "no regression at all" if gate.any_regression else "no drop beyond chance"
    named = {
        "augmentation": (AugmentationSettings, spec.augmentation),
        "judge": (LanguageModel, spec.judge),
        "customer": (LanguageModel, spec.customer),
        "rubric": (RubricVersion, spec.rubric_version),
        "output folder": (OutputFolder, spec.folder),
    }
    facts = {
        "test sets": "All" if schedule.all_test_sets else sets,
        "questions": f"Only {len(spec.questions):,}" if spec.questions else "",
        "groups": ", ".join(spec.groups),
        "agent": _name(Agent, spec.agent) or "Stored answers",
        **{label: _name(*row) for label, row in named.items()},
        "variables": ", ".join(f"{name}={value}" for name, value in spec.variables.items()),
        "minimum pass rate": percent(gate.min_pass_rate),
        "unavailable results": "Allowed" if gate.allow_unavailable else "",
        "baseline": f"Run {gate.baseline}, {strictness}" if gate.baseline else "",
    }
    return {label: text for label, text in facts.items() if text}


def _name(model: type[Model], pk: int | str | None) -> str:
    if pk == BUILTIN:
        return "Built-in judge"
    return str(model._default_manager.filter(pk=pk).first() or "(deleted)") if pk else ""


def _obstacle(schedule: Schedule) -> str:
    """Why it could not start now, so that nobody finds out the morning after."""
    try:
        draft_run(spec_to_run(schedule))
    except InputError as error:
        return str(error)
    return ""


@page("schedules/<int:pk>/overview/", "schedule", Ability.SCHEDULE)
def overview(request: Request, pk: int) -> HttpResponse:
    schedule, times = get_object_or_404(Schedule, pk=pk), []
    with suppress(InputError):
        times = next_times(schedule.cron, schedule.time_zone)
    return render(
        request,
        "backoffice/schedules/overview.html",
        schedule.name,
        crumbs=[("Schedules", reverse("admin:schedules_schedule_changelist"))],
        buttons=_buttons(schedule),
        schedule=schedule,
        when=when(schedule),
        times=times,
        obstacle=_obstacle(schedule),
        facts=in_short(schedule).items(),
        alerts=alerts_of(schedule),
        waits_for=schedule.next_slot and schedule.next_slot <= timezone.now() and schedule.active_run(),
        firings=page_of(request, schedule.firings.select_related("run").order_by("-pk")),
    )


def _buttons(schedule: Schedule) -> list[Button]:
    def to(name: str) -> str:
        return reverse(f"admin:{name}", args=[schedule.pk])

    return [
        Button("Run now", to("schedule_run"), "play_arrow", post=True, primary=True),
        Button("Resume", to("schedule_resume"), "resume", post=True)
        if schedule.paused
        else Button("Pause", to("schedule_pause"), "pause", post=True),
        Button("Edit", to("schedules_schedule_change"), "edit"),
        Button("Delete", to("schedules_schedule_delete"), "delete"),
    ]


@operation("schedules/<int:pk>/run/", "schedule_run", Ability.SCHEDULE)
def run(request: Request, pk: int) -> HttpResponse:
    return redirect("admin:run", run_now(get_object_or_404(Schedule, pk=pk), request.user).pk)


@operation("schedules/<int:pk>/pause/", "schedule_pause", Ability.SCHEDULE)
def pause(request: Request, pk: int) -> HttpResponse:
    editing.pause(get_object_or_404(Schedule, pk=pk), request.user)
    return redirect("admin:schedule", pk)


@operation("schedules/<int:pk>/resume/", "schedule_resume", Ability.SCHEDULE)
def resume(request: Request, pk: int) -> HttpResponse:
    editing.resume(get_object_or_404(Schedule, pk=pk), request.user)
    return redirect("admin:schedule", pk)
