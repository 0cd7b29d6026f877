"""The configurable connector: any HTTP agent, described by a body template and paths into its reply."""

import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

from apps.connections.calls import Response, parsed
from apps.connections.errors import CallError
from apps.connections.paths import find
from apps.connections.placeholders import UNSET, fill_json
from apps.connections.protocols.base import Draft, Protocol
from apps.connections.protocols.extraction import Extraction
from apps.connections.protocols.http_options import HttpOptions
from apps.connections.streams import Event, Stream, cut_stream


@dataclass
class Http(Protocol):
    options_type = HttpOptions

    options: HttpOptions
    history: list[dict[str, str]] = field(default_factory=list)
    utterance: str = ""
    session: Any = None
    needs_session: bool = False
    reports_steps: bool = False

    def values(self) -> dict[str, Any]:
        values = super().values() | {
            "message": self.utterance,
            "history": self.history,
            "messages": [*self.history, {"role": "user", "content": self.utterance}],
            "variables": self.variables,
            "saved_tools": [tool.model_dump() for tool in self.saved_tools],
        }
        return values if self.session is None else values | {"session": self.session}

    def filled(self, template: Any) -> Any:
        body = fill_json(template, self.values() | {"api_key": self.api_key})
        return None if body is UNSET else body

    async def turn(self, utterance: str, draft: Draft) -> None:
        self.utterance = utterance
        if self.options.opening_url and not self.history:
            await self.open()
        if self.options.session and self.needs_session and self.session is None:
            detail = f"Nothing was at “{self.options.session}”, so the conversation cannot go on. Correct that path."
            raise CallError("The agent returned no session", detail)
        extraction = Extraction(self.options, draft, self.reported_error)
        extraction.reports_steps = self.reports_steps or self.options.always_reports_steps
        await self.exchange(extraction, draft)
        self.session = extraction.latest.get("session", self.session)
        self.reports_steps = extraction.reports_steps
        tokens = extraction.latest.get("input_tokens"), extraction.latest.get("output_tokens")
        draft.usage.append(self.settings.reported_usage(*tokens))
        self.history += [{"role": "user", "content": utterance}, {"role": "assistant", "content": draft.text}]

    async def open(self) -> None:
        url = urljoin(self.settings.url, self.options.opening_url)
        body = self.filled(json.loads(self.options.opening_body or "{}"))
        response = await self.call(url, body, stateless=False, wants_json=bool(self.options.session))
        if not response.ok:
            raise self.outbound.bad_status(response)
        self.session = next(iter(find(self.options.session, Event(response.json))), None)
        self.needs_session = True

    async def exchange(self, extraction: Extraction, draft: Draft) -> None:
        options = self.options
        stream = Stream(extraction.take, options.framing == "lines") if options.framing in ("events", "lines") else None
        response = await self.call(
            self.settings.url,
            None if options.method == "GET" else self.filled(options.template),
            stateless=options.sends_history and self.cookies.jar is None,
            listener=stream,
            method=options.method,
            wants_json=options.framing == "json",
        )
        draft.seconds = response.seconds
        if not response.ok:
            self.read_refusal(response, extraction, draft)
            return
        self.needs_session = True
        if stream is None:
            extraction.take(
                Event(response.text, text=response.text) if options.framing == "text" else Event(response.json)
            )
        elif options.end and not stream.ended:
            raise cut_stream()
        extraction.finish()
        if not extraction.found_answer and draft.is_empty and response.body.strip() not in (b"", b"[]", b"{}"):
            sent = self.outbound.scrubber.excerpt(response.text)
            where = " or ".join(options.answer.splitlines())
            detail = (f"Nothing is at “{where}”." if where else "No path to it is set.") + f" It sent: {sent}"
            raise CallError("The answer was not found in the agent's reply", detail)

    def read_refusal(self, response: Response, extraction: Extraction, draft: Draft) -> None:
        extraction.read(Event(parsed(response.text, None)))
        extraction.finish()
        words = draft.refused(response)
        draft.text = draft.text or words
