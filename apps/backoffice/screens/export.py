"""Exporting questions and test sets."""

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import ids_in, page, render
from apps.backoffice.site import Request
from apps.core import jobs
from apps.core.text import clip, counted
from apps.testsets.models import TestSet
from apps.transfer.exporting import Format, count_questions, export_job

SMALL = 2000


class ExportForm(forms.Form):
    kind = forms.ChoiceField(
        label="Format",
        widget=forms.RadioSelect,
        initial=Format.XLSX,
        choices=[
            (Format.XLSX, "XLSX, to edit in Excel and upload again"),
            (Format.CSV, "CSV, for other tools"),
            (Format.JSON, "JSON, for programs"),
            (Format.ZIP, "ZIP of whole test sets, with golden dialogs, rubrics and variants, for another installation"),
        ],
    )


@page("export/", "export", Ability.SEE_TESTS)
def export_page(request: Request) -> HttpResponse:
    test_sets = chosen_sets(request)
    count, form = count_questions(test_sets), ExportForm(request.POST if request.method == "POST" else None)
    names = clip(", ".join(f"“{test_set}”" for test_set in test_sets), 300)
    what = f"{counted(count, 'question')}{names and f' from {names}'}"
    if form.is_valid():
        ids = [test_set.pk for test_set in test_sets]
        job = jobs.start(export_job, f"Exporting {what}", request.user, kind=form.cleaned_data["kind"], set_ids=ids)
        if count <= SMALL:
            jobs.do_job(job.pk)
        return redirect("admin:job", job.pk)
    note = f"This exports {what}. Uploading the file again updates them, and they keep their history."
    return render(
        request, "backoffice/form_page.html", "Export", form=form, note=note, crumbs=[list_crumb(bool(names))]
    )


def chosen_sets(request: Request) -> list[TestSet]:
    """Those that `?set=ID` names."""
    ids = set(request.GET.getlist("set"))
    found = list(TestSet.objects.filter(pk__in=ids_in(ids)))
    if len(found) < len(ids):
        raise Http404
    return found


def list_crumb(of_sets: bool) -> tuple[str, str]:
    if of_sets:
        return "Test sets", reverse("admin:testsets_testset_changelist")
    return "Questions", reverse("admin:testsets_question_changelist")
