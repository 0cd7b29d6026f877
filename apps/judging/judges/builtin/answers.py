"""Short expected answers, such as “$5”, “Canberra” or “Yes”, against a reply of any length."""

import re

from apps.judging.facts.conflicts import conflict, gives
from apps.judging.facts.reading import Fact, Token
from apps.judging.judges.builtin import vocabulary as english
from apps.judging.judges.builtin.dates import date_in, other_date
from apps.judging.judges.builtin.given_names import GIVEN_NAMES
from apps.judging.judges.builtin.placement import PLACING, Setting, is_the_answer, keeps_roles, shifts_time_or_mood
from apps.judging.judges.builtin.sentences import (
    DENIALS,
    PAUSES,
    WARNINGS,
    Decision,
    Sentence,
    content,
    differs,
    facts,
    has_rival,
    is_english,
    is_follow_up,
    unaccented,
)

MAX_WORDS = 8
MAX_SENTENCE = 80
MAX_SENTENCES = 12
MAX_QUESTION = 200
NAME = re.compile(r"\W*(?:(?:[Tt]he|[IiOo]n|[Aa]t) )*[A-Z]\S*(?: (?:(?:of|the|and|de|van|von) )*\(?[A-Z0-9]\S*){0,7}")
NAMING = frozenset(["who", "which", "what", "where", "name"])
REVERSALS = english.RETRACTIONS | DENIALS


def compare_answer(question: list[Token], typed: str, expected: Sentence, reply: list[Sentence]) -> Decision | None:
    is_person = len(expected.tokens) == 2 and expected.tokens[0] in GIVEN_NAMES and typed[0].isupper()
    is_name = is_person or (bool(NAME.fullmatch(typed)) and not facts(expected.tokens[:1]))
    answer = bare(expected.tokens, is_name)
    if not 0 < len(answer) <= MAX_WORDS or expected.asks or reply[0].asks:
        return None
    if len(reply[0].tokens) > MAX_SENTENCE or len(reply) > MAX_SENTENCES or len(question) > MAX_QUESTION:
        return None
    setting = Setting(question, content(question), reply[0].tokens, reply[1:])
    if answer in (["yes"], ["no"]):
        return yes_or_no(answer[0], setting)
    is_name = is_name and (len(answer) > 1 or not NAMING.isdisjoint(question))
    if (start := position(answer, setting.tokens)) is None:
        return wrong_answer(answer, setting, is_name)
    distinctive = bool(is_name or date_in(answer, question)) and not setting.is_personal
    if is_the_answer(start, start + len(answer), setting, distinctive) and stands(answer, setting, distinctive):
        return Decision(True, "the reply gives the expected answer to the question")
    return None


def wrong_answer(answer: list[Token], setting: Setting, is_name: bool) -> Decision | None:
    if (date := date_in(answer, setting.question)) and not setting.is_personal:
        return other_date(date, setting) or refusal(answer, setting)
    if len(answer) == 1 and isinstance(answer[0], Fact):
        return other_figure(answer[0], setting) or refusal(answer, setting)
    # Beside a short question, a few capitalised words may be a label for the right refusal.
    return refusal(answer, setting) if is_name and len(setting.asked) > 3 else None


def bare(tokens: list[Token], is_name: bool) -> list[Token]:
    """“In the garden” gives “garden”, and “Denali (Mount McKinley)” “Denali”. The A of “A Journey” or “A+” stays."""
    if is_name and "(" in tokens and tokens[-1] == ")" and not facts(tokens):
        tokens = tokens[: tokens.index("(")] or tokens
    start = int(tokens[0] in PLACING)
    return tokens[start + (tokens[start : start + 1] == ["the"]) :]


def position(answer: list[Token], tokens: list[Token]) -> int | None:
    starts = (start for start in range(len(tokens) - len(answer) + 1) if is_same(tokens[start], answer[0]))
    return next((start for start in starts if all(map(is_same, tokens[start : start + len(answer)], answer))), None)


def is_same(found: Token, wanted: Token) -> bool:
    if isinstance(found, str) and isinstance(wanted, str):
        return unaccented(found) == unaccented(wanted)
    return isinstance(found, Fact) and isinstance(wanted, Fact) and gives(found, wanted)


def stands(answer: list[Token], setting: Setting, distinctive: bool) -> bool:
    """Nothing else in the reply withdraws the answer or offers another."""
    covered = max(1, len(content(setting.tokens) & setting.asked))
    for sentence in setting.further:
        said = content(sentence.tokens)
        is_background = distinctive and is_english(sentence.tokens) and REVERSALS.isdisjoint(sentence.tokens)
        if not is_background and not is_follow_up(sentence):
            return False
        if len(said & setting.asked) >= covered and not content(answer) <= said:
            return False
    return not has_rival(facts(setting.tokens + setting.rest), facts(answer), setting.asked)


def other_figure(wanted: Fact, setting: Setting) -> Decision | None:
    """The reply is one figure and the question's words. More could add up to the expected figure."""
    offered = [fact for fact in facts(setting.tokens) if fact not in setting.asked]
    if len(offered) != 1 or not conflict(wanted, offered[0]) or setting.further:
        return None
    index = setting.tokens.index(offered[0])
    if setting.new(setting.tokens[index + 1 :]) or "and" in setting.tokens:
        return None
    return differs(offered[0], wanted) if is_the_answer(index, index + 1, setting, distinctive=False) else None


def refusal(answer: list[Token], setting: Setting) -> Decision | None:
    """A name or a figure is expected, and the reply only says that it has none."""
    tokens, said = setting.tokens, setting.tokens + setting.rest
    if not english.REFUSAL.match(" ".join(map(str, tokens[:12]))) or not english.ASKING.intersection(setting.question):
        return None
    if setting.adds(PAUSES | {"but", "except", "than", "besides", "so"}, tokens[2:]):
        return None
    if not all(one.asks or one.tokens[0] == "please" or "not" in one.tokens for one in setting.further):
        return None
    if content(answer) & content(said) or has_rival(facts(said), facts(answer), setting.asked):
        return None
    # “I can't find any” is one way to say 0, and to say “No Results”.
    if any(fact.value == "0" for fact in facts(answer)) or WARNINGS.intersection(answer):
        return None
    return Decision(False, "the reply says that it has no answer")


def yes_or_no(expected: Token, setting: Setting) -> Decision | None:
    """The reply opens with yes or no, and adds only the question's own words, on the same side."""
    said, *rest = setting.tokens
    if said not in ("yes", "no") or (rest and rest[0] not in PAUSES):
        return None
    rest += setting.rest
    if WARNINGS.intersection(setting.question) or any(sentence.asks for sentence in setting.further):
        return None
    restates = setting.asked <= content(rest) and keeps_roles(rest, setting)
    if shifts_time_or_mood(rest, setting) or (content(rest) and not restates):
        return None
    denials = [token for token in rest if token in DENIALS]
    if setting.new([token for token in rest if token != "not"]) or (rest and len(denials) != (said == "no")):
        return None
    return Decision(said == expected, f"the reply says “{said}”" + ("" if said == expected else f", not “{expected}”"))
