"""Finding the rubric version that a run uses."""

from apps.judging.criteria import MATCHES_EXPECTED, RubricContent
from apps.judging.models import Rubric, RubricVersion

SHIPPED = [RubricContent(name="Default", criteria=[MATCHES_EXPECTED])]


def install_shipped() -> None:
    """Give a new installation its rubrics, already approved."""
    if Rubric.objects.filter(is_default=True).exists():
        return
    for content in SHIPPED:
        rubric = Rubric.objects.create(name=content.name, is_default=content is SHIPPED[0])
        rubric.approved = rubric.versions.create(
            number=1, content=content, status=RubricVersion.Status.APPROVED, decided_by="evalplatform"
        )
        rubric.save()


def default_rubric() -> Rubric:
    return Rubric.objects.get(is_default=True)


def version_to_run(rubric: Rubric) -> RubricVersion:
    """The approved version. Without one, the latest draft, which makes the run a trial."""
    return rubric.approved or rubric.versions.latest("pk")
