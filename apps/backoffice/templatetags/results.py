"""Pieces of a result's page: `{% load results %}`."""

from django import template
from django.utils.safestring import SafeString

from apps.backoffice.templatetags.ui import badge
from apps.backoffice.templatetags.verdicts import verdict_badge
from apps.judging.checks import fields
from apps.judging.verdict import Verdict
from apps.reports import wording
from apps.runs.history import Showing

register = template.Library()
register.filter("as_text", fields.as_text)
register.filter("on_scale", wording.score_text)
register.filter("spend", wording.spend_text)
register.filter("verdict_text", wording.verdict_text)

TONES = {"green": "Passed", "yellow": "Borderline", "red": "Failed", "grey": "Not assessed"}
CHECK_TONES = {"passed": "green", "failed": "red"}


@register.simple_tag
def tone_badge(tone: str) -> SafeString:
    return badge(TONES[tone], tone)


@register.simple_tag
def check_badge(status: str) -> SafeString:
    return badge(status.capitalize(), CHECK_TONES.get(status, "grey"))


@register.simple_tag
def showing_badge(showing: Showing) -> SafeString:
    if showing.is_flaky:
        return badge("Flaky", "orange")
    return badge("Success", "green") if showing.verdict is Verdict.PASSED else verdict_badge(showing.verdict)


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """A template's `.items` would find a key of that name first."""
    return list(mapping.items())
