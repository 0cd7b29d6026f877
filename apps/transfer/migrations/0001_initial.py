import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("testsets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="FileSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("owner", models.TextField()),
                (
                    "members",
                    models.CharField(
                        help_text="Differs from the set's once someone adds or removes questions.", max_length=32
                    ),
                ),
                (
                    "test_set",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="testsets.testset"
                    ),
                ),
            ],
        ),
    ]
