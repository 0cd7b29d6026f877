"""“Who…?” answered with a person's full name, which identifies as an id does."""

import re

from rapidfuzz.distance import JaroWinkler

from apps.judging.facts.reading import Token, read
from apps.judging.judges.builtin.answers import compare_answer
from apps.judging.judges.builtin.given_names import GIVEN_NAMES
from apps.judging.judges.builtin.placement import Setting
from apps.judging.judges.builtin.sentences import Decision, Sentence, content, stem, unaccented

PART = r"[A-ZÀ-Þ](?:'[A-Z])?[a-zß-ž]+(?:-?[A-Z][a-zß-ž]+)?"
NAME = re.compile(rf"{PART}(?: {PART}){{0,3}}")
GREETING = re.compile(r"^(?:Hi|Hello|Hey|Dear|Thanks),? \w+")
TITLE = re.compile(r"^(?:Mrs?|Ms|Dr|Sir)\.? ")
# What only people do, so that the answer is a person whatever the name.
DEEDS = frozenset(map(stem, ["play", "sing", "write", "win", "marry", "paint", "invent", "discover", "compose"]))
MAX_REPLY = 1000
ALIKE = 0.85


def compare_people(question: list[Token], expected: str, text: str, reply: list[Sentence]) -> Decision | None:
    expected = TITLE.sub("", expected.strip(".'\""))
    expected = expected.title() if expected.isupper() else expected
    if "who" not in question or not NAME.fullmatch(expected) or len(text) > MAX_REPLY or reply[0].asks:
        return None
    setting, wanted = Setting(question, content(question), reply[0].tokens, reply[1:]), read(expected)
    if not is_person(wanted, setting):
        return None
    if len(wanted) > 2 and (decision := compare_answer(question, expected, Sentence([wanted[0], wanted[-1]]), reply)):
        return decision  # without middle names
    said = setting.new(setting.tokens + setting.rest)
    if not setting.new(wanted) or not names_another(text, said, setting) or resembles(setting.new(wanted), said):
        return None
    initials = [str(part)[0] for part in wanted]
    if "".join(initials) in said or (initials[-1] in said and len(said) < 4):
        return None
    if not all(unaccented(str(word)).isascii() for word in said if str(word).isalpha()):
        return None  # the name may be there in another script
    return Decision(False, f"the reply names someone else, and never {expected}")


def names_another(text: str, said: set[Token], setting: Setting) -> bool:
    """“The head of finance” may well be the expected person, so only another name tells against the reply."""
    text = GREETING.sub("", text.title() if text.islower() else text)
    names = [name for name in re.findall(PART, text) if name.lower() in GIVEN_NAMES]
    if DEEDS & setting.asked:  # elsewhere two capitals may be a role: “Finance Director”
        names += re.findall(f"{PART} {PART}", text)
    return not said.isdisjoint(content(read(" ".join(names))))


def is_person(name: list[Token], setting: Setting) -> bool:
    """An unfamiliar name may be a team's or a firm's, so it counts only where the reply puts a person in its place."""
    if len(name) > 1 and (name[0] in GIVEN_NAMES or (DEEDS - {"win"}) & setting.asked):
        return True
    return bool(DEEDS & setting.asked) and setting.adds(GIVEN_NAMES, setting.tokens)


def resembles(name: set[Token], said: set[Token]) -> bool:
    """Whether any part of the name is in the reply, however it is spelled."""
    return any(
        (len(part) > 3 and part in word) or JaroWinkler.similarity(part, word) >= ALIKE
        for part in map(str, name)
        for word in map(str, said)
    )
