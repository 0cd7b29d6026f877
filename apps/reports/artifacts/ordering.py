"""Handing out any of a run's artifacts, as its ZIP is: a small one at once, and a large one through a job."""

import tempfile
import uuid

from django.core.files import File
from django.core.files.storage import default_storage

from apps.accounts.models import User
from apps.core import jobs
from apps.core.models import Job
from apps.core.progress import Progress, silent
from apps.reports.artifacts import write_to
from apps.reports.artifacts.downloads import ZIPS, Download, request_zip
from apps.runs.models import Run
from apps.runs.starting import find

ENDINGS = {"junit": "xml", "markdown": "md"}
JUNIT_AT_ONCE = 5000


def request_artifact(run: Run, kind: str, user: User | None) -> Download | Job:
    if kind in ZIPS:
        return request_zip(run, user, kind)
    if kind == "junit" and run.counts.total > JUNIT_AT_ONCE:
        return jobs.start(build_junit, f"JUnit report of {run}", user, run_id=run.pk)
    return _written(run, kind, silent)


def build_junit(progress: Progress, run_id: int) -> jobs.Finished:
    download = _written(find(Run, run_id), "junit", progress)
    with download.file as file:
        stored = default_storage.save(f"artifacts/{uuid.uuid4().hex}/{download.name}", File(file))
    return jobs.Finished("The report is ready.", file=stored)


def _written(run: Run, kind: str, progress: Progress) -> Download:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write_to(file, run, kind, progress)
    file.seek(0)
    return Download(f"run-{run.pk}.{ENDINGS[kind]}", file)
