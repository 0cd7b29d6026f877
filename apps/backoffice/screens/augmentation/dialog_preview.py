from collections.abc import Iterable

from django.http import HttpResponse

from apps.accounts.roles import Ability
from apps.augmentation.models import AugmentationSettings
from apps.backoffice.pages import ids_in, operation
from apps.backoffice.screens.augmentation.settings import show_preview
from apps.backoffice.screens.runs.spec_form import SpecForm
from apps.backoffice.site import Request
from apps.core.errors import InputError
from apps.runs.spec import RunSpec
from apps.runs.variants.augmenting import chosen_wordings


@operation("runs/new/preview/", "run_preview_variants", Ability.RUN)
def preview(request: Request) -> HttpResponse:
    """Of the run dialog as it is filled in."""

    def chosen() -> tuple[AugmentationSettings, Iterable[str]]:
        form = SpecForm(request.POST, RunSpec(questions=ids_in(request.GET.getlist("question"))))
        is_valid = form.is_valid()
        settings = next(filter(None, (getattr(section, "variant_settings", None) for section in form.sections)), None)
        if not (is_valid and settings):
            raise InputError(" ".join(form.problems) or "Choose Augmented first.")
        return settings, chosen_wordings(form.spec())

    return show_preview(request, chosen)
