"""Loopback speech models and voice agents."""

import base64
import io
import os
import shutil
import subprocess
import wave
from email.parser import BytesParser
from functools import cache

import pytest

from tests.support.runs import make_agent, make_model
from tests.support.servers import completion


def wav(frames, rate=8000):
    with io.BytesIO() as file:
        with wave.open(file, "wb") as sound:
            sound.setparams((1, 2, rate, 0, "NONE", ""))
            sound.writeframes(frames)
        return file.getvalue()


def frames_of(data):
    with wave.open(io.BytesIO(data)) as sound:
        return sound.readframes(sound.getnframes())


def buzz(text, seconds=0.1):
    """A noise that is made of the text's own bytes."""
    return wav((text.encode() + b"|").ljust(round(8000 * seconds) * 2, b"~"))


@cache
def espeak(text):
    """Real speech, with the unknown sizes of a streamed WAV file in its header."""
    if not shutil.which("espeak-ng"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("espeak-ng is not on the PATH.")
    return subprocess.run(["espeak-ng", "--stdout"], input=text.encode(), capture_output=True, check=True).stdout


def encoded(data):
    return base64.b64encode(data).decode()


def form_of(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = BytesParser().parsebytes(head + request.body).get_payload()
    return {part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True) for part in parts}


def spoken(data, transcript="", **message):
    return completion(None, audio={"id": "audio-1", "data": encoded(data), "transcript": transcript}, **message)


class Booth:
    """Speech models, and an agent that gives `answers`. They recognise a sound only if every frame of it arrived."""

    def __init__(self, serve, answers, synthesise=buzz):
        self.answers, self.synthesise, self.words = answers, synthesise, {}
        self.speaker = serve(lambda request: self.say(request.json["input"]))
        self.listener = serve(lambda request: {"text": self.hear(form_of(request)["file"])})
        self.agent = serve(self.answer)

    def say(self, text):
        sound = self.synthesise(text)
        self.words[frames_of(sound)] = text
        return sound

    def hear(self, sound):
        return self.words[frames_of(sound)]

    def answer(self, request):
        """An answer is what is said, or that and the agent's own text for it."""
        answer = self.answers[self.hear(base64.b64decode(request.said[0]["input_audio"]["data"]))]
        said, meant = (answer, answer) if isinstance(answer, str) else answer
        return spoken(self.say(said), meant)

    def save(self, **fields):
        """Saves all three, and returns the agent."""
        make_model(self.speaker, name="Mouth", kind="speaker", trusted=False, **fields)
        make_model(self.listener, name="Ear", kind="listener", trusted=False, **fields)
        return make_agent(self.agent, name="Teller", options={"takes_audio": True})
