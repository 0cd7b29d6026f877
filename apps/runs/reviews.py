"""People's verdicts and scores: giving one, carrying it to identical results, and revoking it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q, QuerySet

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.bulk import batches
from apps.core.errors import InputError
from apps.core.text import clip, storable
from apps.judging.assess import Evidence
from apps.judging.briefs import Part, briefs_for
from apps.judging.scoring import GivenScore
from apps.judging.verdict import Override, Verdict, decide, figure
from apps.runs.evidence import evidence_of
from apps.runs.models import Result, Review, Run
from apps.runs.settle import settle_again

MAX_REASON = 2000


def current_review(result: Result) -> Review | None:
    return result.reviews.filter(revoked=False).order_by("pk").last()


def confirm(result: Result, user: User | None, reason: str = "") -> Review:
    """Agree with the verdict as it stands."""
    if result.verdict in (Verdict.NEEDS_JUDGE, Verdict.UNAVAILABLE):
        raise InputError("There is no verdict to confirm. Pass or fail it, with a reason.")
    earlier = current_review(result)
    kept = earlier.override if earlier else Override()
    return review(
        result, user, passed=result.verdict == Verdict.PASSED, scores=kept.scores, reason=reason or kept.reason
    )


def review(
    result: Result,
    user: User | None,
    *,
    passed: bool | None = None,
    scores: Sequence[GivenScore] = (),
    reason: str = "",
) -> Review:
    """Takes the place of the result's earlier review. With scores alone, the thresholds decide the verdict."""
    override = Override(passed=passed, scores=list(scores), reason=storable(reason).strip())
    with _settling(Result.objects.filter(Q(pk=result.pk) | _twins(result))) as affected:
        result.refresh_from_db()
        evidence, earlier = _evidence(result), current_review(result)
        _validate(evidence, override)
        given = Review.objects.create(
            result=result, override=override, reviewer=audit.name_of(user), evidence_digest=result.evidence_digest
        )
        _carry(given, [each for each in affected if each.pk != result.pk])
        result.reviews.filter(pk__lt=given.pk).update(revoked=True)
        action = "confirmed" if _confirms(evidence, override) else "overrode"
        _audit(user, action, result, evidence, earlier, given)
    result.refresh_from_db()
    return given


def revoke(review: Review, user: User | None) -> None:
    """An original takes its copies with it. A copy goes alone, and stops the review from carrying any further."""
    family = Review.objects.filter(Q(pk=review.pk) | Q(original=review), revoked=False)
    with _settling(Result.objects.filter(pk__in=family.values("result"))):
        if not family.filter(pk=review.pk).exists():
            raise InputError("This review was already revoked or replaced.")
        family.update(revoked=True)
        if review.carried and review.evidence_digest:
            # Later results look for a review by this key.
            Review.objects.filter(evidence_digest=review.evidence_digest).update(evidence_digest="")
        result, earlier = review.result, current_review(review.result)
        _audit(user, "revoked a review of", result, _evidence(result), review, earlier)
    review.refresh_from_db()


def can_pass(evidence: Evidence) -> bool:
    return bool(evidence.transcript.replies) and not evidence.transcript.agent_problem


def score_label(evidence: Evidence, part: Part, criterion: str) -> str:
    return f"{criterion}, turn {part + 1}" if part is not None and len(evidence.transcript.exchanges) > 1 else criterion


@contextmanager
def _settling(results: QuerySet[Result]) -> Iterator[list[Result]]:
    """Holds these results' runs while their reviews change, and then brings verdicts and totals up to date."""
    results = results.filter(run__deleted=False)
    with transaction.atomic():
        list(Run.objects.filter(pk__in=results.values("run")).order_by("pk").select_for_update(no_key=True).only("pk"))
        affected = list(results)
        yield affected
        settle_again(affected)


def _evidence(result: Result) -> Evidence:
    run = Run.objects.filter(pk=result.run_id).first()
    if not run:
        raise InputError("This result's run was deleted.")
    if result.verdict is None or not (evidence := evidence_of(run, [result]).get(result.pk)):
        raise InputError("This test has no verdict yet. Review it once it has been assessed.")
    return evidence


def _twins(result: Result) -> Q:
    """Identical results that are assessed already, in its run or later. Those still to come are `settle`'s to find."""
    copies = Review.objects.filter(original__result=result, revoked=False).values_list("result", flat=True)
    same = Result.objects.filter(question_id=result.question_id, run__gte=result.run_id, verdict__isnull=False)
    return Q(pk__in=[*same.filter(evidence_digest=result.evidence_digest).values_list("pk", flat=True), *copies])


def _carry(original: Review, twins: list[Result]) -> None:
    """It replaces other carried reviews, but never one that a person gave the twin itself."""
    for batch in batches(twins):
        standing = Review.objects.filter(result__in=batch, revoked=False)
        spoken_for = set(standing.filter(carried=False).values_list("result", flat=True))
        standing.filter(carried=True).update(revoked=True)
        same = {name: getattr(original, name) for name in ("override", "reviewer", "evidence_digest")}
        Review.objects.bulk_create(
            Review(result=twin, carried=True, original=original, **same) for twin in batch if twin.pk not in spoken_for
        )


def _validate(evidence: Evidence, override: Override) -> None:
    if override.passed is None and not override.scores:
        raise InputError("Pass it, fail it, or give at least one score.")
    if override.passed and not can_pass(evidence):
        raise InputError("The agent gave no complete answer, so this cannot be passed. Run the test again.")
    _validate_scores(evidence, override.scores)
    if not override.reason and not _confirms(evidence, override):
        raise InputError("Give a reason, so that others can see why the verdict or score was changed.")
    if len(override.reason) > MAX_REASON:
        raise InputError(f"A reason can have {MAX_REASON:,} characters. Shorten it.")


def _validate_scores(evidence: Evidence, scores: Iterable[GivenScore]) -> None:
    scales = {
        (part, criterion.name): criterion.scale
        for part, brief in briefs_for(evidence.case, evidence.transcript).items()
        for criterion in brief.criteria
    }
    for score in scores:
        label = clip(score_label(evidence, score.part, score.criterion), 120)
        if not (scale := scales.pop((score.part, score.criterion), None)):
            raise InputError(f"“{label}” is not a score of this result, or is given twice.")
        if not scale.bottom <= score.value <= scale.top:
            raise InputError(f"The score for “{label}” must lie within {scale.label}.")


def _confirms(evidence: Evidence, override: Override) -> bool:
    agreeing = [Verdict.PASSED] if override.passed else [Verdict.FAILED, Verdict.ERROR]
    return not override.scores and decide(evidence).verdict in agreeing


def _audit(
    user: User | None, action: str, result: Result, evidence: Evidence, before: Review | None, after: Review | None
) -> None:
    def described(review: Review | None) -> dict[str, str]:
        override = review.override if review else Override()
        decision = decide(evidence, override)
        scores = {
            f"score for {score_label(evidence, part, standing.criterion.name)}": figure(score)
            for standing in decision.standings
            for part, score in standing.scores.items()
        }
        return {"verdict": decision.verdict.label, **scores, "reason": override.reason}

    audit.record(user, action, result, described(before), described(after))
