"""Times whole imports of a spreadsheet with five columns, each in a new data folder, and checks their counts.

python -m tests.benchmarks.imports [NAME...] [--rows 100000] [--times 3]

For PostgreSQL, set EVALPLATFORM_DATABASE_URL to an empty database, and give one name and `--times 1`.
"""

import argparse
import csv
import json
import statistics
import tempfile
from pathlib import Path

import openpyxl

from tests.benchmarks.runs import EVALPLATFORM, measure

# The ending of the file, the day that its answers name in each import, and what the last, timed one makes of every row.
WORKLOADS = {
    "new-csv": ("csv", ["Monday"], "new"),
    "unchanged": ("csv", ["Monday", "Monday"], "unchanged"),
    "changed": ("csv", ["Monday", "Friday"], "changed"),
    "new-xlsx": ("xlsx", ["Monday"], "new"),
}


def table(rows, day):
    yield ["question", "expected", "groups", "description", "owner"]
    for n in range(1, rows + 1):
        question, expected = f"Could you tell me where parcel {n} is?", f"Parcel {n} was sent on {day}."
        yield [question, expected, f"Depot {n % 50}", f"Tracking, case {n}", f"Team {n % 7}"]


def write_sheet(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)


def once(name, rows):
    ending, days, status = WORKLOADS[name]
    with tempfile.TemporaryDirectory() as folder:
        path, env = Path(folder, f"q.{ending}"), {"EVALPLATFORM_DATA_DIR": f"{folder}/data"}
        for day in days:
            write_sheet(path, table(rows, day))
            seconds, memory, out = measure([*EVALPLATFORM, "import", path.name, "--json"], path.parent, env)
    assert json.loads(out)["counts"][status] == rows, out
    return seconds, memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--times", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.names:
        seconds, memory = zip(*(once(name, arguments.rows) for _ in range(arguments.times)), strict=True)
        print(f"{name:<13}{statistics.median(seconds):7.2f} s {max(memory):5.0f} MB", flush=True)
