"""Voice: one more way for a turn to travel. The utterance is spoken, and the agent's spoken reply is transcribed."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, field
from time import monotonic

from apps.connections.agents import Conversation
from apps.connections.audio import Audio
from apps.connections.errors import CallError
from apps.connections.speech import Speech, SpeechClient
from apps.connections.transcript import Exchange, Problem, Recording, Usage
from apps.runs.conversing import OurFault
from apps.runs.recordings import store_recording
from apps.runs.spec import VoiceOptions


@dataclass
class Studio:
    """What all the calls of a run share."""

    speaker: SpeechClient
    listener: SpeechClient
    options: VoiceOptions
    folder: str


@dataclass
class VoiceChannel:
    """Carries the turns of one conversation."""

    studio: Studio
    usage: Usage = field(default_factory=Usage)

    async def carry(self, conversation: Conversation, exchanges: list[Exchange], utterance: str) -> None:
        studio = self.studio
        said = await self._paced(
            studio.speaker.speak(utterance, studio.options.voice), "The utterance could not be spoken"
        )
        exchanges.append(asked := Exchange(utterance=utterance, recording=await self._record(said.audio)))
        reply, audio = await conversation.say(said.audio)
        if audio:
            recording = await self._record(audio)
            exchanges[-1] = asked.but(untranscribed=recording)
            heard = await self._paced(studio.listener.transcribe(audio), "The agent's reply could not be transcribed")
            reply = reply.but(text=heard.text, meant=reply.text, recording=recording)
        exchanges[-1] = asked.but(reply=reply)

    async def _paced(self, work: Awaitable[Speech], cause: str) -> Speech:
        """In real time, speech takes as long as it lasts, and the speech model's time is a part of that."""
        began = monotonic()
        try:
            speech = await work
        except CallError as error:
            detail = f"{error} Check that model with “Test connection”, then retry this test."
            raise OurFault(Problem(cause=cause, detail=detail)) from None
        self.usage = Usage.total([self.usage, speech.usage])
        if self.studio.options.real_time:
            await asyncio.sleep(began + speech.seconds - monotonic())
        return speech

    async def _record(self, audio: Audio) -> Recording:
        return await asyncio.to_thread(store_recording, self.studio.folder, audio)
