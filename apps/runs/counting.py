"""Keeping a run's counts in step with its results."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Count, Q, Sum

from apps.core.bulk import batches
from apps.judging.criteria import Scale
from apps.judging.verdict import Verdict
from apps.runs.counts import Counts
from apps.runs.models import Result, Run
from apps.runs.models.results import ResultQuerySet

COLUMNS = [*Counts.model_fields, "passed_on_rerun", "rejected", "remaining", "spent"]
Tally = Counter[str]


@contextmanager
def counting(run: Run, results: ResultQuerySet) -> Iterator[None]:
    """Around any change to these results of a locked run: moves its counts by the difference, and its revision on."""
    before = _tally(results)
    yield
    change = _tally(results)
    change.subtract(before)
    for name in COLUMNS:
        setattr(run, name, getattr(run, name) + change[name])
    _move_scores(run, change)
    if run.spec.repeats > 1:
        for questions in batches(set(results.values_list("question_id", flat=True))):
            run.flaky += _mark_flaky(run.results.filter(question_id__in=questions))
    run.pass_rate = run.counts.pass_rate
    run.revision += 1
    run.save(update_fields=[*COLUMNS, "flaky", "score_sums", "score", "scale", "pass_rate", "revision"])


def _tally(results: ResultQuerySet) -> Tally:
    tally: Tally = Counter()
    kinds = results.values("verdict", "state", "is_latest", "excluded", "scale").annotate(
        number=Count("pk"),
        reruns=Count("pk", filter=Q(attempt__gt=1)),
        scores=Sum("score", default=0),
        spent=Sum("agent_cost", default=0) + Sum("judge_cost", default=0),
    )
    for kind in kinds:
        number, verdict = kind["number"], kind["verdict"]
        tally["spent"] += kind["spent"]
        tally["remaining"] += number * (kind["state"] != Result.State.ASSESSED)
        if kind["is_latest"] and kind["excluded"]:
            tally["rejected"] += number
        elif kind["is_latest"]:
            tally[Verdict(verdict).key if verdict else "not_run"] += number
            tally["passed_on_rerun"] += kind["reruns"] * (verdict == Verdict.PASSED)
            tally[f"sum {kind['scale']}"] += kind["scores"]
            tally[f"scored {kind['scale']}"] += number
    return tally


def _move_scores(run: Run, change: Tally) -> None:
    sums = {}
    for scale in Scale:
        total, number = run.score_sums.get(scale, (0, 0))
        if number := number + change[f"scored {scale}"]:
            sums[scale.value] = (total + change[f"sum {scale}"], number)
    run.score_sums = sums
    run.scale = max(sums, key=lambda scale: sums[scale][1], default="")
    run.score = sums[run.scale][0] / sums[run.scale][1] if sums else None


def _mark_flaky(results: ResultQuerySet) -> int:
    """Mark the repeats that both pass and fail, and give the change in the number of flaky questions."""
    counted = Q(is_latest=True, excluded=False)
    tests = results.values("run_set", "question_id", "variant").annotate(
        passes=Count("pk", filter=counted & Q(verdict=Verdict.PASSED)),
        fails=Count("pk", filter=counted & Q(verdict=Verdict.FAILED)),
        marked=Count("pk", filter=Q(flaky=True)),
        number=Count("pk"),
    )
    were, are = set(), set()
    for test in tests:
        flaky, question = bool(test["passes"] and test["fails"]), test["question_id"]
        if test["marked"]:
            were.add(question)
        if flaky:
            are.add(question)
        if test["marked"] != test["number"] * flaky:
            results.filter(run_set=test["run_set"], question_id=question, variant=test["variant"]).update(flaky=flaky)
    return len(are) - len(were)
