"""Comparing two runs test by test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Literal

from apps.core.text import counted
from apps.core.values import Value
from apps.reports.cache import by_revision
from apps.reports.comparison.pairs import Change, Pair, Pairing, Row, Test, pair_tests
from apps.reports.comparison.setup import other_differences, unlike_assessment
from apps.reports.statistics import Difference, gap, paired_difference
from apps.runs.counts import Counts
from apps.runs.models import Run

ResultIds = tuple[int | None, int | None]


class Means(Value):
    """For one result, over the tests that were compared. Tokens, cost and time are the agent's."""

    score: float | None = None
    warnings: float | None = None
    tokens: float | None = None
    cost: float | None = None
    seconds: float | None = None


class Comparison(Value):
    """The counts are of tests: a question, or one of its variants, in one test set, with all its repeats."""

    before: int
    after: int
    regressed: int
    improved: int
    changed: int
    unchanged: int
    unjudged: int
    edited: int
    only_before: int
    only_after: int
    regressed_results: list[int]  # of the later run, one for each regressed test
    possibly_regressed: int  # they passed before, and now have no verdict
    difference: Difference
    at_worst: Difference  # if every unjudged test went against the later run
    at_best: Difference
    counts_before: Counts  # of all its first attempts, compared or not
    counts_after: Counts
    means_before: Means
    means_after: Means
    unlike: list[str]  # how the judge or rubric differed; with any, no winner is named
    differences: list[str]

    def count(self, change: Change) -> int:
        return getattr(self, change)

    @property
    def compared(self) -> int:
        return self.regressed + self.improved + self.changed + self.unchanged

    @property
    def winner(self) -> Literal["before", "after"] | None:
        if self.unlike or not self.difference.is_significant:
            return None
        if self.difference.mean > 0:
            return "after" if self.at_worst.mean > 0 else None
        return "before" if self.at_best.mean < 0 else None

    @property
    def headline(self) -> str:
        if self.unlike:
            return "No winner: the runs were assessed differently"
        if not self.compared:
            return "No test could be compared"
        if self.winner:
            return f"Run {self.after} is {'better' if self.winner == 'after' else 'worse'} than run {self.before}"
        if self.difference.is_significant:
            return "No winner yet: too many tests are unjudged"
        return "The difference could be chance" if self.regressed or self.improved else "No test improved or regressed"

    @property
    def explanation(self) -> str:
        """The paired test in plain words."""
        if self.unlike:
            return " ".join([*self.unlike, "A difference in verdicts may come from that, and not from the agent."])
        if not self.compared:
            return "The runs share no test that is unedited and has a verdict in both."
        change = self.difference
        moved = f"{'rose' if change.mean > 0 else 'fell'} by {gap(change.mean)}"
        sentences = [
            f"On the {counted(change.questions, 'question')} that both runs share, the pass rate "
            f"{moved if abs(change.mean) > 1e-9 else 'stayed the same'} "
            f"({change.interval_text})."
        ]
        if self.regressed or self.improved:
            likely = "is unlikely to be" if change.is_significant else "could be"
            sentences.append(f"That {likely} chance ({change.p_text}).")
        if self.unjudged:
            sentences.append(f"{counted(self.unjudged, 'unjudged test is', 'unjudged tests are')} left out.")
        return " ".join(sentences)

    def summary(self) -> dict[str, object]:
        """For `--json` and the API."""
        said = {"winner": self.winner, "headline": self.headline, "explanation": self.explanation}
        return {**self.model_dump(mode="json"), "p_value": self.difference.p_value, **said}


@by_revision
def compare(before: Run, after: Run) -> Comparison:
    return _in_full(before, after)[0]


def results_by_change(before: Run, after: Run) -> dict[Change, list[ResultIds]]:
    """For each test, the ids of the result on either side that shows its change best."""
    return _in_full(before, after)[1]


