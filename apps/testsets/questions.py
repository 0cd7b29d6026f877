"""Storing questions: the one way in, for forms, imports and the API alike."""

from collections.abc import Sequence

from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import AuditEntry, User
from apps.core.bulk import batches, update_rows
from apps.core.values import digest
from apps.testsets.content import Content
from apps.testsets.models import Group, Question, QuestionVersion

SEARCHED_CHARACTERS = 5000


def save_question(question: Question, content: Content, user: User | None) -> Question:
    save_questions([(question, content)], user)
    return question


@transaction.atomic
def save_questions(items: Sequence[tuple[Question, Content]], user: User | None) -> None:
    """Give each question, new or stored, its content. Load stored ones with `select_related("version")`."""
    for batch in batches(items, 2000):
        new: list[Question] = []
        edited: list[Question] = []
        entries = []
        for (question, content), version in zip(batch, store_versions([content for _, content in batch]), strict=True):
            if question.pk and question.version_id == version.pk:
                continue
            if question.pk:
                entries.append(
                    audit.entry(user, "edited", question, _fields(question.version.content), _fields(content))
                )
            question.version, question.search = version, _search_text(content)
            (edited if question.pk else new).append(question)
        Question.objects.bulk_create(new)
        update_rows(edited, ["version", "search"])
        Question.groups.through.objects.filter(question__in=edited).delete()
        _link_groups(new + edited)
        AuditEntry.objects.bulk_create(entries)


def store_versions(contents: Sequence[Content]) -> list[QuestionVersion]:
    digests = [digest(content) for content in contents]
    stored = dict(QuestionVersion.objects.filter(digest__in=digests).values_list("digest", "pk"))
    versions = {
        key: QuestionVersion(
            pk=stored.get(key),
            digest=key,
            script_digest=digest(content.script),
            wording=content.script.wording,
            title=content.title,
            groups=content.groups,
            content=content,
        )
        for key, content in zip(digests, contents, strict=True)
    }
    # An upsert, since another import may store the same version at the same moment.
    QuestionVersion.objects.bulk_create(
        [version for version in versions.values() if not version.pk],
        update_conflicts=True,
        unique_fields=["digest"],
        update_fields=["title"],
    )
    return [versions[key] for key in digests]


def _link_groups(questions: list[Question]) -> None:
    names = {name for question in questions for name in question.version.groups}
    Group.objects.bulk_create([Group(name=name) for name in names], ignore_conflicts=True)
    ids = dict(Group.objects.filter(name__in=names).values_list("name", "pk"))
    link = Question.groups.through
    link.objects.bulk_create(
        link(question_id=question.pk, group_id=ids[name])
        for question in questions
        for name in set(question.version.groups)
    )


def _search_text(content: Content) -> str:
    script = content.script
    parts = [*script.utterances, script.scenario.description if script.scenario else "", content.description]
    return "\n".join([*parts, *(turn.expected for turn in script.turns)])[:SEARCHED_CHARACTERS].casefold()


def _fields(content: Content) -> dict[str, object]:
    """The content under labels that the audit trail can show."""
    fields = content.model_dump(mode="json", exclude_defaults=True)
    script = fields.pop("script")
    for number, turn in enumerate(script.pop("turns", []), 1):
        fields |= {f"turn {number} {name}": value for name, value in turn.items()}
    fields |= {f"scenario {name}": value for name, value in script.pop("scenario", {}).items()}
    return {name.replace("_", " "): value for name, value in (fields | script).items()}
