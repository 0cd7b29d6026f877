"""One run's figures by first attempts, as trends and sweeps use them."""

from collections import Counter, defaultdict
from decimal import Decimal
from statistics import fmean
from typing import Any

from django.db.models import Avg

from apps.core.values import Value, digest
from apps.judging.briefs import Part
from apps.judging.criteria import Criterion, Scale
from apps.judging.scoring import Standing
from apps.judging.verdict import Verdict
from apps.reports.cache import by_revision
from apps.reports.comparison.setup import judges_of, rubric_key
from apps.reports.metrics import COUNTED, Interval, interval_of
from apps.runs.counts import Counts
from apps.runs.models import JudgeScore, Review, Run
from apps.runs.models.results import ResultQuerySet

NOT_PASSED = (Verdict.FAILED.value, Verdict.ERROR.value)


class FirstAttempts(Value):
    counts: Counts
    interval: Interval | None
    cost: float | None  # the agent's, for one whole conversation
    tokens: float | None
    squares: int  # the sum, over questions, of their counted results squared
    failing: list[int]  # the questions that failed or met an error
    setup: dict[str, tuple[str, str]]  # for each thing whose change a trend marks: a key, and its name


class CriterionFigures(Value):
    """`mean` is over its `scores` scores. `failures` counts the failed results that missed one of its thresholds."""

    name: str
    scale: Scale
    mean: float
    scores: int
    failures: int


def _results(run: Run, test_set: int | None) -> ResultQuerySet:
    results = run.results.in_gate()
    return results.filter(run_set__in=run.sets.filter(test_set_id=test_set)) if test_set else results


@by_revision
def first_attempts(run: Run, test_set: int | None) -> FirstAttempts:
    """Of one test set, or with None of the whole run."""
    rows = list(_results(run, test_set).values_list("question_id", "verdict", "version", "rubric"))
    counts, counted = Counts.of(Counter(row[1] for row in rows)), set(map(int, COUNTED))
    sizes = Counter(row[0] for row in rows if row[1] in counted).values()
    questions = {"The questions": (digest(sorted({row[2] for row in rows})), "")}
    return FirstAttempts(
        counts=counts,
        interval=interval_of(counts, sizes),
        **_results(run, test_set).filter(broke_off=False).aggregate(cost=Avg("agent_cost"), tokens=Avg("agent_tokens")),
        squares=sum(size * size for size in sizes),
        failing=sorted({row[0] for row in rows if row[1] in NOT_PASSED}),
        setup=_setup(run, test_set, {row[3] for row in rows}) | questions,
    )


def _setup(run: Run, test_set: int | None, rubric_ids: set[int | None]) -> dict[str, tuple[str, str]]:
    judges, rubrics = judges_of(run), list(run.rubrics.filter(pk__in=rubric_ids).order_by("pk"))
    of_set = run.sets.filter(test_set_id=test_set).values_list("variables", flat=True).first() or {}
    model = run.agent.model if run.agent else ""
    kind = f"{run.get_type_display()}{', by voice' if run.spec.voice else ''}"
    return {
        "Version": (run.agent_version, run.agent_version or "not set"),
        "Model": (model, model or "not set"),
        "Judge": (digest(sorted(judges)), ", ".join(judge.name for judge in judges.values())),
        "Rubric": (digest(sorted(map(rubric_key, rubrics))), ", ".join(map(str, rubrics))),
        "Type": (kind, kind),
        "The variables": (digest(sorted((of_set | run.spec.variables).items())), ""),
    }


def criterion_figures(run: Run, test_set: int) -> list[CriterionFigures]:
    """For the criteria of its rubrics. A question's own statements are too many to follow over time."""
    results = _results(run, test_set)
    rubrics = {rubric.pk: rubric.content.criteria for rubric in run.rubrics.all()}
    failed: dict[int, Any] = dict(results.filter(verdict=Verdict.FAILED).values_list("pk", "rubric"))
    scores = _counting_scores(results)
    failures: Counter[tuple[str, Scale]] = Counter()
    standings: dict[tuple[int, Criterion], Standing] = {}
    values = defaultdict(list)
    for (result, part, name, scale), value in scores.items():
        values[name, scale].append(value)
        for criterion in rubrics[failed[result]] if result in failed else ():
            if (criterion.name, criterion.scale) == (name, scale):
                standings.setdefault((result, criterion), Standing(criterion)).scores[part] = Decimal(str(value))
    for (_, criterion), standing in standings.items():
        failures[criterion.name, criterion.scale] += bool(standing.parts_below_minimum or standing.is_below_average)
    known = dict.fromkeys((criterion.name, criterion.scale) for criteria in rubrics.values() for criterion in criteria)
    return [
        CriterionFigures(name=key[0], scale=key[1], mean=fmean(given), scores=len(given), failures=failures[key])
        for key in known
        if (given := values[key])
    ]


def _counting_scores(results: ResultQuerySet) -> dict[tuple[int, Part, str, str], float]:
    """Those of each part's latest complete judgement, or the reviewer's where one gave any."""
    stored = JudgeScore.objects.filter(judgement__result__in=results, judgement__problem__isnull=True).order_by("pk")
    rows = stored.values_list("judgement__result", "judgement__turn", "criterion", "scale", "value")
    scores = {row[:4]: row[4] for row in rows}
    reviews = Review.objects.filter(result__in=results.filter(reviewed=True), revoked=False).order_by("pk")
    for result, scale, override in {
        row[0]: row for row in reviews.values_list("result", "result__scale", "override")
    }.values():
        for score in override.scores:
            scores[result, score.part, score.criterion, scale] = float(score.value)
    return scores
