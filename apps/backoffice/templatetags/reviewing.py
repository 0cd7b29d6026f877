"""The scores that a review can change: `{% load reviewing %}`."""

from dataclasses import dataclass

from django import template

from apps.judging.briefs import Part
from apps.reports.results.journey import PartReport, ScoreReport
from apps.reports.results.report import ResultReport, ReviewReport

register = template.Library()


@dataclass
class ScoreInput:
    name: str
    part: Part
    score: ScoreReport


@register.filter
def score_inputs(report: ResultReport) -> list[ScoreInput]:
    parts: list[tuple[Part, PartReport]] = [(turn.number - 1, turn) for turn in report.turns if turn.reply]
    parts += [(None, report.whole)] if report.whole else []
    return [
        ScoreInput(f"score-{part}-{number}", part, score)
        for part, fared in parts
        for number, score in enumerate(fared.scores)
    ]


@register.filter
def counting_review(report: ResultReport) -> ReviewReport | None:
    return next((review for review in report.reviews if review.counts), None)
