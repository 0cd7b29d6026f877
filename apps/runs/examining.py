"""Having a saved model sit the judge's exam now, outside any run."""

from apps.accounts.models import User
from apps.connections.models import LanguageModel
from apps.core import jobs
from apps.core.models import Job
from apps.core.progress import Progress
from apps.runs.exam import sit_exam
from apps.runs.judges import choose_judge


def start_exam(model: LanguageModel, user: User, link: str) -> Job:
    return jobs.start(examine, f"{model} is sitting the judge's exam", user, model=model.pk, link=link)


def examine(progress: Progress, model: int, link: str) -> jobs.Finished:
    sit_exam(choose_judge(model), progress)
    return jobs.Finished(link=link)
