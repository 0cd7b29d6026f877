from argparse import ArgumentParser
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from apps.core.installation import require_same_key
from apps.demo.server import sample_agent
from apps.demo.tour import run_tour
from apps.runs.models import Run
from evalplatform import command, web
from evalplatform.command import progress_bar
from evalplatform.management.commands.serve import serve

COLUMNS = {
    "Passed": "passed",
    "Failed": "failed",
    "Errors": "error",
    "Need a judge": "needs_judge",
    "Unavailable": "unavailable",
}


class Command(command.Command):
    help = "Load sample test sets, run two versions of a sample agent, and serve the admin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: %(default)s)")
        parser.add_argument("--no-serve", action="store_true", help="stop after the results")

    def handle(self, port: int, no_serve: bool, **_: Any) -> None:
        require_same_key()
        listener = None if no_serve else web.listen("127.0.0.1", port)
        with sample_agent() as address:
            with progress_bar("Running the sample agent") as progress:
                runs = run_tour(address, progress)
            Console(markup=False).print(_table(runs))
            if listener:
                serve(listener, workers=2)


def _table(runs: list[Run]) -> Table:
    table = Table("Run", "Pass rate", *(Column(title, justify="right") for title in COLUMNS), box=box.SIMPLE_HEAD)
    for run in runs:
        table.add_row(f"{run.pk}: {run.label}", run.counts.rate_text, *(str(getattr(run, n)) for n in COLUMNS.values()))
    return table
