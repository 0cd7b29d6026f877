from typing import Any

from django.db import models

from apps.connections.endpoints import AgentSettings, ModelSettings
from apps.core.values import ValueField


class Connection(models.Model):
    name = models.CharField(max_length=200, unique=True)
    url = models.CharField("URL", max_length=2000)
    model = models.CharField(max_length=200, blank=True)
    input_price = models.FloatField(null=True, blank=True, help_text="For a million input tokens.")
    output_price = models.FloatField(null=True, blank=True, help_text="For a million output tokens.")
    timeout = models.FloatField(default=60, help_text="Seconds to wait for one reply.")

    class Meta:
        abstract = True
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Agent(Connection):
    protocol = models.CharField(max_length=30, default="openai_chat")
    version = models.CharField(max_length=200, blank=True, help_text="Recorded with each run, and marked in trends.")
    system_prompt = models.TextField(blank=True)
    options: ValueField[dict[str, Any]] = ValueField(dict[str, Any], default=dict)

    def settings(self) -> AgentSettings:
        return AgentSettings(
            **{name: getattr(self, name) for name in AgentSettings.model_fields if hasattr(self, name)}
        )


class LanguageModel(Connection):
    temperature = models.FloatField(null=True, blank=True, default=0)
    is_default_judge = models.BooleanField("default judge", default=False)
    trusted = models.BooleanField(
        "trust without the exam", default=False, help_text="Every report of a run that it judges will say so."
    )

    def settings(self) -> ModelSettings:
        return ModelSettings(
            **{name: getattr(self, name) for name in ModelSettings.model_fields if hasattr(self, name)}
        )
