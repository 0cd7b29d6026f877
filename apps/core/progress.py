from typing import Protocol


class Cancelled(Exception):
    """Raised by a Progress call once the work is no longer wanted."""


class Progress(Protocol):
    def __call__(self, done: int, total: int, message: str = "") -> None:
        """Report how far the work is. It is cheap, touches no database, and may raise Cancelled."""


def silent(done: int, total: int, message: str = "") -> None:
    """The Progress of work that nobody watches."""