@by_revision
def _in_full(before: Run, after: Run) -> tuple[Comparison, dict[Change, list[ResultIds]]]:
    pairing = pair_tests(before, after)
    ids = {change: list(_examples(pairing, change)) for change in Change}
    compared = [pair for change in Change if change.is_compared for pair in pairing.pairs[change]]
    unjudged = pairing.pairs[Change.UNJUDGED]
    difference, at_worst, at_best = _differences(compared, unjudged)
    rubrics = {(old.first.rubric_id, new.first.rubric_id) for old, new in compared + unjudged}
    scale = before.scale if before.scale == after.scale else None
    comparison = Comparison(
        before=before.pk,
        after=after.pk,
        **{change.value: len(rows) for change, rows in ids.items()},
        regressed_results=[new for _, new in ids[Change.REGRESSED] if new],
        possibly_regressed=sum(bool(old.passed) for old, _ in unjudged),
        difference=difference,
        at_worst=at_worst,
        at_best=at_best,
        counts_before=pairing.counts[0],
        counts_after=pairing.counts[1],
        means_before=_means([row for old, _ in compared for row in old.rows], scale),
        means_after=_means([row for _, new in compared for row in new.rows], scale),
        unlike=unlike_assessment(before, after, rubrics),
        differences=[*other_differences(before, after), *_oddities(pairing)],
    )
    return comparison, ids


def _examples(pairing: Pairing, change: Change) -> Iterator[ResultIds]:
    for old, new in pairing.pairs[change]:
        if change is Change.CHANGED:
            yield old.unlike(new), new.unlike(old)
        elif change in (Change.IMPROVED, Change.REGRESSED):
            yield old.example(passing=change is Change.REGRESSED), new.example(passing=change is Change.IMPROVED)
        else:
            yield old.first.pk, new.first.pk
    for before, after in pairing.singles[change]:
        yield before.first.pk if before else None, after.first.pk if after else None


def _differences(compared: list[Pair], unjudged: list[Pair]) -> tuple[Difference, Difference, Difference]:
    """As it stands, at worst and at best. An unjudged answer that is the same in both runs cannot have changed."""
    known = [(new.first.question_id, _share(new) - _share(old)) for old, new in compared]
    difference = _paired(known)
    if not (open_pairs := [(old, new) for old, new in unjudged if old.answers != new.answers]):
        return difference, difference, difference
    worst, best = (
        _paired(known + [(new.first.question_id, _share(new, to) - _share(old, 1 - to)) for old, new in open_pairs])
        for to in (0, 1)
    )
    return difference, worst, best


def _share(test: Test, unknown: float = 0) -> float:
    return test.passed / test.decided if test.decided else unknown


def _paired(changes: Iterable[tuple[int, float]]) -> Difference:
    """A question counts once, however many variants and sets it has."""
    sums, numbers = defaultdict[int, float](float), defaultdict[int, int](int)
    for question, change in changes:
        sums[question] += change
        numbers[question] += 1
    return paired_difference([total / numbers[question] for question, total in sums.items()])


def _means(rows: list[Row], scale: str | None) -> Means:
    def mean(values: list[float]) -> float | None:
        return fmean(values) if values else None

    return Means(
        score=mean([row.score for row in rows if row.score is not None and row.scale == scale]),
        warnings=mean([row.warnings.count("\n") + 1 if row.warnings else 0 for row in rows]),
        tokens=mean([row.agent_tokens for row in rows if row.agent_tokens is not None]),
        cost=mean([row.agent_cost for row in rows if row.agent_cost is not None]),
        seconds=mean([row.seconds for row in rows if row.seconds is not None]),
    )


def _oddities(pairing: Pairing) -> Iterator[str]:
    moved = pairing.pairs[Change.IMPROVED] + pairing.pairs[Change.REGRESSED]
    if same := sum(old.answers == new.answers and len(old.answers) == 1 for old, new in moved):
        yield f"{counted(same, 'test')} changed verdict with the very same answer, by the judge, a review or a check."
    if golden := sum(old.first.golden_id != new.first.golden_id for old, new in moved):
        yield f"{counted(golden, 'test')} that changed verdict had a golden dialog in only one of the runs."
