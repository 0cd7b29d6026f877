"""Augmentation settings, their preview, and writing their variants ahead of a run."""

from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.augmentation import tasks
from apps.augmentation.models import AugmentationSettings
from apps.backoffice.base import ModelAdmin
from apps.backoffice.pages import Button, operation, page, render
from apps.backoffice.screens.augmentation.settings_form import PreviewForm, SetsForm, WordingForm
from apps.backoffice.site import Menu, Request, site
from apps.core import jobs
from apps.core.errors import InputError


def variants_page(settings: AugmentationSettings) -> str:
    return f"{reverse('admin:augmentation_variant_changelist')}?settings={settings.pk}"


@admin.register(AugmentationSettings, site=site)
class SettingsAdmin(ModelAdmin):
    view_ability = Ability.SEE_TESTS
    add_ability = change_ability = delete_ability = Ability.EDIT_TESTS
    menu = Menu("Augmentation", "auto_awesome", 130)
    empty_text = (
        "Customers do not use your words. An administrator can add settings that say how to reword the questions, "
        "with a language model or with typos, and then start an augmented run."
    )
    delete_note = "Past runs are kept. Its variants become outdated, and are used again by settings that are the same."

    list_display = ["name", "wording", "written_by", "count"]
    list_select_related = ["writer"]
    search_fields = ["name"]
    form = WordingForm
    fields = ["name", *WordingForm.Meta.fields]
    change_form_template = "backoffice/augmentation/settings.html"

    def buttons(self, request: Request, obj: Any = None) -> list[Button]:
        if not obj:
            return super().buttons(request)
        write = Button("Write variants", reverse("admin:variants_write", args=[obj.pk]), "edit", Ability.EDIT_TESTS)
        return [*super().buttons(request, obj), Button("Variants", variants_page(obj), "alt_route"), write]

    def wording(self, settings: AugmentationSettings) -> str:
        return str(settings.recipe)

    def written_by(self, settings: AugmentationSettings) -> str:
        return "No model" if settings.recipe.is_mechanical else str(settings.writer or settings.imported_model)

    def render_change_form(self, request: Request, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().render_change_form(request, context | {"preview_form": PreviewForm()}, *args, **kwargs)


def show_preview(request: Request, chosen: Callable[[], tuple[AugmentationSettings, Iterable[str]]]) -> HttpResponse:
    """`chosen` gives the settings and the wordings to try them on, or raises InputError."""
    try:
        context: dict[str, Any] = {"samples": tasks.preview(*chosen())}
    except InputError as error:
        context = {"problem": error}
    return TemplateResponse(request, "backoffice/augmentation/samples.html", context)


def problems_of(form: forms.BaseForm) -> list[str]:
    return [
        f"{form[name].label}: {error}" if name in form.fields else str(error)
        for name, errors in form.errors.items()
        for error in errors
    ]


@operation("augmentation-settings/preview/", "variants_preview", Ability.EDIT_TESTS)
def preview(request: Request) -> HttpResponse:
    def chosen() -> tuple[AugmentationSettings, Iterable[str]]:
        draft = AugmentationSettings(name="the preview", imported_model=request.POST.get("imported_model", ""))
        wording, where = WordingForm(request.POST, instance=draft), PreviewForm(request.POST)
        if problems := problems_of(wording) + problems_of(where):
            raise InputError(" ".join(problems))
        return draft, tasks.wordings_in(where.cleaned_data["preview_set"].pk)

    return show_preview(request, chosen)


@page("augmentation-settings/<int:pk>/write/", "variants_write", Ability.EDIT_TESTS)
def write(request: Request, pk: int) -> HttpResponse:
    settings = get_object_or_404(AugmentationSettings, pk=pk)
    form = SetsForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        ids, again = [each.pk for each in form.cleaned_data["test_sets"]], form.cleaned_data["again"]
        given = {"settings_id": pk, "set_ids": ids, "again": again, "link": variants_page(settings)}
        job = jobs.start(tasks.write_for_sets, f"Writing variants: {settings}", request.user, **given)
        return redirect("admin:job", job.pk)
    calls = "" if settings.recipe.is_mechanical else " Each question that lacks them takes two calls to the model."
    note = f"A run writes the variants that it lacks. Write them now to read them first.{calls}"
    crumbs = site.get_model_admin(AugmentationSettings).crumbs(settings)
    return render(request, "backoffice/form_page.html", "Write variants", form=form, note=note, crumbs=crumbs)
