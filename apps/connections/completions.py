"""Reading an OpenAI chat completion, for agents and models alike."""

import re
from dataclasses import dataclass, field
from typing import Any

from apps.connections.calls import as_text, dig, objects
from apps.connections.errors import CallError
from apps.connections.secrets import Scrubber
from apps.connections.statuses import message_in

THINKING = re.compile(r"\s*<(think|thinking)>.*?</\1>\s*", re.DOTALL)


@dataclass(slots=True)
class Completion:
    text: str = ""
    refusal: str = ""
    finish_reason: Any = None
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    tokens: tuple[Any, Any] = (None, None)
    audio: dict[str, Any] = field(default_factory=dict)  # a spoken reply's id, data and transcript


def read_completion(document: Any, role: str, scrubber: Scrubber) -> Completion:
    choice = dig(document, "choices", 0)
    message = dig(choice, "message")
    if not isinstance(message, dict):
        if document is None:
            return Completion()
        if dig(document, "error"):
            raise CallError(f"The {role} reported an error", scrubber.excerpt(message_in(document)))
        detail = f"Check that its URL is OpenAI-compatible. It sent: {scrubber.excerpt(as_text(document))}"
        raise CallError(f"The {role}'s reply is not a chat completion", detail)
    return Completion(
        text_of(message.get("content")),
        text_of(message.get("refusal")),
        choice.get("finish_reason"),
        objects(message.get("tool_calls")),
        tokens_of(document),
        message["audio"] if isinstance(message.get("audio"), dict) else {},
    )


def text_of(content: Any) -> str:
    """Content is text, or a list of parts, of which only the text ones are said aloud."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in objects(content) if isinstance(part.get("text"), str))


def tokens_of(document: Any) -> tuple[Any, Any]:
    usage = dig(document, "usage")
    return dig(usage, "prompt_tokens"), dig(usage, "completion_tokens")


def without_thinking(text: str) -> str:
    """Drops the reasoning that some models put before their answer."""
    thinking = THINKING.match(text)
    return text[thinking.end() :] if thinking else text
