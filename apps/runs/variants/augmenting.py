"""Supplying a run with variants, and saying where they fell short."""

from collections.abc import Iterator

from django.db.models import F

from apps.augmentation.making import Maker
from apps.augmentation.models import AugmentationSettings, RunSupply
from apps.augmentation.stock import supply_of
from apps.augmentation.supply import Supply
from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.runs.models import Run
from apps.runs.selection import chosen_questions
from apps.runs.spec import MAX_RESULTS, RunSpec


def run_supply(run: Run) -> Supply | None:
    """The settings as the run used them, and the variants that it got. None for a classic or unplanned run."""
    if run.type != Run.Type.AUGMENTED:
        return None
    return RunSupply.objects.filter(run_id=run.pk).values_list("supply", flat=True).first()


def variant_notices(run: Run) -> list[str]:
    """Sentences for the run's page and every report: shortfalls, and failures of the writer."""
    supply = run_supply(run)
    return supply.notices if supply else []


def chosen_wordings(spec: RunSpec) -> Iterator[str]:
    test_sets: list[int | None] = [*spec.test_sets] or [None]
    for test_set in test_sets:
        for batch in chosen_questions(spec, test_set):
            yield from (chosen.wording for chosen in batch)


def supply_variants(run: Run, progress: Progress) -> AugmentationSettings | None:
    """Makes the variants that the run lacks, and gives the settings to plan it with."""
    if run.spec.replay:
        _record(run, RunSupply.objects.filter(run_id=run.spec.replay).values_list("supply", flat=True).first())
    if run.spec.replay or not run.spec.augmentation:
        return None
    if not (settings := AugmentationSettings.objects.filter(pk=run.spec.augmentation).first()):
        raise InputError("The augmentation settings of this run have been deleted. Start a new run.")
    wordings = list(chosen_wordings(run.spec))
    require_room(len(wordings) * (1 + settings.count) * run.spec.repeats)
    Maker(settings, progress, run.spec.concurrency, spend=lambda cost: _spend(run, cost)).make_missing(wordings)
    supply = supply_of(settings, wordings)
    if wordings and not supply.variants:
        remedy = "" if supply.failed else "Regenerate or add some under Variants and resume, or start a classic run."
        raise InputError(" ".join(["There is no variant to run.", *supply.notices, remedy]).strip())
    _record(run, supply)
    return settings


def require_room(results: int) -> None:
    if results > MAX_RESULTS:
        raise InputError(f"A run can have {MAX_RESULTS:,} results. Use fewer questions, variants or repeats.")


def _record(run: Run, supply: Supply | None) -> None:
    if supply:
        RunSupply.objects.update_or_create(run_id=run.pk, defaults={"supply": supply})


def _spend(run: Run, cost: float) -> None:
    Run.objects.filter(pk=run.pk).update(spent=F("spent") + cost, revision=F("revision") + 1)
    if (cap := run.spec.spending_cap) and Run.objects.filter(pk=run.pk, spent__gte=cap).exists():
        raise InputError(f"It reached its spending cap of {cap:g} while writing variants. Resume it with a higher cap.")
