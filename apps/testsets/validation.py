"""What the question form demands field by field, for a question that arrives whole."""

from apps.core.errors import InputError
from apps.core.text import clip
from apps.judging.checks.run import validate_check
from apps.testsets.content import Content
from apps.testsets.models import Group

MAX_GROUP_LENGTH = Group._meta.get_field("name").max_length or 0


def validate_content(content: Content) -> None:
    script, scenario = content.script, content.script.scenario
    checks = scenario.checks if scenario else [check for turn in script.turns for check in turn.checks]
    statements = [*scenario.conditions, *scenario.criteria] if scenario else []
    statements += [statement for turn in script.turns for statement in turn.statements]
    required = {
        "An utterance": script.utterances,
        "The scenario's description": [scenario.description] if scenario else [],
        "A statement": [statement.text for statement in statements],
        "A variable's name": list(script.variables),
        "A saved result's tool": [tool.name for tool in script.saved_tools],
        "A group": content.groups,
    }
    for what, texts in required.items():
        if not all(text.strip() for text in texts):
            raise InputError(f"{what} is blank. Fill it in, or remove it.")
    for group in content.groups:
        if len(group) > MAX_GROUP_LENGTH:
            raise InputError(f"The group “{clip(group, 40)}” is over {MAX_GROUP_LENGTH} characters. Shorten it.")
    if len(set(content.groups)) < len(content.groups):
        raise InputError("A group is named twice. Remove one.")
    for check in checks:
        validate_check(check)
