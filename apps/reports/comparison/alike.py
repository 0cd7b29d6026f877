"""Assessing two runs alike, so that they can be compared."""

from django.db import transaction

from apps.accounts.models import User
from apps.connections.models import LanguageModel
from apps.runs.models import Run
from apps.runs.spec import BUILTIN, RunSpec
from apps.runs.starting import start_run


@transaction.atomic
def assess_alike(before: Run, after: Run, user: User | None) -> list[Run]:
    """Replays of both, with the later run's judge and rubric. The originals stay, and the agent is not called.

    A judge that is not saved gives way to the default one, and several rubrics to those that the questions have today.
    """
    model, rubrics = after.judge.model, list(after.rubrics.values_list("pk", flat=True))
    spec = RunSpec(
        judge=LanguageModel.objects.filter(pk=model.id or 0).values_list("pk", flat=True).first() if model else BUILTIN,
        trust_judge=bool(model and model.id and after.judge.trusted),
        rubric_version=rubrics[0] if len(rubrics) == 1 else None,
        golden=after.spec.golden,
    )
    return [start_run(spec.but(replay=run.pk, folder=run.folder_id), user) for run in (before, after)]
