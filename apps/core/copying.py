"""Copying every table between SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connections, models, transaction
from django.db.models import ExpressionWrapper, F
from django.db.utils import ConnectionHandler

from apps.core.bulk import batches, insert_rows
from apps.core.progress import Progress
from apps.core.values import ValueField


@contextmanager
def sqlite_file(path: Path) -> Iterator[str]:
    """Gives a database alias for the file."""
    alias, settings = "file", {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    connection = ConnectionHandler({"default": settings, alias: settings})[alias]
    connections[alias] = connection
    try:
        yield alias
    finally:
        connection.close()
        del connections[alias]


def copy_tables(source: str, target: str, progress: Progress) -> None:
    """Replace all of the target's rows with those of one moment in the source. Both have today's tables."""
    tables = [model for model in apps.get_models(include_auto_created=True) if model._meta.can_migrate(target)]
    with transaction.atomic(source), transaction.atomic(target):
        if connections[source].vendor == "postgresql":
            _sql(source, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        for statement in connections[target].ops.sql_flush(no_style(), [model._meta.db_table for model in tables]):
            _sql(target, statement)
        for done, model in enumerate(tables):
            fields = model._meta.concrete_fields
            rows = model._base_manager.using(source).order_by().values_list(*map(_as_stored, fields))
            for batch in batches(rows.iterator(), 500):
                insert_rows(model, [field.name for field in fields], batch, using=target)
                progress(done, len(tables), f"Copying {model._meta.verbose_name_plural}")
            if isinstance(model._meta.pk, models.AutoField):
                _copy_last_id(model._meta.db_table, source, target)


def _as_stored(field: Any) -> Any:
    return ExpressionWrapper(F(field.name), models.TextField()) if isinstance(field, ValueField) else field.attname


def _copy_last_id(table: str, source: str, target: str) -> None:
    """Results remember the ids of deleted questions, so no id may be given out twice."""
    read = {
        "sqlite": "SELECT max(seq) FROM sqlite_sequence WHERE name = %s",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id')::regclass)",
    }
    if not (last := _sql(source, read[connections[source].vendor], table)):
        return
    if connections[target].vendor == "postgresql":
        _sql(target, "SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", table, last)
    else:
        _sql(target, "DELETE FROM sqlite_sequence WHERE name = %s", table)
        _sql(target, "INSERT INTO sqlite_sequence VALUES (%s, %s)", table, last)


def _sql(alias: str, statement: str, *values: object) -> Any:
    with connections[alias].cursor() as cursor:
        cursor.execute(statement, values)  # type: ignore[arg-type]
        return cursor.fetchone()[0] if cursor.description else None
