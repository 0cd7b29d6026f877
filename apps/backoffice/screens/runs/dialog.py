"""The run dialog."""

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import operation, page, render
from apps.backoffice.screens.questions.running import set_of_selection
from apps.backoffice.screens.runs.spec_form import SpecForm
from apps.backoffice.screens.runs.starting_point import starting_point
from apps.backoffice.site import Request
from apps.connections.models import Agent
from apps.core.errors import InputError
from apps.runs.models import Run
from apps.runs.starting import find, start_run
from apps.testsets.models import Question, TestSet


@page("runs/new/", "run_new", Ability.RUN)
def dialog(request: Request) -> HttpResponse:
    form, refusal = SpecForm(request.POST or None, starting_point(request.GET)), ""
    if form.is_valid():
        try:
            with transaction.atomic():
                spec = form.save(request.user)
                if len(request.GET.getlist("question")) > 1 and not spec.test_sets:
                    spec = spec.but(test_sets=[set_of_selection(spec.questions, request.user).pk], questions=[])
                run = start_run(spec, request.user)
            return redirect("admin:run", run.pk)
        except InputError as error:
            refusal = str(error)
    replayed = find(Run, form.start.replay) if form.start.replay else None
    return render(
        request,
        "backoffice/runs/dialog.html",
        "Replay" if replayed else "New run",
        crumbs=[("Runs", reverse("admin:runs_run_changelist"))],
        spec_form=form,
        refusal=refusal,
        replayed=replayed,
        has_tests=bool(replayed or form.start.questions) or TestSet.objects.exists(),
        has_questions=Question.objects.exists(),
        has_agents=Agent.objects.exists(),
    )


@operation("runs/new/estimate/", "run_estimate", Ability.RUN)
def estimate(request: Request) -> HttpResponse:
    form = SpecForm(request.POST, starting_point(request.GET))
    try:
        context = {"estimate": form.estimate()} if form.is_valid() else {"problems": form.problems}
    except InputError as error:
        context = {"problems": [str(error)]}
    return TemplateResponse(request, "backoffice/runs/estimate.html", context)
