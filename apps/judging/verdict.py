from django.db import models


class Verdict(models.IntegerChoices):
    """In the order in which the rules apply, which also lists failures first."""

    FAILED = 1, "Failed"
    ERROR = 2, "Error"
    NEEDS_JUDGE = 3, "Needs judge"
    UNAVAILABLE = 4, "Unavailable"
    PASSED = 5, "Passed"

    @property
    def key(self) -> str:
        return self.name.lower()
