from django.db import migrations, models

import apps.core.values


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("url", models.CharField(max_length=2000, verbose_name="URL")),
                ("model", models.CharField(blank=True, max_length=200)),
                ("input_price", models.FloatField(blank=True, help_text="For a million input tokens.", null=True)),
                ("output_price", models.FloatField(blank=True, help_text="For a million output tokens.", null=True)),
                ("timeout", models.FloatField(default=60, help_text="Seconds to wait for one reply.")),
                ("protocol", models.CharField(default="openai_chat", max_length=30)),
                (
                    "version",
                    models.CharField(
                        blank=True, help_text="Recorded with each run, and marked in trends.", max_length=200
                    ),
                ),
                ("system_prompt", models.TextField(blank=True)),
                ("options", apps.core.values.ValueField(default=dict, editable=False)),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LanguageModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("url", models.CharField(max_length=2000, verbose_name="URL")),
                ("model", models.CharField(blank=True, max_length=200)),
                ("input_price", models.FloatField(blank=True, help_text="For a million input tokens.", null=True)),
                ("output_price", models.FloatField(blank=True, help_text="For a million output tokens.", null=True)),
                ("timeout", models.FloatField(default=60, help_text="Seconds to wait for one reply.")),
                ("temperature", models.FloatField(blank=True, default=0, null=True)),
                ("is_default_judge", models.BooleanField(default=False, verbose_name="default judge")),
                (
                    "trusted",
                    models.BooleanField(
                        default=False,
                        help_text="Every report of a run that it judges will say so.",
                        verbose_name="trust without the exam",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
    ]
