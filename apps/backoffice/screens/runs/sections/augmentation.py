from typing import Any

from django import forms

from apps.accounts.models import User
from apps.augmentation.editing import find_or_save, save_settings
from apps.augmentation.models import AugmentationSettings
from apps.backoffice.screens.augmentation.settings import problems_of
from apps.backoffice.screens.augmentation.settings_form import WordingForm
from apps.backoffice.screens.runs.spec_form import Section, optional_id
from apps.core.text import clip
from apps.runs.estimates.estimate import Estimate
from apps.runs.estimates.variants import add_variants
from apps.runs.models import Run
from apps.runs.spec import RunSpec


class AugmentationSection(Section):
    title = "Run type"
    position = 30
    folded = False
    body = "backoffice/augmentation/section.html"

    run_type = forms.ChoiceField(
        label="Run type",
        required=False,
        widget=forms.RadioSelect,
        choices=[
            (Run.Type.CLASSIC, "Classic: the questions as they are written"),
            (Run.Type.AUGMENTED, "Augmented: each question, and variants of it in other words"),
        ],
    )
    augmentation = optional_id("Augmentation settings")
    augmentation_name = forms.CharField(
        label="Save these settings as", required=False, max_length=200, help_text="Empty: named after what you chose."
    )
    variant_settings: AugmentationSettings | None = None  # once it is valid; unsaved if they were filled in here

    def prepare(self) -> None:
        saved = AugmentationSettings.objects.select_related("writer")
        self.offer("augmentation", [*((each.pk, _described(each)) for each in saved), ("", "Fill in here…")])
        is_filled_in = self.data.get("run_type") == Run.Type.AUGMENTED and not self.data.get("augmentation")
        self.wording = WordingForm(self.data if is_filled_in else None, prefix="wording", use_required_attribute=False)

    def initial_from(self, spec: RunSpec) -> dict[str, Any]:
        if spec.augmentation:
            return {"run_type": Run.Type.AUGMENTED, "augmentation": spec.augmentation}
        first = AugmentationSettings.objects.values_list("pk", flat=True).first()
        return {"run_type": Run.Type.CLASSIC, "augmentation": first}

    def clean(self) -> None:
        if self.wording.is_bound:
            if problems := problems_of(self.wording):
                raise forms.ValidationError(problems)
            self.variant_settings = self.wording.instance
        elif self.cleaned_data.get("run_type") != Run.Type.CLASSIC and (pk := self.cleaned_data.get("augmentation")):
            self.variant_settings = AugmentationSettings.objects.filter(pk=pk).first()
            if not self.variant_settings:
                self.add_error("augmentation", "They have been deleted. Choose others, or Classic.")

    def part(self) -> dict[str, Any]:
        return {"augmentation": self.variant_settings and self.variant_settings.pk}

    def save(self, user: User) -> dict[str, Any]:
        if not (self.wording.is_bound and (draft := self.variant_settings)):
            return self.part()
        name = self.cleaned_data["augmentation_name"]
        saved = save_settings(draft, name, user) if name else find_or_save(draft, clip(str(draft.recipe), 190), user)
        return {"augmentation": saved.pk}

    def add_to(self, estimate: Estimate, spec: RunSpec) -> None:
        if self.variant_settings:
            add_variants(estimate, spec, self.variant_settings)


def _described(settings: AugmentationSettings) -> str:
    return settings.name if settings.name == str(settings.recipe) else f"{settings} ({settings.recipe})"
