"""OpenAI Responses. The server keeps the conversation, and each call names the response before it."""

from typing import Any

from apps.connections.addresses import under
from apps.connections.calls import as_text, dig, objects
from apps.connections.completions import text_of
from apps.connections.errors import CallError
from apps.connections.protocols.base import Draft
from apps.connections.protocols.openai_base import OpenAIProtocol, ToolCall, cut_by_limit
from apps.connections.saved_tools import unpacked
from apps.connections.streams import Event, Stream, cut_stream
from apps.connections.transcript import Step

ENDINGS = ("response.completed", "response.failed", "response.incomplete")


class OpenAIResponses(OpenAIProtocol):
    previous: Any = None

    async def round(self, utterance: str | None, results: list[tuple[Any, str]], draft: Draft) -> list[ToolCall]:
        outputs = [{"type": "function_call_output", "call_id": call, "output": text} for call, text in results]
        body = self.body(
            input=outputs or [{"role": "user", "content": utterance}],
            instructions=self.system_prompt(),
            previous_response_id=self.previous,
            tools=self.options.tools,
        )
        endings: list[Any] = []
        stream = Stream(lambda event: self.take(event, endings, draft)) if self.options.stream else None
        response = await self.call(under(self.settings.url, "/responses"), body, stateless=False, listener=stream)
        draft.seconds += response.seconds
        if not response.ok:
            self.add_text(draft.refused(response), draft)
            return []
        if stream and not endings:
            raise cut_stream()
        return self.read(endings[0] if stream else response.json, draft)

    def take(self, event: Event, endings: list[Any], draft: Draft) -> bool:
        if event.name == "error":
            raise self.reported_error(event.data)
        if event.name in ("response.output_text.delta", "response.refusal.delta"):
            draft.heard(dig(event.data, "delta"), event.seconds)
        if event.name in ENDINGS:
            endings.append(dig(event.data, "response"))
        return bool(endings)

    def read(self, document: Any, draft: Draft) -> list[ToolCall]:
        self.check(document)
        self.previous = document.get("id")
        self.reports_steps |= bool(document.get("tools"))
        usage, items = document.get("usage"), objects(document["output"])
        draft.usage.append(self.settings.reported_usage(dig(usage, "input_tokens"), dig(usage, "output_tokens")))
        for item in items:
            self.read_item(str(item.get("type")), item, draft)
        calls = [item for item in items if item.get("type") == "function_call"]
        return [(call.get("call_id"), call.get("name"), call.get("arguments")) for call in calls]

    def check(self, document: Any) -> None:
        status = dig(document, "status") or "completed"
        if status == "failed" or dig(document, "error"):
            raise self.reported_error(dig(document, "error") or "")
        if status != "completed":
            raise cut_by_limit(dig(document, "incomplete_details", "reason") or status)
        if not isinstance(dig(document, "output"), list):
            sent = self.outbound.scrubber.excerpt(as_text(document))
            raise CallError("The agent's reply is not an OpenAI response", f"Check its URL and kind. It sent: {sent}")

    def read_item(self, kind: str, item: dict[str, Any], draft: Draft) -> None:
        if kind == "message":
            refusal = "".join(text_of(part.get("refusal")) for part in objects(item.get("content")))
            self.add_text(text_of(item.get("content")) or refusal, draft)
        elif kind.endswith("_call") and kind != "function_call":  # a tool that the server ran itself
            name = str(item.get("name") or kind.removesuffix("_call"))
            arguments = unpacked(item.get("arguments") or item.get("action") or item.get("queries"))
            self.add_steps([Step.model_construct(name=name, arguments=arguments, output=item.get("output"))], draft)
            if kind == "file_search_call" and isinstance(item.get("results"), list):
                draft.context = [
                    *(draft.context or []),
                    *(text_of(hit.get("text")) for hit in objects(item["results"])),
                ]
