"""A run's reports as files."""

from typing import IO

from django.utils.module_loading import import_string

from apps.core.progress import Progress, silent
from apps.runs.models import Run

# By name, so that a JUnit report does not wait for the ZIP's libraries to load.
WRITERS = {
    "zip": "archive.write_zip",
    "zip-audio": "archive.write_zip_with_audio",
    "junit": "junit.write_junit",
    "markdown": "markdown.write_markdown",
}


def write_to(file: IO[bytes], run: Run, kind: str, progress: Progress = silent) -> None:
    import_string(f"{__name__}.{WRITERS[kind]}")(file, run, progress)
