"""The rows that say what a reply must be like: checks and statements."""

from typing import Any

from django import forms

from apps.backoffice.parts import Part, Text
from apps.judging.checks.operators import OPERATORS, SUBJECTS
from apps.judging.checks.run import validate_check
from apps.judging.checks.values import Check
from apps.judging.criteria import Statement

NOT = "not-"
DEMANDS = {
    prefix + key: (label, operator)
    for key, operator in OPERATORS.items()
    for prefix, label in (("", operator.label), (NOT, operator.negated_label))
}
# From this, questions.js offers the operators that suit a subject, and labels the inputs that each takes.
INPUTS = {
    key: {"subjects": operator.subjects, "name": operator.name, "text": operator.value, "threshold": operator.threshold}
    for key, (_, operator) in DEMANDS.items()
}


def shortest(number: float | None) -> float | None:
    return int(number) if number is not None and float(number).is_integer() else number


class CheckPart(Part):
    noun = "check"

    subject = forms.ChoiceField(label="Look at", choices=SUBJECTS, initial="answer")
    name = Text("Name", lines=0)
    demand = forms.ChoiceField(
        label="Check", choices={key: label for key, (label, _) in DEMANDS.items()}, initial="icontains"
    )
    text = Text("Value")
    threshold = forms.FloatField(required=False)

    def show(self, original: Check) -> dict[str, Any]:
        demand = NOT * original.negated + original.operator
        return {**dict(original), "demand": demand, "text": original.value, "threshold": shortest(original.threshold)}

    def build(self, **given: Any) -> Check:
        demand, value = given.pop("demand"), given.pop("text")
        check = Check(operator=demand.removeprefix(NOT), negated=demand.startswith(NOT), value=value, **given)
        validate_check(check)
        return check


class StatementPart(Part):
    noun = "statement"

    text = Text("What must be true", required=True)
    threshold = forms.DecimalField(
        label="Confidence, %", min_value=0, max_value=100, initial=Statement.model_fields["threshold"].default
    )

    def build(self, **given: Any) -> Statement:
        return Statement(**given)
