"""Who may watch and cancel a background job."""

from apps.accounts.models import User
from apps.accounts.roles import Ability
from apps.core.models import Job


def owns(user: User, job: Job) -> bool:
    return user.is_superuser or job.owner_id == user.pk


def may_see(user: User, job: Job) -> bool:
    """A job with a key is shared work: everyone who asks for the same thing is sent to it."""
    return owns(user, job) or bool(job.key and user.can(Ability.SEE_RUNS))
