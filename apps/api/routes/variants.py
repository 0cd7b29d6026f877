from django.shortcuts import get_object_or_404
from ninja import Query, Schema
from pydantic import Field

from apps.accounts.roles import Ability
from apps.api.paging import Page, Paging, page_of
from apps.api.routing import Call, Routes
from apps.api.wire import Body, Id
from apps.augmentation.models import AugmentationSettings, Variant
from apps.augmentation.recipe import Recipe
from apps.core.values import Value
from apps.runs.rejecting import reject_variants, restore_variants
from apps.testsets.models import Question

route = Routes(tags=["Variants"])


class ListedAugmentation(Schema):
    id: int
    name: str
    count: int = Field(description="Variants for each question.")
    recipe: Recipe


class StoredVariant(Schema):
    id: int
    utterances: list[str]
    origin: str
    state: Variant.State
    reason: str = Field(description="Why it was dropped or rejected.")


class VariantFilter(Paging):
    augmentation: Id | None = Field(None, description="Only those of these augmentation settings.")


class Rejection(Value):
    reason: str = Field(max_length=2000)


@route("GET /augmentation-settings", Ability.SEE_TESTS)
def list_augmentation_settings(request: Call, paging: Query[Paging]) -> Page[ListedAugmentation]:
    """A run that is given one of these makes the variants that it lacks."""
    return page_of(AugmentationSettings.objects.select_related("writer"), paging)


@route("GET /questions/{int:id}/variants", Ability.SEE_TESTS)
def list_variants(request: Call, id: int, wanted: Query[VariantFilter]) -> Page[StoredVariant]:
    variants = Variant.objects.filter(wording=get_object_or_404(Question, pk=id).version.wording, removed=False)
    if wanted.augmentation is not None:
        variants = variants.under(get_object_or_404(AugmentationSettings, pk=wanted.augmentation))
    return page_of(variants.select_related("style"), wanted)


@route("POST /variants/{int:id}/reject", Ability.REVIEW)
def reject_variant(request: Call, id: int, given: Body[Rejection]) -> StoredVariant:
    """Its results leave the totals of every run."""
    reject_variants(Variant.objects.filter(pk=id), given.reason, request.auth)
    return StoredVariant.from_orm(get_object_or_404(Variant, pk=id))


@route("POST /variants/{int:id}/restore", Ability.REVIEW)
def restore_variant(request: Call, id: int) -> StoredVariant:
    restore_variants(Variant.objects.filter(pk=id), request.auth)
    return StoredVariant.from_orm(get_object_or_404(Variant, pk=id))
