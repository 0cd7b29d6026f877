"""The exam that a model must pass before it judges: answers that are plainly right or plainly wrong."""

import csv
from functools import cache

from django.conf import settings

from apps.connections.transcript import Exchange, Reply, Transcript
from apps.core.errors import InputError
from apps.core.progress import Progress, silent
from apps.core.text import clip
from apps.core.values import digest
from apps.judging.assess import Evidence
from apps.judging.case import Case
from apps.judging.criteria import MATCHES_EXPECTED, RubricContent
from apps.judging.judges.values import JudgeSettings
from apps.judging.script import Script, Turn
from apps.judging.verdict import Verdict, decide, figure
from apps.runs.judges import assess_with, identity
from apps.runs.models import Exam

LANES = 3  # a model on a laptop answers one call at a time, and must not time out in its own queue


def require_exam(judge: JudgeSettings, progress: Progress = silent) -> None:
    """Raises InputError, with what the model got wrong, unless it may judge."""
    if not judge.model or judge.trusted:
        return
    exam = last_exam(judge)
    if not (exam and exam.passed):
        exam = sit_exam(judge, progress)
    if not exam.passed:
        mistakes = "".join(f"\n- {mistake}" for mistake in exam.mistakes)
        raise InputError(
            f"“{judge.name}” failed the judge's exam, so it may not judge. It missed {len(exam.mistakes)} of "
            f"{exam.asked} plain cases:{mistakes}\nChoose a stronger model, or trust this one anyway "
            "(its checkbox, or --trust-judge)."
        )


def last_exam(judge: JudgeSettings) -> Exam | None:
    return Exam.objects.filter(identity=_key(judge)).last()


def sit_exam(judge: JudgeSettings, progress: Progress = silent) -> Exam:
    def report(done: int, total: int, message: str = "") -> None:
        progress(done, total, "The judge is sitting its exam")

    paper = _paper()
    report(0, len(paper))
    answers = assess_with(judge, [_conversation(row) for row in paper], report, LANES)
    mistakes = [mistake for row, answer in zip(paper, answers, strict=True) if (mistake := _mistake(row, answer))]
    return Exam.objects.create(identity=_key(judge), passed=not mistakes, asked=len(paper), mistakes=mistakes)


@cache
def _paper() -> list[dict[str, str]]:
    with (settings.SHIPPED_FILES / "judge_exam.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _key(judge: JudgeSettings) -> str:
    return digest(identity(judge), _paper())


def _conversation(row: dict[str, str]) -> tuple[Case, Transcript]:
    script = Script(turns=[Turn(utterance=row["question"], expected=row["expected"])])
    exchange = Exchange(utterance=row["question"], reply=Reply(text=row["actual answer"]))
    return Case(script=script, rubric=RubricContent(name="Exam", criteria=[MATCHES_EXPECTED])), Transcript(
        exchanges=[exchange]
    )


def _mistake(row: dict[str, str], answer: Evidence) -> str:
    decision = decide(answer)
    if decision.verdict is (Verdict.PASSED if row["verdict"] == "pass" else Verdict.FAILED):
        return ""
    if decision.verdict is Verdict.NEEDS_JUDGE:
        return f"{row['description']}: no score. {clip(str(decision.problem), 200)}"
    score = figure(decision.standings[0].lowest)
    return f"{row['description']}: it gave {score} of 10 to “{row['actual answer']}” (expected: “{row['expected']}”)."
