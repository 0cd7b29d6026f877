"""Declaring a setting together with how a form shows it, so that the form follows the declaration."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Shown:
    """Goes in a setting's `Annotated`. `only` names another setting, and the values of it that make this one matter."""

    section: str
    label: str
    help: str = ""
    choices: dict[str, str] = field(default_factory=dict, hash=False)
    multiline: bool = False
    only: tuple[str, ...] = ()
