"""The one structured model call, for the judge, the variant writer and the simulated customer."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, NoReturn, Self, TypeVar

from pydantic_core import to_json

from apps.connections.addresses import under
from apps.connections.completions import Completion, read_completion, without_thinking
from apps.connections.endpoints import Kind, ModelSettings
from apps.connections.errors import CallError, StatusError
from apps.connections.secrets import Secrets
from apps.connections.transcript import Problem, Usage
from apps.core.text import clip, storable_json

T = TypeVar("T")

FORMATS = ("json_schema", "json_object", "text")
NAMES_FORMAT = re.compile(r"(?i)response.?(format|schema|mime)|json.?(schema|object|mode)|structured.output|grammar")
FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
SHAPE = "\n\nReply with one JSON object and nothing else. It must follow this JSON schema:\n"
MAX_RAW = 50_000
OTHER_MODEL = "Try again, or choose a more capable model."


@dataclass(frozen=True, slots=True)
class Answer(Generic[T]):
    """It has a value or a problem. `raw` is the model's last reply, and `usage` covers every try."""

    value: T | None = None
    problem: Problem | None = None
    raw: str = ""
    usage: Usage = field(default_factory=Usage)


class Unusable(CallError):
    """The model replied, and may do better when told what was wrong."""

    def __init__(self, cause: str, flaw: str, remedy: str = OTHER_MODEL) -> None:
        super().__init__(cause, f"{flaw} {remedy}")
        self.flaw = flaw


class ModelClient:
    """Shared by all lanes. It remembers which parameters its model rejects."""

    def __init__(self, settings: ModelSettings, secrets: Secrets, patient: bool = True) -> None:
        from apps.connections.outbound import IMPATIENT, PATIENT, Outbound
        from apps.connections.sdk import Sdk

        settings.require(Kind.CHAT)
        self.settings = settings
        self.outbound = Outbound(settings, secrets, "model", PATIENT if patient else IMPATIENT)
        self.sdk = Sdk(self.outbound, under(settings.url, "/chat/completions"))
        self.format = FORMATS[0]
        self.takes_temperature = True

    async def __aenter__(self) -> Self:
        await self.outbound.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.outbound.__aexit__()

    async def ask(
        self,
        system: str,
        user: str,
        schema: dict[str, Any],
        parse: Callable[[Any], T],
        temperature: float | None = None,
    ) -> Answer[T]:
        """`parse` gets the reply's JSON object and raises ValueError if it will not do. Raises only EndpointError."""
        system += SHAPE + to_json(schema).decode()
        temperature = self.settings.temperature if temperature is None else temperature
        spent: list[Usage] = []
        raw = reminder = ""
        while True:
            try:
                completion = await self.complete(system, user + reminder, schema, temperature)
                spent.append(self.settings.reported_usage(*completion.tokens))
                raw = self.outbound.scrubber.clean(completion.text or completion.refusal)
                return Answer(value_of(completion, raw, parse), None, clip(raw, MAX_RAW), Usage.total(spent))
            except CallError as error:
                if reminder or not isinstance(error, Unusable):
                    return Answer(None, with_remedy(error), clip(raw, MAX_RAW), Usage.total(spent))
                reminder = f"\n\nYour last reply could not be used. {error.flaw} Reply with the JSON object alone."

    async def complete(self, system: str, user: str, schema: dict[str, Any], temperature: float | None) -> Completion:
        # No token limit is sent: reasoning models reject one or spend it on thinking, and rate limits charge for it.
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        while True:
            body = {"model": self.settings.model, "messages": messages, **self.parameters(schema, temperature)}
            try:
                return read_completion(await self.sdk.post(to_json(body)), "model", self.outbound.scrubber)
            except StatusError as error:
                if not self.adapt(error, body):
                    raise

    def parameters(self, schema: dict[str, Any], temperature: float | None) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        if temperature is not None and self.takes_temperature:
            parameters["temperature"] = temperature
        if self.format != "text":
            parameters["response_format"] = {"type": self.format}
        if self.format == "json_schema":
            parameters["response_format"]["json_schema"] = {"name": "reply", "strict": True, "schema": schema}
        return parameters

    def adapt(self, error: StatusError, body: dict[str, Any]) -> bool:
        """Gives up the parameter that the error names. Lanes that were rejected together step down only once."""
        if "response_format" in body and NAMES_FORMAT.search(error.said):
            simpler = FORMATS[FORMATS.index(body["response_format"]["type"]) + 1]
            self.format = max(self.format, simpler, key=FORMATS.index)
            return True
        if "temperature" in body and "temperature" in error.said.lower():
            self.takes_temperature = False
            return True
        return False


def value_of(completion: Completion, text: str, parse: Callable[[Any], T]) -> T:
    if completion.refusal or completion.finish_reason == "content_filter":
        raise CallError("The model refused", "It, or its provider's content filter, declined to handle this text.")
    if completion.finish_reason == "length":
        raise Unusable(
            "The model's reply was cut off", "It was too long.", "Raise the server's output or context limit."
        )
    document = json_in(text)
    try:
        return parse(document)
    except ValueError as error:
        raise Unusable("The model's reply was not valid", clip(str(error), 500).rstrip(".") + ".") from None


def json_in(text: str) -> Any:
    """The reply as a whole must be the object: one found inside prose could be a quotation of the text being graded."""
    text = without_thinking(text).strip()
    if not text:
        raise Unusable("The model's reply was empty", "It held no text.")
    fenced = FENCED.fullmatch(text)
    try:
        document = DECODER.decode(fenced[1] if fenced else text)
        if isinstance(document, dict):
            return storable_json(document) if "\\u" in text else document
    except (ValueError, RecursionError):
        pass
    raise Unusable("The model did not reply in JSON", "The reply was not one well-formed JSON object.")


def unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A quotation that is not escaped can smuggle in a second score."""
    document = dict(pairs)
    if len(document) < len(pairs):
        raise ValueError("A key is repeated.")
    return document


def not_a_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON.")


DECODER = json.JSONDecoder(object_pairs_hook=unambiguous, parse_constant=not_a_number, strict=False)


def with_remedy(error: CallError) -> Problem:
    if isinstance(error, Unusable):
        return error.problem
    detail = error.problem.detail
    return error.problem.but(detail=f"{detail and detail.rstrip('.') + '. '}Try again, or choose another model.")
