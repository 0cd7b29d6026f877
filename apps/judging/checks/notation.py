"""A check or a statement as one spreadsheet cell: `[not-]type[(threshold)][[name]][:value]`.

This is promptfoo's notation, with two additions: `[name]` for a field, tool or node, and `="…"` in place of `:value`
for a value that has to be written as a JSON string.
"""

import json
import re
from decimal import Decimal

from apps.core.errors import InputError
from apps.core.text import clip
from apps.judging.checks.operators import OPERATORS
from apps.judging.checks.run import validate_check
from apps.judging.checks.values import Check
from apps.judging.criteria import Statement

QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
CELL = re.compile(
    rf"""(?P<negated>not-)?(?P<type>[a-z][a-z0-9-]*)
    (?:\((?P<threshold>[0-9]+(?:\.[0-9]+)?)\))?
    (?:\[(?:(?P<quoted_name>{QUOTED})|(?P<name>[^\]]*))\])?
    (?::(?P<value>.*)|=(?P<quoted_value>{QUOTED}))?""",
    re.VERBOSE | re.DOTALL,
)
GRADED = {
    **dict.fromkeys(["statement", "llm-rubric", "grade", "g-eval", "model-graded-closedqa"], "{}"),
    **dict.fromkeys(["factuality", "model-graded-factuality"], "The reply is factually consistent with this: {}"),
    "similar": "The reply means the same as this: {}",
}
CODE = {"javascript", "python", "ruby", "fn", "eval", "webhook"}
UNSUPPORTED = re.compile(
    r"answer-relevance|assert-set|bleu|classifier|contains-(html|json|sql|xml)|context-(faithfulness|recall|relevance)"
    r"|conversation-relevance|cost|finish-reason|gleu|guardrails|is-(html|refusal|sql|xml|valid-[a-z-]+)|levenshtein"
    r"|max-score|meteor|moderation|numeric-match|perplexity(-score)?|pi|rouge-[lns]|search-rubric|select-best"
    r"|skill-used|tool-call-f1|trace-[a-z-]+|trajectory|word-count"
)


def parse_check(cell: str) -> Check | Statement:
    """Text that names no type is what the answer must equal."""
    cell = cell.strip()
    match = CELL.fullmatch(cell)
    if cell.startswith("file://") or (match and (match["value"] or "").lstrip().startswith("file://")):
        raise unsupported(cell, "it refers to a file")
    if match and (cell != match["type"] or "-" in cell):  # a word such as “python” or “cost” alone is an answer
        if match["type"] in OPERATORS:
            return read_check(match)
        if match["type"] in GRADED:
            return read_statement(match)
        if match["type"] in CODE:
            raise unsupported(cell, "it is code, which is never run")
        if UNSUPPORTED.fullmatch(match["type"]):
            raise unsupported(cell, "there is no such kind of check here")
    if not match and (start := CELL.match(cell)) and start["type"] in OPERATORS and re.match(r"[a-z-]+[(\[]", cell):
        raise InputError(f"“{clip(cell, 60)}” cannot be read. Write it like equals[intent]:refund or latency(2000).")
    return valid(Check(operator="equals", value=cell))


def unsupported(cell: str, reason: str) -> InputError:
    return InputError(
        f"“{clip(cell, 60)}” is unsupported: {reason}. Use a check such as contains: or regex:, or describe what "
        "must be true after statement:."
    )


def valid(check: Check) -> Check:
    validate_check(check)
    return check


def part(match: re.Match[str], name: str) -> str:
    quoted = match[f"quoted_{name}"]
    return json.loads(quoted) if quoted else (match[name] or "").strip()


def read_check(match: re.Match[str]) -> Check:
    operator, name, value = OPERATORS[match["type"]], part(match, "name"), part(match, "value")
    if match["type"] == "is-json" and value:
        raise unsupported(match[0], "JSON schemas are not checked")
    if operator.name and not operator.value and not name:
        name, value = value, ""
    fields = {
        "subject": "field" if name and "field" in operator.subjects else operator.subjects[0],
        "name": name,
        "operator": match["type"],
        "value": value,
        "negated": bool(match["negated"]),
        "threshold": float(match["threshold"]) if match["threshold"] and operator.threshold else None,
    }
    return valid(Check.model_validate(fields))


def read_statement(match: re.Match[str]) -> Statement:
    if not (value := part(match, "value")) or part(match, "name"):
        raise InputError(f"“{clip(match[0], 60)}” cannot be read. Write it like statement:The reply apologises.")
    text = GRADED[match["type"]].format(value)
    if match["negated"]:
        text = f"The reply does not meet this description: {text}"
    # A threshold on `similar` is a distance between embeddings, which says nothing about a judge's confidence.
    if not match["threshold"] or match["type"] == "similar":
        return Statement(text=text)
    threshold, top = Decimal(match["threshold"]), 100 if match["type"] == "statement" else 1
    if threshold > top:
        raise InputError(f"The threshold of “{clip(match[0], 60)}” is out of range. Give one from 0 to {top}.")
    return Statement(text=text, threshold=threshold if top == 100 else Decimal(f"{threshold.scaleb(2):f}"))


def format_check(item: Check | Statement) -> str:
    """One line, which `parse_check` reads back exactly."""
    if isinstance(item, Statement):
        usual = item == Statement(text=item.text)
        return "statement" + ("" if usual else f"({item.threshold.copy_abs():f})") + written_value(item.text)
    threshold = "" if item.threshold is None else f"({Decimal(repr(abs(item.threshold))).normalize():f})"
    name = item.name if is_plain(item.name) and not set(item.name) & set('"]') else quoted(item.name)
    head = ("not-" if item.negated else "") + item.operator + threshold + (f"[{name}]" if name else "")
    return head + written_value(item.value)


def written_value(value: str) -> str:
    if not value:
        return ""
    return f":{value}" if is_plain(value) and not value.startswith("file://") else f"={quoted(value)}"


def is_plain(text: str) -> bool:
    return text == text.strip() and text.isprintable()


def quoted(text: str) -> str:
    return "".join(
        sign if sign.isprintable() else json.dumps(sign)[1:-1] for sign in json.dumps(text, ensure_ascii=False)
    )
