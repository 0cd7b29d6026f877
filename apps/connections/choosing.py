"""Finding a saved model of the kind that a job needs."""

from apps.connections.endpoints import Kind, ModelSettings
from apps.connections.models import LanguageModel
from apps.core.errors import InputError


def choose_model(kind: Kind, pk: int | None = None) -> ModelSettings:
    """Without an id, the only one of its kind."""
    what = f"{kind.label.lower()} model"
    if pk is not None:
        if not (model := LanguageModel.objects.filter(pk=pk).first()):
            raise InputError(f"There is no {what} with the id {pk}. It may have been deleted.")
        model.settings().require(kind)
        return model.settings()
    models = list(LanguageModel.objects.filter(kind=kind)[:20])
    if not models:
        raise InputError(f"No {what} is saved yet. Add one under Settings, Language models.")
    if len(models) > 1:
        raise InputError(f"Choose a {what}: {', '.join(model.name for model in models)}.")
    return models[0].settings()
