from typing import Any

from django import forms

from apps.backoffice.screens.runs.spec_form import Section, optional_id
from apps.connections.choosing import choose_model
from apps.connections.endpoints import Kind
from apps.connections.models import LanguageModel
from apps.runs.estimates.estimate import Calls, Estimate
from apps.runs.spec import RunSpec, VoiceOptions


class VoiceSection(Section):
    title = "Chat or Voice"
    position = 35
    folded = False
    body = "backoffice/runs/voice_section.html"

    channel = forms.ChoiceField(
        label=title, choices=[("chat", "Chat"), ("voice", "Voice")], required=False, widget=forms.RadioSelect
    )
    voice_speaker = optional_id("Speaker", "The text-to-speech model that says each utterance.")
    voice_listener = optional_id("Listener", "The speech-to-text model that transcribes the agent.")
    voice_voice = forms.CharField(
        label="The customer's voice", max_length=200, required=False, help_text="Empty: the speaker's own."
    )
    voice_real_time = forms.BooleanField(
        label="In real time", required=False, help_text="The run lasts as long as its calls would."
    )

    def prepare(self) -> None:
        models = list(LanguageModel.objects.values_list("kind", "pk", "name"))
        for role in (Kind.SPEAKER, Kind.LISTENER):
            self.offer(f"voice_{role}", [(pk, name) for kind, pk, name in models if kind == role])
        self.has_models = {Kind.SPEAKER, Kind.LISTENER} <= {kind for kind, _, _ in models}

    def initial_from(self, spec: RunSpec) -> dict[str, Any]:
        options = {f"voice_{name}": value for name, value in spec.voice or VoiceOptions()}
        return options | {"channel": "voice" if spec.voice else "chat"}

    def part(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[f"voice_{name}"] for name in VoiceOptions.model_fields}
        return {"voice": VoiceOptions(**given) if self.cleaned_data["channel"] == "voice" else None}

    def add_to(self, estimate: Estimate, spec: RunSpec) -> None:
        if voice := spec.voice:
            turns = sum(calls.number for calls in estimate.calls if calls.purpose == "Agent")
            estimate.calls.append(Calls("Speaker", choose_model(Kind.SPEAKER, voice.speaker), turns))
            estimate.calls.append(Calls("Listener", choose_model(Kind.LISTENER, voice.listener), turns))
            estimate.seconds = None  # earlier runs say how long the agent takes, but not how long speech does
