import django.db.models.deletion
from django.db import migrations, models

import apps.core.values


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Sweep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("agents", "Agents"),
                            ("models", "Models"),
                            ("variable", "Values of a variable"),
                            ("nodes", "One node at a time"),
                        ],
                        max_length=10,
                    ),
                ),
                ("spec", apps.core.values.ValueField(editable=False, help_text="What its runs share.")),
                ("margin", models.FloatField(help_text="How far below the best a pass rate may be, as a share.")),
                ("started_by", models.TextField()),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="SweepEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("candidate", "Candidate"), ("reference", "Today's plan"), ("plan", "Combined plan")],
                        default="candidate",
                        max_length=10,
                    ),
                ),
                ("candidate", apps.core.values.ValueField(editable=False)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sweep_entry", to="runs.run"
                    ),
                ),
                (
                    "sweep",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="entries", to="reports.sweep"
                    ),
                ),
            ],
        ),
    ]
