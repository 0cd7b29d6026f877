"""What a rewording changed."""

import re

from apps.judging.facts.negation import polarity, words
from apps.judging.facts.reading import MARKS, MONTHS, WEEKDAYS, Fact, Token, read

DAYS = WEEKDAYS | {"yesterday", "tomorrow"} | set(MONTHS) - {"may"}
# Ways to say “not” that are no negation in themselves: “I can't find it” may become “I lost it”.
IMPLIED = words(
    """lost missing misplaced forgot forgotten fail fails failed failing trouble struggling difficulty stopped broken
    waiting declined refused denied wrong unfamiliar lack lacks"""
)
FIGURE_OF_SPEECH = re.compile(
    r"\b(?:(?:the|this|that|which|new|another|a|no|any|each|every|other|old|right|wrong) one|one (?:of|moment|more)"
    r"|first(?= of all|,)|or not|if you do(?:n['’]t| not) mind|if (?:it['’]s |it is )?not too much)\b",
    re.IGNORECASE,
)


def changed_fact(before: str, after: str) -> str | None:
    """The number, date, id or negation that was lost, added or changed, in plain words."""
    old, new = read(before), read(after)
    if not (changed_value(old, new) or changed_negation(old, new)):
        return None
    old, new = (read(FIGURE_OF_SPEECH.sub(" ", text)) for text in (before, after))
    return changed_value(old, new) or changed_negation(old, new)


def facts_in(tokens: list[Token]) -> list[Fact]:
    """Each once, in order, with the names of days and months."""
    found = (token if isinstance(token, Fact) else Fact("date", token, "", token) for token in tokens if is_fact(token))
    return list(dict.fromkeys(found))


def is_fact(token: Token) -> bool:
    return isinstance(token, Fact) or token in DAYS


def changed_value(old: list[Token], new: list[Token]) -> str | None:
    before, after = facts_in(old), facts_in(new)
    had, has = set(before), set(after)
    lost = next((fact for fact in before if fact not in has), None)
    added = next((fact for fact in after if fact not in had), None)
    if lost and added:
        return f"the {lost.kind} “{lost.text}” became “{added.text}”"
    if fact := lost or added:
        return f"the {fact.kind} “{fact.text}” was {'lost' if lost else 'added'}"
    return swapped_value(old, new)


def swapped_value(old: list[Token], new: list[Token]) -> str | None:
    """The same facts in each other's places: after other words, in text that is otherwise the same."""
    old, new = ([token for token in tokens if token not in MARKS] for tokens in (old, new))
    if len(old) != len(new):
        return None
    moved = [(one, other) for one, other in zip(old, new, strict=True) if one != other]
    if moved and all(is_fact(one) and is_fact(other) for one, other in moved):
        was, now = facts_in(list(moved[0]))
        return f"the {was.kind} “{was.text}” became “{now.text}”"
    return None


def changed_negation(old: list[Token], new: list[Token]) -> str | None:
    before, after = polarity(old)[1], polarity(new)[1]
    if len(before) == len(after):
        return moved_negation(old, new) if before else None
    more, fewer, with_more, with_fewer = (
        (before, after, old, new) if len(before) > len(after) else (after, before, new, old)
    )
    if len(IMPLIED.intersection(with_fewer).difference(with_more)) >= len(more) - len(fewer):
        return None
    word = next((word for word in more if word not in fewer), more[0])
    return f"the negation “{word}” was {'lost' if more is before else 'added'}"


def moved_negation(old: list[Token], new: list[Token]) -> str | None:
    """“Cards work, cash does not” against “cards do not work, cash does”: clauses that stayed but changed sides."""
    before, after = sides(old), sides(new)
    flipped = any(clause in after and after[clause] != negated for clause, negated in before.items())
    return "a negation moved to another part of the text" if flipped else None


def sides(tokens: list[Token]) -> dict[tuple[Token, ...], set[bool]]:
    found: dict[tuple[Token, ...], set[bool]] = {}
    clause: list[Token] = []
    for token in [*tokens, "."]:
        if token not in MARKS and token not in ("and", "but"):
            clause.append(token)
        elif clause:
            rest, negations = polarity(clause)
            key = tuple(word for word in rest if word not in ("do", "does", "did"))
            found.setdefault(key, set()).add(len(negations) % 2 == 1)
            clause = []
    return found
