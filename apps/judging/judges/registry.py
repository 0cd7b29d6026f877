"""The kinds of judge. Each is imported when it is opened, since a run needs only one."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from apps.connections.secrets import Secrets
from apps.core.errors import InputError
from apps.judging.judges.prompt import PROMPT_VERSION
from apps.judging.judges.values import Judge, JudgeSettings

__all__ = ["JUDGES", "PROMPT_VERSION", "open_judge"]


@asynccontextmanager
async def open_builtin(settings: JudgeSettings, secrets: Secrets | None) -> AsyncIterator[Judge]:
    from apps.judging.judges.builtin.judge import BuiltinJudge

    yield BuiltinJudge()


@asynccontextmanager
async def open_model(settings: JudgeSettings, secrets: Secrets | None) -> AsyncIterator[Judge]:
    from apps.connections.model_client import ModelClient
    from apps.judging.judges.model import ModelJudge

    if not settings.model:
        raise InputError("The judge has no language model. Choose one, or use the built-in judge.")
    async with ModelClient(settings.model, secrets or Secrets()) as client:
        yield ModelJudge(client)


JUDGES: dict[str, Callable[[JudgeSettings, Secrets | None], AbstractAsyncContextManager[Judge]]] = {
    "builtin": open_builtin,
    "model": open_model,
}


def open_judge(settings: JudgeSettings, secrets: Secrets | None) -> AbstractAsyncContextManager[Judge]:
    if settings.kind not in JUDGES:
        raise InputError(f"“{settings.kind}” is not a kind of judge. Use one of: {', '.join(JUDGES)}.")
    return JUDGES[settings.kind](settings, secrets)
