"""What is asked of whoever makes variants, and what comes back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from apps.connections.transcript import Usage

Words = tuple[str, ...]  # a script's utterances


@dataclass(slots=True)
class Order:
    """`known` are the script's earlier variants, which must not come again, each with the reason to give."""

    wording: str
    original: Words
    places: list[int]
    known: dict[Words, str] = field(default_factory=dict)
    tries: int = 0


class Made(NamedTuple):
    """With a `reason` it is dropped, and has no place."""

    words: Words
    place: int = 0
    slip: str = ""
    reason: str = ""


@dataclass(slots=True)
class Delivery:
    order: Order
    made: list[Made] = field(default_factory=list)
    problem: str = ""
    usage: Usage | None = None
