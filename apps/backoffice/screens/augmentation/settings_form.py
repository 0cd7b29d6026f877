from typing import Any

from django import forms

from apps.augmentation.models import AugmentationSettings
from apps.augmentation.recipe import MAX_COUNT
from apps.testsets.models import TestSet

WORDING = ["writer", "location", "age", "formality", "language", "instructions"]
MECHANICAL = ["typos", "letter_case", "no_punctuation", "seed"]


class WordingForm(forms.ModelForm):
    """Augmentation settings but for their name. backoffice/augmentation/fields.html shows it."""

    class Meta:
        model = AugmentationSettings
        fields = ["method", "count", *WORDING, *MECHANICAL]

    class Media:
        css = {"all": ["backoffice/augmentation.css"]}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        if not fields:
            return
        for name in ("location", "age"):
            fields[name].choices = [("", "Any"), *list(fields[name].choices)[1:]]
        imported = self.instance.imported_model
        fields["writer"].queryset = writers = fields["writer"].queryset.chat()
        if not self.instance.pk:
            writer = writers.order_by("-is_default_judge", "pk").first()
            self.initial.update({"writer": writer} if writer else {"method": AugmentationSettings.Method.MECHANICAL})
        fields["writer"].empty_label = f"None here: written by {imported}" if imported else "Choose a model"
        fields["count"].widget.attrs.update(min=1, max=MAX_COUNT)


class SetsForm(forms.Form):
    test_sets = forms.ModelMultipleChoiceField(TestSet.objects.only("name"), widget=forms.CheckboxSelectMultiple)
    again = forms.BooleanField(
        label="Also try again where too few variants are kept",
        required=False,
        help_text="After variants were dropped, rejected or deleted.",
    )


class PreviewForm(forms.Form):
    preview_set = forms.ModelChoiceField(
        TestSet.objects.only("name"),
        label="Test set",
        empty_label=None,
        error_messages={"required": "There is no test set to preview. Upload one first."},
    )
    use_required_attribute = False
