from django import forms

from apps.backoffice.screens.runs.spec_form import Section
from apps.testsets.models import Group


class FiltersSection(Section):
    title = "Only some questions"
    position = 50

    groups = forms.MultipleChoiceField(
        label="In any of these groups", required=False, widget=forms.CheckboxSelectMultiple
    )
    utterance = forms.CharField(label="An utterance contains", required=False, max_length=1000)
    description = forms.CharField(label="The description contains", required=False, max_length=1000)

    def prepare(self) -> None:
        names = dict.fromkeys([*self.spec.groups, *Group.objects.values_list("name", flat=True)])
        self.offer("groups", ((name, name) for name in names))
        if not names:
            del self.fields["groups"]
