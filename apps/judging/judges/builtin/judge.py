"""The judge that needs no model. It decides only when the text makes it sure."""

import re
from decimal import Decimal

from apps.connections.transcript import Problem
from apps.core.text import clip
from apps.judging.criteria import MATCHES_EXPECTED, Criterion
from apps.judging.facts.reading import read
from apps.judging.judges.builtin import vocabulary as english
from apps.judging.judges.builtin.answers import compare_answer
from apps.judging.judges.builtin.people import compare_people
from apps.judging.judges.builtin.sentences import Decision, sentences
from apps.judging.judges.builtin.statements import compare_statements
from apps.judging.judges.values import MISHEARD, Brief, Opinion, Score

# Where a capital matters: 100 Mb is not 100 MB, and a code may be checked letter by letter.
CASED = re.compile(r"(?<=\d) ?\b[A-Za-z][bBwW](?:ps)?\b|\b(?=\w*\d)\w+")
UNSURE = Problem(
    cause="The built-in judge is not sure",
    detail="It compares text without a model, and the text alone does not settle this reply. Judge again with a model.",
)


class BuiltinJudge:
    async def judge(self, brief: Brief) -> Opinion:
        known = [criterion for criterion in brief.criteria if is_known(criterion) and not brief.whole]
        others = [criterion for criterion in brief.criteria if criterion not in known]
        question, reply = brief.conversation[-1]
        if not known or not (decision := decide(question, brief.expected, reply)):
            return Opinion(problem=beyond(others[0]) if others else UNSURE)
        if brief.meant and getattr(decide(question, brief.expected, brief.meant), "matches", None) != decision.matches:
            return Opinion(problem=Problem(cause="The reply may have been misheard", detail=MISHEARD))
        note = f"The built-in judge compares text without a model: {clip(decision.reason, 300)}."
        scores = [
            Score(
                criterion=criterion.name,
                scale=criterion.scale,
                value=Decimal(criterion.scale.top if decision.matches else criterion.scale.bottom),
                note=note,
            )
            for criterion in known
        ]
        return Opinion(scores=scores, summary=note, problem=beyond(others[0]) if others else None)


def is_known(criterion: Criterion) -> bool:
    return (criterion.name, criterion.description) == (MATCHES_EXPECTED.name, MATCHES_EXPECTED.description)


def beyond(criterion: Criterion) -> Problem:
    return Problem(
        cause="The built-in judge cannot score this criterion",
        detail=f"“{clip(criterion.name, 100)}” takes understanding. Judge again with a model.",
    )


def differs_in_case(expected: str, reply: str) -> bool:
    wanted = {word.lower(): word for word in CASED.findall(expected)}
    pairs = ((word, wanted.get(word.lower(), word)) for word in CASED.findall(reply))
    return any(one != other and {one, other} != {one.lower(), one.upper()} for one, other in pairs)


def decide(question: str, expected: str, reply: str) -> Decision | None:
    """None when it is not sure."""
    expected, reply = expected.strip(), reply.strip()
    if expected and expected == reply:
        return Decision(True, "the reply is the expected answer, word for word")
    if english.DESCRIPTION.match(expected) or english.ORDERS.search(reply.lower()) or differs_in_case(expected, reply):
        return None
    wanted, said, asked = sentences(expected), sentences(reply), read(question)
    if not wanted or not said:
        return None
    is_short = len(wanted) == 1 and not english.AUXILIARIES.intersection(wanted[0].tokens[1:])
    if is_short and (decision := compare_answer(asked, expected, wanted[0], said)):
        return decision
    if decision := compare_people(asked, expected, reply, said):
        return decision
    is_word = is_short and len(wanted[0].tokens) < 3
    return None if is_word and len(said) > 1 else compare_statements(asked, wanted, said)
