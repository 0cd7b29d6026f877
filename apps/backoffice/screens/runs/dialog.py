"""The run dialog."""

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import operation, page, render
from apps.backoffice.screens.runs.spec_form import SpecForm
from apps.backoffice.site import Request
from apps.connections.models import Agent
from apps.core.errors import InputError
from apps.runs.models import Run
from apps.runs.spec import RunSpec
from apps.runs.starting import find, start_run
from apps.testsets.models import TestSet


@page("runs/new/", "run_new", Ability.RUN)
def dialog(request: Request) -> HttpResponse:
    form, refusal = SpecForm(request.POST or None, _starting_point(request)), ""
    if form.is_valid():
        try:
            with transaction.atomic():
                run = start_run(form.save(request.user), request.user)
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
        has_agents=Agent.objects.exists(),
    )


@operation("runs/new/estimate/", "run_estimate", Ability.RUN)
def estimate(request: Request) -> HttpResponse:
    form = SpecForm(request.POST, _starting_point(request))
    try:
        context = {"estimate": form.estimate()} if form.is_valid() else {"problems": form.problems}
    except InputError as error:
        context = {"problems": [str(error)]}
    return TemplateResponse(request, "backoffice/runs/estimate.html", context)


def _starting_point(request: Request) -> RunSpec:
    """What the address asks for: ?set=, ?question=, ?all=1, ?folder=, or an earlier run as ?like= or ?replay=."""
    if earlier := _ids(request, "like") or _ids(request, "replay"):
        run = find(Run, earlier[0])
        spec = run.spec.but(folder=run.folder_id, judge=run.judge.model.id if run.judge.model else "builtin")
        if "like" in request.GET:
            return spec
        return RunSpec(replay=run.pk, judge=spec.judge, golden=spec.golden, folder=spec.folder)
    sets, questions = _ids(request, "set"), _ids(request, "question")
    every_set = list(TestSet.objects.values_list("pk", flat=True))
    if "all" in request.GET or (len(every_set) == 1 and not questions):
        sets = every_set
    elif len(questions) == 1 and not sets:
        # On its own it would be judged by another rubric, or sent other variables, than in its set.
        holding = TestSet.objects.filter(questions=questions[0])
        sets = [each.pk for each in holding if each.rubric_id or each.variables][:1]
    folder = next(iter(_ids(request, "folder")), None)
    return RunSpec(test_sets=sets, questions=questions, agent=_last_agent(), folder=folder)


def _ids(request: Request, name: str) -> list[int]:
    return [int(value) for value in request.GET.getlist(name) if value.isdecimal() and len(value) < 19]


def _last_agent() -> int | None:
    recent = Run.objects.filter(source=Run.Source.AGENT).order_by("-pk").values_list("spec", flat=True)[:20]
    agents = list(Agent.objects.order_by("-pk").values_list("pk", flat=True))
    return next((pk for pk in [*(spec.agent for spec in recent), *agents] if pk in agents), None)
