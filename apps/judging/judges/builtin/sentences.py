"""A text as the sentences that say something, without its courtesies."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from apps.judging.facts.conflicts import family, gives
from apps.judging.facts.negation import NEGATIONS, POSITIVES
from apps.judging.facts.reading import MARKS, Fact, Token, read
from apps.judging.judges.builtin import vocabulary as english

ENDS = frozenset(".!?")
PAUSES = frozenset(",;:—")
DENIALS = NEGATIONS | POSITIVES.keys()
WARNINGS = english.DOUBTS | DENIALS
FILLER = english.GRAMMAR | english.LIGHT | MARKS
FOOTNOTE = re.compile(r"\[\d\d?\]|(?<=[a-z]{3})[¹²³⁴⁵⁶⁷⁸⁹]+")
TITLES = frozenset(["mr", "mrs", "ms", "dr", "st", "jr", "sr", "vs", "inc"])


@dataclass(frozen=True, slots=True)
class Decision:
    matches: bool
    reason: str


@dataclass(slots=True)
class Sentence:
    tokens: list[Token]
    asks: bool = False

    @property
    def facts(self) -> list[Fact]:
        return facts(self.tokens)


def facts(tokens: list[Token]) -> list[Fact]:
    return [token for token in tokens if isinstance(token, Fact)]


def differs(found: Fact, wanted: Fact) -> Decision:
    return Decision(False, f"the reply says “{found.text}” where “{wanted.text}” is expected")


def sentences(text: str) -> list[Sentence]:
    found = []
    for tokens, end in split(read(FOOTNOTE.sub("", text))):
        if said := without_courtesies(tokens):
            found.append(Sentence(said, end == "?"))
    return found


def split(tokens: list[Token]) -> Iterator[tuple[list[Token], Token]]:
    current: list[Token] = []
    for token in [*tokens, "!"]:
        if token not in ENDS:
            current.append(token)
        elif current and not (token == "." and is_abbreviation(current[-1])):
            yield current, token
            current = []


def is_abbreviation(token: Token) -> bool:
    return isinstance(token, str) and (token in TITLES or (len(token) == 1 and "a" <= token <= "z"))


def without_courtesies(tokens: list[Token]) -> list[Token]:
    """“Sure, it is $5, thanks” gives “it is $5”."""
    stops = [index for index, token in enumerate(tokens) if token in PAUSES]
    bounds = zip([0, *(stop + 1 for stop in stops)], [*stops, len(tokens)], strict=True)
    said = [(start, stop) for start, stop in bounds if start < stop and not is_courtesy(tokens[start:stop])]
    return tokens[said[0][0] : said[-1][1]] if said else []


def is_courtesy(tokens: list[Token]) -> bool:
    return len(tokens) < 13 and english.PLEASANTRY.fullmatch(" ".join(map(str, tokens))) is not None


@lru_cache(maxsize=8192)
def stem(token: Token) -> Token:
    """Loose: for telling whether a word was in the question, never for telling that two answers are the same."""
    if isinstance(token, Fact):
        return token
    word = unaccented(token).removesuffix("'s")
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) - len(ending) > 2:
            word = word.removesuffix(ending)
            break
    word = word[:-1] if len(word) > 3 and word[-1] == word[-2] else word
    return english.FORMS.get(word, word)


def unaccented(word: str) -> str:
    """Only Latin letters: in other scripts the marks make another word."""
    if word.isascii() or max(word) > "\u024f":
        return word
    return "".join(sign for sign in unicodedata.normalize("NFD", word) if not unicodedata.combining(sign))


def content(tokens: Iterable[Token]) -> set[Token]:
    return {stem(token) for token in tokens if token not in FILLER}


def is_english(tokens: list[Token]) -> bool:
    return not english.ENGLISH.isdisjoint(tokens) or len(english.GRAMMAR.intersection(tokens)) > 1


def has_rival(found: Iterable[Fact], wanted: list[Fact], given: set[Token]) -> bool:
    """Whether a fact of the same sort as a wanted one is also on offer. Those `given` in the question are not."""
    sorts, known = {family(fact) for fact in wanted}, given.union(wanted)
    return any(
        family(fact) in sorts and fact not in known and not (len(wanted) == 1 and gives(fact, wanted[0]))
        for fact in found
    )


def is_follow_up(sentence: Sentence) -> bool:
    """Whether a further sentence only says what comes next, and cannot withdraw or limit what was said."""
    if not english.FOLLOW_UP.match(" ".join(map(str, sentence.tokens[:5]))):
        return False
    has_price = any(family(fact) in ("money", "percent") for fact in sentence.facts)
    return not has_price and (WARNINGS | english.DUTIES).isdisjoint(sentence.tokens[1:])
