"""The settings of the configurable connector."""

import json
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from apps.connections.paths import paths_in
from apps.connections.placeholders import names_in
from apps.connections.protocols.base import Options


def valid_paths(lines: str) -> str:
    paths_in(lines)
    return lines


def valid_template(text: str) -> str:
    try:
        json.loads(text or "null")
    except json.JSONDecodeError as error:
        raise ValueError(
            f"This is not JSON: {error.msg.lower()} in line {error.lineno}. "
            'Put every placeholder in quotes, like "{{message}}".'
        ) from None
    return text


Paths = Annotated[str, AfterValidator(valid_paths)]  # one a line
Template = Annotated[str, AfterValidator(valid_template)]


class HttpOptions(Options):
    method: Literal["POST", "PUT", "GET"] = "POST"
    body: Template = ""
    opening_url: str = ""
    opening_body: Template = ""
    session: Paths = ""

    framing: Literal["json", "text", "events", "lines"] = "json"
    answer: Paths = ""
    replace: Paths = ""
    end: str = ""
    separate_messages: bool = False
    error: Paths = ""

    named_fields: dict[str, Paths] = {}
    context: Paths = ""
    input_tokens: Paths = ""
    output_tokens: Paths = ""

    tool_calls: Paths = ""
    nodes: Paths = ""
    step_name: Paths = ""
    step_arguments: Paths = ""
    step_output: Paths = ""
    step_id: Paths = ""
    omits_empty_steps: bool = False

    @cached_property
    def template(self) -> Any:
        return json.loads(self.body or "null")

    @cached_property
    def sends_history(self) -> bool:
        """Whether each request carries the whole conversation, and nothing that ties it to one on the server."""
        names = names_in(self.body)
        tied = self.session or self.opening_url or "conversation_id" in names
        return bool(names & {"history", "messages"}) and not tied
