from django.db import models

from apps.testsets.models import TestSet


class FileSet(models.Model):
    """Marks a test set that was made from a file, and so may follow it when rows are removed."""

    test_set = models.OneToOneField(TestSet, models.CASCADE, related_name="+")
    owner = models.TextField()
    members = models.CharField(
        max_length=32, help_text="Differs from the set's once someone adds or removes questions."
    )
