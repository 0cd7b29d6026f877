"""What variants add to a run's estimate."""

import random
from collections.abc import Sequence
from statistics import fmean

from apps.augmentation.making import originals_of, unwritten
from apps.augmentation.models import AugmentationSettings, Rewording, Style
from apps.augmentation.stock import variants_to_run
from apps.connections.transcript import Usage
from apps.runs.estimates.estimate import SAMPLE, Calls, Estimate, questions_asked
from apps.runs.selection import chosen_questions
from apps.runs.spec import RunSpec
from apps.runs.variants.augmenting import require_room

CALLS = 2  # one writes a script's variants, and one confirms them


def add_variants(estimate: Estimate, spec: RunSpec, settings: AugmentationSettings) -> None:
    """The settings need not be saved. Variants that are still to be written are taken to pass the checks."""
    if not (wordings := _sampled_wordings(spec)):
        return
    missing, stored = originals_of(unwritten(settings, wordings)), variants_to_run(settings, wordings)
    variants = [max(len(stored[wording]), settings.count * (wording in missing)) for wording in wordings]
    estimate.multiply(1 + fmean(variants))
    require_room(estimate.conversations)
    if not any(variants):
        estimate.warnings.append("These questions have no variant under these settings, so the run would fail.")
    if missing and not settings.recipe.is_mechanical:
        scripts = round(len(missing) * estimate.questions / len(wordings))
        if settings.writer:
            estimate.calls.append(Calls("Writer", settings.writer.settings(), CALLS * scripts, _each_call(settings)))
        else:
            estimate.warnings.append(f"Variants are missing, and “{settings}” has no language model to write them.")


def _sampled_wordings(spec: RunSpec) -> Sequence[str]:
    """One for each test, so that a question in two sets counts twice."""
    questions = [question for _, question in questions_asked(spec)]
    sample = random.Random(0).sample(questions, min(SAMPLE, len(questions)))
    found = {each.question_id: each for batch in chosen_questions(spec.but(questions=sample), None) for each in batch}
    return [found[question].wording for question in sample if question in found]


def _each_call(settings: AugmentationSettings) -> Usage:
    model = settings.recipe.model
    styles = [style.key for style in Style.objects.all() if style.recipe.model == model]
    earlier = Rewording.objects.filter(style__in=styles, usage__isnull=False).values_list("usage", flat=True)[:30]
    if not (known := [usage for usage in earlier if usage and usage.tokens]):
        return Usage()
    total, calls = Usage.total(known), CALLS * len(known)
    return Usage(input_tokens=(total.input_tokens or 0) // calls, output_tokens=(total.output_tokens or 0) // calls)
