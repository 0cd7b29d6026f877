from collections.abc import Mapping
from typing import Self

from apps.core.values import Value
from apps.judging.verdict import Verdict


class Counts(Value):
    """Results by verdict, and the pass rate as it is shown everywhere."""

    passed: int = 0
    failed: int = 0
    error: int = 0
    needs_judge: int = 0
    unavailable: int = 0
    not_run: int = 0

    @classmethod
    def of(cls, by_verdict: Mapping[int | None, int]) -> Self:
        return cls(**{Verdict(verdict).key if verdict else "not_run": n for verdict, n in by_verdict.items()})

    @property
    def counted(self) -> int:
        return self.passed + self.failed + self.error + self.needs_judge

    @property
    def total(self) -> int:
        return self.counted + self.unavailable + self.not_run

    @property
    def assessed(self) -> int:
        return self.passed + self.failed

    @property
    def pass_rate(self) -> float | None:
        """The low end: what it is if every result that needs a judge turns out to fail."""
        return self.passed / self.counted if self.assessed else None

    @property
    def best_pass_rate(self) -> float | None:
        return (self.passed + self.needs_judge) / self.counted if self.assessed else None

    @property
    def rate_text(self) -> str:
        """Such as "90%" or "45–100%", and empty while nothing has passed or failed."""
        low, high = percent(self.pass_rate), percent(self.best_pass_rate)
        return low if low == high else f"{low.removesuffix('%')}–{high}"

    @property
    def others_text(self) -> str:
        """What always stands beside the rate, such as "45 of 100 assessed, 55 need a judge"."""
        others = {
            "error" if self.error == 1 else "errors": self.error,
            "needs a judge" if self.needs_judge == 1 else "need a judge": self.needs_judge,
            "unavailable": self.unavailable,
            "not run": self.not_run,
        }
        assessed = f"{self.assessed:,} of {self.total:,} assessed"
        return ", ".join([assessed, *(f"{number:,} {words}" for words, number in others.items() if number)])


def percent(share: float | None) -> str:
    """To one decimal, and never 0% or 100% unless it is exactly that."""
    if share is None:
        return ""
    shown = round(share * 100, 1)
    return f"{min(max(shown, 0.1), 99.9) if 0 < share < 1 else shown:g}%"
