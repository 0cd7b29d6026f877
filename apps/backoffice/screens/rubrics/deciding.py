"""Trying a draft, and moving it through approval."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import operation, page, render
from apps.backoffice.screens.rubrics.reading import rubric_crumbs, version_or_404
from apps.backoffice.screens.runs.sections.agent import JudgeField
from apps.backoffice.site import Request
from apps.core.errors import InputError
from apps.core.text import storable
from apps.judging import approval
from apps.judging.models import RubricVersion
from apps.runs import trying
from apps.runs.models import Run

RUNS_OFFERED = 50


def _step(name: str, ability: Ability, done: str, act: Callable[[RubricVersion, Any, str], None]) -> None:
    @operation(f"rubrics/versions/<int:pk>/{name.replace('_', '-')}/", f"rubric_{name}", ability)
    def view(request: Request, pk: int) -> HttpResponse:
        version = version_or_404(pk)
        act(version, request.user, storable(request.POST.get("comment", "")))
        messages.success(request, f"{version} {done}")
        return redirect("admin:judging_rubric_change", version.rubric_id)


_step("submit", Ability.DRAFT_RUBRICS, "now awaits approval.", lambda draft, user, _: approval.submit(draft, user))
_step("discard", Ability.DRAFT_RUBRICS, "was discarded.", lambda draft, user, _: approval.discard(draft, user))
_step("approve", Ability.APPROVE_RUBRICS, "is approved. New runs use it.", approval.approve)
_step("send_back", Ability.APPROVE_RUBRICS, "was sent back.", approval.send_back)


class TryForm(forms.Form):
    run = forms.TypedChoiceField(label="The answers of", coerce=int)
    most = forms.IntegerField(
        label="At most this many answers",
        initial=200,
        min_value=1,
        max_value=trying.MAX_ANSWERS,
        help_text="Drawn at random from a larger run.",
    )
    judge = JudgeField(help_text="Asked only about new or reworded criteria. The others keep their stored scores.")

    def __init__(self, data: Any, runs: list[Run]) -> None:
        super().__init__(data)
        self.runs = {run.pk: run for run in runs}
        self.fields["run"].choices = [(run.pk, str(run)) for run in runs]  # type: ignore[attr-defined]


@page("rubrics/versions/<int:pk>/try/", "rubric_try", Ability.DRAFT_RUBRICS)
def try_on_answers(request: Request, pk: int) -> HttpResponse:
    version = version_or_404(pk)
    if not (runs := list(trying.runs_to_try(version)[:RUNS_OFFERED])):
        raise InputError("There are no stored answers to try it on yet. Run a test set first.")
    form = TryForm(request.POST or None, runs)
    if form.is_valid():
        given, link = form.cleaned_data, f"{reverse('admin:rubric_version', args=[pk])}#tryout"
        job = trying.start_tryout(version, form.runs[given["run"]], given["judge"], given["most"], request.user, link)
        return redirect("admin:job", job.pk)
    note = f"See which verdicts would flip under {version}. The agent is not called, and no result changes."
    context: dict[str, Any] = {"form": form, "note": note, "submit": "Try it", "crumbs": rubric_crumbs(version.rubric)}
    return render(request, "backoffice/form_page.html", "Try on stored answers", **context)
