from typing import Any

from django import forms

from apps.backoffice.screens.runs.spec_form import Section
from apps.core.errors import InputError
from apps.judging.case import GoldenOptions
from apps.judging.checks.fields import STANDARD_FIELDS
from apps.judging.golden import validate_golden_options
from apps.runs.spec import RunSpec
from apps.transfer.cells import read_names, write_names


class GoldenSection(Section):
    title = "Compare with golden dialogs"
    position = 80
    in_replays = True

    golden_fields = forms.MultipleChoiceField(
        label="Fields that must be as in the golden dialog",
        choices=[(name, name[0].upper() + name[1:]) for name in STANDARD_FIELDS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    golden_other_fields = forms.CharField(label="Other fields", required=False, help_text="Separated by commas.")
    golden_wording = forms.BooleanField(
        label="The wording must match",
        required=False,
        help_text="For scripted bots. Otherwise the judge compares the meaning, where a turn has no expected answer.",
    )
    golden_threshold = forms.FloatField(
        label="Wording threshold",
        min_value=0,
        max_value=1,
        required=False,
        help_text="From 0 to 1. A changed number or negation fails however similar the rest is.",
    )
    golden_ignore = forms.CharField(
        label="Pattern to ignore",
        required=False,
        strip=False,
        help_text=r"A regular expression, such as \d{4}-\d{1,2}-\d{1,2} for dates.",
    )

    def initial_from(self, spec: RunSpec) -> dict[str, Any]:
        names = spec.golden.fields
        return {f"golden_{name}": value for name, value in spec.golden} | {
            "golden_fields": [name for name in names if name in STANDARD_FIELDS],
            "golden_other_fields": write_names([name for name in names if name not in STANDARD_FIELDS]),
        }

    def clean_golden_ignore(self) -> str:
        pattern: str = self.cleaned_data["golden_ignore"]
        try:
            validate_golden_options(GoldenOptions(ignore=pattern))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return pattern

    def part(self) -> dict[str, Any]:
        given = {name.removeprefix("golden_"): value for name, value in self.cleaned_data.items() if value is not None}
        given["fields"] = list(dict.fromkeys(given["fields"] + read_names(given.pop("other_fields"))))
        return {"golden": GoldenOptions(**given)}
