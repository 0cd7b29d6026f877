from django.db import models

from apps.core.values import ValueField


class AugmentationSettings(models.Model):
    name = models.CharField(max_length=200, unique=True)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "augmentation settings"

    def __str__(self) -> str:
        return self.name


class Variant(models.Model):
    """Other words for a script's utterances. They never change: an edit is a new row, so runs can point at one."""

    wording = models.CharField(max_length=32, db_index=True, help_text="Of the script that it rewords.")
    utterances: ValueField[list[str]] = ValueField(list[str])
