"""Everything in augmentation settings that decides a variant's words."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from apps.core.text import clip
from apps.core.values import Value, digest

MAX_COUNT = 20
MAX_SEED = 2**31 - 1
AGES = ["13–17", "18–24", "25–34", "35–49", "50–64", "65 and over"]
LOCATIONS = [
    "Argentina", "Australia", "Austria", "Belgium", "Brazil", "Canada", "China", "Denmark", "Egypt", "Finland",
    "France", "Germany", "Greece", "India", "Indonesia", "Ireland", "Israel", "Italy", "Japan", "Kenya", "Mexico",
    "Netherlands", "New Zealand", "Nigeria", "Norway", "Pakistan", "Philippines", "Poland", "Portugal", "Saudi Arabia",
    "Singapore", "South Africa", "South Korea", "Spain", "Sweden", "Switzerland", "Turkey", "Ukraine",
    "United Arab Emirates", "United Kingdom", "United States", "Vietnam",
]  # fmt: skip


class Slip(StrEnum):
    """The kinds of mechanical variant, named like the settings' switches."""

    TYPOS = "typos"
    LETTER_CASE = "letter_case"
    NO_PUNCTUATION = "no_punctuation"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


class Recipe(Value):
    """Only the fields of its method are filled in. The number of variants is no part of it, so it can be raised."""

    method: Literal["model", "mechanical"] = "model"
    model: str = ""
    location: str = Field("", max_length=100)
    age: str = Field("", max_length=20)
    formality: Literal["informal", "normal", "formal"] = "normal"
    language: str = Field("", max_length=100)
    instructions: str = ""
    slips: list[Slip] = []
    seed: int = Field(0, ge=0, le=MAX_SEED)

    @property
    def key(self) -> str:
        return digest(self)

    @property
    def is_mechanical(self) -> bool:
        return self.method == "mechanical"

    def __str__(self) -> str:
        if self.is_mechanical:
            return f"Mechanical: {', '.join(slip.label for slip in self.slips)}"
        age, language = self.age and f"aged {self.age}", self.language and f"in {self.language}"
        instructions = self.instructions and f"“{clip(' '.join(self.instructions.split()), 40)}”"
        return ", ".join(filter(None, [self.formality.capitalize(), age, self.location, language, instructions]))
