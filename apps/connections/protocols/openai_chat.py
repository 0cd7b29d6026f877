"""OpenAI chat completions. The whole history is sent each turn."""

from functools import cached_property
from typing import Any

from apps.connections.addresses import under
from apps.connections.calls import as_text, dig, objects
from apps.connections.completions import Completion, read_completion, text_of, tokens_of, without_thinking
from apps.connections.protocols.base import Draft
from apps.connections.protocols.openai_base import OpenAIProtocol, ToolCall, cut_by_limit
from apps.connections.statuses import message_in
from apps.connections.streams import Event, Stream, cut_stream


class OpenAIChat(OpenAIProtocol):
    @cached_property
    def messages(self) -> list[dict[str, Any]]:
        prompt = self.system_prompt()
        return [{"role": "system", "content": prompt}] if prompt else []

    async def round(self, utterance: str | None, results: list[tuple[Any, str]], draft: Draft) -> list[ToolCall]:
        if utterance is not None:
            self.messages.append({"role": "user", "content": utterance})
        self.messages.extend({"role": "tool", "tool_call_id": call, "content": text} for call, text in results)
        completion = await self.complete(draft)
        text = without_thinking(completion.text) or completion.refusal
        if completion.finish_reason in ("length", "content_filter", "error") and not completion.refusal:
            raise cut_by_limit(completion.finish_reason)
        self.add_text(text, draft)
        draft.usage.append(self.settings.reported_usage(*completion.tokens))
        calls = completion.tool_calls
        said = {"content": text or None, "tool_calls": calls} if calls else {"content": text}
        self.messages.append({"role": "assistant", **said})
        return [(call.get("id"), dig(call, "function", "name"), dig(call, "function", "arguments")) for call in calls]

    async def complete(self, draft: Draft) -> Completion:
        streaming = self.options.stream
        body = self.body(
            messages=self.messages,
            tools=[declaration(tool) for tool in self.options.tools],
            stream_options=streaming and {"include_usage": True},
        )
        chunks = Chunks(self, draft) if streaming else None
        url = under(self.settings.url, "/chat/completions")
        response = await self.call(url, body, stateless=True, listener=Stream(chunks.take) if chunks else None)
        draft.seconds += response.seconds
        if not response.ok:
            return Completion(refusal=draft.refused(response))
        return chunks.whole() if chunks else read_completion(response.json, "agent", self.outbound.scrubber)


def declaration(tool: dict[str, Any]) -> dict[str, Any]:
    function = {key: value for key, value in tool.items() if key != "type"}
    return {"type": "function", "function": function} if tool["type"] == "function" else tool


class Chunks:
    """Puts a streamed completion together."""

    def __init__(self, protocol: OpenAIChat, draft: Draft) -> None:
        self.protocol, self.draft = protocol, draft
        self.completion, self.done = Completion(), False
        self.text: list[str] = []
        self.calls: dict[str, dict[str, Any]] = {}

    def take(self, event: Event) -> bool:
        if event.data == "[DONE]":
            self.done = True
            return True
        if event.name == "error" or dig(event.data, "error"):
            raise self.protocol.reported_error(message_in(event.data) or as_text(event.data))
        choice, completion = dig(event.data, "choices", 0), self.completion
        self.text.append(text_of(dig(choice, "delta", "content")))
        completion.refusal += text_of(dig(choice, "delta", "refusal"))
        self.draft.heard(self.text[-1] or completion.refusal, event.seconds)
        for part in objects(dig(choice, "delta", "tool_calls")):
            self.add_to_call(part)
        completion.finish_reason = dig(choice, "finish_reason") or completion.finish_reason
        if dig(event.data, "usage"):
            completion.tokens = tokens_of(event.data)
        return False

    def add_to_call(self, part: dict[str, Any]) -> None:
        blank = {"type": "function", "function": {"name": "", "arguments": ""}}
        call = self.calls.setdefault(str(part.get("index", part.get("id"))), blank)
        call |= {key: value for key, value in part.items() if value and key not in ("index", "function")}
        call["function"]["name"] = dig(part, "function", "name") or call["function"]["name"]
        call["function"]["arguments"] += as_text(dig(part, "function", "arguments") or "")

    def whole(self) -> Completion:
        if not (self.done or self.completion.finish_reason):
            raise cut_stream()
        self.completion.text, self.completion.tool_calls = "".join(self.text), list(self.calls.values())
        return self.completion
