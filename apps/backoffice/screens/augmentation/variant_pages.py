"""Reading, writing and rejecting one variant."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.augmentation import editing
from apps.augmentation.making import originals_of
from apps.augmentation.models import AugmentationSettings, Variant
from apps.backoffice.pages import Button, go_back, operation, page, refusals_on, render
from apps.backoffice.site import Request
from apps.backoffice.templatetags.variants import RejectForm
from apps.core.errors import InputError
from apps.runs.variants.rejecting import reject_variants, restore_variants
from apps.testsets.models import Question


class WordsForm(forms.Form):
    """One box for each turn of the original."""

    sure = forms.BooleanField(
        label="It asks the same thing", required=False, help_text="Even if a number, date or negation looks changed."
    )

    def __init__(self, data: Any, original: Sequence[str], words: Sequence[str]) -> None:
        self.turns = [f"turn_{number}" for number in range(1, len(original) + 1)]
        super().__init__(data, initial=dict(zip(self.turns, words, strict=False)))
        for number, (name, text) in enumerate(zip(self.turns, original, strict=True), 1):
            label = f"Turn {number}" if original[1:] else "Variant"
            self.fields[name] = forms.CharField(label=label, help_text=f"As written: {text}", widget=forms.Textarea)
        self.order_fields(self.turns)

    @property
    def words(self) -> list[str]:
        return [self.cleaned_data[name] for name in self.turns]


class NewWordsForm(WordsForm):
    settings = forms.ModelChoiceField(
        AugmentationSettings.objects.all(), empty_label=None, help_text="Runs with these settings will include it."
    )


def _crumbs(question: Question | None) -> list[tuple[str, str]]:
    variants = reverse("admin:augmentation_variant_changelist")
    return [("Variants", variants), *([(str(question), f"{variants}?question={question.pk}")] if question else [])]


def variant_page(request: Request, pk: int) -> HttpResponse:
    if not request.user.can(Ability.EDIT_TESTS if request.method == "POST" else Ability.SEE_TESTS):
        raise PermissionDenied
    variant = get_object_or_404(Variant, pk=pk)
    original = originals_of([variant.wording]).get(variant.wording, ())
    question = Question.objects.filter(version__wording=variant.wording).first()
    form = WordsForm(request.POST or None, original, variant.utterances)
    if form.is_valid():
        with refusals_on(form):
            editing.edit_variant(variant, form.words, request.user, sure=form.cleaned_data["sure"])
            messages.success(request, "The variant was saved. Past runs keep the words that they ran.")
            return redirect(_crumbs(question)[-1][1])
    add = question and Button(
        "Add another", reverse("admin:variant_add", args=[question.pk]), "add", Ability.EDIT_TESTS
    )
    return render(
        request,
        "backoffice/augmentation/variant.html",
        "Variant",
        crumbs=_crumbs(question),
        buttons=[add] if add else [],
        variant=variant,
        original=original,
        may_review=request.user.can(Ability.REVIEW),
        outdated=not Variant.objects.current().filter(pk=pk).exists(),
        form=form if request.user.can(Ability.EDIT_TESTS) and not variant.removed else None,
    )


@page("questions/<int:pk>/variants/add/", "variant_add", Ability.EDIT_TESTS)
def add(request: Request, pk: int) -> HttpResponse:
    question = get_object_or_404(Question, pk=pk)
    script = question.version.content.script
    if script.scenario:
        raise InputError("A scenario has no utterances to reword.")
    form = NewWordsForm(request.POST or None, script.utterances, script.utterances)
    if form.is_valid():
        with refusals_on(form):
            given = form.cleaned_data
            editing.add_variant(given["settings"], script.wording, form.words, request.user, sure=given["sure"])
            messages.success(request, "The variant was added.")
            return redirect(_crumbs(question)[-1][1])
    note = "" if AugmentationSettings.objects.exists() else "First add settings, under Settings › Augmentation."
    return render(request, "backoffice/form_page.html", "Add variant", form=form, note=note, crumbs=_crumbs(question))


@operation("variants/<int:pk>/reject/", "variant_reject", Ability.REVIEW)
def reject(request: Request, pk: int) -> HttpResponse:
    form = RejectForm(request.POST)
    if not form.is_valid():
        raise InputError("Give the reason for rejecting it, in at most 2,000 characters.")
    if not reject_variants(Variant.objects.filter(pk=pk), form.cleaned_data["reason"], request.user):
        raise InputError("This variant has already been rejected or dropped.")
    messages.success(request, "The variant was rejected. It no longer counts in any run.")
    return go_back(request)


@operation("variants/<int:pk>/restore/", "variant_restore", Ability.REVIEW)
def restore(request: Request, pk: int) -> HttpResponse:
    variant = Variant.objects.filter(pk=pk)
    if not (restore_variants(variant, request.user) or editing.keep_dropped(variant, request.user)):
        raise InputError("Nothing changed: it is already kept, or it is a copy, a duplicate or lacks a turn.")
    messages.success(request, "The variant counts again.")
    return go_back(request)
