"""Bringing the database up to date, which every command does first."""

from importlib.util import find_spec
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from apps.judging.rubrics import install_shipped


def prepare() -> None:
    recorder = MigrationRecorder(connection)
    if not recorder.has_table():
        _create(recorder)
    elif _migrations() - set(recorder.applied_migrations()):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    with transaction.atomic():
        install_shipped()


def _create(recorder: MigrationRecorder) -> None:
    """Make today's tables directly: replaying every migration takes longer than a whole small run."""
    with connection.schema_editor() as editor:
        if recorder.Migration._meta.db_table in connection.introspection.table_names():
            return  # another command was faster
        editor.create_model(recorder.migration_qs.model)
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        recorder.migration_qs.bulk_create(recorder.Migration(app=app, name=name) for app, name in sorted(_migrations()))


def _migrations() -> set[tuple[str, str]]:
    """The migrations on disk, found without importing them."""
    specs = {config.label: find_spec(f"{config.name}.migrations") for config in apps.get_app_configs()}
    return {
        (label, path.stem)
        for label, spec in specs.items()
        if spec and spec.origin
        for path in Path(spec.origin).parent.glob("[0-9]*.py")
    }
