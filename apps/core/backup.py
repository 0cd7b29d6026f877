"""Backups: one ZIP with the database as a SQLite file, the secret key, and the stored files."""

import contextlib
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection

from apps.core import schema
from apps.core.copying import copy_tables, sqlite_file
from apps.core.errors import InputError
from apps.core.models import Cluster
from apps.core.progress import Progress, silent

DATABASE, KEY, FILES = "database.sqlite3", "secret_key", "files/"


def write_backup(path: Path, progress: Progress = silent, *, files: bool = True) -> None:
    """Safe while runs write. The file appears only once it is whole, and only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        database, draft = Path(folder, DATABASE), Path(folder, "backup.zip")
        _snapshot(database, progress)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(KEY, settings.SECRET_KEY)
            archive.write(database, DATABASE)
            for name in _stored_files() if files else []:
                # One that vanishes meanwhile was being deleted.
                with (
                    contextlib.suppress(FileNotFoundError),
                    default_storage.open(name) as stored,
                    archive.open(FILES + name, "w", force_zip64=True) as member,
                ):
                    shutil.copyfileobj(stored, member)
        draft.chmod(0o600)
        draft.replace(path)


@contextlib.contextmanager
def open_backup(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(path)
        whole = {DATABASE, KEY} <= set(archive.namelist()) and not archive.testzip()
    except (zipfile.BadZipFile, zlib.error):
        whole = False
    if not whole:
        raise InputError(f"{path} is damaged, or is not a backup. Use a file that `evalplatform backup` wrote.")
    with archive:
        yield archive


def key_of(archive: zipfile.ZipFile) -> str:
    return archive.read(KEY).decode()


def restore_backup(archive: zipfile.ZipFile, progress: Progress = silent) -> None:
    """Replace the database, all or nothing, and put the stored files back. The caller installs the key."""
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder:
        database = Path(archive.extract(DATABASE, folder))
        with sqlite_file(database) as alias:
            if schema.is_outdated(alias):
                schema.migrate(alias)
            _restore_files(archive)
            if connection.vendor == "sqlite":
                connection.ensure_connection()
                with contextlib.closing(sqlite3.connect(database)) as source:
                    source.backup(connection.connection)
            else:
                copy_tables(alias, "default", progress)
    Cluster.objects.all().delete()
    shutil.rmtree(settings.DATA_DIR / "cache", ignore_errors=True)


def _snapshot(database: Path, progress: Progress) -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(database)])
        return
    with sqlite_file(database) as alias:
        schema.create_if_empty(alias)
        copy_tables("default", alias, progress)


def _restore_files(archive: zipfile.ZipFile) -> None:
    for member in archive.namelist():
        if (name := member.removeprefix(FILES)) != member:
            default_storage.delete(name)
            with archive.open(member) as content:
                default_storage.save(name, File(content))


def _stored_files(folder: str = "") -> Iterator[str]:
    with contextlib.suppress(FileNotFoundError):
        folders, names = default_storage.listdir(folder)
        yield from (folder + name for name in names)
        for name in folders:
            yield from _stored_files(f"{folder}{name}/")
