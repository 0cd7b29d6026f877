from django import forms
from django.db.models import Count, Q

from apps.backoffice.screens.runs.spec_form import Section
from apps.core.text import counted
from apps.testsets.models import Membership, Question, TestSet


class TestsSection(Section):
    title = "Tests"
    position = 10
    folded = False
    body = "backoffice/runs/tests_section.html"

    test_sets = forms.TypedMultipleChoiceField(coerce=int, required=False, widget=forms.CheckboxSelectMultiple)

    def prepare(self) -> None:
        sets = TestSet.objects.annotate(size=Count("memberships")).order_by("name").values_list("pk", "name", "size")
        if self.spec.questions:
            # A set that lacked some of the questions would leave those out of the run.
            held = Membership.objects.filter(question__in=self.spec.questions).values("test_set").annotate(n=Count("*"))
            whole = held.filter(n=len(set(self.spec.questions))).values("test_set")
            sets = sets.filter(Q(pk__in=whole) | Q(pk__in=self.spec.test_sets))
            self.fields["test_sets"].label = "With the rubric and variables of"
        chosen_first = sorted(sets, key=lambda row: row[0] not in self.spec.test_sets)
        self.offer("test_sets", ((pk, f"{name} ({counted(size, 'question')})") for pk, name, size in chosen_first))

    def questions(self) -> list[Question]:
        """The first few of those that the run is limited to."""
        return list(Question.objects.filter(pk__in=self.spec.questions[:5]).select_related("version"))
