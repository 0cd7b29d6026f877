"""Whether some words of a sentence are its answer to the question.

That the expected words occur proves little. They must stand where the question is answered, alone and unqualified.
"""

from dataclasses import dataclass
from itertools import pairwise

from apps.judging.facts.reading import MARKS, Token
from apps.judging.judges.builtin import vocabulary as english
from apps.judging.judges.builtin.sentences import DENIALS, FILLER, WARNINGS, Sentence, content, is_english, stem

PLACING = frozenset(["in", "on", "at"])
LINKS = english.ARTICLES | english.AUXILIARIES | english.LIGHT | english.PRONOUNS | PLACING | {"by", "as", ":", "—"}
BREAKS = frozenset([",", ";", "and", "which"])
BEING = frozenset(["is", "are", "be", "been"])
DATING = frozenset(["when", "year", "date"])
MOODS = frozenset(["can", "should", "must", "need", "needs"])
TENSES = (frozenset(["was", "were", "had", "did", "used"]), frozenset(["will", "shall", "when", "long"]))
DIRECTIONS = frozenset(["to", "from", "into", "by"])
OPPOSITE_WAYS: dict[Token, Token] = {"to": "from", "from": "to"}
PEOPLE: dict[Token, int] = {"i": 1, "me": 1, "we": 1, "us": 1, "you": 2}
OWNERS = frozenset(["my", "your", "our"])
CHOICES = frozenset(["or", "either", "whether", "if", "/"])


@dataclass(slots=True)
class Setting:
    """The question with its stems, and the reply's first sentence and further ones."""

    question: list[Token]
    asked: set[Token]
    tokens: list[Token]
    further: list[Sentence]

    @property
    def rest(self) -> list[Token]:
        return [token for sentence in self.further for token in sentence.tokens]

    @property
    def is_personal(self) -> bool:
        """About the customer's or the firm's own affairs, where one word (sent, due, savings) changes the answer."""
        opening = self.question[:6]
        is_subject = any(verb in english.AUXILIARIES and word in PEOPLE for verb, word in pairwise(opening))
        return is_subject or not OWNERS.isdisjoint(opening) or self.adds(OWNERS | {"you", "we"}, self.tokens)

    def new(self, tokens: list[Token]) -> set[Token]:
        return content(tokens) - self.asked

    def adds(self, words: frozenset[str], tokens: list[Token]) -> bool:
        """Whether the tokens have one of these words that the question does not."""
        return not words.intersection(tokens).issubset(self.question)


def is_the_answer(start: int, stop: int, setting: Setting, distinctive: bool) -> bool:
    """A `distinctive` answer, a name or a date, is seldom there by chance, so its sentence may say more."""
    tokens = setting.tokens
    around = tokens[:start] + tokens[stop:]
    if setting.adds(WARNINGS | CHOICES, around) or CHOICES.intersection(tokens[max(0, start - 2) : stop + 2]):
        return False
    if content(around) and not is_on_the_same_side(around, tokens[start:stop], setting):
        return False
    first = next((index + 1 for index in reversed(range(start)) if is_break(index, setting)), 0)
    last = next((index for index in range(stop, len(tokens)) if is_break(index, setting)), len(tokens))
    before, after = tokens[first:start], tokens[stop:last]
    if setting.adds(english.QUALIFIERS, before + after) or not is_joined(before, after, setting, distinctive):
        return False
    if shifts_time_or_mood(before + after, setting, distinctive) or turns_around(before + after, setting):
        return False
    if not distinctive and not (keeps_roles(before + after, setting) and not setting.adds(BEING, after)):
        return False
    is_aside = tokens[last : last + 2] == [",", "which"] and not setting.adds(english.QUALIFIERS, around)
    if is_aside and not setting.is_personal:
        around = tokens[:start] + after
    if not setting.new(around):
        said = content(around)
        missing = setting.asked - said
        return not said or not missing or (distinctive and len(missing) < len(said))
    if not distinctive or not is_english(setting.question):
        return False
    return takes_up_the_question(before + after, tokens[:first], tokens[last:], setting)


def shifts_time_or_mood(tokens: list[Token], setting: Setting, distinctive: bool = False) -> bool:
    """“You had 5” and “you can have 5” do not say how many I have."""
    if setting.adds(MOODS, tokens):
        return True
    if distinctive:
        is_past = {"was", "were"}.intersection(tokens) and "by" not in tokens
        return bool(is_past and {"is", "are"}.intersection(setting.question[:3]) and "when" not in setting.question)
    return any(tense.intersection(tokens) and not tense.intersection(setting.question) for tense in TENSES)


def turns_around(tokens: list[Token], setting: Setting) -> bool:
    """“From Spain” for “to Spain”."""
    asked = set(pairwise(setting.question))
    return any((OPPOSITE_WAYS.get(way), place) in asked for way, place in set(pairwise(tokens)) - asked)


