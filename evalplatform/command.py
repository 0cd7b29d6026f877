"""What all of our commands share: a ready database, messages on standard error, and the exit codes."""

import json
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError
from rich.console import Console

from apps.core.errors import InputError
from apps.core.progress import Progress, silent
from evalplatform import database

GATE_MISSED = 1
BAD_INPUT = 2

# Users' and agents' text is printed here, so rich must not read markup or emoji codes in it.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class Command(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color",
    }  # fmt: skip

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.prepare()
            return super().execute(*args, **options)
        except InputError as error:
            raise Error(str(error), returncode=BAD_INPUT) from error
        except OSError as error:
            raise Error(
                f"{error.filename or 'The system says'}: {error.strerror or error}.", returncode=BAD_INPUT
            ) from error
        except OperationalError as error:
            raise Error(f"The database cannot be used: {error}", returncode=BAD_INPUT) from error

    def prepare(self) -> None:
        database.prepare()

    def print_json(self, value: Any) -> None:
        self.stdout.write(json.dumps(value, indent=2))


class Error(CommandError):
    """Django prints this name before the message."""


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    if not console.is_terminal:
        yield silent
        return
    from rich import progress

    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    figures = (progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, *figures, console=console, transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total, message="": bar.update(
            task, completed=done, total=total, description=message or title
        )


def whole_number(least: int, most: int = 1024) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse
