"""Speech models, through the OpenAI audio API: one speaks for the customer, and one listens to the agent."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic_core import to_json

from apps.connections.addresses import under
from apps.connections.audio import Audio, Unreadable, read_audio
from apps.connections.calls import Payload, Request, Resend, Response, dig
from apps.connections.endpoints import ModelSettings
from apps.connections.errors import CallError
from apps.connections.multipart import multipart
from apps.connections.secrets import Secrets
from apps.connections.transcript import Usage

USUAL_VOICE = "alloy"


@dataclass(frozen=True, slots=True)
class Speech:
    """Words and their sound, whichever was made from the other."""

    text: str
    audio: Audio
    usage: Usage

    @property
    def seconds(self) -> float:
        return self.audio.seconds_saying(self.text)


class SpeechClient:
    """Shared by all lanes. Its calls raise CallError when one failed, and EndpointError when none can work."""

    def __init__(self, settings: ModelSettings, secrets: Secrets, patient: bool = True) -> None:
        from apps.connections.outbound import IMPATIENT, PATIENT, Outbound

        self.settings = settings
        self.outbound = Outbound(
            settings, secrets, f"{settings.kind.label.lower()} model", PATIENT if patient else IMPATIENT
        )

    async def __aenter__(self) -> Self:
        await self.outbound.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.outbound.__aexit__()

    async def speak(self, text: str, voice: str = "") -> Speech:
        body = self.parameters(input=text, voice=voice or self.settings.voice or USUAL_VOICE, response_format="wav")
        response = await self.post("/audio/speech", Payload(to_json(body), "application/json"), wants_json=False)
        try:
            audio = read_audio([response.body])
        except Unreadable as flaw:
            raise CallError("The text-to-speech model's audio cannot be read", str(flaw)) from None
        if audio.kind != "wav":
            raise CallError("The text-to-speech model did not send WAV", f"It sent {audio.kind.upper()}.")
        if audio.is_silent:
            raise CallError("The text-to-speech model sent only silence")
        return self.priced(text, audio)

    async def transcribe(self, audio: Audio) -> Speech:
        form = self.parameters(language=self.settings.language, response_format="json", file=audio)
        response = await self.post("/audio/transcriptions", multipart(form), wants_json=True)
        if not isinstance(text := dig(response.json, "text"), str):
            raise CallError(
                "The speech-to-text model sent no transcription", f"It sent: {self.outbound.said(response)}"
            )
        if not any(map(str.isalnum, text)):
            raise CallError("The speech-to-text model heard no words")
        return self.priced(self.outbound.scrubber.clean(text.strip()), audio)

    def parameters(self, **given: Any) -> dict[str, Any]:
        return {name: value for name, value in {"model": self.settings.model, **given}.items() if value}

    async def post(self, path: str, payload: Payload, wants_json: bool) -> Response:
        headers = {**self.settings.access.headers, "Content-Type": payload.media_type}
        url = under(self.settings.url, path)
        return await self.outbound.call(
            Request(url, payload.data, headers=headers, resend=Resend.ON_FAILURE, wants_json=wants_json)
        )

    def priced(self, text: str, audio: Audio) -> Speech:
        price = self.settings.minute_price
        return Speech(text, audio, Usage(cost=None if price is None else price * audio.seconds_saying(text) / 60))
