"""Turning a variant into a question of its own."""

from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import User
from apps.connections.transcript import Transcript
from apps.core.errors import InputError
from apps.runs.evidence import reworded
from apps.runs.models import Result
from apps.testsets.models import GoldenDialog, Question, TestSet
from apps.testsets.questions import save_question, store_versions
from apps.testsets.sets import add_to_set


@transaction.atomic
def promote_variant(result: Result, user: User | None) -> Question:
    """It gets what its question expects today and joins the result's test set. A second time adds nothing."""
    if not (variant := result.variant):
        raise InputError("This result is of a question as it was written, not of a variant.")
    source = Question.objects.filter(pk=result.question_id, version__wording=variant.wording).first()
    written = (source or result).version.content
    content = written.but(script=reworded(written.script, variant.utterances), columns={})
    if not (question := Question.objects.filter(version=store_versions([content])[0].pk).first()):
        question = save_question(Question(rubric=source.rubric if source else None), content, user)
        if (golden := (source or result).golden) and golden.wording == variant.wording:
            _give_golden(question, golden, variant.utterances)
        audit.record(user, "added", question, after={"from": f"the variant of {result}"})
    if test_set := TestSet.objects.filter(pk=result.run_set.test_set_id or 0).first():
        add_to_set(test_set, [question.pk], user)
    return question


def _give_golden(question: Question, golden: GoldenDialog, utterances: list[str]) -> None:
    pairs = zip(golden.transcript.exchanges, utterances, strict=False)
    transcript = Transcript(exchanges=[exchange.but(utterance=text, recording=None) for exchange, text in pairs])
    question.golden = GoldenDialog.objects.create(
        question=question, wording=question.version.wording, transcript=transcript, approved_by=golden.approved_by
    )
    question.save(update_fields=["golden"])
