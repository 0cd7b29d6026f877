"""Test connection, for speech models and for an agent's voice."""

from collections.abc import Awaitable, Callable, Mapping
from importlib.resources import files

from apps.connections.audio import read_audio
from apps.connections.calls import Logged
from apps.connections.endpoints import AgentSettings, Kind, ModelSettings
from apps.connections.models import LanguageModel
from apps.connections.probe import LONGEST_WAIT, Probe, completed, probe_agent, shown
from apps.connections.secrets import Secrets, stored_secrets
from apps.connections.speech import Speech, SpeechClient
from apps.connections.transcript import Reply

SAMPLE = "Hello, how can I help you?"  # what sample.wav says


def probe_speech(settings: ModelSettings, secrets: Secrets) -> Probe:
    if settings.kind == Kind.SPEAKER:
        return probed(settings, secrets, lambda client: client.speak(SAMPLE))
    sample = read_audio([files(__package__).joinpath("sample.wav").read_bytes()])
    probe = probed(settings.but(language=settings.language and "en"), secrets, lambda client: client.transcribe(sample))
    probe.notes.append(f"It was played a recording of “{SAMPLE}”")
    return probe


def probe_by_voice(settings: AgentSettings, secrets: Secrets, message: str, variables: Mapping[str, str]) -> Probe:
    """The first saved speaker says the message. The person at the screen is the listener."""
    if not (speaker := LanguageModel.objects.filter(kind=Kind.SPEAKER).first()):
        return Probe(problem="To say the message, first add a text-to-speech model under Language models.")
    spoken = probed(speaker.settings(), stored_secrets(speaker), lambda client: client.speak(message))
    return probe_agent(settings, secrets, spoken.audio, variables) if spoken.audio else spoken


def probed(settings: ModelSettings, secrets: Secrets, call: Callable[[SpeechClient], Awaitable[Speech]]) -> Probe:
    probe, log = Probe(), list[Logged]()

    async def ask() -> None:
        async with SpeechClient(settings.but(timeout=min(settings.timeout, LONGEST_WAIT)), secrets, False) as client:
            client.outbound.wire.log = log
            try:
                speech = await call(client)
            finally:
                probe.calls = [shown(entry, client.outbound) for entry in log]
        if last := log[-1].response:
            probe.reply, probe.audio = Reply(text=speech.text, seconds=last.seconds), speech.audio

    return completed(probe, ask())
