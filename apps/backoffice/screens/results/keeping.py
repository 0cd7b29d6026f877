"""What is done from a result's page: a note, a rerun, and saving what it showed."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import operation, page, refusals_on, render
from apps.backoffice.screens.runs.controls import run_crumbs
from apps.backoffice.site import Request
from apps.core.text import counted
from apps.judging.verdict import Verdict
from apps.runs import control, saving
from apps.runs.models import Result
from apps.runs.notes import take_note
from apps.testsets.models import TestSet


def result_or_404(pk: int) -> Result:
    return get_object_or_404(Result.objects.select_related("run", "version"), pk=pk, run__deleted=False)


class NoteForm(forms.Form):
    blame = forms.ChoiceField(label="Cause", choices=[("", "Not known yet"), *Result.Blame.choices], required=False)
    note = forms.CharField(widget=forms.Textarea, required=False, max_length=10_000)


@operation("results/<int:pk>/note/", "result_note", Ability.REVIEW)
def note(request: Request, pk: int) -> HttpResponse:
    result, form = result_or_404(pk), NoteForm(request.POST)
    if not form.is_valid():
        return render(request, "backoffice/form_page.html", "Save the note", form=form, crumbs=_crumbs(result))
    take_note(result, user=request.user, **form.cleaned_data)
    messages.success(request, "The note was saved.")
    return redirect("admin:result", pk)


@operation("results/<int:pk>/rerun/", "result_rerun", Ability.RUN)
def rerun(request: Request, pk: int) -> HttpResponse:
    result = result_or_404(pk)
    run = control.rerun(result.run, Result.objects.filter(pk=pk), request.user)
    return redirect("admin:result", run.results.get(position=result.position, is_latest=True).pk)


class SaveForm(forms.Form):
    description = forms.CharField(required=False, help_text="What the new test is about.")
    test_set = forms.ModelChoiceField(TestSet.objects.only("name"), required=False, empty_label="None")
    expect_replies = forms.BooleanField(
        label="The agent's replies are right: expect them",
        required=False,
        help_text="In the turns that have no expected answer yet.",
    )


@page("results/<int:pk>/save/", "result_save", Ability.EDIT_TESTS)
def save(request: Request, pk: int) -> HttpResponse:
    result = result_or_404(pk)
    initial = {
        "description": result.version.content.description,
        "test_set": result.run_set.test_set_id,
        "expect_replies": result.verdict == Verdict.PASSED,
    }
    form = SaveForm(request.POST or None, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            question = saving.save_as_test(result, request.user, **form.cleaned_data)
            messages.success(request, "The conversation was saved as this new question.")
            return redirect("admin:testsets_question_change", question.pk)
    about = "What the customer said becomes the script of a new question, which you can edit next."
    return render(request, "backoffice/form_page.html", "Save as a test", form=form, note=about, crumbs=_crumbs(result))


@operation("results/<int:pk>/tools/", "result_save_tools", Ability.EDIT_TESTS)
def save_tools(request: Request, pk: int) -> HttpResponse:
    saved = saving.save_tool_results(result_or_404(pk), request.user)
    messages.success(request, f"Saved {counted(saved, 'tool result')} as the question's data, for its next runs.")
    return redirect("admin:result", pk)


def _crumbs(result: Result) -> list[tuple[str, str]]:
    return [*run_crumbs(result.run), (str(result), reverse("admin:result", args=[result.pk]))]
