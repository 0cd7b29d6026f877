from typing import Any

from django import forms

from apps.accounts.models import User
from apps.backoffice.screens.runs.spec_form import Section, optional_id
from apps.core.figures import money
from apps.runs.estimates.estimate import Estimate
from apps.runs.models import OutputFolder
from apps.runs.spec import RunSpec
from apps.runs.starting import DEFAULT_FOLDER, folder_named


class FilingSection(Section):
    title = "Folder, label and spending cap"
    position = 90
    in_replays = True

    folder = optional_id("Output folder")
    new_folder = forms.CharField(label="Or a new folder", required=False, max_length=200)
    label = forms.CharField(required=False, max_length=200, help_text="Empty: the names of the test sets.")
    agent_version = forms.CharField(required=False, max_length=200, help_text="Empty: as the agent's settings say.")
    spending_cap = forms.FloatField(
        required=False, min_value=0.0001, help_text="In the currency of your prices. The run stops, and can be resumed."
    )

    def prepare(self) -> None:
        others = OutputFolder.objects.exclude(name=DEFAULT_FOLDER).values_list("pk", "name")
        if self.spec.folder not in dict(others):
            self.initial["folder"] = None
        self.offer("folder", [("", DEFAULT_FOLDER), *others])
        if self.spec.replay:
            del self.fields["agent_version"]

    def save(self, user: User) -> dict[str, Any]:
        name = self.cleaned_data["new_folder"]
        return self.part() | ({"folder": folder_named(name).pk} if name else {})

    def add_to(self, estimate: Estimate, spec: RunSpec) -> None:
        if not spec.spending_cap:
            return
        for calls in estimate.calls:
            if None in (calls.endpoint.input_price, calls.endpoint.output_price):
                estimate.warnings.append(f"“{calls.endpoint.name}” has no prices, so the cap does not count its calls.")
        if (estimate.cost or 0) > spec.spending_cap:
            estimate.warnings.append(f"It will probably stop at the spending cap of {money(spec.spending_cap)}.")
