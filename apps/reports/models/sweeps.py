from django.db import models

from apps.core.values import Value, ValueField
from apps.runs.models import Run
from apps.runs.spec import RunSpec


class Sweep(models.Model):
    """Several runs of the same tests, which differ in one thing each."""

    class Kind(models.TextChoices):
        AGENTS = "agents", "Agents"
        MODELS = "models", "Models"
        VARIABLE = "variable", "Values of a variable"
        NODES = "nodes", "One node at a time"

    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind)
    spec: ValueField[RunSpec] = ValueField(RunSpec, help_text="What its runs share.")
    margin = models.FloatField(help_text="How far below the best a pass rate may be, as a share.")
    started_by = models.TextField()
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Candidate(Value):
    """What one run of a sweep changes. Prices, for a million tokens, stand in for the agent's own."""

    name: str
    agent: int | None = None
    model: str = ""
    variables: dict[str, str] = {}
    input_price: float | None = None
    output_price: float | None = None


class SweepEntry(models.Model):
    class Role(models.TextChoices):
        CANDIDATE = "candidate"
        REFERENCE = "reference", "Today's plan"
        PLAN = "plan", "Combined plan"

    sweep = models.ForeignKey(Sweep, models.CASCADE, related_name="entries")
    run = models.OneToOneField(Run, models.CASCADE, related_name="sweep_entry")
    role = models.CharField(max_length=10, choices=Role, default=Role.CANDIDATE)
    candidate: ValueField[Candidate] = ValueField(Candidate)

    def __str__(self) -> str:
        return self.candidate.name
