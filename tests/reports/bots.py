"""Runs whose mistakes a test chooses."""

from apps.runs.models import Run
from tests.support.servers import completion


def number_in(request):
    return int(request.said.split()[-1].rstrip("?"))


def bot(wrong=(), reworded=()):
    """Answers `orders` in the expected words, but for the orders named."""

    def reply(request):
        n = number_in(request)
        return completion(f"Order {n} arrives in {30 if n in wrong else 3} days{'!' if n in reworded else '.'}")

    return reply


def dated(run, when):
    Run.objects.filter(pk=run.pk).update(created=when)
