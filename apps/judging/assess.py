"""Assessing a conversation: the same for runs, rubric previews, calibration and the exam."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from apps.connections.transcript import Transcript
from apps.core.progress import Progress
from apps.judging.briefs import Part, as_one_reply, briefs_for, golden_reply, is_whole, meant
from apps.judging.case import Case
from apps.judging.checks.run import run_checks
from apps.judging.checks.values import Outcome
from apps.judging.golden import compare_with_golden
from apps.judging.judges.values import MISHEARD, Judge, Opinion


@dataclass
class Evidence:
    """All that a verdict is computed from."""

    case: Case
    transcript: Transcript
    outcomes: list[Outcome] = field(default_factory=list)
    opinions: dict[Part, Opinion] = field(default_factory=dict)


async def assess(case: Case, transcript: Transcript, judge: Judge) -> Evidence:
    opinions = {part: await judge.judge(brief) for part, brief in briefs_for(case, transcript).items()}
    return Evidence(case, transcript, check(case, transcript), opinions)


async def assess_all(
    conversations: Sequence[tuple[Case, Transcript]], judge: Judge, progress: Progress, lanes: int
) -> list[Evidence]:
    """For work that stores no results. The evidence comes back in the order given."""
    found: dict[int, Evidence] = {}
    waiting = enumerate(conversations)

    async def lane() -> None:
        for index, (case, transcript) in waiting:
            found[index] = await assess(case, transcript, judge)
            progress(len(found), len(conversations))

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(lanes):
                group.create_task(lane())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [found[index] for index in range(len(conversations))]


def check(case: Case, transcript: Transcript) -> list[Outcome]:
    """Where what was heard and what the agent meant give different outcomes, our listener may be at fault."""
    outcomes = _check(case, transcript)
    if not any(map(meant, transcript.replies)):
        return outcomes
    exchanges = [
        one.but(reply=one.reply and one.reply.but(text=one.reply.meant or one.reply.text))
        for one in transcript.exchanges
    ]
    return [
        heard if heard.status == written.status else heard.but(status="undecided", observed=MISHEARD)
        for heard, written in zip(outcomes, _check(case, transcript.but(exchanges=exchanges)), strict=True)
    ]


def _check(case: Case, transcript: Transcript) -> list[Outcome]:
    replies, outcomes = transcript.replies, []
    for number, (turn, reply) in enumerate(zip(case.script.turns, replies, strict=False)):
        outcomes += run_checks(turn.checks, reply, number, voice=case.voice)
        if golden := golden_reply(case, number):
            outcomes += compare_with_golden(golden, reply, case.golden_options, number, voice=case.voice)
    if case.script.scenario and is_whole(transcript):
        outcomes += run_checks(
            case.script.scenario.checks, as_one_reply(transcript), len(replies) - 1, voice=case.voice
        )
    return outcomes
