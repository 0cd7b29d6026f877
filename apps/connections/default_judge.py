from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import User
from apps.connections.models import LanguageModel


@transaction.atomic
def set_default_judge(model: LanguageModel, is_default: bool, user: User | None) -> None:
    """Saves the model. The one that was the default judge until now steps down, on the record."""
    if is_default:
        for former in LanguageModel.objects.filter(is_default_judge=True).exclude(pk=model.pk):
            former.is_default_judge = False
            former.save(update_fields=["is_default_judge"])
            audit.record(user, "edited", former, {"default judge": True}, {"default judge": False})
    model.is_default_judge = is_default
    model.save()