def keeps_roles(tokens: list[Token], setting: Setting) -> bool:
    """Who does what to whom is as in the question: “Tom sent you $5” is no answer to “What did I send Tom?”."""
    said, asked = ([stem(token) for token in side if token not in FILLER] for side in (tokens, setting.question))
    remaining = iter(asked)
    if not all(word in remaining for word in said) or setting.adds(DIRECTIONS, tokens):
        return False
    people = [PEOPLE[token] for token in tokens if token in PEOPLE]
    asked_about = [PEOPLE[token] for token in setting.question if token in PEOPLE]
    return len(set(people)) < 2 and (not people or people[:1] != asked_about[:1]) and len(set(asked_about)) < 2


def is_on_the_same_side(around: list[Token], answer: list[Token], setting: Setting) -> bool:
    """Not “Plus is covered” for “Which is not covered?”, nor a choice that the question itself offered."""
    return DENIALS.intersection(around) == DENIALS.intersection(setting.question) and bool(setting.new(answer))


def is_break(index: int, setting: Setting) -> bool:
    """A comma or “and” starts another clause, unless it is among words taken from the question."""
    tokens = setting.tokens
    if tokens[index] not in BREAKS:
        return False
    if tokens[index] == "and" and tokens[index + 2 : index + 3] == ["by"] and "by" not in tokens[:index]:
        return False  # “written and signed by”
    sides = (reversed(tokens[:index]), tokens[index:])
    left, right = (next((stem(token) for token in side if token not in FILLER), None) for side in sides)
    if {left, right} <= setting.asked and not english.AUXILIARIES.intersection(tokens[:index]):
        return False
    return (tokens[index - 1], tokens[index]) not in pairwise(setting.question)


def is_joined(before: list[Token], after: list[Token], setting: Setting, distinctive: bool) -> bool:
    """Only linking words stand between the answer and the question's words: not “$5 off” or “south of Paris”."""
    if after and after[0] not in FILLER and stem(after[0]) not in setting.asked:
        return False
    end = len(before)
    while end and (is_link(before[end - 1], setting) or (distinctive and is_kind(before, end - 1))):
        end -= 1
    link = set(before[end:]) - english.ARTICLES
    if setting.new(before) and not link:
        return distinctive and "the" in before[end:] and setting.asked <= content(before) and len(setting.asked) > 2
    if not end or before[end - 1] in MARKS or stem(before[end - 1]) in setting.asked:
        return True
    if before[end - 1] in FILLER or not distinctive:
        return False
    if link & (english.AUXILIARIES | {":"}):
        return True
    missing = setting.asked - content(before + after)
    if "by" in link:
        return not missing
    return not DATING.isdisjoint(setting.question) and (not missing or len(setting.asked) > 3)


def is_kind(tokens: list[Token], index: int) -> bool:
    if tokens[index] == "of":
        return index > 0 and tokens[index - 1] in ("city", "town", "state", "country", "name")
    return tokens[index] in english.KINDS


def is_link(token: Token, setting: Setting) -> bool:
    if token == "of":
        return not {("of", "which"), ("of", "what")}.isdisjoint(pairwise(setting.question))
    return token in LINKS or (token in FILLER and token in setting.question)


def takes_up_the_question(clause: list[Token], earlier: list[Token], later: list[Token], setting: Setting) -> bool:
    """The answer's own clause is about what was asked, and not about something next to it."""
    covered, new = content(clause) & setting.asked, setting.new([word for word in clause if word not in english.KINDS])
    missing = {
        word
        for word in setting.asked - content(earlier + clause)
        if not any(str(other).startswith(str(word)) for other in new)  # “atomic” takes up “atom”
    }
    if not covered or len(content(earlier) & setting.asked) > len(covered):
        return False
    if len(setting.new(earlier)) > 3 or content(later) & missing or is_listing(later):
        return False
    if not new:
        return len(missing) <= len(covered)
    if len(setting.asked) < 3 or missing & english.EVENTS or len(covered) < 2 * len(missing):
        return False
    return len(new) <= len(covered) + 5 and not neighbours(setting.question, missing) & neighbours(clause, new)


def is_listing(later: list[Token]) -> bool:
    """“Basic, Plus and Premium” offers several answers."""
    return "and" in later[:8] and not english.AUXILIARIES.intersection(later[:4])


def neighbours(tokens: list[Token], chosen: set[Token]) -> set[tuple[str, Token]]:
    """Two words with the same neighbour stand in for each other: “savings account” for “checking account”."""
    pairs = list(pairwise(stem(token) for token in tokens if token not in FILLER))
    return {("before", second) for first, second in pairs if first in chosen} | {
        ("after", first) for first, second in pairs if second in chosen
    }
