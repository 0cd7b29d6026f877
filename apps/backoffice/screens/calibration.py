"""Measuring judges: against people's verdicts, and by the exam."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import Button, operation, page, refusals_on, render
from apps.backoffice.paging import page_of
from apps.backoffice.screens.runs.sections.agent import JudgeField
from apps.backoffice.site import Request
from apps.connections.models import LanguageModel
from apps.core.errors import InputError
from apps.core.text import storable
from apps.judging.judges.values import JudgeSettings
from apps.judging.models import Rubric
from apps.judging.rubrics import default_rubric, version_to_run
from apps.reports.models import Calibration
from apps.reports.review import labels
from apps.reports.review.calibration import start_calibration
from apps.runs.exam import last_exam
from apps.runs.examining import start_exam
from apps.runs.judges import choose_judge
from apps.runs.spec import BUILTIN
from apps.transfer.findings import Refused
from apps.transfer.readers.sheets import MEGABYTE
from apps.transfer.reading import Source, read

MAX_FILE_BYTES = 10 * MEGABYTE


def _crumbs() -> list[tuple[str, str]]:
    return [("Review", reverse("admin:review")), ("Calibration", reverse("admin:calibration"))]


def _judges() -> list[tuple[Any, str]]:
    return [*LanguageModel.objects.chat().values_list("pk", "name"), (BUILTIN, JudgeSettings().name)]


class CalibrationForm(forms.Form):
    source = forms.ChoiceField(
        label="People's verdicts",
        choices=[("reviews", "From the reviews given here"), ("sheet", "From a spreadsheet")],
        initial="reviews",
        widget=forms.RadioSelect,
    )
    sheet = forms.FileField(
        label="Spreadsheet", required=False, help_text="Columns: question, expected, actual answer, human verdict."
    )
    rubric = forms.ModelChoiceField(Rubric.objects.all(), required=False, empty_label=None)
    judges = forms.TypedMultipleChoiceField(
        choices=_judges,
        coerce=JudgeField.as_choice,
        widget=forms.CheckboxSelectMultiple,
        help_text="Each judges every answer afresh, at one model call for each turn.",
    )

    def given_labels(self) -> labels.Labels | None:
        if self.cleaned_data["source"] == "reviews":
            return None
        if not (file := self.cleaned_data["sheet"]):
            raise InputError("Choose the spreadsheet.")
        if file.size > MAX_FILE_BYTES:
            raise InputError(f"{file.name} is larger than {MAX_FILE_BYTES // MEGABYTE} MB. Use a part of it.")
        reading = read(Source(storable(file.name), file.read()))
        if reading.obstacles:
            raise Refused(reading.obstacles)
        return labels.from_sheet(reading.drafts, version_to_run(self.cleaned_data["rubric"] or default_rubric()))


@page("review/calibration/", "calibration", Ability.REVIEW)
def calibrations(request: Request) -> HttpResponse:
    judge = choose_judge(None).model
    form = CalibrationForm(
        request.POST or None, request.FILES or None, initial={"judges": [judge.id if judge else BUILTIN]}
    )
    if form.is_valid():
        with refusals_on(form):
            job = start_calibration(form.given_labels(), form.cleaned_data["judges"], request.user, request.path)
            return redirect("admin:job", job.pk)
    return render(
        request,
        "backoffice/calibration/list.html",
        "Calibration",
        crumbs=_crumbs()[:1],
        buttons=[Button("The judge's exam", reverse("admin:judge_exam"), "school")],
        form=form,
        calibrations=page_of(request, Calibration.objects.defer("disagreements").order_by("-pk"), 10),
    )


@page("review/calibration/<int:pk>/", "calibration_report", Ability.REVIEW)
def report(request: Request, pk: int) -> HttpResponse:
    calibration = get_object_or_404(Calibration, pk=pk)
    shown = {
        f"{number}-{word}": (f"False {word} of {each.judge}", calibration.mistakes(number, word == "passes"))
        for number, each in enumerate(calibration.judges)
        for word in ("passes", "fails")
    }
    every = "Where a judge and the person disagree", calibration.disagreements
    heading, rows = shown.get(request.GET.get("show", ""), every)
    context: dict[str, Any] = {"calibration": calibration, "heading": heading, "rows": page_of(request, rows, 25)}
    return render(request, "backoffice/calibration/report.html", calibration.source, crumbs=_crumbs(), **context)


@page("review/exam/", "judge_exam", Ability.REVIEW)
def exams(request: Request) -> HttpResponse:
    models = [(model, last_exam(choose_judge(model.pk))) for model in LanguageModel.objects.chat()]
    context: dict[str, Any] = {"models": models, "can_examine": request.user.can(Ability.CONNECT)}
    return render(request, "backoffice/calibration/exam.html", "The judge's exam", crumbs=_crumbs()[:1], **context)


@operation("review/exam/<int:pk>/", "judge_exam_sit", Ability.CONNECT)
def sit(request: Request, pk: int) -> HttpResponse:
    model = get_object_or_404(LanguageModel.objects.chat(), pk=pk)
    return redirect("admin:job", start_exam(model, request.user, f"{reverse('admin:judge_exam')}#model-{pk}").pk)
