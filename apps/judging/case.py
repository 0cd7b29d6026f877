from pydantic import Field

from apps.connections.transcript import Transcript
from apps.core.values import Value
from apps.judging.criteria import RubricContent
from apps.judging.script import Script


class GoldenOptions(Value):
    """What a run compares with golden dialogs, beyond giving the judge their replies."""

    fields: list[str] = []
    wording: bool = False
    threshold: float = Field(0.8, ge=0, le=1)
    ignore: str = ""


class Case(Value):
    """Everything, other than the transcript, that a verdict depends on."""

    script: Script
    rubric: RubricContent
    golden: Transcript | None = None
    golden_is_outdated: bool = False  # there was one, for other utterances, so it is left out
    golden_options: GoldenOptions = GoldenOptions()
    voice: bool = False
