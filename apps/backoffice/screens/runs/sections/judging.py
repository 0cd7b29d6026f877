from django import forms
from django.db.models import Max, Q

from apps.backoffice.screens.runs.spec_form import Section, optional_id
from apps.judging.models import Rubric, RubricVersion


class JudgingSection(Section):
    title = "Rubric and judging"
    position = 70
    in_replays = True

    rubric_version = optional_id("Rubric")
    fresh = forms.BooleanField(
        label="Judge everything afresh",
        required=False,
        help_text="Otherwise a reply that this judge has already scored by the same criteria keeps that judgement.",
    )
    trust_judge = forms.BooleanField(
        label="Trust the judge without its exam", required=False, help_text="The run's reports will say so."
    )

    def prepare(self) -> None:
        rubrics = Rubric.objects.annotate(latest=Max("versions"))
        drafts = Q(pk__in=rubrics.values("latest")) & ~Q(status=RubricVersion.Status.DISCARDED)
        versions = RubricVersion.objects.filter(
            Q(pk__in=rubrics.values("approved")) | drafts | Q(pk=self.spec.rubric_version or 0)
        ).order_by("rubric__name", "pk")
        named = ((each.pk, str(each) if each.was_approved else f"{each} (not approved: a trial)") for each in versions)
        self.offer("rubric_version", [("", "Each question's or test set's own"), *named])
