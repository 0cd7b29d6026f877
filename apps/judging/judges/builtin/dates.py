"""“When…?” answered with another date."""

from itertools import pairwise

from apps.judging.facts.conflicts import conflict, date_parts, family, gives
from apps.judging.facts.negation import words
from apps.judging.facts.reading import WEEKDAYS, Fact, Token
from apps.judging.judges.builtin import vocabulary as english
from apps.judging.judges.builtin.placement import DATING, Setting
from apps.judging.judges.builtin.sentences import DENIALS, FILLER, Decision, content, differs, facts

SEASONS = words("spring summer autumn fall early mid late of")
BOUNDS = words("by before after since until till from between to through than")
RELATIVE = words("today tomorrow yesterday later next following overnight day days week weeks fortnight month months")


def date_in(answer: list[Token], question: list[Token]) -> Fact | None:
    """The date that an answer consists of. Four digits are a year only where a date was asked for."""
    match [token for token in answer if token not in SEASONS]:
        case [Fact() as fact] if family(fact) == "date" and (fact.kind == "date" or DATING.intersection(question)):
            return fact
    return None


def other_date(wanted: Fact, setting: Setting) -> Decision | None:
    """The reply states a date, and nothing in it could be or lead to the expected one."""
    said = setting.tokens + setting.rest
    dates = [fact for fact in facts(said) if family(fact) == "date" and fact not in setting.asked]
    if not dates or dates[0] not in setting.tokens or any(gives(fact, wanted) for fact in facts(said)):
        return None
    if not all(conflict(wanted, date) for date in dates) or setting.adds(DENIALS | english.APPROXIMATE, setting.tokens):
        return None
    if may_abbreviate(wanted, setting) or dates_something_else(dates[0], setting):
        return None
    pairs = pairwise([*(token for token in said if token != ","), "."])
    if setting.adds(RELATIVE, said) or any(points_to_another_day(*pair, dates) for pair in pairs):
        return None
    return differs(dates[0], wanted)


def dates_something_else(date: Fact, setting: Setting) -> bool:
    """“Prices go back up on July 1” does not say when the sale ends."""
    new = setting.new(setting.tokens) - {date}
    covered = content(setting.tokens) & setting.asked
    is_other_event = new & english.EVENTS and setting.asked & english.EVENTS
    is_later_clause = setting.adds(words("and as"), setting.tokens[: setting.tokens.index(date)])
    return bool(new and (2 * len(covered) < len(setting.asked) or is_other_event or is_later_clause))


def may_abbreviate(wanted: Fact, setting: Setting) -> bool:
    """Whether a bare number could be the expected year or day, as in '98 or 31/3."""
    year, _, day = date_parts(wanted) or ["?"] * 3
    parts = {year[-2:].lstrip("0"), day.lstrip("0")}
    return any(fact.value.lstrip("0") in parts for fact in facts(setting.tokens + setting.rest))


def points_to_another_day(token: Token, following: Token, dates: list[Fact]) -> bool:
    """As “in 3 days”, “on the 5th”, “on Friday” and “by March 9” do."""
    if isinstance(token, Fact):
        return family(token) == "duration" or (token.unit == "th" and following in FILLER)
    return token in BOUNDS if following in dates else token in WEEKDAYS
