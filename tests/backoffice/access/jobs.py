from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from apps.core.models import Job
from tests.support.access import EVERY_ROLE, EXPERT, Route


def routes(people):
    file = default_storage.save("jobs/report.zip", ContentFile(b"PK"))
    for key, who in [("", EXPERT), ("shared work", EVERY_ROLE)]:
        job = Job.objects.create(title="A job", owner=people["expert"], key=key, status="done", file=file)
        yield Route("admin:job", [job.pk], get=who)
        yield Route("admin:job_file", [job.pk], get=who)
        yield Route("admin:job_cancel", [job.pk], post=EXPERT)
