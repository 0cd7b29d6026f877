from typing import Any

from django import forms

from apps.backoffice.screens.runs.spec_form import Section, optional_id
from apps.connections.models import LanguageModel
from apps.core.errors import InputError
from apps.runs.spec import MAX_CONCURRENCY, MAX_REPEATS, RunSpec
from apps.transfer.cells import as_json, read_variables


class ConversationsSection(Section):
    title = "Repeats, variables and the customer"
    position = 60

    repeats = forms.IntegerField(
        min_value=1, max_value=MAX_REPEATS, required=False, help_text="Run each test this often to find flaky ones."
    )
    concurrency = forms.IntegerField(
        label="Conversations at once",
        min_value=1,
        max_value=MAX_CONCURRENCY,
        required=False,
        help_text="With 1, the tests run in their set's order.",
    )
    timeout = forms.FloatField(
        min_value=0.1,
        max_value=3600,
        required=False,
        help_text="Seconds to wait for the agent, judge or customer. Empty: their own.",
    )
    customer = optional_id("Model that plays the customer", "In scenarios.")
    variables = forms.CharField(
        widget=forms.Textarea,
        required=False,
        help_text="One on each line, like customer_id=1042. They replace those of the sets and questions.",
    )

    def prepare(self) -> None:
        self.offer("customer", [("", "The judge's model"), *LanguageModel.objects.chat().values_list("pk", "name")])

    def initial_from(self, spec: RunSpec) -> dict[str, Any]:
        return super().initial_from(spec) | {"variables": _as_lines(spec.variables)}

    def clean_variables(self) -> dict[str, str]:
        try:
            return read_variables(text) if (text := self.cleaned_data["variables"].replace("\r", "")) else {}
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


def _as_lines(variables: dict[str, str]) -> str:
    lines = [f"{name}={value}" for name, value in variables.items()]
    return as_json(variables) if any(set(line) & set("\n;") for line in lines) else "\n".join(lines)
