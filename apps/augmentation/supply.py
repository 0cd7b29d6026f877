from collections.abc import Iterator

from apps.augmentation.recipe import Recipe
from apps.core.text import counted
from apps.core.values import Value


class Supply(Value):
    """The variants that some questions have under some settings. Questions with the same utterances count once."""

    name: str
    recipe: Recipe
    count: int
    questions: int = 0
    scenarios: int = 0
    variants: int = 0
    dropped: int = 0
    rejected: int = 0
    short: int = 0
    failed: int = 0
    problem: str = ""  # the commonest among the failed

    @property
    def notices(self) -> list[str]:
        """Each way in which there are fewer variants than were asked for."""
        return list(self._notices())

    def _notices(self) -> Iterator[str]:
        of_all = f"of {counted(self.questions, 'question')}"
        if self.failed:
            yield f"The writer failed on {self.failed:,} {of_all}, and the next run tries again. {self.problem}"
        if self.short:
            dropped = f"The checks dropped {counted(self.dropped, 'variant')}." if self.dropped else ""
            why = "Their words allow no more mechanical changes." if self.recipe.is_mechanical else dropped
            fewer = f"fewer than the {self.count} variants asked for" if self.count > 1 else "no variant"
            yield f"{self.short:,} {of_all} got {fewer}. {why}".strip()
        if self.rejected:
            yield f"{counted(self.rejected, 'variant')} had been rejected before, and did not run."
        if self.scenarios:
            yield f"{counted(self.scenarios, 'scenario has', 'scenarios have')} no utterances to reword."
